"""An index of the archive, for replay tools."""

import json
import re
from collections.abc import Iterator
from posixpath import normpath
from string import punctuation
from typing import NamedTuple
from urllib.parse import quote, unquote_to_bytes

from crawler.export.account import Account
from crawler.export.log import RequestRecord, by_step
from crawler.policy import urls
from crawler.store import records
from crawler.store.reading.selection import EVERYTHING, Selection
from crawler.store.reading.view import View
from crawler.store.scratch import Sorter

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
    for shard, requests in by_step(view, selection, account):
        kept = [request for request in requests if request.warc_file]
        heads = [
            records.Location(
                each.warc_file or "", each.warc_offset or 0, min(each.warc_length or 0, records.LONGEST_HEAD)
            )
            for each in kept
        ]
        for request, start in zip(kept, shard.members(heads), strict=True):
            try:
                if start is None:
                    account.moved_away += 1
                elif found := entry(request, records.head_of(start)):
                    yield found
            except records.Damaged:
                account.unreadable += 1


def entry(request: RequestRecord, head: dict[str, str]) -> IndexEntry | None:
    is_revisit, is_empty = head.get("WARC-Type") == "revisit", head.get("Content-Length") == "0"
    if head.get("WARC-Type") not in ("response", "revisit"):
        return None
    if is_revisit and request.status == 304 and not is_empty:
        return None  # Folders of format 2 have these, which replay as blank pages.
    fields = {
        "url": request.url,
        "mime": "warc/revisit" if is_revisit else request.content_type or "unk",
        "status": "200" if is_empty else str(request.status),
        "digest": request.digest,
        "length": str(request.warc_length),
        "offset": str(request.warc_offset),
        "filename": request.warc_file,
    }
    return IndexEntry(surt(request.url), re.sub(r"\D", "", request.started_at)[:14], json.dumps(fields))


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
    return f"{key}){path}?{query}" if query else f"{key}){path}"


def _respelt(text: str) -> str:
    data = text.encode()
    for _ in range(_MOST_ESCAPES):
        if b"%" not in data:
            break
        data = unquote_to_bytes(data)
    return quote(data, safe=_LITERAL).lower()
