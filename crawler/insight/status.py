"""Where a crawl stands."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import ceil
from typing import Any, NamedTuple

from crawler import clock
from crawler.insight import advice
from crawler.insight.lines import long_lines
from crawler.model import Outcome, Shortfall
from crawler.policy import urls
from crawler.store import amendments, lockouts
from crawler.store.reading import totals
from crawler.store.reading.view import Shard, View, meta, skew
from crawler.store.warc import timestamp

MOST_TEMPLATES = 100
_EXAMPLES = 5


class Seeds(NamedTuple):
    total: int
    gave_nothing: int
    moved: int  # To another domain.
    parked: int
    cut_short: int
    sampled: int | None = None  # If so, all but `total`, `moved` and `removed` are estimated from this many.
    removed: int = 0


class Barren(NamedTuple):
    seed: str
    outcome: str
    detail: str | None
    url: str  # Where it ended.


class Parked(NamedTuple):
    origin: str
    why: str
    due: float
    urls: int


class HeldTemplate(NamedTuple):
    origin: str
    template: str
    why: str
    urls: int
    example: str


class Next(NamedTuple):
    due: float
    host: str
    why: str


class Status(NamedTuple):
    running: bool
    finished: bool  # Nothing is left but what is parked or held.
    outcomes: Counter[str]
    seeds: Seeds
    barren: list[Barren]  # Examples.
    parked: list[Parked]  # Those that are due first.
    next: Next | None
    archives: int
    archive_bytes: int
    archives_away: int  # Of those files, the ones that are not in the crawl folder.
    truncated: int  # Pages that were cut at the size cap.
    unrendered: Counter[str]
    shortfalls: Counter[Shortfall]
    held_templates: list[HeldTemplate]  # Those that hold the most URLs, as far as MOST_TEMPLATES.
    away: Sequence[str]  # Nodes whose shards are left out of all this.
    has_amendments: bool  # That a shard has yet to commit.
    advice: Sequence[str] = ()  # What under `sites` would let the crawl in.

    def as_json(self) -> dict[str, Any]:
        return {
            "state": "running" if self.running else "finished" if self.finished else "stopped",
            "pages": self.outcomes[Outcome.FETCHED],
            "truncated": self.truncated,
            "queued": self.outcomes[Outcome.QUEUED],
            "outcomes": dict(self.outcomes.most_common()),
            "seeds": self.seeds._asdict(),
            "seeds_that_gave_nothing": [seed._asdict() for seed in self.barren],
            "parked": [origin._asdict() | {"due": timestamp(origin.due)} for origin in self.parked],
            "next_request": self.next and self.next._asdict() | {"due": timestamp(self.next.due)},
            "held_templates": [each._asdict() for each in self.held_templates],
            "changes_pending": self.has_amendments,
            "advice": self.advice,
            "nodes_away": self.away,
            "archives": self.archives,
            "archives_away": self.archives_away,
            "archive_bytes": self.archive_bytes,
            "unrendered": dict(self.unrendered),
            "shortfalls": {str(cause.name).lower(): urls for cause, urls in self.shortfalls.items()},
        }


def status(view: View, *, sample: int | None = None, most_parked: int = _EXAMPLES) -> Status:
    """With `sample`, about that many seeds are looked into, however many there are."""
    view, away = view.within_reach()
    shards = view.shards
    outcomes: Counter[str] = Counter()
    archives: dict[str, int] = {}
    absent: set[str] = set()
    for shard in shards:
        outcomes.update(totals.tally(shard))
        archives |= (its_own := totals.archives(shard))
        absent.update(shard.absent(list(its_own)))
    seeds, barren = _seeds(shards, sample)
    parked = sorted(
        (Parked(*row) for shard in shards for row in totals.parked(shard, most_parked)),
        key=lambda row: row.due,
    )
    running = view.folder.in_use()
    waits = [Next(wait[0] - skew(shard), wait[1], wait[3]) for shard in shards if (wait := meta(shard, "wait"))]
    # Hosts that are in line for an address go before any whose gap has yet to end, and at no known time.
    upcoming = min(waits, default=None) if running and not long_lines(view) else None
    pending = any(totals.has_links_pending(shard) for shard in shards)
    has_amendments = amendments.has_pending(view.folder, view.folder.require())
    held = (HeldTemplate(*row) for shard in shards for row in totals.held_templates(shard, MOST_TEMPLATES))
    return Status(
        running,
        not outcomes[Outcome.QUEUED] and not (pending or away or has_amendments),
        outcomes,
        seeds,
        barren,
        parked[:most_parked],
        upcoming if upcoming and upcoming.due > clock.now() else None,
        len(archives),
        sum(archives.values()),
        len(absent),
        sum(totals.truncated(shard, view.settings.fetch.max_size) for shard in shards),
        sum((Counter(totals.unrendered(shard)) for shard in shards), Counter()),
        sum(map(totals.shortfalls, shards), Counter()),
        sorted(held, key=lambda each: -each.urls)[:MOST_TEMPLATES],
        away,
        has_amendments,
        _advice(view, barren, parked),
    )


def _advice(view: View, barren: Sequence[Barren], parked: Sequence[Parked]) -> list[str]:
    locked = {
        host: lockouts.Lockout(*lockout)
        for shard in view.shards
        for host, lockout in meta(shard, lockouts.KEY, {}).items()
    }
    failures = [
        *((urls.host_of(seed.url), seed.detail) for seed in barren),
        *((urls.host_of(origin.origin), origin.why) for origin in parked),
        *((host, lockout.refusal) for host, lockout in locked.items()),
    ]
    found = [advice.for_kept_pages(host, lockout.kept) for host, lockout in locked.items() if lockout.kept]
    found += filter(None, (advice.for_failure(host, detail, view.settings) for host, detail in failures))
    return list(dict.fromkeys(found))[:_EXAMPLES]


def _seeds(shards: Sequence[Shard], sample: int | None) -> tuple[Seeds, list[Barren]]:
    total, ends, moved, removed = _sums(map(totals.seed_totals, shards))
    one_in = ceil(total / sample) if sample and total else 1
    seen, *troubles = _sums(totals.seed_troubles(shard, one_in) for shard in shards)
    barren, parked, cut_short = (round(count * ends / max(seen, 1)) for count in troubles)
    examples = [
        Barren(*row) for shard in shards if barren for row in totals.barren_seeds(shard, one_in, _EXAMPLES)
    ]
    lost = total - ends  # Their redirects ended nowhere.
    seeds = Seeds(total, max(barren + lost, 0), moved, parked, cut_short, seen if one_in > 1 else None, removed)
    return seeds, examples[:_EXAMPLES]


def _sums(rows: Iterable[tuple[int, ...]]) -> list[int]:
    return [sum(column) for column in zip(*rows, strict=True)]
