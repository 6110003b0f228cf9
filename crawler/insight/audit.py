"""What we asked of one site, and whether we kept to the rules.

It goes by the request log alone, and shares no code with the schedule whose work it checks.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate, groupby
from typing import Any, NamedTuple

from crawler.config.settings import Settings
from crawler.model import Outcome
from crawler.policy import domains, politeness, robots, urls
from crawler.policy.robots import Rules
from crawler.store import purges, warc
from crawler.store.reading import tracing
from crawler.store.reading.tracing import LoggedRequest, RobotsReading
from crawler.store.reading.view import Shard, View, skew

MOST_LISTED = 100
_NOTICE = 1.0  # How soon an exclusion must take effect.
_TICK = 0.001


class RobotsVersion(NamedTuple):
    """A robots.txt, for as long as it stayed the same."""

    url: str
    first_read: str
    last_read: str
    times_read: int
    digest: str
    size: int  # Nothing, if the site has no such file.
    rules: int  # Of those that bind us.
    crawl_delay: float | None


class Breach(NamedTuple):
    at: str
    url: str
    why: str


@dataclass
class Audit:
    site: str
    hosts: Counter[str] = field(default_factory=Counter)
    user_agents: list[str] = field(default_factory=list)
    requests: int = 0
    bytes: int = 0  # Of bodies, as they came.
    statuses: Counter[str] = field(default_factory=Counter)
    first: str | None = None
    last: str | None = None
    shortest_gap: float | None = None  # From the end of one answer to the next request to that host.
    median_gap: float | None = None
    robots: list[RobotsVersion] = field(default_factory=list)
    breach_count: int = 0
    breaches: list[Breach] = field(default_factory=list)  # The first of them.
    unjudged: int = 0  # Requests from before the folder kept each run's settings, or before a purge.
    excluded: bool = False
    slowed_to: float | None = None

    def as_json(self) -> dict[str, Any]:
        lists = {name: [row._asdict() for row in getattr(self, name)] for name in ("robots", "breaches")}
        return vars(self) | lists


@dataclass
class _Host:
    last: LoggedRequest | None = None
    last_page: LoggedRequest | None = None  # The last that was not for a file.
    requests: int = 0
    paged: bool = False
    wait: float = 0.0  # What is left, at the end of the last request, of what Retry-After asked for.

    def gap_before(self, request: LoggedRequest) -> float:
        assert self.last is not None
        return _gap(self.last, request)


def _gap(earlier: LoggedRequest, later: LoggedRequest) -> float:
    """The true time between two requests, though the clock may have been stepped between runs."""
    return later.started - earlier.ended - (later.clock_step or 0) + (earlier.clock_step or 0)


class _RulesInForce:
    """Holds the settings, exclusions and copies of robots.txt as they stood at each moment."""

    def __init__(self, view: View, shard: Shard, readings: list[RobotsReading]) -> None:
        self._exclusions = view.exclusions
        self._notice = _NOTICE + skew(shard)
        self._runs = tracing.runs(shard)
        self._purges = [purge for purge in purges.read(view.folder) if not purge.entry.is_page]
        self._readings: defaultdict[str, defaultdict[str, list[RobotsReading]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for reading in readings:
            self._readings[urls.host_of(reading.origin)][reading.origin].append(reading)
        self.rules = lru_cache(100)(lambda digest, tokens: robots.parse(tracing.robots(shard, digest), tokens))

    def settings(self, at: float) -> Settings | None:
        run = bisect_right(self._runs, at, key=lambda run: run[0])
        return self._runs[run - 1][1] if run else None

    def were_purged(self, request: LoggedRequest) -> bool:
        """Its robots.txt has gone, with the rest of its host."""
        return any(request.started < purge.at and purge.covers(request.url) for purge in self._purges)

    def _in_force(self, name: str, at: float, settings: Settings) -> dict[str, Rules]:
        return {
            origin: self.rules(readings[read - 1].digest, settings.agent.tokens)
            for origin, readings in self._readings[name].items()
            if (read := bisect_right(readings, at, key=lambda reading: reading.at))
        }

    def breaches(self, name: str, host: _Host, request: LoggedRequest, settings: Settings) -> Iterator[str]:
        at = request.started
        in_force = self._in_force(name, at, settings)
        origin, target = urls.split(request.url)
        if not request.for_robots:
            if origin not in in_force:
                yield "made before robots.txt had been read"
            elif not (decision := in_force[origin].check(target, first_match=settings.robots.first)).allowed:
                yield f"forbidden by robots.txt, line {decision.line}"
        promises = [
            e for e in self._exclusions.covering(name, request.address) if 0 < e.since < at - self._notice
        ]
        if any(entry.gap is None for entry in promises):
            yield "made after the site was excluded"
        if (page := self._exclusions.excludes_page(request.url)) and 0 < page.since < at - self._notice:
            yield "made after the page was excluded"
        if host.last is None:
            return
        gap = host.gap_before(request)
        if host.wait and gap + _TICK < host.wait:
            yield f"made {host.wait - gap:.3f} s before the time named by Retry-After"
        pace = politeness.rules_for(settings, name)
        owed = {"the host's own delay" if pace.is_for_one_host else "our shortest delay": pace.min_delay}
        if stated := [rules.delay for rules in in_force.values() if rules.delay is not None]:
            owed["the site's Crawl-delay"] = min(max(stated), politeness.LONGEST_WAIT)
        elif host.paged or host.requests >= politeness.WARM_UP:
            popular = pace.default_delay if pace.popular_delay is None else pace.popular_delay
            delay = min(pace.default_delay, popular)
            if pace.file_delay is None or pace.file_delay >= delay:
                owed["our delay"] = delay
            else:
                owed["our delay for files"] = pace.file_delay
                if (
                    host.last_page
                    and not request.for_file
                    and (apart := _gap(host.last_page, request)) + _TICK < delay
                ):
                    yield f"made {apart:.3f} s after the last page, when our delay was {delay:g} s"
        owed["the delay set for this site"] = max((entry.gap or 0 for entry in promises), default=0)
        rule = max(owed, key=owed.__getitem__)
        if gap + _TICK < 0:
            yield "made while another was under way"
        elif gap + _TICK < owed[rule]:
            yield f"made after a gap of {gap:.3f} s, when {rule} was {owed[rule]:g} s"


def audit(view: View, site: str) -> Audit:
    """A name covers its subdomains, and an address every host that was reached at it."""
    result = Audit(
        site, excluded=bool(view.exclusions.excludes(site)), slowed_to=view.exclusions.gap(site) or None
    )
    hosts: defaultdict[str, _Host] = defaultdict(_Host)
    gaps: Counter[float] = Counter()  # To four figures, so that they take little room however many.
    span: list[float] = []
    agents = {}
    for shard in view.shards:
        requests, readings = _log(view, shard, site)
        in_force_at = _RulesInForce(view, shard, readings)
        for name, request in requests:
            host = hosts[name]
            result.hosts[name] += 1
            result.bytes += request.received
            result.statuses[str(request.status or "no answer")] += 1
            span = [min([*span, request.started]), max([*span, request.started])]
            if host.last is not None:
                gaps[float(f"{host.gap_before(request):.4g}")] += 1
            if (settings := in_force_at.settings(request.started)) is None:
                result.unjudged += 1
            elif in_force_at.were_purged(request):
                agents[id(settings)] = settings.agent
                result.unjudged += 1
            else:
                agents[id(settings)] = settings.agent
                if why := "; ".join(in_force_at.breaches(name, host, request, settings)):
                    result.breach_count += 1
                    if len(result.breaches) < MOST_LISTED:
                        result.breaches.append(Breach(warc.timestamp(request.started), request.url, why))
            if request.wait is not None:
                host.wait = min(request.wait, politeness.LONGEST_WAIT)
            elif host.wait:
                host.wait = max(host.wait - host.gap_before(request) - (request.ended - request.started), 0)
            host.last, host.requests = request, host.requests + 1
            host.last_page = host.last_page if request.for_file else request
            host.paged |= request.outcome in (Outcome.FETCHED, Outcome.NOINDEX)
        result.robots += _versions(shard, readings, in_force_at, view.settings)
    result.requests = result.hosts.total()
    result.user_agents = list(dict.fromkeys(agent.headers["User-Agent"] for agent in agents.values()))
    if span:
        result.first, result.last = map(warc.timestamp, span)
    if gaps:
        result.shortest_gap, result.median_gap = min(gaps), _median(gaps)
    return result


def _log(
    view: View, shard: Shard, site: str
) -> tuple[Iterator[tuple[str, LoggedRequest]], list[RobotsReading]]:
    """A shard's requests to the site, each with its host, and its readings of robots.txt."""
    reached = tracing.reached_at(shard, site) if domains.is_address(site) else {}
    slots = {*reached.values()} or tracing.slots_under(shard, site)
    if shard is view.shard_of(site):
        slots.add(domains.slot_of(domains.registered(site)))
    if not slots:
        return iter(()), []

    def is_its(host: str) -> bool:
        return domains.is_within(host, site) or host in reached

    requests = tracing.requests(shard, slots)  # Its end is fixed first, so that the readings cover all of it.
    readings = [each for each in tracing.readings(shard, slots) if is_its(urls.host_of(each.origin))]
    return ((name, each) for each in requests if is_its(name := urls.host_of(each.url))), readings


def _median(counts: Counter[float]) -> float:
    values = sorted(counts)
    reached = list(accumulate(counts[value] for value in values))
    middles = (reached[-1] - 1) // 2, reached[-1] // 2
    return round(sum(values[bisect_right(reached, middle)] for middle in middles) / 2, 6)


def _versions(
    shard: Shard, readings: list[RobotsReading], in_force_at: _RulesInForce, latest: Settings
) -> Iterator[RobotsVersion]:
    in_order = sorted(readings, key=lambda reading: reading.origin)
    for (origin, digest), same in groupby(in_order, key=lambda reading: reading[1:]):
        times = [reading.at for reading in same]
        rules = in_force_at.rules(digest, (in_force_at.settings(times[-1]) or latest).agent.tokens)
        first, last, size = (
            warc.timestamp(times[0]),
            warc.timestamp(times[-1]),
            len(tracing.robots(shard, digest)),
        )
        yield RobotsVersion(
            origin + robots.PATH,
            first,
            last,
            len(times),
            warc.label(digest),
            size,
            len(rules),
            rules.delay,
        )
