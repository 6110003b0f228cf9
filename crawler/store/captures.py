"""Choosing the records that a package for replay needs, in a temporary file."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from crawler.store.records import Location
from crawler.store.scratch import Scratch


class Capture(NamedTuple):
    url: str
    host: str
    digest: str | None
    is_revisit: bool
    moved_to: str | None
    is_file: bool  # A page may need it in order to be shown.
    names_files: bool  # It is a page, a stylesheet or a script, with its body.
    file: str | None
    offset: int | None
    request: bytes  # Handed back as it is.


class Captures(Scratch):
    """Every record on offer. `chosen` ones pass the filters, and `needed` ones let those replay."""

    _SCHEMA = """
        CREATE TABLE captures (
            url, host, digest, is_revisit, moved_to, is_file, is_unread, file, offset, request,
            chosen, needed);
        CREATE INDEX by_place ON captures (file, offset);
        CREATE INDEX by_url ON captures (url);
        CREATE INDEX by_destination ON captures (moved_to) WHERE moved_to IS NOT NULL"""

    def offer(self, captures: Iterable[Capture], *, chosen: bool) -> None:
        marks = ", ".join("?" * len(Capture._fields))
        self._db.executemany(f"INSERT INTO captures VALUES ({marks}, {chosen:d}, 0)", captures)

    def choose(self, places: Iterable[tuple[str | None, int | None]]) -> None:
        self._db.executemany("UPDATE captures SET chosen = 1 WHERE file = ? AND offset = ?", places)

    def add_what_chosen_ones_imply(self) -> None:
        """The originals of revisits, and the files on the same hosts, since a script may load any of those."""
        self._db.execute(
            """UPDATE captures SET chosen = 1 WHERE NOT is_revisit
               AND (url, digest) IN (SELECT url, digest FROM captures WHERE chosen AND is_revisit)"""
        )
        self._db.execute(
            "UPDATE captures SET needed = 1 WHERE is_file AND host IN (SELECT host FROM captures WHERE chosen)"
        )

    def unread(self) -> Iterator[bytes]:
        """Each wanted record that may name files, once. Those that `need` adds later come in the next call."""
        self._db.execute("DROP TABLE IF EXISTS reading")
        due = "is_unread AND (chosen OR needed)"
        self._db.execute(f"CREATE TABLE reading AS SELECT request FROM captures WHERE {due}")
        self._db.execute(f"UPDATE captures SET is_unread = 0 WHERE {due}")
        return (request for (request,) in self._db.execute("SELECT request FROM reading"))

    def need(self, urls: Iterable[str]) -> None:
        """Add the files at these URLs, or at the end of their redirects."""
        self._db.executemany(
            """UPDATE captures SET needed = 1 WHERE NOT needed AND url IN (
                   WITH RECURSIVE chain (url) AS (
                       SELECT ? UNION SELECT moved_to FROM chain JOIN captures USING (url))
                   SELECT url FROM chain JOIN captures USING (url) WHERE is_file)""",
            zip(urls),
        )

    def complete(self) -> int:
        """Add the redirects that lead to anything, and count what is then wanted."""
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
