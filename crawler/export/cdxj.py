"""An index of the archive, for replay tools."""

import json
import re
from collections.abc import Iterator
from posixpath import normpath
from string import punctuation
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

from crawler.export.account import Account
from crawler.export.log import by_step
from crawler.policy import urls
from crawler.store import warc
from crawler.store.reading.selection import EVERYTHING, Selection
from crawler.store.reading.view import View
from crawler.store.scratch import Sorter

_START = 20_000  # Enough of a gzip member to hold its record's head.
_LITERAL = punctuation.replace("#", "").replace("%", "")
_MOST_ESCAPES = 10
_WWW = re.compile(r"^www\d*\.")


class IndexEntry(NamedTuple):
    key: str
    timestamp: str
    fields: str  # A JSON object.


def cdxj(view: View, selection: Selection = EVERYTHING, account: Account | None = None) -> Iterator[IndexEntry]:
    """Every response and revisit record, sorted as a binary search needs them."""
    with Sorter() as sorter:
        yield from map(IndexEntry._make, sorter.sorted(_entries(view, selection, account or Account())))


def _entries(view: View, selection: Selection, account: Account) -> Iterator[IndexEntry]:
    for shard, records in by_step(view, selection, account):
        kept = [record for record in records if record.warc_file]
        places = [(r.warc_file or "", r.warc_offset or 0, min(r.warc_length or 0, _START)) for r in kept]
        for record, start in zip(kept, shard.members(places), strict=True):
            if start is None:
                account.moved_away += 1
            elif (found := warc.identify(start)) is None:
                account.unreadable += 1
            elif record.status == 304 and found.kind == "revisit" and not found.is_empty:
                continue  # Folders of format 2 have these, which replay as blank pages.
            elif found.kind in ("response", "revisit"):
                fields = {
                    "url": record.url,
                    "mime": "warc/revisit" if found.kind == "revisit" else record.content_type or "unk",
                    "status": "200" if found.is_empty else str(record.status),
                    "digest": record.digest,
                    "length": str(record.warc_length),
                    "offset": str(record.warc_offset),
                    "filename": record.warc_file,
                }
                yield IndexEntry(
                    surt(record.url), re.sub(r"\D", "", record.started_at)[:14], json.dumps(fields)
                )


def surt(url: str) -> str:
    """The key under which the Wayback Machine and its kin look a URL up: `org,example)/path?a=1&b=2`."""
    origin, target = urls.split(url)
    host, port = urls.endpoint(origin)
    key = ",".join(reversed(_WWW.sub("", host).split(".")))
    if port != (443 if url.startswith("https") else 80):
        key += f":{port}"
    path, _, query = target.partition("?")
    path = normpath("/" + _respelt(path).lstrip("/"))
    query = "&".join(sorted(_respelt(query).split("&"), key=lambda argument: argument.split("=", 1)))
    return f"{key}){path}{'?' * bool(query)}{query}"


def _respelt(text: str) -> str:
    data = text.encode()
    for _ in range(_MOST_ESCAPES):
        if b"%" not in data:
            break
        data = unquote_to_bytes(data)
    return quote(data, safe=_LITERAL).lower()
