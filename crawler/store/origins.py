"""Origins: the state of each queue, and its copy of robots.txt."""

import json
import sqlite3
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from crawler.model import Band, Outcome, Visit, digest
from crawler.policy.health import Health
from crawler.policy.reservations import TDMREP
from crawler.policy.robots import Rules
from crawler.policy.urls import url_key

AFTER_A_PAGE = -1.0


class RobotsCopy(NamedTuple):
    """What we hold of a robots.txt."""

    digest: bytes | None
    read: float
    life: float
    expires: float
    delay: float | None
    failure: str | None  # The outcome of the latest attempt, if that failed.


@dataclass(slots=True, eq=False)
class Origin:
    """A scheme, host and port: the state of one queue, and its robots.txt."""

    id: int
    url: str
    host: str
    site: str
    state: str
    detail: str | None
    due: float
    probed: bool
    robots: RobotsCopy
    health: Health
    tdmrep_asked: float  # The `robots.read` with which that file was last asked for, or AFTER_A_PAGE.
    tdmrep: bytes | None
    # In memory only:
    rules: Rules | None = None  # Of the copy in force, once they have been needed.
    head: Visit | None = None  # The next URL, once it has passed every check.
    sorted: int = 0  # How many URLs have been sorted in the search for that.
    awaits_twin: bool = False  # Until it is due, so that the origin which it seems to copy can show if it does.
    awaits_robots: bool = False  # A request for its robots.txt is under way, here or at another host.
    failed_recently: bool = False  # Since it came into memory. One that was parked first gets its try.


_SELECT = """SELECT id, url, host, site, state, detail, due, probed,
                    robots, robots_read, robots_life, robots_expires, robots_delay, robots_failure,
                    robots_failures, refusals, failing_since, parks, failures, tdmrep_asked, tdmrep
                    FROM origins """
_DORMANT = "state = 'queued' AND waiting > 0 AND NOT active"
_UNLIMITED = "state = 'queued' AND unlimited > 0 AND NOT active"
_SAMPLE = 250


