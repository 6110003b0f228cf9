"""Each origin's robots.txt: the rules in force, and what a new copy or a failure changes."""

from collections.abc import Callable

from crawler.clock import DAY, HOUR
from crawler.config.settings import Settings
from crawler.frontier.hosts import LONG_WAIT, Host
from crawler.memo import Memo
from crawler.model import Errand, Failure, Outcome, RobotsAnswer
from crawler.policy import health, robots, urls
from crawler.policy.robots import Rules
from crawler.store.origins import Copy, Origin
from crawler.store.state import State

_FINAL = (Outcome.HOST_NOT_FOUND, Outcome.ADDRESS_REFUSED)


class _Parsed(Memo[bytes, Rules]):
    def weigh(self, value: Rules) -> int:
        return 3 + value.cost


class RobotsCache:
    def __init__(self, settings: Settings, state: State, answer: Callable[[RobotsAnswer], None]) -> None:
        self._state = state
        self._answer = answer
        self._tokens = settings.agent.tokens
        self._parsed = _Parsed(250_000)

    def rules(self, digest: bytes) -> Rules:
        return self._parsed.get(digest) or self._parse(digest, self._state.origins.robots(digest))

    def _parse(self, digest: bytes, body: bytes) -> Rules:
        return self._parsed.put(digest, robots.parse(body, self._tokens))

    def _recent(self, origin: Origin, now: float) -> bytes | None:
        """The file itself, if it is new enough to pass on to an origin whose robots.txt redirects to it."""
        copy = origin.robots
        return self._state.origins.robots(copy.digest) if copy.digest and now - copy.read < HOUR else None

    def settle_errands(self, host: Host, ready: float, now: float) -> bool:
        """Settle the errands that need no request, or cannot have one in time. True if any are left."""
        errands, host.errands = host.errands, []
        for errand in errands:
            authority, target = urls.split(errand.url)
            origin = self._state.origins.load(authority) if target == robots.PATH else None
            is_own = urls.host_of(errand.origins[0]) == host.name
            if origin and (body := self._recent(origin, now)) is not None:
                self.finish_errand(errand, body)
            elif ready - now > (DAY if is_own else LONG_WAIT):
                self.finish_errand(errand, Failure(Outcome.SERVER_ERROR, "that host asks for a long wait"))
            else:
                host.errands.append(errand)
        return bool(host.errands)

    def finish_errand(self, errand: Errand, result: bytes | Failure) -> None:
        if not isinstance(result, Failure):
            for origin in errand.origins:
                self._answer(RobotsAnswer(origin, result, redirected=not errand.url.startswith(origin + "/")))
        elif errand.hops:
            why = f"robots.txt redirects to {errand.url}: {result.detail}"
            self._answer(RobotsAnswer(errand.origins[0], Failure(Outcome.BAD_REDIRECT, why)))
        else:
            self._answer(RobotsAnswer(errand.origins[0], result))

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
