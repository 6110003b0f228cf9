"""The rows of a text export, which wait on disk until it is known which of them are duplicates."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from crawler.store.scratch import Scratch


class Traits(NamedTuple):
    """What finds a text's copies, and ranks it among them."""

    url: str
    canonical: str | None
    is_content: bool
    published: str | None
    fetched_at: str | None
    title: str
    digest: bytes
    signature: bytes | None


class Contender(NamedTuple):
    id: int
    standing: int  # Lower is better: the canonical page, and then content before anything else.
    title: str


class Spool(Scratch):
    _SCHEMA = """
        CREATE TABLE rows (id INTEGER PRIMARY KEY, row BLOB);
        CREATE TABLE texts (id INTEGER PRIMARY KEY, url TEXT, canonical TEXT, is_content, published, fetched_at,
                            title, digest BLOB, signature BLOB);
        CREATE TABLE ranking (place INTEGER PRIMARY KEY, id INTEGER, standing);
        CREATE TABLE members (id INTEGER PRIMARY KEY, leader INTEGER, is_repeat);
        CREATE TABLE digests (digest BLOB PRIMARY KEY, leader INTEGER) WITHOUT ROWID;
        CREATE TABLE bands (band INTEGER PRIMARY KEY, leader INTEGER);
        CREATE TABLE originals (leader INTEGER PRIMARY KEY, id INTEGER)"""

    count = 0

    def add(self, row: bytes, traits: Traits) -> None:
        self.count += 1
        self._db.execute("INSERT INTO rows VALUES (?, ?)", (self.count, row))
        self._db.execute(f"INSERT INTO texts VALUES (?{', ?' * len(traits)})", (self.count, *traits))

    def best_first(self) -> Iterator[Any]:
        """Each text's id, digest and signature."""
        self._db.execute(
            """INSERT INTO ranking (id, standing)
               SELECT id, 2 * (url NOT IN (SELECT canonical FROM texts WHERE canonical IS NOT NULL))
                          + (NOT is_content) AS standing
               FROM texts ORDER BY standing, published NULLS LAST, length(url), fetched_at, id"""
        )
        return self._db.execute(
            "SELECT id, digest, signature FROM ranking CROSS JOIN texts USING (id) ORDER BY place"
        )

    def leader_of(self, digest: bytes) -> int | None:
        found = self._db.execute("SELECT leader FROM digests WHERE digest = ?", (digest,)).fetchone()
        return found[0] if found else None

    def leaders_in(self, bands: Sequence[int]) -> list[tuple[int, bytes]]:
        """Each with its signature."""
        query = """SELECT id, signature FROM texts
                   WHERE id IN (SELECT leader FROM json_each(?) CROSS JOIN bands ON band = value)"""
        return self._db.execute(query, (json.dumps(bands),)).fetchall()

    def lead(self, text: int, bands: Sequence[int]) -> None:
        """A band keeps only its first leader, or pages made from one template would be compared in pairs."""
        self._db.executemany("INSERT OR IGNORE INTO bands VALUES (?, ?)", [(band, text) for band in bands])

    def join(self, text: int, leader: int, *, is_repeat: bool) -> None:
        """`is_repeat` says that a better page has the very same text."""
        self._db.execute("INSERT INTO members VALUES (?, ?, ?)", (text, leader, is_repeat))
        if not is_repeat:
            self._db.execute("INSERT INTO digests SELECT digest, ? FROM texts WHERE id = ?", (leader, text))

    def leaders_with_copies(self) -> Iterator[int]:
        self._db.execute("CREATE INDEX members_of_leader ON members (leader)")
        self._db.execute("CREATE INDEX ranking_of_text ON ranking (id)")
        query = "SELECT leader FROM members GROUP BY leader HAVING count(*) > 1"
        return (leader for (leader,) in self._db.execute(query))

    def contenders(self, leader: int, most: int) -> list[Contender]:
        query = """SELECT id, standing, title FROM members CROSS JOIN ranking USING (id)
                   CROSS JOIN texts USING (id) WHERE leader = ? ORDER BY place LIMIT ?"""
        return list(map(Contender._make, self._db.execute(query, (leader, most))))

    def keep(self, leader: int, original: int) -> None:
        self._db.execute("INSERT INTO originals VALUES (?, ?)", (leader, original))

    def rows(self) -> Iterator[Any]:
        """Each row as it was added, its original's URL, and whether a better page has the very same text."""
        return self._db.execute(
            """SELECT row, iif(kept.id != ours.id, kept.url, NULL),
                      iif(kept.digest = ours.digest, kept.id != ours.id, is_repeat)
               FROM rows CROSS JOIN texts AS ours USING (id) CROSS JOIN members USING (id)
               LEFT JOIN originals USING (leader) LEFT JOIN texts AS kept ON kept.id = originals.id
               ORDER BY rows.id"""
        )
