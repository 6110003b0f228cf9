"""When to stop asking an origin that fails or refuses us, and when to try it again."""

from typing import NamedTuple

from crawler.clock import DAY, HOUR, MINUTE
from crawler.model import DNS_FAILURES, Failure, Service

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


def after_visit(health: Health, service: Service, now: float) -> Health:
    if service is Service.REFUSED:
        return health._replace(refusals=health.refusals + 1, failing_since=None, failures=0)
    if service is Service.FAILED:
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


def network_pause(down_for: float) -> float:
    """How long to leave our network, or DNS, alone before trying it again."""
    return min(1 + max(down_for, 0) / 4, 30.0)


def unexplained_pause(health: Health, gap: float, failure: Failure, now: float) -> float:
    """The wait after a failure that may be the host's or our network's.

    If the host may have seen it, it doubles.
    """
    if failure.outcome in DNS_FAILURES:
        return network_pause(now - (health.failing_since or now))
    longest = 10 * MINUTE if failure.silent else HOUR  # Silence is the likelier to be ours, and soon over.
    return min(max(gap, 0.5) * 2.0 ** min(health.failures, 20), longest)


def parked_for(health: Health) -> float:
    return min(HOUR * 2.0 ** min(health.parks, 5), DAY)


def robots_pause(health: Health) -> float:
    """The wait before a robots.txt that has never been read is asked for again: 1, 2, then 4 s."""
    return 2.0 ** (min(health.robots_failures, ROBOTS_TRIES) - 1)
