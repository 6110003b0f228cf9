"""When to stop asking an origin that fails or refuses us, and when to try it again."""

from typing import NamedTuple

from crawler.clock import DAY, HOUR, MINUTE

ROBOTS_TRIES = 4
MOST_REFUSALS = 20
_LEAST_FAILURES = 12  # A day of failing, rather than a failure on each side of a day's sleep.


class Health(NamedTuple):
    robots_failures: int = 0  # Running, while we have no copy at all.
    refusals: int = 0  # 401, 403 and challenges, running.
    failing_since: float | None = None
    parks: int = 0  # Since it last served us.
    failures: int = 0  # Since `failing_since`.


HEALTHY = Health()


def after_visit(health: Health, status: int | None, now: float) -> Health:
    """`status` is None when no whole answer came."""
    if status in (401, 403):
        return health._replace(refusals=health.refusals + 1, failing_since=None, failures=0)
    if status is None or status == 429 or status >= 500:
        since = now if health.failing_since is None else health.failing_since
        return health._replace(failing_since=since, failures=health.failures + 1)
    return HEALTHY


def reason_to_park(health: Health, now: float) -> str | None:
    if health.robots_failures >= ROBOTS_TRIES:
        return "its robots.txt cannot be read"
    if health.refusals >= MOST_REFUSALS:
        return f"it refused {health.refusals} requests running"
    if (
        health.failing_since is not None
        and now - health.failing_since >= DAY
        and health.failures >= _LEAST_FAILURES
    ):
        return "it has been failing for a day"
    return None


def is_down(health: Health, now: float) -> bool:
    """Of an origin that cannot be reached. Its pages are in hand, so a recrawl does not wait a day for it."""
    return health.failing_since is not None and now - health.failing_since >= 10 * MINUTE


def connection_pause(health: Health, gap: float, *, refused: bool) -> float:
    """The wait after another failure to connect, which doubles.

    Silence may be our own network's, and soon over.
    """
    return min(max(gap, 0.5) * 2.0 ** min(health.failures, 20), HOUR if refused else 10 * MINUTE)


def parked_for(health: Health) -> float:
    return min(HOUR * 2.0 ** min(health.parks, 5), DAY)


def robots_pause(health: Health) -> float:
    """The wait before a robots.txt that has never been read is asked for again: 1, 2, then 4 s."""
    return 2.0 ** (min(health.robots_failures, ROBOTS_TRIES) - 1)
