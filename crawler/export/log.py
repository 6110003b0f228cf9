"""The record of each request."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from crawler.export.account import Account
from crawler.export.excluded import Excluded
from crawler.model import Outcome
from crawler.policy import urls
from crawler.store import warc
from crawler.store.reading import listing
from crawler.store.reading.selection import EVERYTHING, Selection
from crawler.store.reading.view import Shard, View


class RequestRecord(NamedTuple):
    url: str
    host: str
    started_at: str
    seconds: float
    address: str | None
    outcome: str
    detail: str | None
    status: int | None
    content_type: str | None
    received: int
    truncated: bool
    digest: str | None
    etag: str | None
    last_modified: str | None
    retry_after: float | None
    reserved: str | None
    warc_file: str | None
    warc_offset: int | None
    warc_length: int | None


def log(
    view: View, selection: Selection = EVERYTHING, account: Account | None = None
) -> Iterator[RequestRecord]:
    for _, records in by_step(view, selection, account or Account()):
        yield from records


def by_step(view: View, selection: Selection, account: Account) -> Iterator[tuple[Shard, list[RequestRecord]]]:
    excluded = Excluded.of(view)
    for shard, bounds in account.walk(view, "requests"):
        yield shard, list(_records(listing.requests(shard, bounds, selection), selection, excluded))


def for_replay(view: View, selection: Selection, account: Account) -> Iterator[RequestRecord]:
    """The selection's requests that have records, among all those that it might need in order to replay."""
    excluded = Excluded.of(view)
    for shard, bounds in account.walk(view, "requests"):
        yield from _records(listing.requests_for_replay(shard, bounds, selection), EVERYTHING, excluded)


def _records(rows: Iterable[Any], selection: Selection, excluded: Excluded) -> Iterator[RequestRecord]:
    for url, started, ended, address, outcome, detail, status, kind, received, cut, digest, *rest in rows:
        if selection.covers(host := urls.host_of(url)) and not excluded.url(url, address):
            detail = excluded.hide(detail) if outcome == Outcome.REDIRECTED else detail
            request = (url, host, warc.timestamp(started), round(ended - started, 6), address, outcome, detail)
            answer = (status, kind, received, cut is not None, digest and warc.label(digest))
            yield RequestRecord._make((*request, *answer, *rest))
