"""Sorting and adding up what may not fit in memory, in temporary files that no crash leaves behind."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

from crawler.errors import CrawlError


class Scratch:
    """Owns a temporary database."""

    _SCHEMA: str

    def __init__(self) -> None:
        self._db = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        self._db.executescript(f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -64000; {self._SCHEMA}; BEGIN")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._db.close()
        if getattr(error, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_WRITE"):
            raise CrawlError("no room for the export's temporary file: set TMPDIR to a larger disk") from None


class Samples(Scratch):
    """Some pages of each origin, and then what was learnt from them."""

    _SCHEMA = """
        CREATE TABLE origins (origin TEXT PRIMARY KEY, learnt BLOB);
        CREATE TABLE pages (origin TEXT, version TEXT, lot BLOB, page BLOB);
        CREATE TABLE drawn (page INTEGER)"""

    def want(self, origins: Iterable[str]) -> None:
        self._db.executemany("INSERT OR IGNORE INTO origins VALUES (?, NULL)", zip(origins))

    def offer(self, pages: Iterable[tuple[str, str, bytes, bytes]]) -> None:
        """Those of origins that are not wanted are ignored."""
        self._db.executemany("INSERT INTO pages SELECT ?1, ?2, ?3, ?4 FROM origins WHERE origin = ?1", pages)

    def draw(self, fewest: int, most: int) -> int:
        """Take each origin's lowest lots, one for each version, and count them."""
        return self._db.execute(
            """INSERT INTO drawn SELECT id FROM (
                   SELECT id, origin, row_number() OVER (PARTITION BY origin ORDER BY lot) AS place,
                          count(*) OVER (PARTITION BY origin) AS versions
                   FROM (SELECT rowid AS id, origin, min(lot) AS lot FROM pages GROUP BY origin, version))
               WHERE versions >= ? AND place <= ? ORDER BY origin, place""",
            (fewest, most),
        ).rowcount

    def drawn(self) -> Iterator[bytes]:
        """Origin by origin."""
        query = "SELECT pages.page FROM drawn CROSS JOIN pages ON pages.rowid = drawn.page ORDER BY drawn.rowid"
        return (page for (page,) in self._db.execute(query))

    def put(self, origin: str, learnt: bytes) -> None:
        self._db.execute("UPDATE origins SET learnt = ? WHERE origin = ?", (learnt, origin))

    def get(self, origin: str) -> bytes | None:
        found = self._db.execute("SELECT learnt FROM origins WHERE origin = ?", (origin,)).fetchone()
        return found[0] if found else None


class Sorter(Scratch):
    _SCHEMA = "CREATE TABLE entries (key TEXT, time TEXT, rest TEXT)"

    def add(self, entries: Iterable[tuple[str, str, str]]) -> None:
        self._db.executemany("INSERT INTO entries VALUES (?, ?, ?)", entries)

    def sorted(self, entries: Iterable[tuple[str, str, str]] = ()) -> Iterator[Any]:
        self.add(entries)
        return self._db.execute("SELECT * FROM entries ORDER BY 1, 2, 3")


class Graph(Scratch):
    _SCHEMA = """
        CREATE TABLE visited (name TEXT PRIMARY KEY, pages) WITHOUT ROWID;
        CREATE TABLE edges (source TEXT, target TEXT, weight, nofollow, redirects, PRIMARY KEY (source, target))
            WITHOUT ROWID"""

    def add(self, source: str, pages: int, edges: Iterable[tuple[str, int, int, int]]) -> None:
        self._db.execute(
            "INSERT INTO visited VALUES (?, ?) ON CONFLICT DO UPDATE SET pages = pages + excluded.pages",
            (source, pages),
        )
        self._db.executemany(
            """INSERT INTO edges VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
               SET weight = weight + excluded.weight, nofollow = nofollow + excluded.nofollow,
                   redirects = redirects + excluded.redirects""",
            [(source, *edge) for edge in edges],
        )

    def nodes(self) -> Iterator[Any]:
        """Each name, with its pages: NULL if it was not visited."""
        return self._db.execute(
            """SELECT name, pages FROM visited UNION ALL
               SELECT DISTINCT target, NULL FROM edges WHERE target NOT IN (SELECT name FROM visited)"""
        )

    def edges(self) -> Iterator[Any]:
        """With the target's pages. A visited node that has no edge out gets an empty one to itself."""
        return self._db.execute(
            """SELECT ours.name, coalesce(target, ours.name), coalesce(weight, 0), coalesce(nofollow, 0),
                      coalesce(redirects, 0), theirs.pages
               FROM visited AS ours LEFT JOIN edges ON source = ours.name
               LEFT JOIN visited AS theirs ON theirs.name = coalesce(target, ours.name) ORDER BY ours.name"""
        )


class Seeds(Scratch):
    """A seed's redirects, and its pages, may each lie in any shard."""

    _SCHEMA = """
        CREATE TABLE yields (seed TEXT, fetched, waiting, skipped, held, largest);
        CREATE TABLE roots (url, seed TEXT, nearness, chosen, abroad, filed_under, outcome, detail, status,
                            address, size, archive, offset, length)"""

    def add_yields(self, rows: Iterable[Sequence[object]]) -> None:
        self._db.executemany("INSERT INTO yields VALUES (?, ?, ?, ?, ?, ?)", rows)

    def add_roots(self, rows: Iterable[Sequence[object]]) -> None:
        self._db.executemany(f"INSERT INTO roots VALUES (?{', ?' * 13})", rows)

    def ends(self) -> Iterator[Any]:
        """For each seed, in order: the last URL on its way, and all that it yielded."""
        self._db.execute(
            "CREATE INDEX yields_of_seed ON yields (seed, fetched, waiting, skipped, held, largest)"
        )
        return self._db.execute(
            """SELECT seed, url, abroad, filed_under, outcome, detail, status, address, size,
                      archive, offset, length, coalesce(sum(fetched), 0), coalesce(sum(waiting), 0),
                      coalesce(sum(skipped), 0), coalesce(sum(held), 0), coalesce(max(largest), 0)
               FROM (SELECT *, max(nearness) FROM roots GROUP BY seed ORDER BY seed)
               LEFT JOIN yields USING (seed) WHERE chosen GROUP BY seed"""
        )
