"""How long a host rests between requests."""

from functools import lru_cache
from typing import ClassVar, NamedTuple

from crawler.clock import DAY, HOUR
from crawler.config.settings import Politeness, Settings

STRANGERS_GAP = 1.0  # No setting goes below this for a site that the operator did not name.
WARM_UP = 5  # Requests that may come quickly, until a host has served its first page.
LONGEST_BACKOFF = HOUR
LONGEST_WAIT = 30 * DAY  # After this, a host that asked for longer is asked whether it still means it.
SLOW_ANSWER = 1.0
# The server's clock stops a moment after its last byte leaves. It too must see a full gap.
MARGIN = 0.002
SLOWED = "the gap set by `crawl slow`"
OWN_DELAY = "its own delay under `sites`"


class Pace(NamedTuple):
    """All that we remember of a host in order to be polite to it."""

    ended: float = 0.0  # When its last response ended.
    took: float = 0.0  # How long that one took.
    stated: float | None = None  # Its Crawl-delay.
    backoff: float = 0.0
    not_before: float = 0.0  # From Retry-After, or a crash.
    requests: int = 0  # Counted as far as WARM_UP. A page takes it there at once.
    allowed: bool = False  # Its address is in `network.allow`.
    since_page: float = 0.0  # From the end of its last request that was not for a file, until `ended`.


class _OneHosts(Politeness):
    """The operator has named its host, which is therefore no stranger's."""

    is_for_one_host: ClassVar[bool] = True


def rules_for(settings: Settings, host: str) -> Politeness:
    """The rules in force for a host. Its own delay does for it what `--delay` does for all."""
    site = settings.sites.get(host)
    return (
        settings.politeness
        if site is None or site.delay is None
        else _with_delay(settings.politeness, site.delay)
    )


@lru_cache(1000)
def _with_delay(usual: Politeness, delay: float) -> Politeness:
    # A gap at an address holds up its other hosts too, so one host's long delay must not lengthen it.
    at_address = min(delay, address_gap(usual, own=True))
    return _OneHosts(default_delay=delay, min_delay=delay, ip_delay=at_address)


def _floor(rules: Politeness, own: bool) -> float:
    return 0.0 if own or rules.is_for_one_host else STRANGERS_GAP


def base_gap(pace: Pace, rules: Politeness, *, own: bool, popularity: float = 0.0) -> float:
    """The gap of a healthy host. `popularity`, from 0 to 1, slides it towards `popular_delay`."""
    if pace.stated is not None:
        wanted = pace.stated
    elif pace.requests < WARM_UP:
        wanted = 0.0
    elif rules.popular_delay is not None and rules.popular_delay < rules.default_delay:
        wanted = rules.default_delay + (rules.popular_delay - rules.default_delay) * popularity
    else:
        wanted = rules.default_delay
    return max(wanted, rules.min_delay, _floor(rules, own or pace.allowed))


def file_gap(pace: Pace, rules: Politeness, base: float, *, own: bool) -> float:
    """The gap of a healthy host before a file that a page needs. It is never longer than `base`, a page's."""
    if rules.file_delay is None or pace.stated is not None:
        return base
    return min(base, max(rules.file_delay, rules.min_delay, _floor(rules, own or pace.allowed)))


def gap(pace: Pace, base: float) -> float:
    """The gap in force. A slow answer adds twice its own time."""
    return max(base, pace.backoff) + (2 * pace.took if pace.took > SLOW_ANSWER else 0.0)


def ready_at(pace: Pace, base: float) -> float:
    # Counted from the end of the response, so a slow server still gets its full rest.
    rest = min(gap(pace, base), LONGEST_WAIT)
    return max(pace.ended + rest + MARGIN, pace.not_before) if rest else pace.not_before


def page_ready_at(pace: Pace, base: float) -> float:
    """When the last page's gap ends, whatever files have been fetched within it."""
    return ready_at(pace._replace(ended=pace.ended - pace.since_page), base)


def explain(pace: Pace, rules: Politeness, base: float, *, slowed: float = 0.0) -> str:
    """Why a host is being waited for."""
    if pace.not_before > pace.ended + gap(pace, base) + MARGIN:
        return "it asked us to wait"
    if pace.backoff > base:
        return "backing off after errors"
    if gap(pace, base) > 1.5 * base:
        return "it is slow to answer"
    if 0 < base <= slowed:
        return SLOWED
    if pace.stated == base:
        return "its Crawl-delay"
    return OWN_DELAY if rules.is_for_one_host else "the delay between requests"


def after_request(
    pace: Pace,
    base: float,
    *,
    started: float,
    ended: float,
    strained: bool | None,
    wait: float | None,
    is_file: bool = False,
) -> Pace:
    """`strained` doubles the gap, its opposite eases it, and None leaves it."""
    backoff = pace.backoff
    if strained:
        backoff = min(2 * max(base, backoff, 1.0), LONGEST_BACKOFF)
    elif strained is not None:
        backoff = backoff / 2 if backoff / 2 > max(base, 0.5) else 0.0
    not_before = pace.not_before if wait is None else ended + min(wait, LONGEST_WAIT) + MARGIN
    requests = min(pace.requests + 1, WARM_UP)
    since_page = pace.since_page + max(ended - pace.ended, 0.0) if is_file else 0.0
    return Pace(ended, ended - started, pace.stated, backoff, not_before, requests, pace.allowed, since_page)


def after_crash(pace: Pace, rules: Politeness, *, own: bool, restarted: float, now: float) -> Pace:
    """The last requests before a crash were never recorded, so assume one that ended as we restarted."""
    warm = pace._replace(requests=WARM_UP, ended=restarted, since_page=0.0)
    if pace.ended < restarted and now < ready_at(warm, base_gap(warm, rules, own=own)):
        return warm
    return pace


def address_gap(rules: Politeness, *, own: bool) -> float:
    """`own`: the operator named the site, or its address is in `network.allow`."""
    wanted = min(1.0, rules.min_delay) if rules.ip_delay is None else rules.ip_delay
    return max(wanted, _floor(rules, own))


def domain_gap(rules: Politeness, *, own: bool, factor: float) -> float:
    """A registered domain's budget in scope `web`, as the time between requests to any of its hosts."""
    return max(rules.default_delay, _floor(rules, own)) / factor
