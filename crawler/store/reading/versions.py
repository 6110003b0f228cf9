"""The versions of pages that the archive holds. `bounds` are a pair from `view.steps`."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from crawler.policy import urls
from crawler.store import renderings
from crawler.store.reading.listing import Bounds
from crawler.store.reading.selection import Selection
from crawler.store.reading.view import Shard, steps
from crawler.store.records import Location

_VERSIONS = f"""
    SELECT requests.url, started, address, requests.outcome,
           iif(requests.outcome = 'redirected', requests.detail, NULL),
           coalesce(renderings.title, requests.title),
           max(coalesce(renderings.size, 0), coalesce(requests.size, received)), {renderings.CONTENT},
           (SELECT name FROM archives WHERE id = requests.archive), requests.offset, requests.length
    FROM requests
    LEFT JOIN origins ON origins.url = substr(requests.url, 1, 7 + instr(substr(requests.url, 9), '/'))
    LEFT JOIN urls ON urls.origin = origins.id AND urls.request = requests.id
                  AND urls.key = url_key(substr(requests.url, length(origins.url) + 1))
    {renderings.JOINS}
    WHERE requests.id > ? AND requests.id <= ? AND (
        requests.outcome = 'redirected' AND requests.detail IS NOT NULL
        OR requests.archive IS NOT NULL AND status < 300 AND requests.outcome != 'unchanged')"""


class Version(NamedTuple):
    """A redirect, or an answer with a record of its own."""

    url: str
    started: float
    address: str | None
    outcome: str
    moved_to: str | None
    title: str | None
    size: int
    warc_file: str | None  # These three are of its rendering, if it has one that stands.
    warc_offset: int | None
    warc_length: int | None
    original: Location | None  # As it came.


def on_hosts(shard: Shard, bounds: Bounds, selection: Selection) -> list[Version]:
    """Those of the selection's hosts, and perhaps a few of others."""
    return _within(shard, bounds, *selection.host_condition("requests.url"))


def _within(
    shard: Shard, bounds: Bounds, condition: str = "true", values: Sequence[object] = ()
) -> list[Version]:
    rows = shard.rows(f"{_VERSIONS} AND {condition}", *bounds, *values)
    return [Version._make((*row[:-3], Location(*row[-3:]) if row[-3] else None)) for row in rows]


def of(shard: Shard, url: str) -> list[Version]:
    """The log has no index by URL, so this reads all of it."""
    found = (_within(shard, bounds, "requests.url = ?", [url]) for bounds in steps(shard, "requests", 50_000))
    return list(chain.from_iterable(found))


def current(shard: Shard, url: str) -> list[Version]:
    """The one that the URL's outcome rests on, if there is one. It needs no search."""
    origin, target = urls.split(url)
    query = """SELECT request FROM origins CROSS JOIN urls ON origin = origins.id
               WHERE url = ? AND key = ? AND request IS NOT NULL"""
    found = shard.rows(query, origin, urls.url_key(target))
    return [version for (request,) in found for version in _within(shard, (request - 1, request))]
