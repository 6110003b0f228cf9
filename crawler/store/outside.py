"""Links that were out of scope when they were found, kept in case the scope grows.

Most are never needed, so they are only appended: once a commit, in a few hundred buckets by the last two labels
of their hosts. When a site joins the scope, its bucket is recalled, which is to say read through.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import groupby

from isal import isal_zlib

from crawler.model import Outlinks, Purpose, purpose_of

BUCKETS = 256


class OutsideLinks:
    """Owns the tables `outside` and `recalls`, and the links that wait to be written at the next commit."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._unwritten: defaultdict[int, list[str]] = defaultdict(list)

    @property
    def has_unwritten(self) -> bool:
        return bool(self._unwritten)

    def add(self, buckets_and_urls: Iterable[tuple[int, str]], source: int, links: Outlinks) -> None:
        about = f" {source} {links.purpose.code} {links.depth} {links.hops}"
        for bucket, url in buckets_and_urls:
            self._unwritten[bucket % BUCKETS].append(url + about)

    def flush(self) -> None:
        rows = [(bucket, _pack(lines)) for bucket, lines in self._unwritten.items()]
        self._db.executemany("INSERT INTO outside (bucket, links) VALUES (?, ?)", rows)
        self._unwritten.clear()

    def recall(self, buckets: Iterable[int] = range(BUCKETS)) -> None:
        """Have these buckets read through, from their start."""
        wanted = {bucket % BUCKETS for bucket in buckets}
        if not wanted.isdisjoint(self._unwritten):
            self.flush()
        recall = "REPLACE INTO recalls SELECT bucket, 0 FROM outside WHERE bucket = ? LIMIT 1"
        self._db.executemany(recall, [(bucket,) for bucket in wanted])

    def is_recalling(self) -> bool:
        return self._db.execute("SELECT 1 FROM recalls").fetchone() is not None

    def take(self, is_wanted: Callable[[str, Purpose], bool], most: int) -> list[Outlinks]:
        """Go on with the recall for about `most` links, and take out those whose URLs are wanted now."""
        taken: list[str] = []
        while most > 0 and (recall := self._db.execute("SELECT * FROM recalls LIMIT 1").fetchone()):
            query = "SELECT id, links FROM outside WHERE bucket = ? AND id > ? ORDER BY id LIMIT 1"
            if (row := self._db.execute(query, recall).fetchone()) is None:
                self._db.execute("DELETE FROM recalls WHERE bucket = ?", recall[:1])
                continue
            lines = _unpack(row[1])
            left: list[str] = []
            for line in lines:
                url, _, code, _, _ = line.rsplit(" ", 4)
                (taken if is_wanted(url, purpose_of(int(code))) else left).append(line)
            if len(left) < len(lines):
                self._db.execute("UPDATE outside SET links = ? WHERE id = ?", (_pack(left), row[0]))
            self._db.execute("UPDATE recalls SET after = ? WHERE bucket = ?", (row[0], recall[0]))
            most -= 10 + len(lines)
        return list(outlinks_in(self._db, taken))


def forget(db: sqlite3.Connection, sources: Container[int]) -> None:
    """Drop the links that these sources gave."""
    for (number,) in db.execute("SELECT id FROM outside").fetchall():
        lines = _unpack(db.execute("SELECT links FROM outside WHERE id = ?", (number,)).fetchone()[0])
        if len(left := [line for line in lines if int(line.rsplit(" ", 4)[1]) not in sources]) < len(lines):
            db.execute("UPDATE outside SET links = ? WHERE id = ?", (_pack(left), number))


def _pack(lines: Iterable[str]) -> bytes:
    return isal_zlib.compress("\n".join(lines).encode(), 0)


def _unpack(packed: bytes) -> list[str]:
    return isal_zlib.decompress(packed).decode().splitlines()


def outlinks_in(db: sqlite3.Connection, lines: Iterable[str], schema: str = "main") -> Iterator[Outlinks]:
    for (source, code, depth, hops), group in groupby(
        (line.rsplit(" ", 4) for line in lines), lambda parts: parts[1:]
    ):
        via, seed = db.execute(f"SELECT via, seed FROM {schema}.sources WHERE id = ?", (source,)).fetchone()
        urls = "\n".join(parts[0] for parts in group)
        yield Outlinks(urls, purpose_of(int(code)), via, seed, int(depth), int(hops))


def all_outlinks(db: sqlite3.Connection, schema: str) -> Iterator[list[Outlinks]]:
    """Those of an attached database, a row at a time."""
    for (packed,) in db.execute(f"SELECT links FROM {schema}.outside"):
        yield list(outlinks_in(db, _unpack(packed), schema))
