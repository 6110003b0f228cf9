"""The rows behind the exports. `bounds` are a pair from `view.steps`."""

import json
from collections.abc import Iterator, Sequence
from math import inf
from typing import Any

from crawler.model import LIMITS, Outcome
from crawler.policy import urls
from crawler.store import renderings
from crawler.store.reading.selection import EVERYTHING, Selection
from crawler.store.reading.view import Shard, meta
from crawler.store.records import Location

Bounds = tuple[int, int]
_HELD = ", ".join(
    f"'{outcome}'" for outcome in (*LIMITS, Outcome.LOW_YIELD, Outcome.REQUISITE_LIMIT, Outcome.REMOVED)
)

# From a row of `urls` to its latest request, and to the record that holds its content.
_JOINS = f"""CROSS JOIN origins ON origins.id = urls.origin CROSS JOIN sources ON sources.id = urls.source
            LEFT JOIN requests ON requests.id = urls.request
            {renderings.JOINS}"""
_CONTENT = renderings.CONTENT
_SIZE = "coalesce(renderings.size, requests.size, received)"

_STANDING = """coalesce(urls.outcome, origins.state),
               iif(urls.outcome IS NULL AND origins.state != 'queued', origins.detail, urls.detail)"""
_LATEST = "iif(renderings.archive, renderings.{0}, requests.{0})".format
_PENDING = "FROM renderings AS marks WHERE marks.url = urls.id AND marks.pending"
_IN_TDMREP = "origins.tdmrep IS NOT NULL AND status IS NOT NULL AND in_tdmrep(origins.tdmrep, urls.target)"
_PAGE = f"""origins.url || urls.target, sources.seed, origins.host, {_STANDING}, status, started, content_type,
            {_SIZE}, truncated, depth, via, {_LATEST("title")}, {_LATEST("language")}, {_LATEST("canonical")},
            digest, lastmod, requests.reserved, {_CONTENT},
            iif(renderings.url, renderings.outcome, (SELECT 'pending' {_PENDING})), renderings.detail,
            (SELECT name FROM templates WHERE templates.origin = urls.origin AND number = urls.template),
            trim(coalesce(renderings.reserved, '') || iif({_IN_TDMREP}, ' tdm', '')), address"""


def _condition(selection: Selection, url: str) -> tuple[str, list[object]]:
    condition, values = selection.condition()
    if selection.unreserved and url == "origins.host":
        condition += " AND renderings.reserved IS NULL"
    on_hosts, hosts = selection.host_condition(url)
    return f"{condition} AND {on_hosts}", values + hosts


def pages(shard: Shard, bounds: Bounds, selection: Selection, outcomes: Sequence[str] = ()) -> list[Any]:
    """URLs, in the order in which they were found, each with its latest request."""
    condition, values = _condition(selection, "origins.host")
    if outcomes:
        condition += " AND +urls.outcome IN (SELECT value FROM json_each(?))"
        values.append(json.dumps(outcomes))
    query = (
        f"SELECT {_PAGE} FROM urls {_JOINS} WHERE urls.id > ? AND urls.id <= ? AND {condition} ORDER BY urls.id"
    )
    return shard.rows(query, *bounds, *values)


def pages_of_requests(shard: Shard, bounds: Bounds, selection: Selection = EVERYTHING) -> list[Any]:
    """As `pages`, for the URLs that these requests finished, in the order of the requests.

    Those that are rendered come from `pages_of_renderings` instead.
    """
    wanted = []
    for request, url in shard.rows("SELECT id, url FROM requests WHERE id > ? AND id <= ?", *bounds):
        origin, target = urls.split(url)
        wanted.append((origin, urls.url_key(target), request))
    condition, values = _condition(selection, "origins.host")
    query = f"""
        SELECT {_PAGE} FROM json_each(?) AS wanted CROSS JOIN urls
            ON urls.origin = (SELECT id FROM origins WHERE url = json_extract(wanted.value, '$[0]'))
            AND urls.key = json_extract(wanted.value, '$[1]')
            AND urls.request = json_extract(wanted.value, '$[2]')
        {_JOINS} WHERE urls.outcome IS NOT NULL AND {condition}
            AND renderings.url IS NULL AND NOT EXISTS (SELECT 1 {_PENDING})"""
    return shard.rows(query, json.dumps(wanted), *values)


def last_rendering(shard: Shard) -> int:
    return int(shard.rows("SELECT coalesce(max(serial), 0) FROM renderings")[0][0])


def pages_of_renderings(shard: Shard, bounds: Bounds) -> list[Any]:
    query = f"""SELECT {_PAGE} FROM renderings AS done CROSS JOIN urls ON urls.id = done.url {_JOINS}
                WHERE done.serial > ? AND done.serial <= ? ORDER BY done.serial"""
    return shard.rows(query, *bounds)


def original(shard: Shard, url: str) -> Location | None:
    """The record of a page as it came, whether or not it has been rendered."""
    origin, target = urls.split(url)
    query = """SELECT name, offset, requests.length FROM origins CROSS JOIN urls ON origin = origins.id
               CROSS JOIN requests ON requests.id = request CROSS JOIN archives ON archives.id = archive
               WHERE origins.url = ? AND key = ?"""
    return next(map(Location._make, shard.rows(query, origin, urls.url_key(target))), None)


def latest_run(shard: Shard) -> float:
    return float(meta(shard, "changes_since", 0))


