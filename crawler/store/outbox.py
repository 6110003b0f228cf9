"""Links on their way to other shards. They commit with the page that held them."""

import json
import sqlite3
from collections import defaultdict

from crawler.model import Kind, Links

_PARCEL_URLS = 5000


class Outbox:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._open: defaultdict[int, list[Links]] = defaultdict(list)
        self._size = 0

    def add(self, shard: int, links: Links) -> None:
        self._open[shard].append(links)
        self._size += len(links.urls)
        if self._size >= _PARCEL_URLS:
            self.seal()

    def seal(self) -> None:
        parcels = [(shard, json.dumps(links)) for shard, links in self._open.items()]
        self._db.executemany("INSERT INTO outbox (shard, links) VALUES (?, ?)", parcels)
        self._open.clear()
        self._size = 0

    def parcels(self, shard: int, after: int, most: int) -> list[tuple[int, str]]:
        query = "SELECT id, links FROM outbox WHERE shard = ? AND id > ? ORDER BY id LIMIT ?"
        return self._db.execute(query, (shard, after, most)).fetchall()

    def remove(self, parcel: int) -> None:
        self._db.execute("DELETE FROM outbox WHERE id = ?", (parcel,))

    def is_empty(self) -> bool:
        return not self._open and self._db.execute("SELECT 1 FROM outbox LIMIT 1").fetchone() is None


def unpack(parcel: str) -> list[Links]:
    return [
        Links(urls, via, seed, depth, Kind(kind), hops, *rest)
        for urls, via, seed, depth, kind, hops, *rest in json.loads(parcel)
    ]
