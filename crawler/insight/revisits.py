"""What the latest recrawl found."""

from typing import NamedTuple

from crawler.store.reading import listing, totals
from crawler.store.reading.view import View, steps


class Revisits(NamedTuple):
    next_due: float | None
    has_tried: bool = False  # It made requests, whatever came of them.
    revisited: int = 0
    changed: int = 0
    gone: int = 0
    new: int = 0


def revisits(view: View) -> Revisits:
    counts = [
        totals.revisits(shard, bounds, since)
        for shard, since in zip(view.shards, map(listing.latest_run, view.shards), strict=True)
        for bounds in steps(shard, "urls", 100_000)
    ]
    due = min(filter(None, map(totals.next_revisit, view.shards)), default=None)
    has_tried = any(totals.has_requested(shard, listing.latest_run(shard)) for shard in view.shards)
    return Revisits(due, has_tried, *(int(sum(column)) for column in zip(*counts, strict=True)))
