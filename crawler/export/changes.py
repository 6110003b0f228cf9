"""Which pages are new, have changed or have gone."""

from collections.abc import Iterator
from typing import NamedTuple

from crawler.export.account import Account
from crawler.export.excluded import Excluded
from crawler.store import warc
from crawler.store.reading import listing
from crawler.store.reading.selection import EVERYTHING, Selection
from crawler.store.reading.view import View


class Change(NamedTuple):
    url: str
    change: str  # new, changed or gone.
    seen_at: str


def changes(view: View, selection: Selection = EVERYTHING, account: Account | None = None) -> Iterator[Change]:
    """Since the start of the latest run, unless the selection says when."""
    excluded = Excluded.of(view)
    for shard, bounds in (account or Account()).walk(view, "urls"):
        since = listing.latest_run(shard) if selection.since is None else selection.since
        for url, host, address, change, at in listing.changes(shard, bounds, selection._replace(since=since)):
            if selection.covers(host) and not excluded.url(url, address):
                yield Change(url, change, warc.timestamp(at))
