"""What is kept of hosts, sites and domains."""

import sqlite3
from dataclasses import dataclass

from crawler.policy.politeness import Pace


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

    def add_referrer(self, domain: str, referrer: str, slot: int) -> int:
        return self._db.execute(
            "INSERT OR IGNORE INTO referrers VALUES (?, ?, ?)", (domain, referrer, slot)
        ).rowcount

    def referrers(self, domain: str) -> int:
        return int(self._db.execute("SELECT count(*) FROM referrers WHERE domain = ?", (domain,)).fetchone()[0])
