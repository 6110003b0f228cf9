"""The record of each URL."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from crawler.export.account import Account
from crawler.export.excluded import Excluded
from crawler.model import Outcome
from crawler.store import warc
from crawler.store.reading import listing
from crawler.store.reading.selection import EVERYTHING, Selection
from crawler.store.reading.view import Shard, View
from crawler.store.records import Location, location_of


class PageRecord(NamedTuple):
    url: str
    seed: str | None  # None if it is excluded.
    host: str
    outcome: str
    detail: str | None
    status: int | None
    fetched_at: str | None
    content_type: str | None
    size: int | None
    truncated: bool
    depth: int
    via: str | None
    title: str | None
    language: str | None
    canonical: str | None
    digest: str | None
    lastmod: str | None
    reserved: str | None
    warc_file: str | None
    warc_offset: int | None
    warc_length: int | None
    rendering: str | None  # rendered, partial, failed or pending.
    rendering_detail: str | None
    template: str | None  # None until it has come to the front of its queue.

    @property
    def location(self) -> Location | None:
        return location_of(self)


def pages(
    view: View,
    selection: Selection = EVERYTHING,
    account: Account | None = None,
    *,
    outcomes: Sequence[str] = (),
    excluded: Excluded | None = None,
) -> Iterator[PageRecord]:
    excluded = Excluded.of(view) if excluded is None else excluded
    for shard, bounds in (account or Account()).walk(view, "urls"):
        yield from _records(listing.pages(shard, bounds, selection, outcomes), selection, excluded)


def finished_by(
    view: View, shard: Shard, after: int, last: int, selection: Selection = EVERYTHING
) -> list[PageRecord]:
    """The URLs that were finished by a shard's requests with `after < id <= last`."""
    rows = listing.pages_of_requests(shard, (after, last), selection)
    return list(_records(rows, selection, Excluded(view.exclusions)))


def rendered(view: View, shard: Shard, after: int, last: int) -> list[PageRecord]:
    """The pages that `finished_by` leaves out, once they are rendered. See `listing.last_rendering`."""
    rows = listing.pages_of_renderings(shard, (after, last))
    return list(_records(rows, EVERYTHING, Excluded(view.exclusions)))


def _records(rows: Iterable[Any], selection: Selection, excluded: Excluded) -> Iterator[PageRecord]:
    for *row, also_reserved, address in rows:
        if not selection.covers(row[2]) or excluded.url(row[0], address):
            continue
        row[6], row[9], row[15] = (
            row[6] and warc.timestamp(row[6]),
            row[9] is not None,
            row[15] and warc.label(row[15]),
        )
        page = PageRecord._make(row)
        if also_reserved:
            page = page._replace(reserved=" ".join(sorted({*f"{page.reserved or ''} {also_reserved}".split()})))
        if excluded:
            detail = excluded.hide(page.detail) if page.outcome == Outcome.REDIRECTED else page.detail
            page = page._replace(
                seed=excluded.hide(page.seed),
                detail=detail,
                via=excluded.hide(page.via),
                canonical=excluded.hide(page.canonical),
            )
        yield page