class Origins:
    """Owns the tables `origins`, `robots` and `readings`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def id_of(self, url: str) -> int | None:
        row = self._db.execute("SELECT id FROM origins WHERE url = ?", (url,)).fetchone()
        return row[0] if row else None

    def ids_of_host(self, host: str, most: int = -1) -> list[int]:
        return [
            row[0] for row in self._db.execute("SELECT id FROM origins WHERE host = ? LIMIT ?", (host, most))
        ]

    def create(self, url: str, host: str, slot: int, site: str, state: Outcome, due: float) -> int:
        insert = """INSERT INTO origins (url, host, slot, site, state, due, refusals)
                    SELECT ?1, ?2, ?3, ?4, ?5, ?6, coalesce(max(refusals), 0) FROM origins WHERE host = ?2"""
        return self._db.execute(insert, (url, host, slot, site, state.value, due)).lastrowid or 0

    def _one(self, where: str, *values: object) -> Origin | None:
        if (row := self._db.execute(_SELECT + where, values).fetchone()) is None:
            return None
        return Origin(*row[:8], RobotsCopy(*row[8:14]), Health(*row[14:-2]), *row[-2:])  # type: ignore[call-arg]

    def load(self, url: str) -> Origin | None:
        return self._one("WHERE url = ?", url)

    def first_dormant(self, *, unlimited_only: bool) -> Origin | None:
        """Of the origins that have work and are not in memory, the one that has been due the longest."""
        return self._one(f"WHERE {_UNLIMITED if unlimited_only else _DORMANT} ORDER BY due LIMIT 1")

    def save(self, origin: Origin, *, active: bool) -> None:
        self._db.execute(
            """UPDATE origins SET active = ?, site = ?, state = ?, detail = ?, due = ?, probed = ?, robots = ?,
                   robots_read = ?, robots_life = ?, robots_expires = ?, robots_delay = ?, robots_failure = ?,
                   robots_failures = ?, refusals = ?, failing_since = ?, parks = ?, failures = ?,
                   tdmrep_asked = ? WHERE id = ?""",
            (
                *(active, origin.site, origin.state, origin.detail, origin.due, origin.probed),
                *(*origin.robots, *origin.health, origin.tdmrep_asked, origin.id),
            ),
        )

    def set_refusals(self, host: str, refusals: int) -> None:
        self._db.execute("UPDATE origins SET refusals = ? WHERE host = ?", (refusals, host))

    def longest_delay(self, host: str) -> float | None:
        """A host has one gap, so the longest Crawl-delay of its origins binds them all."""
        query = "SELECT max(robots_delay) FROM origins WHERE host = ?"
        return self._db.execute(query, (host,)).fetchone()[0]  # type: ignore[no-any-return]

    def queued(self, host: str) -> int:
        query = "SELECT total(waiting) FROM origins WHERE host = ? AND state = 'queued'"
        return int(self._db.execute(query, (host,)).fetchone()[0])

    def queued_files(self, host: str) -> int:
        query = """SELECT count(*) FROM origins CROSS JOIN urls INDEXED BY urls_queue ON origin = origins.id
                   WHERE host = ? AND state = 'queued' AND band <= ?"""
        return int(self._db.execute(query, (host, int(Band.REQUISITE))).fetchone()[0])

    def share_past_site_limit(self, most_pages: int) -> float:
        """The share of all queued URLs for which their sites have no room, by an even sample of origins."""
        last = self._db.execute("SELECT coalesce(max(id), 0) FROM origins").fetchone()[0]
        sample = json.dumps(list(range(last, 0, -(last // _SAMPLE + 1))))
        query = """SELECT total(past) / max(total(queued), 1) FROM (
                       SELECT total(waiting) AS queued,
                              max(total(waiting - unlimited) - max(?1 - coalesce(pages, 0), 0), 0) AS past
                       FROM json_each(?2) CROSS JOIN origins ON origins.id = value
                       LEFT JOIN sites ON name = site WHERE state = 'queued' GROUP BY site)"""
        return float(self._db.execute(query, (most_pages, sample)).fetchone()[0])

    def deactivate_all(self) -> None:
        self._db.execute("UPDATE origins SET active = 0 WHERE active")

    def unpark_due(self, now: float) -> int:
        update = "UPDATE origins SET state = 'queued' WHERE state != 'queued' AND state = 'parked' AND due <= ?"
        return self._db.execute(update, (now,)).rowcount

    def release(self, state: str, *, origin: int | None = None, unreached: bool = False) -> int:
        """End a hold or a parking with a clean record, and count the URLs that this frees.

        `unreached` limits it to origins that have never had a request from us.
        """
        rows = self._db.execute(
            """UPDATE origins SET state = 'queued', detail = NULL, due = 0,
                   robots_failures = 0, refusals = 0, failing_since = NULL, failures = 0
               WHERE state != 'queued' AND state = ?1 AND (?2 IS NULL OR id = ?2) AND (NOT ?3 OR
                   robots IS NULL AND robots_failure IN ('connection_failed', 'tls_failed', 'dns_failed'))
               RETURNING waiting""",
            (state, origin, unreached),
        )
        return sum(waiting for (waiting,) in rows)

    def hold_removed(self, sites: Sequence[str], is_removed: Callable[[str], bool]) -> None:
        """Hold those origins of some sites that are not in memory, and whose host `is_removed`."""
        query = """SELECT id, host FROM origins WHERE site IN (SELECT value FROM json_each(?)) AND NOT active
                   AND state IN ('queued', 'parked', 'site_page_limit', 'site_host_limit')"""
        rows = self._db.execute(query, (json.dumps(sites),)).fetchall()
        update = "UPDATE origins SET state = 'removed', detail = NULL WHERE id = ?"
        self._db.executemany(update, [(origin,) for origin, host in rows if is_removed(host)])

    def release_removed(self, is_wanted: Callable[[str], bool]) -> None:
        query = "SELECT id, host FROM origins WHERE state != 'queued' AND state = 'removed'"
        for origin, host in self._db.execute(query).fetchall():
            if is_wanted(host):
                self._db.execute("UPDATE origins SET state = 'queued', due = 0 WHERE id = ?", (origin,))

    def lift_site_limit(self, origin: int | None = None) -> None:
        """A site that has all the pages that it may have is still served for what is no new page."""
        update = "UPDATE origins SET state = 'queued' WHERE state = 'site_page_limit' AND unlimited > 0 AND "
        if origin is None:
            self._db.execute(update + "state != 'queued'")
        else:
            self._db.execute(update + "id = ?", (origin,))

    def has_unlimited_work(self) -> bool:
        """Leaving aside origins that are parked or held."""
        return self._db.execute(f"SELECT 1 FROM origins WHERE {_UNLIMITED} LIMIT 1").fetchone() is not None

    def release_ports(self, most: int) -> None:
        self._db.execute(
            """UPDATE origins SET state = 'queued' WHERE state != 'queued' AND state = 'port_limit'
               AND (id IN (SELECT id FROM origins AS sibling WHERE sibling.host = origins.host LIMIT ?)
                    OR id IN (SELECT origin FROM roots WHERE own))""",
            (most,),
        )

    def reconsider_waits(self, now: float, host: str | None = None) -> None:
        """The gaps have changed. Each origin's wait is worked out again when it is next activated."""
        update = f"UPDATE origins SET due = ?1 WHERE {_DORMANT} AND due > ?1"
        self._db.execute(*((update, (now,)) if host is None else (update + " AND host = ?2", (now, host))))

    def expire_robots(self) -> None:
        self._db.execute("UPDATE origins SET robots_read = 0, robots_expires = 0 WHERE robots IS NOT NULL")

    def expire_forbidding_robots(self, origin: int | None) -> None:
        """Have robots.txt read again for one origin, or else wherever it has forbidden a URL."""
        forbidding = "SELECT origin FROM urls WHERE outcome != 'fetched' AND outcome = 'robots_disallowed'"
        update = "UPDATE origins SET robots_read = 0, robots_expires = 0 WHERE "
        if origin is None:
            self._db.execute(update + f"id IN ({forbidding})")
        else:
            self._db.execute(update + "id = ?", (origin,))

    def keep_robots(self, origin: Origin, body: bytes, now: float) -> bytes:
        key = digest(body)
        self._db.execute(
            "REPLACE INTO readings SELECT url, ?, ?, slot FROM origins WHERE id = ?", (now, key, origin.id)
        )
        self._db.execute("INSERT OR IGNORE INTO robots VALUES (?, ?)", (key, zlib.compress(body)))
        return key

    def keep_tdmrep(self, origin: int, file: bytes) -> None:
        self._db.execute("UPDATE origins SET tdmrep = ? WHERE id = ?", (file, origin))

    def set_tdmrep_redirect(self, origin: int, target: str | None) -> None:
        self._db.execute("UPDATE origins SET tdmrep_at = ? WHERE id = ?", (target, origin))

    def tdmrep_redirects(self, most: int) -> list[tuple[str, str, str]]:
        """Some origins whose TDMRep file is yet to be read elsewhere, each with that URL and with its seed."""
        query = """SELECT url, tdmrep_at, seed FROM origins INDEXED BY origins_tdmrep_elsewhere
                   CROSS JOIN urls ON origin = origins.id AND key = ? CROSS JOIN sources ON sources.id = source
                   WHERE tdmrep_at IS NOT NULL LIMIT ?"""
        return self._db.execute(query, (url_key(TDMREP), most)).fetchall()

    def without_tdmrep(self) -> list[tuple[str, str, str]]:
        """The origins that have pages but were never asked for a TDMRep file, each with a page and its seed."""
        query = """SELECT url, url || target, seed FROM origins CROSS JOIN urls ON urls.id = (
                       SELECT id FROM urls INDEXED BY urls_seen WHERE origin = origins.id
                       AND outcome = 'fetched')
                   CROSS JOIN sources ON sources.id = source WHERE tdmrep_asked <= 0 AND robots IS NOT NULL"""
        return self._db.execute(query).fetchall()

    def robots(self, digest: bytes) -> bytes:
        return zlib.decompress(
            self._db.execute("SELECT body FROM robots WHERE digest = ?", (digest,)).fetchone()[0]
        )