def changes(shard: Shard, bounds: Bounds, selection: Selection) -> list[Any]:
    """The last thing that happened to each page, if that was within the selection's period."""
    condition, values = _condition(selection._replace(since=None, until=None), "origins.host")
    is_page = "urls.outcome IS 'fetched'"
    query = f"""
        SELECT origins.url || target, host, address,
               iif({is_page}, iif(coalesce(appeared, started) >= ?3, 'new', 'changed'), 'gone'),
               iif({is_page}, max(coalesce(appeared, started), coalesce(changed, 0)), gone) AS at,
               {_SIZE}, {_CONTENT}, (SELECT name FROM archives WHERE id = histories.archive), histories.offset,
               histories.length
        FROM urls {_JOINS} LEFT JOIN histories ON histories.url = urls.id
        WHERE urls.id > ?1 AND urls.id <= ?2 AND at >= ?3 AND at < ?4 AND {condition} ORDER BY urls.id"""
    return shard.rows(query, *bounds, selection.since, selection.until or inf, *values)


def requests(shard: Shard, bounds: Bounds, selection: Selection) -> list[Any]:
    return _requests(shard, bounds, *_condition(selection, "url"))


def requests_for_replay(shard: Shard, bounds: Bounds, selection: Selection) -> list[Any]:
    """Those whose records a replay of the selection might need: any but the pages of other hosts."""
    allowed, values = Selection(unreserved=selection.unreserved).condition()
    on_hosts, hosts = selection.host_condition("url")
    is_page = "outcome = 'fetched' AND content_type IS 'text/html'"
    condition = f"archive IS NOT NULL AND {allowed} AND (NOT ({is_page}) OR {on_hosts})"
    return _requests(shard, bounds, condition, values + hosts)


def _requests(shard: Shard, bounds: Bounds, condition: str, values: Sequence[object]) -> list[Any]:
    query = f"""
        SELECT url, started, ended, address, outcome, detail, status, content_type, received, truncated, digest,
               etag, last_modified, wait, reserved, archives.name, offset, requests.length
        FROM requests LEFT JOIN archives ON archives.id = archive
        WHERE requests.id > ? AND requests.id <= ? AND {condition} ORDER BY requests.id"""
    return shard.rows(query, *bounds, *values)


def held_by_exclusion(shard: Shard) -> list[tuple[str, str]]:
    """Hosts, each with the name of the entry that holds it."""
    return shard.rows("SELECT host, detail FROM origins WHERE state != 'queued' AND state = 'excluded'")


def addresses(shard: Shard, bounds: Bounds) -> list[tuple[str, str]]:
    """Each origin that was asked, with each address that it was asked at."""
    query = """SELECT DISTINCT substr(url, 1, 7 + instr(substr(url, 9), '/')), address FROM requests
               WHERE id > ? AND id <= ? AND address IS NOT NULL"""
    return shard.rows(query, *bounds)


def yields(shard: Shard, bounds: Bounds) -> list[Any]:
    """For each seed: its URLs that are fetched, waiting, skipped and held, and the size of its largest page."""
    query = f"""
        SELECT seed, sum(urls.outcome IS 'fetched'), sum(coalesce(urls.outcome, state) IN ('queued', 'parked')),
               sum(urls.outcome IS 'skipped_type'), sum(coalesce(urls.outcome, state) IN ({_HELD})),
               max(iif(urls.outcome IS 'fetched', coalesce(renderings.size, requests.size, 0), 0))
        FROM urls {_JOINS} WHERE urls.id > ? AND urls.id <= ? GROUP BY seed"""
    return shard.rows(query, *bounds)


def roots(shard: Shard, selection: Selection, size: int = 5000) -> Iterator[list[Any]]:
    """Each seed with each URL that it led to: how near that is to the end of its way, and how it fared."""
    condition, values = selection.condition()
    query = f"""
        SELECT roots.site, roots.url, roots.seed, 1000 * (NOT moved) + urls.hops,
               coalesce({condition}, false), abroad, sources.seed, {_STANDING}, status, address,
               {_SIZE}, {_CONTENT}
        FROM roots CROSS JOIN urls ON urls.origin = roots.origin AND urls.key = roots.key {_JOINS}
        WHERE (roots.site, roots.url, roots.seed) > (?, ?, ?) ORDER BY 1, 2, 3 LIMIT ?"""
    after = ("", "", "")
    while rows := shard.rows(query, *values, *after, size):
        after = rows[-1][:3]
        yield [row[1:] for row in rows]


def removed(shard: Shard) -> set[str]:
    return {seed for (seed,) in shard.rows("SELECT seed FROM removed")}


def archived_requests(shard: Shard, bounds: Bounds, containing: str = "") -> list[Any]:
    """The URL and the location of each request's record."""
    query = """SELECT url, name, offset, requests.length
               FROM requests CROSS JOIN archives ON archives.id = archive
               WHERE requests.id > ? AND requests.id <= ? AND instr(url, ?)"""
    return shard.rows(query, *bounds, containing)


def archived_renderings(shard: Shard, bounds: Bounds) -> list[Any]:
    query = """SELECT origins.url || target, name, offset, renderings.length
               FROM renderings CROSS JOIN archives ON archives.id = archive
               CROSS JOIN urls ON urls.id = renderings.url CROSS JOIN origins ON origins.id = urls.origin
               WHERE renderings.url > ? AND renderings.url <= ?"""
    return shard.rows(query, *bounds)
