"""Seeds, and the URLs that they redirect to: the roots from which the scope grows."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence

from crawler.model import Band
from crawler.policy import purposes
from crawler.policy.scope import Root
from crawler.policy.urls import endpoint, split
from crawler.store.urls import Urls

# A root and its URL, in the order of the columns of `arriving`.
Arrival = tuple[str, str, str, bool, bool, str, str | None, int, int, bool, str, str, int, int, int, float]

ROOTS_OF_SITE = "SELECT DISTINCT site, host, prefix, confined, own, seed IN removed FROM roots WHERE site = ?"
_AMONG = "seed IN (SELECT value FROM json_each(?))"
_ARRIVING = """CREATE TEMP TABLE IF NOT EXISTS arriving (
    site TEXT, host TEXT, prefix TEXT, confined, own, seed TEXT, via TEXT, purpose, hops, abroad,
    authority TEXT, target TEXT, key INTEGER, port, slot, due)"""
_PLACED = "arriving CROSS JOIN origins ON origins.url = authority"
_ITS_URL = "urls.origin = origins.id AND urls.key = arriving.key"
_ITS_ROOT = "roots.site = arriving.site AND roots.url = authority || target AND roots.seed = arriving.seed"
_SEEDS = (purposes.SEED.code, purposes.BARE_SEED.code)
_READ = "('fetched', 'noindex', 'sitemap')"
_SEEDS_PASS = """('redirected', 'no_https', 'www_only', 'out_of_scope', 'skipped_type', 'skipped_action',
                  'depth_limit', 'query_limit', 'segment_limit', 'resource', 'filtered', 'low_yield')"""

# Whole sets at a time, since a list may hold a million seeds.
_STEPS = (
    """INSERT OR IGNORE INTO origins (url, host, slot, site, state, due)
       SELECT authority, host, slot, site, 'queued', due FROM arriving""",
    # HTTP sends us on to the HTTPS that we had given up on: it deserves its full tries after all.
    f"""DELETE FROM roots WHERE (site, url, seed) IN (
            SELECT arriving.site, authority || arriving.target, seed
            FROM {_PLACED} CROSS JOIN urls ON {_ITS_URL} WHERE arriving.hops AND outcome = 'no_https')""",
    # A seed's redirects have come back to a URL that had wanted a cookie, and no longer redirects.
    f"""UPDATE roots SET moved = 0 WHERE moved AND (site, url, seed) IN (
            SELECT arriving.site, authority || arriving.target, seed
            FROM {_PLACED} CROSS JOIN urls ON {_ITS_URL}
            WHERE arriving.hops AND (outcome IS NULL OR outcome = 'fetched'))""",
    f"DELETE FROM arriving WHERE EXISTS (SELECT 1 FROM roots WHERE {_ITS_ROOT})",
    "INSERT INTO sources SELECT :source + rowid, via, seed FROM arriving",
    f"""INSERT OR IGNORE INTO roots
        SELECT arriving.site, authority || target, seed, arriving.host, prefix, confined,
               own OR seed = authority || target, port, abroad, origins.id, key, arriving.slot, 0
        FROM {_PLACED}""",
    # A known URL goes to the front. If it had redirected, we must now see where to; if it was read, its
    # links are now a seed's.
    f"""INSERT INTO urls (origin, key, target, purpose, depth, hops, band, priority, source)
        SELECT origins.id, key, target, purpose, 0, hops, {Band.SEED:d}, 0, :source + arriving.rowid
        FROM {_PLACED} WHERE true
        ON CONFLICT DO UPDATE SET purpose = excluded.purpose, hops = excluded.hops, source = excluded.source,
            depth = 0, priority = 0, tries = 0, outcome = iif(outcome IN {_READ}, outcome, NULL),
            band = iif(outcome IN {_READ}, band, excluded.band),
            reread = iif(outcome IN {_READ}, 1, NULL)
        WHERE (outcome IS NULL OR outcome IN {_READ}) AND purpose NOT IN {_SEEDS}
        OR outcome IN {_SEEDS_PASS}""",
    "DELETE FROM arriving",
)


class Roots:
    """Owns the tables `roots`, `removed` and `fruitful`."""

    def __init__(self, db: sqlite3.Connection, urls: Urls) -> None:
        self._urls = urls
        self._db = db
        db.execute(_ARRIVING)
        self._may_have_removed = db.execute("SELECT 1 FROM removed").fetchone() is not None

    def add(self, arrivals: Iterable[Arrival]) -> None:
        """Record each root and queue its URL, unless its seed has led there before."""
        self._db.executemany(f"INSERT INTO arriving VALUES (?{', ?' * 15})", arrivals)
        self._urls.flush()
        (source,), url = self._db.execute("SELECT max(id) FROM sources").fetchone(), self._urls.last_id()
        for step in _STEPS:
            self._db.execute(step, {"source": source or 0})
        self._urls.count_new(url)

    def sites(self) -> Iterator[str]:
        return (site for (site,) in self._db.execute("SELECT DISTINCT site FROM roots"))

    def count(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM roots").fetchone()[0])

    def of_site(self, site: str) -> Iterator[Root]:
        return map(Root._make, self._db.execute(ROOTS_OF_SITE, (site,)))

    def is_removed(self, seed: str) -> bool:
        query = "SELECT 1 FROM removed WHERE seed = ?"
        return self._may_have_removed and self._db.execute(query, (seed,)).fetchone() is not None

    def remove(self, seeds: Sequence[str]) -> list[str]:
        """Returns the sites in this shard that they had led to."""
        self._may_have_removed = True
        self._db.execute("INSERT OR IGNORE INTO removed SELECT value FROM json_each(?)", (json.dumps(seeds),))
        return self._sites_of(seeds)

    def restore(self, seeds: Sequence[str]) -> list[str]:
        """Undo `remove` for any of these that it had taken out, and return their sites likewise."""
        rows = self._db.execute(f"DELETE FROM removed WHERE {_AMONG} RETURNING seed", (json.dumps(seeds),))
        restored = [seed for (seed,) in rows]
        return self._sites_of(restored) if restored else []

    def _sites_of(self, seeds: Sequence[str]) -> list[str]:
        query = f"SELECT DISTINCT site FROM roots WHERE {_AMONG}"
        return [site for (site,) in self._db.execute(query, (json.dumps(seeds),))]

    def move(self, site: str, url: str) -> list[str]:
        """Mark a URL as having redirected. Returns the seeds that had ended there."""
        update = "UPDATE roots SET moved = 1 WHERE site = ? AND url = ? AND NOT moved RETURNING seed"
        return [seed for (seed,) in self._db.execute(update, (site, url))]

    def is_seeded(self, host: str, port: int) -> bool:
        """Did the operator write this very host, an address or `localhost`, with this port?"""
        query = "SELECT 1 FROM roots WHERE site = ? AND port = ? AND own LIMIT 1"
        return self._db.execute(query, (host, port)).fetchone() is not None

    def is_port_named(self, site: str, host: str, port: int) -> bool:
        """Did the operator write this host and port, as opposed to a redirect's leading there?"""
        query = "SELECT seed FROM roots WHERE site = ? AND host = ? AND port = ?"
        seeds = self._db.execute(query, (site, host, port))
        return any(endpoint(split(seed)[0]) == (host, port) for (seed,) in seeds)

    def take_back_moves(self, site: str, host: str) -> None:
        """Roots of this host that had redirected are queued again, so their seeds end at them for now."""
        is_queued = (
            "(SELECT outcome FROM urls WHERE urls.origin = roots.origin AND urls.key = roots.key) IS NULL"
        )
        update = f"""UPDATE roots SET moved = 0 WHERE site = ? AND host = ? AND moved AND {is_queued}
                     RETURNING seed, url"""
        delete = f"""DELETE FROM roots WHERE site = ? AND host = ? AND seed = ? AND url NOT IN (seed, ?)
                     AND NOT moved AND NOT {is_queued}"""
        for seed, url in self._db.execute(update, (site, host)).fetchall():
            self._db.execute(delete, (site, host, seed, url))

    def note_page(self, seed: str, slot: int) -> None:
        self._db.execute("INSERT OR IGNORE INTO fruitful VALUES (?, ?)", (seed, slot))
