"""All that one shard knows of a URL, or of a site's requests."""

import json
import zlib
from collections.abc import Collection, Iterator
from typing import NamedTuple

from crawler.config import layers
from crawler.config.settings import Settings
from crawler.model import Band, Visit
from crawler.policy import domains, urls
from crawler.policy.politeness import Pace, base_gap, rules_for
from crawler.policy.scope import Root
from crawler.store.reading.view import Shard, View, steps
from crawler.store.roots import ROOTS_OF_SITE
from crawler.store.urls import VISIT, VISIT_LENGTH, visit_from

MOST_AHEAD = 100_000


class Queue(NamedTuple):
    id: int
    state: str
    detail: str | None
    due: float
    robots: bytes | None  # The digest of the copy in force.
    robots_failure: str | None


class Known(NamedTuple):
    visit: Visit
    outcome: str | None
    detail: str | None
    fetched: float | None
    status: int | None
    checked: float | None  # By a recrawl.
    due: float | None


class LoggedRequest(NamedTuple):
    url: str
    started: float
    ended: float
    address: str
    outcome: str
    status: int | None
    received: int
    wait: float | None
    for_robots: bool
    clock_step: float | None
    for_file: bool | None


class RobotsReading(NamedTuple):
    at: float
    origin: str
    digest: bytes


def queue(shard: Shard, origin: str) -> Queue | None:
    rows = shard.rows(
        "SELECT id, state, detail, due, robots, robots_failure FROM origins WHERE url = ?", origin
    )
    return Queue(*rows[0]) if rows else None


def known(shard: Shard, url: str) -> Known | None:
    origin, target = urls.split(url)
    query = f"""SELECT {VISIT}, urls.outcome, urls.detail, started, status, checked, histories.due
               FROM origins CROSS JOIN urls ON urls.origin = origins.id JOIN sources ON sources.id = source
               LEFT JOIN histories ON histories.url = urls.id
               LEFT JOIN requests ON requests.id = request WHERE origins.url = ? AND key = ?"""
    for row in shard.rows(query, origin, urls.url_key(target)):
        return Known(visit_from(row), *row[VISIT_LENGTH:])
    return None


def ahead(shard: Shard, origin: int, visit: Visit) -> int:
    """How many URLs wait before this one, as far as MOST_AHEAD."""
    query = """SELECT count(*) FROM (SELECT 1 FROM urls INDEXED BY urls_queue
               WHERE origin = ? AND band IS NOT NULL AND (band, priority, id) < (?, ?, ?) LIMIT ?)"""
    return int(shard.rows(query, origin, int(visit.band), visit.priority, visit.id, MOST_AHEAD)[0][0])


def files(shard: Shard, origin: int) -> int:
    """How many of the URLs that wait are files, which go before any page."""
    query = "SELECT count(*) FROM urls INDEXED BY urls_queue WHERE origin = ? AND band <= ?"
    return int(shard.rows(query, origin, int(Band.REQUISITE))[0][0])


def address(shard: Shard, origin: int) -> str | None:
    """Where it was last reached, if it has been asked for more than its robots.txt."""
    query = "SELECT address FROM requests WHERE id = (SELECT max(request) FROM urls WHERE origin = ?)"
    return next((found for (found,) in shard.rows(query, origin)), None)


def template(shard: Shard, origin: int, number: int | None) -> str | None:
    rows = shard.rows("SELECT name FROM templates WHERE origin = ? AND number = ?", origin, number)
    return str(rows[0][0]) if rows else None


def variants(shard: Shard, origin: int, path: str) -> int:
    query = "SELECT total(count) FROM variants WHERE origin = ? AND path = ?"
    return int(shard.rows(query, origin, urls.url_key(path))[0][0])


def pace(view: View, host: str, *, own: bool) -> tuple[Pace, float]:
    """A host's pace as it was last committed, and its gap while it is healthy."""
    rows = view.shard_of(host).rows(f"SELECT {', '.join(Pace._fields)} FROM hosts WHERE name = ?", host)
    found = Pace(*rows[0]) if rows else Pace()
    return found, max(base_gap(found, rules_for(view.settings, host), own=own), view.exclusions.gap(host))


def roots(shard: Shard, host: str) -> Iterator[Root]:
    """Those that may bring a host into scope, nearest site first."""
    for site in domains.lineage(host, domains.registered(host)):
        yield from map(Root._make, shard.rows(ROOTS_OF_SITE, site))


def is_removed(shard: Shard, seed: str) -> bool:
    return bool(shard.rows("SELECT 1 FROM removed WHERE seed = ?", seed))


def seeds(shard: Shard, site: str) -> dict[str, bool]:
    """Each with whether it is still in the crawl."""
    query = "SELECT seed, seed NOT IN removed FROM roots WHERE site = ? AND url = seed"
    return {seed: bool(stays) for seed, stays in shard.rows(query, site)}


def robots(shard: Shard, digest: bytes) -> bytes:
    return zlib.decompress(shard.rows("SELECT body FROM robots WHERE digest = ?", digest)[0][0])


def runs(shard: Shard) -> list[tuple[float, Settings]]:
    rows = shard.rows("SELECT * FROM runs UNION ALL SELECT * FROM adjustments ORDER BY started")
    return [(started, layers.combine(layers.from_stored(json.loads(values)))) for started, values in rows]


def slots_under(shard: Shard, name: str) -> set[int]:
    """Those of a name's subdomains. Under a name such as github.io, each has its own."""
    query = "SELECT DISTINCT slot FROM origins WHERE id > ? AND id <= ? AND substr(host, ?) = ?"
    return {
        slot
        for bounds in steps(shard, "origins", 50_000)
        for (slot,) in shard.rows(query, *bounds, -len(name) - 1, "." + name)
    }


def reached_at(shard: Shard, address: str) -> dict[str, int]:
    """The hosts whose requests went to an address, with their slots."""
    query = "SELECT url, slot FROM requests WHERE id > ? AND id <= ? AND address = ?"
    return {
        urls.host_of(url): slot
        for bounds in steps(shard, "requests", 50_000)
        for url, slot in shard.rows(query, *bounds, address)
    }


def _among(slots: Collection[int]) -> str:
    return f"slot IN ({', '.join(f'{slot:d}' for slot in slots)})"


def readings(shard: Shard, slots: Collection[int]) -> list[RobotsReading]:
    query = f"""SELECT at, origin, digest FROM readings
               WHERE origin IN (SELECT url FROM origins WHERE {_among(slots)}) ORDER BY at"""
    return [RobotsReading(*row) for row in shard.rows(query)]


def requests(shard: Shard, slots: Collection[int]) -> Iterator[LoggedRequest]:
    """Those that reached a server. Each host's come in the order in which they were made."""
    query = f"""SELECT {", ".join(LoggedRequest._fields)} FROM requests
                WHERE id > ? AND id <= ? AND {_among(slots)} AND address IS NOT NULL
                AND (status IS NOT NULL OR NOT (
                    outcome IN ('connection_failed', 'tls_failed') OR detail IS 'no connection in time'))"""
    steps_now = list(steps(shard, "requests", 50_000))
    return (LoggedRequest(*row) for bounds in steps_now for row in shard.rows(query, *bounds))
