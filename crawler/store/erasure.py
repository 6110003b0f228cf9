"""What a purge changes in one shard's state. Each step may safely be taken twice."""

import sqlite3
from bisect import bisect_right
from itertools import accumulate

from crawler.store import outbox, outside
from crawler.store.excision import Excision
from crawler.store.meta import Meta
from crawler.store.purges import Purge
from crawler.store.templates import site_key

_ORIGINS = "SELECT id FROM origins WHERE instr(url, :host) AND covers(url || '/')"
_URLS = """SELECT urls.id FROM origins CROSS JOIN urls ON origin = origins.id
           WHERE instr(url, :host) AND covers(url || target)"""
_UNASKED = f"""id IN ({_URLS}) AND id NOT IN (SELECT url FROM renderings) AND request IS NULL
               AND outcome IS NOT 'excluded' AND (origin, key) NOT IN (SELECT origin, key FROM roots)"""
_OF_PAGES = (
    f"""UPDATE sites SET pages = max(pages - lost, 0) FROM (
            SELECT site, count(*) AS lost FROM urls CROSS JOIN origins ON origins.id = origin
            WHERE urls.id IN ({_URLS}) AND +outcome = 'fetched' GROUP BY site) WHERE name = site""",
    *(f"DELETE FROM {table} WHERE url IN ({_URLS})" for table in ("histories", "renderings", "held_files")),
    f"""UPDATE urls SET outcome = 'excluded', detail = :name, band = NULL, request = NULL, lastmod = NULL,
            reread = NULL, shortfall = 0, score = NULL, template = NULL WHERE id IN ({_URLS})""",
    """UPDATE requests SET detail = iif(status IS NULL, detail, NULL), digest = NULL, etag = NULL,
           last_modified = NULL, title = NULL, language = NULL, canonical = NULL, fingerprint = NULL,
           reserved = NULL, archive = NULL, offset = NULL, length = NULL
       WHERE instr(url, :host) AND covers(url)""",
)
# Only its own pages told us of these URLs. The triggers count them out before they go.
_OF_LINKS = (
    f"UPDATE urls SET band = NULL, outcome = NULL WHERE {_UNASKED} AND source IN its_sources",
    f"DELETE FROM urls WHERE {_UNASKED} AND source IN its_sources",
)
_OF_HOSTS = (
    f"DELETE FROM templates WHERE origin IN ({_ORIGINS})",
    f"DELETE FROM variants WHERE origin IN ({_ORIGINS})",
    f"""UPDATE origins SET robots = NULL, robots_read = 0, robots_expires = 0, tdmrep = NULL, tdmrep_at = NULL
        WHERE id IN ({_ORIGINS})""",
    "DELETE FROM readings WHERE covers(origin || '/')",
    """DELETE FROM robots WHERE digest NOT IN (
           SELECT digest FROM readings UNION SELECT robots FROM origins WHERE robots IS NOT NULL)""",
)
_ITS_SOURCES = "SELECT id FROM sources WHERE instr(via, :host) AND covers(via)"


class Erasure:
    """It holds nothing of its own, and acts while no crawl runs."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def forget(self, purge: Purge) -> None:
        """All that was derived from its records. The log keeps that each request was made."""
        self._db.create_function("covers", 1, purge.covers, deterministic=True)
        values = {"name": purge.name, "host": purge.host}
        for statement in _OF_LINKS:
            self._db.execute(f"WITH its_sources AS ({_ITS_SOURCES}) {statement}", values)
        for statement in _OF_PAGES if purge.entry.is_page else _OF_PAGES + _OF_HOSTS:
            self._db.execute(statement, values)
        hosts = self._db.execute(f"SELECT host FROM origins WHERE id IN ({_ORIGINS})", values).fetchall()
        sites = {site_key(host) for (host,) in [*hosts, (purge.host,)]}
        self._db.executemany("DELETE FROM shown WHERE site = ?", zip(sites))
        outside.forget(self._db, {source for (source,) in self._db.execute(_ITS_SOURCES, values)})
        Meta(self._db).set("outside_is_incomplete", True)  # Another page may have had one of those links too.
        outbox.forget(self._db, purge.covers)

    def archives(self) -> list[str]:
        return [name for (name,) in self._db.execute("SELECT name FROM archives WHERE length")]

    def follow(self, excision: Excision) -> None:
        """Have everything that points into the old file point into the new."""
        ends = [end for _, end in excision.cuts]
        removed = [0, *accumulate(end - start for start, end in excision.cuts)]
        self._db.create_function("moved", 1, lambda offset: offset - removed[bisect_right(ends, offset)])
        rename = "UPDATE archives SET name = ?, length = moved(length) WHERE name = ? RETURNING id"
        for archive in self._db.execute(rename, (excision.new, excision.old)).fetchall():
            for table in ("requests", "renderings", "histories"):
                self._db.execute(f"UPDATE {table} SET offset = moved(offset) WHERE archive = ?", archive)
