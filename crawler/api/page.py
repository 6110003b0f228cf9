"""A fetched page, with its body."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from typing import Self

from crawler.export.pages import PageRecord
from crawler.extract import decoding
from crawler.extract.inflate import inflate
from crawler.model import Response
from crawler.store import warc
from crawler.store.reading import listing
from crawler.store.reading.view import Place, Shard, View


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
        place = (record.warc_file or "", record.warc_offset or 0, record.warc_length or 0)
        shard = view.shard_of(record.host)
        response, body = _stored(shard, place if record.warc_file else None)[:2]
        if response is None:
            return cls(**about)
        headers = _headers(response)
        if record.rendering and (original := listing.original(shard, record.url)) != place:
            theirs = _headers(_stored(shard, original).response or response)
            kept = {name: theirs[name] for name in theirs if name not in ("content-encoding", "content-length")}
            headers = kept | {"content-type": response.content_type}
        cap = max(record.size or 0, view.settings.fetch.max_size)
        data = inflate(body, headers.get("content-encoding", ""), cap, partial=record.truncated).data
        return cls(**about, headers=headers, body=data)


def _stored(shard: Shard, place: Place | None) -> warc.Stored:
    member = shard.members([place])[0] if place else None
    with suppress(warc.Damaged):
        if member:
            return warc.parse(member)
    return warc.Stored(None, b"")


def _headers(response: Response) -> dict[str, str]:
    return {name.decode("latin-1"): response.header(name) for name in response.fields}
