"""What is kept of hosts, sites and domains."""

import sqlite3
from dataclasses import dataclass
from weakref import WeakValueDictionary

from crawler.policy.politeness import Pace


@dataclass(slots=True, weakref_slot=True, eq=False)
class Site:
    """What counts towards the limits of one site."""

    name: str
    slot: int
    pages: int = 0
    visits: int = 0  # Whether they gave a page or not.
    hosts: int = 0
    requisites: int = 0
    in_flight: int = 0  # In memory only.


class Sites:
    """Owns what is kept of hosts, sites and domains.

    Saves wait for the commit, since most come with every request.
    """

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._sites: dict[str, Site] = {}
        self._in_memory: WeakValueDictionary[str, Site] = WeakValueDictionary()
        self._hosts: dict[str, tuple[int, str | None, Pace]] = {}
        self.cookie_domains = {domain for (domain,) in db.execute("SELECT domain FROM cookie_domains")}

    @property
    def has_unwritten(self) -> bool:
        return bool(self._sites or self._hosts)

    def load(self, name: str, slot: int) -> Site:
        """The one object for a site, for as long as anybody holds it."""
        if site := self._in_memory.get(name):
            return site
        row = self._db.execute(
            "SELECT slot, pages, visits, hosts, requisites FROM sites WHERE name = ?", (name,)
        ).fetchone()
        return self._in_memory.setdefault(name, Site(name, *(row or (slot,))))

    def uncount_page(self, name: str) -> None:
        if (site := self.load(name, 0)).pages:
            site.pages -= 1
            self.save(site)

    def save(self, site: Site) -> None:
        self._sites[site.name] = site

    def load_host(self, name: str) -> tuple[str | None, Pace]:
        """The site that a host has been counted in, and its pace."""
        if saved := self._hosts.get(name):
            return saved[1:]
        row = self._db.execute("SELECT * FROM hosts WHERE name = ?", (name,)).fetchone()
        return (row[2], Pace(*row[3:])) if row else (None, Pace())

    def save_host(self, name: str, slot: int, site: str | None, pace: Pace) -> None:
        self._hosts[name] = (slot, site, pace)

    def flush(self) -> None:
        sites = [
            (site.name, site.slot, site.pages, site.visits, site.hosts, site.requisites)
            for site in self._sites.values()
        ]
        hosts = [(name, slot, site, *pace) for name, (slot, site, pace) in self._hosts.items()]
        self._db.executemany("REPLACE INTO sites VALUES (?, ?, ?, ?, ?, ?)", sites)
        self._db.executemany("REPLACE INTO hosts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", hosts)
        self._sites.clear()
        self._hosts.clear()

    def add_cookie_domain(self, domain: str, slot: int) -> None:
        self.cookie_domains.add(domain)
        self._db.execute("INSERT OR IGNORE INTO cookie_domains VALUES (?, ?)", (domain, slot))

    def add_referrer(self, domain: str, referrer: str, slot: int) -> int:
        return self._db.execute(
            "INSERT OR IGNORE INTO referrers VALUES (?, ?, ?)", (domain, referrer, slot)
        ).rowcount

    def referrers(self, domain: str) -> int:
        return int(self._db.execute("SELECT count(*) FROM referrers WHERE domain = ?", (domain,)).fetchone()[0])
