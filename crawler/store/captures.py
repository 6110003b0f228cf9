"""Choosing the records that a package for replay needs, in a temporary file."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from crawler.store.records import Location
from crawler.store.scratch import Scratch


class Capture(NamedTuple):
    url: str
    digest: str | None
    is_revisit: bool
    moved_to: str | None
    is_file: bool  # A page may need it in order to be shown.
    file: str | None
    offset: int | None
    request: bytes  # Handed back as it is.


class Captures(Scratch):
    """Every record on offer. `chosen` ones pass the filters, and `needed` ones let those replay."""

    _SCHEMA = """
        CREATE TABLE captures (url, digest, is_revisit, moved_to, needed, file, offset, request, chosen);
        CREATE INDEX by_place ON captures (file, offset);
        CREATE INDEX by_url ON captures (url);
        CREATE INDEX by_destination ON captures (moved_to) WHERE moved_to IS NOT NULL"""

    def offer(self, captures: Iterable[Capture], *, chosen: bool) -> None:
        self._db.executemany(f"INSERT INTO captures VALUES (?, ?, ?, ?, ?, ?, ?, ?, {chosen:d})", captures)

    def choose(self, places: Iterable[tuple[str | None, int | None]]) -> None:
        self._db.executemany("UPDATE captures SET chosen = 1 WHERE file = ? AND offset = ?", places)

    def complete(self) -> int:
        """Add the originals of revisits, and the redirects that lead to anything. Count what is then wanted."""
        self._db.execute(
            """UPDATE captures SET chosen = 1 WHERE NOT is_revisit
               AND (url, digest) IN (SELECT url, digest FROM captures WHERE chosen AND is_revisit)"""
        )
        self._db.execute(
            """WITH RECURSIVE reached (url) AS (
                   SELECT url FROM captures WHERE chosen OR needed
                   UNION SELECT captures.url FROM reached JOIN captures ON moved_to = reached.url)
               UPDATE captures SET needed = 1 WHERE moved_to IN reached"""
        )
        return int(self._db.execute("SELECT count(*) FROM captures WHERE chosen OR needed").fetchone()[0])

    def wanted(self) -> Iterator[bytes]:
        query = "SELECT request FROM captures WHERE chosen OR needed ORDER BY rowid"
        return (request for (request,) in self._db.execute(query))

    def is_latest_chosen(self, url: str, location: Location) -> bool:
        query = """SELECT file, offset FROM captures WHERE url = ? AND chosen AND NOT is_revisit
                   AND moved_to IS NULL ORDER BY rowid DESC LIMIT 1"""
        return bool(self._db.execute(query, (url,)).fetchone() == location[:2])
