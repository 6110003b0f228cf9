"""The record of each URL."""

from collections.abc import Iterator
from typing import NamedTuple

from crawler.store import reading, warc
from crawler.store.folder import Folder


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


def pages(folder: Folder) -> Iterator[PageRecord]:
    with reading.shards(folder) as shards:
        for shard in shards:
            for row in shard.pages():
                record = PageRecord._make(row)
                yield record._replace(
                    fetched_at=row["started"] and warc.timestamp(row["started"]),
                    truncated=row["truncated"] is not None,
                    digest=row["digest"] and warc.label(row["digest"]),
                )
