"""All that an operator asks of a crawl at a glance: its status, with its pace, disk, hosts and seeds."""

import time
from collections import Counter
from typing import Any, NamedTuple

from crawler import clock
from crawler.insight.activity import Activity, Signs, judge
from crawler.insight.lines import long_lines
from crawler.insight.status import Status, status
from crawler.model import Line, Outcome
from crawler.policy import estimate, politeness, urls
from crawler.store.reading import totals
from crawler.store.reading.view import View, meta, skew

MOST_HOSTS = 100
MOST_SEEDS = 1000
_SEED_SAMPLE = 10_000
_LATELY = 15 * clock.MINUTE


class Coverage(NamedTuple):
    """Seeds that end on the same site share its counts."""

    seed: str
    url: str  # Where it led.
    outcome: str
    detail: str | None
    gave_nothing: bool
    site: str
    pages: int
    queued: int
    parked: int
    held: bool  # By a limit.
    excluded: bool
    low_yield: int
    removed: bool

    @property
    def state(self) -> str:
        if self.excluded:
            return "excluded"
        if self.removed:
            return "removed"
        if self.parked:
            return "parked"
        if self.gave_nothing:
            return "gave nothing"
        if self.queued:
            return "unfinished"
        return "held by a limit" if self.held else "templates held" if self.low_yield else "done"


class Slow(NamedTuple):
    host: str
    gap: float
    why: str
    queued: int


class Refusing(NamedTuple):
    host: str
    refusals: int  # 401, 403 or a challenge, running.


class DiskUse(NamedTuple):
    used: int
    free: int
    bytes_per_day: int | None
    seconds_left: int | None


class Overview(NamedTuple):
    status: Status
    activity: Activity | None  # None unless it is running.
    silent_for: float | None  # Seconds since the last sign of life from the quietest shard.
    pages_per_second: float | None
    seconds_left: int | None  # For what is queued now, so a lower bound.
    disk: DiskUse
    slow: list[Slow]  # The worst, as far as MOST_HOSTS.
    refusing: list[Refusing]
    coverage: list[Coverage]  # As far as MOST_SEEDS, those in trouble first.
    lines: list[Line]  # Those of a minute or more, the longest first.

    @property
    def running(self) -> bool:
        return self.status.running

    @property
    def finished(self) -> bool:
        return self.status.finished and not self.running

    @property
    def outcomes(self) -> Counter[str]:
        return self.status.outcomes

    @property
    def pages(self) -> int:
        return self.outcomes[Outcome.FETCHED]

    @property
    def queued(self) -> int:
        return self.outcomes[Outcome.QUEUED]

    def as_json(self) -> dict[str, Any]:
        return self.status.as_json() | {
            "activity": self.activity,
            "silent_for": self.silent_for,
            "pages_per_second": self.pages_per_second,
            "seconds_left": self.seconds_left,
            "disk": self.disk._asdict(),
            "slow": [host._asdict() for host in self.slow],
            "refusing": [host._asdict() for host in self.refusing],
            "lines": [line._asdict() for line in self.lines],
            "coverage": [seed._asdict() | {"state": seed.state} for seed in self.coverage],
        }


def overview(view: View) -> Overview:
    basics = status(view, sample=_SEED_SAMPLE, most_parked=MOST_HOSTS)
    view = view.within_reach()[0]
    activity = silent_for = rate = seconds_left = None
    lines = long_lines(view)
    if basics.running:
        signs, now = [Signs.of(shard) for shard in view.shards], time.time()
        activity = judge(signs, now, nothing_due=basics.next is not None)
        silent_for = round(max(now - min(each.latest for each in signs), 0), 1)
        is_at_work = activity in (Activity.FETCHING, Activity.WAITING)
        if is_at_work and basics.outcomes[Outcome.FETCHED] >= estimate.FEWEST_PAGES:
            rate = _rate(view, signs)
            seconds_left = _seconds_left(view, basics, rate, lines)
    hosts = _slow(view), _refusing(view)
    disk = _disk(view, basics, rate)
    return Overview(basics, activity, silent_for, rate, seconds_left, disk, *hosts, _coverage(view), lines)


