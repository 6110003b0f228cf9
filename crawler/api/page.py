"""A fetched page, with its body."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from typing import Self

from crawler.export.pages import PageRecord
from crawler.extract import decoding
from crawler.store import records
from crawler.store.reading import listing
from crawler.store.reading.view import Shard, View


@dataclass(frozen=True, slots=True, kw_only=True)
class Page:
    url: str
    seed: str | None  # None if it is excluded.
    host: str
    status: int
    fetched_at: str
    content_type: str | None
    depth: int
    via: str | None
    title: str | None
    language: str | None
    canonical: str | None
    truncated: bool
    reserved: str | None
    rendering: str | None = None  # With `rendered` or `partial`, the body is what its scripts made.
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)  # By lower-case name.
    body: bytes | None = field(default=None, repr=False)  # Inflated. None if the archive lacks it.

    @property
    def html(self) -> str | None:
        """The body, decoded as a browser would decode it."""
        if self.body is None:
            return None
        utf8 = decoding.as_utf8(self.body, self.headers.get("content-type", ""), self.url)[1]
        return utf8.decode(errors="replace")

    @classmethod
    def read(cls, view: View, record: PageRecord) -> Self:
        about = {each.name: getattr(record, each.name) for each in fields(cls) if each.name in record._fields}
        shard = view.shard_of(record.host)
        stored = _record_at(shard, record.location)
        if stored is None or stored.response is None:
            return cls(**about)
        headers = stored.headers()
        if record.rendering and (location := listing.original(shard, record.url)) != record.location:
            theirs = (_record_at(shard, location) or stored).headers()
            kept = {name: theirs[name] for name in theirs if name not in ("content-encoding", "content-length")}
            headers = kept | {"content-type": stored.response.content_type}
        body = stored.inflated(max(record.size or 0, view.settings.fetch.max_size)).data
        return cls(**about, headers=headers, body=body)


def _record_at(shard: Shard, location: records.Location | None) -> records.Record | None:
    with suppress(records.Damaged):
        if location and (member := shard.members([location])[0]):
            return records.decode(member)
    return None
