"""Links on their way to other shards. They commit with the page that held them."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable

from crawler.model import Band, Outlinks, Source, purpose_of

_BATCH_BYTES = 400_000


class Outbox:
    """Owns the table `outbox`, whose rows are batches of links, and the batches that are still being filled."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._unwritten: defaultdict[int, list[Outlinks]] = defaultdict(list)
        self._size = 0

    @property
    def has_unwritten(self) -> bool:
        return bool(self._unwritten)

    def add(self, shard: int, links: Outlinks) -> None:
        self._unwritten[shard].append(links)
        self._size += len(links.urls)
        if self._size >= _BATCH_BYTES:
            self.flush()

    def flush(self) -> None:
        batches = [(shard, pack(links)) for shard, links in self._unwritten.items()]
        self._db.executemany("INSERT INTO outbox (shard, links) VALUES (?, ?)", batches)
        self._unwritten.clear()
        self._size = 0

    def batches(self, shard: int, after: int, most: int) -> list[tuple[int, str]]:
        query = "SELECT id, links FROM outbox WHERE shard = ? AND id > ? ORDER BY id LIMIT ?"
        return self._db.execute(query, (shard, after, most)).fetchall()

    def remove(self, batch: int) -> None:
        self._db.execute("DELETE FROM outbox WHERE id = ?", (batch,))

    def is_empty(self) -> bool:
        return not self._unwritten and self._db.execute("SELECT 1 FROM outbox LIMIT 1").fetchone() is None


def forget(db: sqlite3.Connection, is_gone: Callable[[str | None], bool]) -> None:
    """Drop the links, with their anchors, that were found on pages which are gone."""
    for (number,) in db.execute("SELECT id FROM outbox").fetchall():
        batch = unpack(db.execute("SELECT links FROM outbox WHERE id = ?", (number,)).fetchone()[0])
        if len(left := [links for links in batch if not is_gone(links.via)]) < len(batch):
            db.execute("UPDATE outbox SET links = ? WHERE id = ?", (pack(left), number))


def pack(batch: Iterable[Outlinks]) -> str:
    return json.dumps([(links.urls, links.purpose.code, *links[2:]) for links in batch])


def unpack(batch: str) -> list[Outlinks]:
    return [
        Outlinks(
            urls, purpose_of(code), via, seed, depth, hops, dates, band and Band(band), Source(source), *rest
        )
        for urls, code, via, seed, depth, hops, dates, band, source, *rest in json.loads(batch)
    ]
