"""One file for ReplayWeb.page: records, their index, and a list of pages with their text."""

import gzip
import json
import pickle
import time
from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import batched
from typing import BinaryIO
from zipfile import ZipFile

from crawler import __version__
from crawler.export import cdxj, readings
from crawler.export.account import Account
from crawler.export.contents import Contents, Located
from crawler.export.log import RequestRecord, for_replay, log
from crawler.export.package import Package
from crawler.model import Outcome
from crawler.store import records, warc
from crawler.store.captures import Capture, Captures
from crawler.store.reading import versions
from crawler.store.reading.selection import EVERYTHING, Selection
from crawler.store.reading.versions import Version
from crawler.store.reading.view import View
from crawler.store.scratch import Sorter

_WARC = "data.warc.gz"
_BLOCKS = "index.cdx.gz"
_MOST_PLAIN = 50_000  # Records. A plain index is loaded whole, and a compressed one a block at a time.
_BLOCK_LINES = 1000
# A file that is also linked to has been fetched as a page.
_SHOWN_IN_PAGES = ("image/", "font/", "text/css", "text/javascript", "application/javascript")
_NAMING_FILES = ("html", "xhtml+xml", "css", "script")


def write(file: BinaryIO, view: View, selection: Selection, account: Account) -> None:
    with Captures() as captures, Sorter() as index, ZipFile(file, "w") as container:
        count = _choose(captures, view, selection, account)
        package = Package(container)
        requests = map(pickle.loads, account.through("Copying records", captures.wanted(), count))
        package.add(f"archive/{_WARC}", _copies(view, requests, index, account))
        _add_index(package, (f"{' '.join(entry)}\n".encode() for entry in index.sorted()), count)
        package.add("pages/pages.jsonl", _page_list(view, selection, captures, account))
        package.finish(", ".join(selection.hosts) or view.folder.path.resolve().name)


def _choose(captures: Captures, view: View, selection: Selection, account: Account) -> int:
    account.begin("Choosing records")
    captures.offer(map(_capture, for_replay(view, selection, account)), chosen=selection == EVERYTHING)
    if selection != EVERYTHING:
        captures.choose((each.warc_file, each.warc_offset) for each in log(view, selection, account))
        captures.add_what_chosen_ones_imply()
        _add_requisites(captures, view)
    return captures.complete()


def _add_requisites(captures: Captures, view: View) -> None:
    """What the chosen pages name, then what those files name, and so on."""
    with Contents(view) as contents:
        may_be_more = True
        while may_be_more:
            may_be_more = False
            unread = (_located(pickle.loads(request)) for request in captures.unread())
            for _, named in contents.read(readings.requisites, unread):
                captures.need(named)
                may_be_more = True


def _located(request: RequestRecord) -> Located:
    return Located(request.url, request.received, request.warc_file, request.warc_offset, request.warc_length)


def _capture(request: RequestRecord) -> Capture:
    return Capture(
        url=request.url,
        host=request.host,
        digest=request.digest,
        is_revisit=request.outcome == Outcome.UNCHANGED,
        moved_to=request.detail if request.outcome == Outcome.REDIRECTED else None,
        is_file=request.outcome == Outcome.RESOURCE
        or (request.outcome == Outcome.FETCHED and (request.content_type or "").startswith(_SHOWN_IN_PAGES)),
        names_files=request.outcome in (Outcome.FETCHED, Outcome.RESOURCE)
        and (request.content_type or "").endswith(_NAMING_FILES),
        file=request.warc_file,
        offset=request.warc_offset,
        request=pickle.dumps(request),
    )


def _copies(view: View, requests: Iterable[RequestRecord], index: Sorter, account: Account) -> Iterator[bytes]:
    """The new archive's records. Each goes into the index as it passes."""
    about = {"software": f"Amble/{__version__}", "format": "WARC File Format 1.1"}
    yield (first := warc.warcinfo(_WARC, time.time(), about))
    offset = len(first)
    for request in requests:
        if (member := _member(view, request, account)) is None:
            continue
        if entry := cdxj.entry(request._replace(warc_file=_WARC, warc_offset=offset), records.head_of(member)):
            index.add([entry])
            offset += len(member)
            yield member
        elif request.outcome == Outcome.FETCHED:
            account.bodiless += 1


def _member(view: View, request: RequestRecord, account: Account) -> bytes | None:
    location = records.location_of(request)
    assert location is not None
    if (member := view.shard_of(request.host).members([location])[0]) is None:
        account.moved_away += 1
    elif not records.is_sound(member, request.url):
        account.unreadable += 1
        return None
    return member


def _add_index(package: Package, lines: Iterator[bytes], count: int) -> None:
    if count <= _MOST_PLAIN:
        package.add("indexes/index.cdx", lines)
        return
    summary = [f"!meta 0 {json.dumps({'format': 'cdxj-gzip-1.0', 'filename': _BLOCKS})}\n"]

    def blocks() -> Iterator[bytes]:
        offset = 0
        for batch in batched(lines, _BLOCK_LINES):
            yield (block := gzip.compress(b"".join(batch)))
            place = {"offset": offset, "length": len(block), "digest": f"sha256:{sha256(block).hexdigest()}"}
            key, stamp, _ = batch[0].decode().split(" ", 2)
            summary.append(f"{key} {stamp} {json.dumps(place)}\n")
            offset += len(block)

    package.add(f"indexes/{_BLOCKS}", blocks())
    package.add("indexes/index.idx", map(str.encode, summary))


def _page_list(view: View, selection: Selection, captures: Captures, account: Account) -> Iterator[bytes]:
    yield _line({"format": "json-pages-1.0", "id": "pages", "title": "All Pages", "hasText": True})
    account.begin("Reading pages")
    reading = Account()  # A record that is away or damaged has been counted already.
    with Contents(view) as contents:
        pages = _pages(view, selection, captures, account)
        for page, text in contents.read_each(lambda _: readings.searchable, pages, reading):
            account.rows += 1
            about = {"id": str(account.rows), "url": page.url, "ts": warc.timestamp(page.started)}
            yield _line(about | {"title": page.title or page.url, "text": text})
    account.unreadable = max(account.unreadable, reading.unreadable)


def _pages(view: View, selection: Selection, captures: Captures, account: Account) -> Iterator[Version]:
    for shard, bounds in account.walk(view, "requests"):
        for page in versions.on_hosts(shard, bounds, selection):
            is_stored = page.outcome == Outcome.FETCHED
            if is_stored and page.original and captures.is_latest_chosen(page.url, page.original):
                yield page


def _line(fields: object) -> bytes:
    return f"{json.dumps(fields)}\n".encode()
