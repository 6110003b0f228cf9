"""The record of each URL."""

from collections.abc import Iterator
from typing import NamedTuple

from crawler.store import warc
from crawler.store.reading import listing
from crawler.store.reading.view import View


class PageRecord(NamedTuple):
    url: str
    seed: str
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
    warc_file: str | None
    warc_offset: int | None
    warc_length: int | None


def pages(view: View) -> Iterator[PageRecord]:
    for shard in view.shards:
        for row in listing.pages(shard):
            record = PageRecord._make(row)
            yield record._replace(
                fetched_at=row[6] and warc.timestamp(row[6]),
                truncated=row[9] is not None,
                digest=row[15] and warc.label(row[15]),
            )