def _rate(view: View, signs: list[Signs]) -> float | None:
    now, rate, counted = clock.now(), 0.0, 0
    for shard, each in zip(view.shards, signs, strict=True):
        ahead = skew(shard)
        pages, since = totals.recent_pages(shard, max(now - _LATELY, each.opened) + ahead)
        rate += pages / max(now + ahead - since, 1)
        counted += pages
    return float(f"{rate:.3g}") if counted >= estimate.FEWEST_PAGES else None


def _seconds_left(view: View, basics: Status, rate: float | None, lines: list[Line]) -> int:
    queues = [meta(shard, "queue_ends", 0) - shard.now() for shard in view.shards]
    longest = max(0, *queues, *(line.seconds for line in lines))
    past, most = sum(meta(shard, "past_site_limit", 0) for shard in view.shards), view.settings.limits.max_pages
    return round(estimate.seconds_left(basics.outcomes, past, most, rate or 0, longest))


def _disk(view: View, basics: Status, rate: float | None) -> DiskUse:
    """A page is taken to cost what pages have cost so far, with the links that they brought."""
    disks = [shard.disk() for shard in view.shards]
    used, free = basics.archive_bytes + sum(disk.state for disk in disks), min(disk.free for disk in disks)
    pages = basics.outcomes[Outcome.FETCHED]
    if not rate or not pages:
        return DiskUse(used, free, None, None)
    found = max(1 - basics.seeds.total / basics.outcomes.total(), 0)  # The seeds' share will not grow.
    grown = basics.archive_bytes + found * sum(map(totals.database_bytes, view.shards))
    growth = max(rate * grown / pages, 1)
    return DiskUse(used, free, round(growth * clock.DAY), round(free / growth))


def _slow(view: View) -> list[Slow]:
    settings, now = view.settings, clock.now()
    usual = max(settings.politeness.default_delay, settings.politeness.min_delay)
    found = []
    for shard in view.shards:
        for host, queued, *stored in totals.slow(shard, usual, now, MOST_HOSTS):
            pace = politeness.Pace(*stored)._replace(requests=politeness.WARM_UP)
            rules = politeness.rules_for(settings, host)
            base = politeness.base_gap(pace, rules, own=True)
            gap = max(politeness.gap(pace, base), pace.not_before - pace.ended)
            if gap > usual:
                found.append(Slow(host, round(gap, 1), politeness.explain(pace, rules, base), queued))
    for host in settings.sites.keys() - {each.host for each in found}:
        delay = politeness.rules_for(settings, host).default_delay
        if delay > usual and (queued := totals.queued_on_host(view.shard_of(host), host)):
            found.append(Slow(host, delay, politeness.OWN_DELAY, queued))
    for name, slowed, _ in [entry for entry in view.exclusions.entries if (entry.gap or 0) > usual][
        :MOST_HOSTS
    ]:
        if slowed and (queued := sum(totals.queued_on(shard, name) for shard in view.shards)):
            found.append(Slow(name, slowed, politeness.SLOWED, queued))
    return sorted(found, key=lambda host: -host.gap)[:MOST_HOSTS]


def _refusing(view: View) -> list[Refusing]:
    found = (Refusing(*row) for shard in view.shards for row in totals.refusing(shard, MOST_HOSTS))
    return sorted(found, key=lambda host: -host.refusals)[:MOST_HOSTS]


def _coverage(view: View) -> list[Coverage]:
    found: list[Coverage] = []
    for shard in view.shards:
        if room := MOST_SEEDS - len(found):
            seeds = map(Coverage._make, totals.coverage(shard, room))
            found += (
                seed._replace(
                    gave_nothing=bool(seed.gave_nothing),
                    held=bool(seed.held),
                    removed=bool(seed.removed),
                    excluded=bool(seed.excluded or view.exclusions.excludes(urls.host_of(seed.url))),
                )
                for seed in seeds
            )
    return sorted(found, key=lambda seed: (not (seed.gave_nothing or seed.parked), -seed.pages, seed.seed))
