"""Each origin's robots.txt: the rules in force, and what a new copy or a failure changes."""

from crawler.clock import HOUR
from crawler.config.settings import Settings
from crawler.memo import Memo
from crawler.model import Failure, Outcome
from crawler.policy import health, robots
from crawler.policy.robots import Rules
from crawler.store.origins import Copy, Origin
from crawler.store.state import State

_FINAL = (Outcome.HOST_NOT_FOUND, Outcome.ADDRESS_REFUSED)


class _Parsed(Memo[bytes, Rules]):
    def weigh(self, value: Rules) -> int:
        return 3 + value.cost


class RobotsCache:
    def __init__(self, settings: Settings, state: State) -> None:
        self._state = state
        self._tokens = settings.agent.tokens
        self._parsed = _Parsed(250_000)

    def rules(self, digest: bytes) -> Rules:
        return self._parsed.get(digest) or self._parse(digest, self._state.origins.robots(digest))

    def _parse(self, digest: bytes, body: bytes) -> Rules:
        return self._parsed.put(digest, robots.parse(body, self._tokens))

    def recent(self, origin: Origin, now: float) -> bytes | None:
        """The file itself, if it is new enough to pass on to an origin whose robots.txt redirects to it."""
        copy = origin.robots
        return self._state.origins.robots(copy.digest) if copy.digest and now - copy.read < HOUR else None

    def learn(self, origin: Origin, result: bytes | Failure, now: float) -> None:
        """Change `origin`, which the caller then saves."""
        origin.awaiting, origin.head = False, None
        old = origin.robots
        if now < old.expires:
            return  # Another origin's errand came by with it first.
        if isinstance(result, Failure):
            self._fail(origin, result, now)
            return
        digest = self._state.origins.keep_robots(origin, result, now)
        rules = self._parsed.get(digest) or self._parse(digest, result)
        unchanged = old.digest is not None and rules.says_the_same(self.rules(old.digest))
        life = robots.next_life(old.life, unchanged=unchanged)
        origin.robots = Copy(digest, now, life, now + life, rules.delay, None)
        origin.health = origin.health._replace(robots_failures=0)
        origin.probed &= digest == old.digest  # It may name other sitemaps now.
        if origin.state == Outcome.QUEUED:
            origin.detail = None
        if not unchanged:
            self._state.urls.requeue(Outcome.ROBOTS_DISALLOWED, origin.id)

    @staticmethod
    def _fail(origin: Origin, failure: Failure, now: float) -> None:
        origin.robots = origin.robots._replace(failure=failure.outcome.value)
        if origin.robots.digest is not None:
            origin.robots = origin.robots._replace(expires=now + robots.GRACE)
            return
        origin.detail = failure.detail
        if failure.outcome in _FINAL:
            origin.state = failure.outcome.value
        else:
            origin.health = origin.health._replace(robots_failures=origin.health.robots_failures + 1)
            origin.due, origin.struck = now + health.robots_pause(origin.health), True
