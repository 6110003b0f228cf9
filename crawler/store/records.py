"""Reading our own WARC records back. Everything that looks into the archive does it here."""

import json
from typing import NamedTuple, Protocol

from isal import isal_zlib

from crawler.extract.inflate import Inflated, inflate
from crawler.model import File, Response

_GZIP = 31
LONGEST_HEAD = 20_000  # Of a record. It may hold two URLs.


class Damaged(Exception):
    """The bytes at a record's location are not that record."""


class Location(NamedTuple):
    file: str  # Relative to the crawl folder.
    offset: int
    length: int


class Archived(Protocol):
    """A row of an export, or anything else that says where its record is."""

    @property
    def warc_file(self) -> str | None: ...
    @property
    def warc_offset(self) -> int | None: ...
    @property
    def warc_length(self) -> int | None: ...


def location_of(row: Archived) -> Location | None:
    return Location(row.warc_file, row.warc_offset or 0, row.warc_length or 0) if row.warc_file else None


class Record(NamedTuple):
    kind: str
    id: str
    url: str
    response: Response | None  # None for a metadata record and for a revisit.
    body: bytes  # As it came.

    def inflated(self, cap: int) -> Inflated:
        """The body with its content coding undone. Raises `inflate.CodingError`."""
        assert self.response is not None
        coding = self.response.header(b"content-encoding")
        return inflate(self.body, coding, cap, partial=self.response.truncated is not None)

    def headers(self) -> dict[str, str]:
        """By lower-case name. Repeated lines are joined by a line feed."""
        fields = self.response.fields if self.response else {}
        return {name.decode("latin-1"): value.decode("latin-1") for name, value in fields.items()}

    def as_file(self, body: bytes) -> File:
        """With its body `inflated`."""
        assert self.response is not None
        return File(
            self.response.status,
            {name: value.replace("\n", ", ") for name, value in self.headers().items()},
            body,
        )

    def links(self) -> list[tuple[str, str, bool]]:
        """Of a metadata record: each target, its anchor, and whether it is nofollow."""
        return [
            (target, anchor, nofollow)
            for target, anchor, nofollow in json.loads(b"[%s]" % b",".join(self.body.splitlines()))
        ]


def decode(member: bytes) -> Record:
    """Raises Damaged. The checksum of a gzip member covers every byte of its record."""
    try:
        head, _, block = isal_zlib.decompress(member, _GZIP)[:-4].partition(b"\r\n\r\n")
        fields = fields_of(head)
        kind, response = fields["WARC-Type"], None
        if kind == "conversion":
            response = Response.parse(b"HTTP/1.1 200\r\n" + head.partition(b"\r\n")[2])
        elif kind == "response":
            http, _, block = block.partition(b"\r\n\r\n")
            response = Response.parse(http)
            response.truncated = fields.get("WARC-Truncated")
        return Record(kind, fields["WARC-Record-ID"], fields["WARC-Target-URI"], response, block)
    except isal_zlib.error, ValueError, KeyError:  # type: ignore[misc]
        raise Damaged from None


def head_of(start: bytes) -> dict[str, str]:
    """A record's WARC headers, from the start of its member alone. Raises Damaged."""
    try:
        fields = fields_of(
            isal_zlib.decompressobj(_GZIP).decompress(start, LONGEST_HEAD).partition(b"\r\n\r\n")[0]
        )
    except isal_zlib.error, ValueError:  # type: ignore[misc]
        raise Damaged from None
    if "WARC-Type" not in fields:
        raise Damaged
    return fields


def is_sound(member: bytes, url: str | None = None) -> bool:
    """Is this a whole record, and one for `url`?"""
    try:
        return url in (decode(member).url, None)
    except Damaged:
        return False


def fields_of(head: bytes) -> dict[str, str]:
    return dict(line.split(": ", 1) for line in head.decode().split("\r\n")[1:])
