"""Each origin's robots.txt: the rules in force, and what a new copy or a failure changes."""

from weakref import WeakValueDictionary

from crawler.clock import DAY, HOUR
from crawler.config.settings import Settings
from crawler.frontier.changes import Send
from crawler.frontier.hosts import LONG_WAIT, Host
from crawler.model import Failure, Outcome, RobotsAnswer, RobotsHop
from crawler.policy import domains, health, robots, urls
from crawler.policy.judge import robots_txt
from crawler.policy.robots import Rules
from crawler.store.origins import AFTER_A_PAGE, Origin, Origins, RobotsCopy
from crawler.store.urls import Urls

_FINAL = (Outcome.HOST_NOT_FOUND, Outcome.ADDRESS_REFUSED)


class RobotsFiles:
    """Owns each origin's copy of robots.txt.

    Parsed rules stay with their origin for as long as that is in memory.
    """

    def __init__(self, settings: Settings, origins: Origins, queue: Urls, shards: int, send: Send) -> None:
        self._tokens = settings.agent.tokens
        self._origins, self._urls, self._shards, self._send = origins, queue, shards, send
        # Many origins have the same file.
        self._in_use: WeakValueDictionary[bytes, Rules] = WeakValueDictionary()

    def rules(self, origin: Origin) -> Rules | None:
        """Those of the latest copy, even if that has expired."""
        digest = origin.robots.digest
        if origin.rules is None and digest is not None:
            origin.rules = self._parse(digest)
        return origin.rules

    def _parse(self, digest: bytes, body: bytes | None = None) -> Rules:
        if (rules := self._in_use.get(digest)) is None:
            body = self._origins.robots(digest) if body is None else body
            rules = self._in_use[digest] = robots.parse(body, self._tokens)
        return rules

    def pass_on(self, step: RobotsHop | tuple[RobotsAnswer, ...]) -> None:
        """Send the next hop to the shard of its host, or each answer to the shard of its origin."""
        if isinstance(step, RobotsHop):
            self._send(domains.url_owner(step.url, self._shards), step)
        else:
            for answer in step:
                self._send(domains.url_owner(answer.origin, self._shards), answer)

    def end_needless_hops(self, host: Host, wait: float, now: float, *, is_excluded: bool) -> None:
        """End those of a host's hops that need no request, or cannot have one in time."""
        hops, host.robots_hops = host.robots_hops, []
        for hop in hops:
            is_own = urls.host_of(hop.origins[0]) == host.name
            found: bytes | Failure | None = self._recent_copy(hop.url, now)
            if is_excluded:
                found = Failure(Outcome.EXCLUDED, "that host is excluded")
            elif found is None and wait > (DAY if is_own else LONG_WAIT):
                found = Failure(Outcome.SERVER_ERROR, "that host asks for a long wait")
            if found is None:
                host.robots_hops.append(hop)
            else:
                self.pass_on(robots_txt.conclude(hop, found))

    def _recent_copy(self, url: str, now: float) -> bytes | None:
        """The file at a URL, if we have one that is new enough to pass on to an origin that redirects there."""
        authority, target = urls.split(url)
        origin = self._origins.load(authority) if target == robots.PATH else None
        if origin is None or origin.robots.digest is None or now - origin.robots.read >= HOUR:
            return None
        return self._origins.robots(origin.robots.digest)

    def take(self, origin: Origin, answer: RobotsAnswer, now: float) -> None:
        """Change `origin`, which the caller then saves."""
        origin.awaits_robots, origin.head = False, None
        if now < origin.robots.expires:
            return  # Another origin's redirects came by with it first.
        if isinstance(answer.result, Failure):
            self._take_failure(origin, answer.result, now)
            return
        old, old_rules = origin.robots, self.rules(origin)
        digest = self._origins.keep_robots(origin, answer.result, now)
        rules = origin.rules = self._parse(digest, answer.result)
        is_unchanged = old_rules is not None and rules.says_the_same(old_rules)
        life = robots.next_life(old.life, unchanged=is_unchanged)
        origin.robots = RobotsCopy(digest, now, life, now + life, rules.delay, None)
        origin.health = origin.health._replace(robots_failures=0)
        if digest != old.digest:
            origin.probed = False  # It may name other sitemaps now.
        if answer.redirected and origin.tdmrep_asked == 0:
            origin.tdmrep_asked = AFTER_A_PAGE
        if origin.state == Outcome.QUEUED:
            origin.detail = None
        if not is_unchanged and old_rules is not None:
            self._urls.requeue(Outcome.ROBOTS_DISALLOWED, origin.id)

    @staticmethod
    def _take_failure(origin: Origin, failure: Failure, now: float) -> None:
        origin.robots = origin.robots._replace(failure=failure.outcome.value)
        if origin.robots.digest is not None:
            origin.robots = origin.robots._replace(expires=now + robots.GRACE)
            return
        origin.detail = failure.detail
        if failure.outcome in _FINAL:
            origin.state = failure.outcome.value
        else:
            origin.health = origin.health._replace(robots_failures=origin.health.robots_failures + 1)
            origin.due, origin.failed_recently = now + health.robots_pause(origin.health), True
