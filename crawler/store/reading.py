"""Reading a shard's state from outside, in transactions short enough to leave a running crawl alone."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any, NamedTuple

from crawler.model import LIMITS
from crawler.store import database
from crawler.store.folder import Folder

_STEP = 5000
_LIMITS = ", ".join(f"'{outcome}'" for outcome in LIMITS)

# Where each seed has ended up, and how it fared there.
_SEEDS = f"""
    WITH cut AS (
        SELECT site FROM origins WHERE waiting > 0 AND (state = 'queued' OR state IN ({_LIMITS}))
        UNION SELECT site FROM origins WHERE id IN (
            SELECT origin FROM urls WHERE outcome != 'fetched' AND outcome IN ({_LIMITS}))
    ), parked AS (
        SELECT site FROM origins WHERE state != 'queued' AND state = 'parked' AND waiting > 0
    ), ends AS (
        SELECT seed, roots.site, abroad, coalesce(urls.outcome, state) AS outcome,
               iif(urls.outcome IS NULL, origins.detail, urls.detail) AS detail,
               urls.outcome IS 'fetched' OR seed IN (SELECT seed FROM fruitful) AS gave
        FROM roots JOIN urls USING (origin, key) JOIN origins ON origins.id = origin WHERE NOT moved
    )
"""


class SeedCounts(NamedTuple):
    total: int
    fruitful_or_waiting: int
    moved: int
    parked: int
    cut_short: int


class Shard:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def get(self, key: str, default: Any = None) -> Any:
        return database.get_meta(self._db, key, default)

    def tally(self) -> dict[str, int]:
        return database.tally(self._db)

    def _value(self, query: str) -> int:
        return int(self._db.execute(query).fetchall()[0][0] or 0)

    def archives(self) -> dict[str, int]:
        return dict(self._db.execute("SELECT name, length FROM archives WHERE length > 0").fetchall())

    def has_links_pending(self) -> bool:
        return bool(
            self._value("SELECT EXISTS (SELECT 1 FROM outbox) OR EXISTS (SELECT 1 FROM urls WHERE reread)")
        )

    def seed_counts(self) -> SeedCounts:
        counts = """SELECT (SELECT count(*) FROM roots WHERE url = seed), total(gave OR outcome = 'queued'),
                           total(abroad), total(site IN parked), total(site IN cut) FROM ends"""
        return SeedCounts(*map(int, self._db.execute(_SEEDS + counts).fetchall()[0]))

    def barren_seeds(self, most: int) -> list[tuple[str, str, str | None]]:
        """Some seeds that gave nothing, each with the outcome and detail of where it ended."""
        query = "SELECT seed, outcome, detail FROM ends WHERE NOT gave AND outcome != 'queued' LIMIT ?"
        return self._db.execute(_SEEDS + query, (most,)).fetchall()

    def parked(self, most: int) -> list[tuple[str, str, float, int]]:
        query = """SELECT url, detail, due, waiting FROM origins
                   WHERE state != 'queued' AND state = 'parked' AND waiting > 0 ORDER BY due LIMIT ?"""
        return self._db.execute(query, (most,)).fetchall()

    def pages(self) -> Iterator[sqlite3.Row]:
        """Every URL, in the order in which it was found, with its latest request."""
        query = """
            SELECT origins.url || target AS url, seed, host, coalesce(urls.outcome, state) AS outcome,
                   iif(urls.outcome IS NULL AND state != 'queued', origins.detail, urls.detail) AS detail,
                   status, started, content_type, coalesce(size, received) AS size, truncated, depth, via,
                   title, language, canonical, digest, lastmod, archives.name, offset, requests.length
            FROM urls JOIN origins ON origins.id = origin JOIN sources ON sources.id = source
            LEFT JOIN requests ON requests.id = request LEFT JOIN archives ON archives.id = archive
            WHERE urls.id > ? AND urls.id <= ? ORDER BY urls.id"""
        cursor = self._db.cursor()
        cursor.row_factory = sqlite3.Row
        for after in range(0, self._value("SELECT max(id) FROM urls"), _STEP):
            yield from cursor.execute(query, (after, after + _STEP)).fetchall()


@contextmanager
def shards(folder: Folder) -> Iterator[list[Shard]]:
    with folder.errors(), ExitStack() as stack:
        count = folder.require().shards
        paths = (folder.database(shard, count) for shard in range(count))
        yield [Shard(stack.enter_context(closing(database.open_for_reading(path)))) for path in paths]
