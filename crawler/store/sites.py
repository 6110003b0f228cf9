"""What is kept of hosts, sites and domains, and the roots from which the scope grows."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass

from crawler.policy import urls
from crawler.policy.politeness import Pace
from crawler.policy.scope import Root


@dataclass(slots=True, weakref_slot=True, eq=False)
class Site:
    name: str
    slot: int
    pages: int = 0
    visits: int = 0  # Whether they gave a page or not.
    hosts: int = 0
    in_flight: int = 0  # In memory only.


class Sites:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def load(self, name: str, slot: int) -> Site:
        row = self._db.execute("SELECT pages, visits, hosts FROM sites WHERE name = ?", (name,)).fetchone()
        return Site(name, slot, *(row or ()))

    def save(self, site: Site) -> None:
        row = (site.name, site.slot, site.pages, site.visits, site.hosts)
        self._db.execute("REPLACE INTO sites VALUES (?, ?, ?, ?, ?)", row)

    def load_host(self, name: str) -> tuple[str | None, Pace]:
        """The site that a host has been counted in, and its pace."""
        row = self._db.execute("SELECT * FROM hosts WHERE name = ?", (name,)).fetchone()
        return (row[2], Pace(*row[3:])) if row else (None, Pace())

    def save_host(self, name: str, slot: int, site: str | None, pace: Pace) -> None:
        self._db.execute("REPLACE INTO hosts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (name, slot, site, *pace))

    def add_root(self, root: Root, url: str, seed: str, *, abroad: bool, origin: int, slot: int) -> bool:
        """False if this seed has led to this URL before."""
        authority, target = urls.split(url)
        place = (urls.endpoint(authority)[1], abroad, origin, urls.fingerprint(target), slot)
        insert = "INSERT OR IGNORE INTO roots VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)"
        return bool(self._db.execute(insert, (root.site, url, seed, *root[1:], *place)).rowcount)

    def roots(self, site: str) -> Iterator[Root]:
        query = "SELECT site, host, prefix, confined, own FROM roots WHERE site = ?"
        return map(Root._make, self._db.execute(query, (site,)))

    def move_roots(self, site: str, url: str, *, moved: bool = True) -> list[str]:
        """Mark a URL as having redirected, or not after all. Returns the seeds for which that is news."""
        update = "UPDATE roots SET moved = ?1 WHERE site = ?2 AND url = ?3 AND moved != ?1 RETURNING seed"
        return [seed for (seed,) in self._db.execute(update, (moved, site, url))]

    def is_seeded(self, host: str, port: int) -> bool:
        """Did the operator write this very host, an address or `localhost`, with this port?"""
        query = "SELECT 1 FROM roots WHERE site = ? AND port = ? AND own LIMIT 1"
        return self._db.execute(query, (host, port)).fetchone() is not None

    def bore_fruit(self, seed: str, slot: int) -> None:
        self._db.execute("INSERT OR IGNORE INTO fruitful VALUES (?, ?)", (seed, slot))

    def add_referrer(self, domain: str, referrer: str, slot: int) -> int:
        return self._db.execute(
            "INSERT OR IGNORE INTO referrers VALUES (?, ?, ?)", (domain, referrer, slot)
        ).rowcount

    def referrers(self, domain: str) -> int:
        return int(self._db.execute("SELECT count(*) FROM referrers WHERE domain = ?", (domain,)).fetchone()[0])
