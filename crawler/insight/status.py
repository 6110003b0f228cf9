"""Where a crawl stands."""

from collections import Counter
from typing import Any, NamedTuple

from crawler import clock
from crawler.model import Outcome
from crawler.store.reading import standing
from crawler.store.reading.view import View, meta
from crawler.store.warc import timestamp

_EXAMPLES = 5


class Seeds(NamedTuple):
    total: int
    gave_nothing: int
    moved: int  # To another domain.
    parked: int
    cut_short: int


class Barren(NamedTuple):
    seed: str
    outcome: str
    detail: str | None


class Parked(NamedTuple):
    origin: str
    why: str
    due: float
    urls: int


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

    def as_json(self) -> dict[str, Any]:
        return {
            "state": "running" if self.running else "finished" if self.finished else "stopped",
            "pages": self.outcomes[Outcome.FETCHED],
            "queued": self.outcomes[Outcome.QUEUED],
            "outcomes": dict(self.outcomes.most_common()),
            "seeds": self.seeds._asdict(),
            "seeds_that_gave_nothing": [seed._asdict() for seed in self.barren],
            "parked": [origin._asdict() | {"due": timestamp(origin.due)} for origin in self.parked],
            "next_request": self.next and self.next._asdict() | {"due": timestamp(self.next.due)},
            "archives": self.archives,
            "archive_bytes": self.archive_bytes,
        }


def status(view: View) -> Status:
    shards = view.shards
    outcomes: Counter[str] = Counter()
    archives: dict[str, int] = {}
    for shard in shards:
        outcomes.update(standing.tally(shard))
        archives |= standing.archives(shard)
    total, alive, *others = map(sum, zip(*(standing.seed_counts(shard) for shard in shards), strict=True))
    seeds = Seeds(total, max(total - alive, 0), *others)
    wanted = _EXAMPLES if seeds.gave_nothing else 0
    barren = [Barren(*row) for shard in shards for row in standing.barren_seeds(shard, wanted)]
    parked = sorted(
        (Parked(*row) for shard in shards for row in standing.parked(shard, _EXAMPLES)), key=lambda row: row.due
    )
    running = view.folder.in_use()
    waits = [Next(wait[0], wait[1], wait[3]) for shard in shards if (wait := meta(shard, "wait"))]
    upcoming = min(waits, default=None) if running else None
    pending = any(standing.has_links_pending(shard) for shard in shards)
    return Status(
        running,
        not outcomes[Outcome.QUEUED] and not pending,
        outcomes,
        seeds,
        barren[:_EXAMPLES],
        parked[:_EXAMPLES],
        upcoming if upcoming and upcoming.due > clock.now() else None,
        len(archives),
        sum(archives.values()),
    )
