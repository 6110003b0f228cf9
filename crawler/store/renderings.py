"""The pages that are to be rendered, and what came of it."""

import json
import sqlite3
from collections.abc import Collection
from typing import NamedTuple

from crawler.model import Document, Form, Shortfall, Visit
from crawler.store.archive import Archive, Position
from crawler.store.losses import Losses
from crawler.store.records import Location
from crawler.store.urls import VISIT, VISIT_LENGTH, VISIT_TABLES, visit_from

# From `urls` and its row of `requests` to the record that holds its content: the rendering's, if there is one.
JOINS = """LEFT JOIN renderings ON renderings.url = urls.id AND renderings.request = urls.request
           LEFT JOIN archives ON archives.id = coalesce(renderings.archive, requests.archive)"""
CONTENT = """archives.name, iif(renderings.archive, renderings.offset, requests.offset),
             iif(renderings.archive, renderings.length, requests.length)"""

_MARK = (
    "INSERT INTO renderings (url, origin, pending, held) {} ON CONFLICT DO UPDATE SET pending = 1, held = {}"
)
_NO_DOCUMENT = Document(Form.UNWANTED)


class Marked(NamedTuple):
    """A page that waits to be rendered."""

    visit: Visit
    outcome: str | None
    request: int  # The one that holds its content.
    started: float
    checked: float  # When it was last found to be current.
    address: str | None
    rendered: int | None  # The request whose content was last rendered. The rest are of that time.
    made: float
    fingerprint: bytes | None
    position: Position | None
    files: dict[str, str]


class Renderings:
    """Owns the table `renderings`."""

    def __init__(self, db: sqlite3.Connection, archive: Archive, losses: Losses) -> None:
        self._db = db
        self._archive = archive
        self._losses = losses

    def mark(self, url: int, held: bytes | None) -> None:
        """`held` is the page's record, if the archive may not have it. It is dropped once rendered."""
        self._db.execute(_MARK.format("SELECT id, origin, 1, ?2 FROM urls WHERE id = ?1", "?2"), (url, held))

    def mark_again(self, url: int) -> None:
        """The page is as it was, but its files may not be."""
        self._db.execute("UPDATE renderings SET pending = 1 WHERE url = ?", (url,))

    def mark_unrendered(self) -> None:
        """Each will be judged from the archive."""
        pages = """SELECT urls.id, urls.origin, 1, NULL FROM urls
                   LEFT JOIN renderings ON renderings.url = urls.id
                   WHERE (+urls.outcome = 'fetched' OR held IS NOT NULL)
                     AND renderings.request IS NOT urls.request"""
        self._db.execute(_MARK.format(pages, "held"))

    def mark_shells(self) -> None:
        """Those that need it, and whose archive was away when their turn came."""
        pages = f"""SELECT id, origin, 1, NULL FROM urls INDEXED BY urls_short
                    WHERE shortfall AND shortfall & {Shortfall.NEEDS_RENDERING:d} AND +outcome = 'fetched'
                      AND id NOT IN (SELECT url FROM renderings)"""
        self._db.execute(_MARK.format(pages, "held"))

    def mark_incomplete(self, origin: int | None) -> int:
        update = """UPDATE renderings SET pending = 1, files = NULL
                    WHERE outcome != 'rendered' AND NOT pending AND (?1 IS NULL OR origin = ?1)"""
        return self._db.execute(update, (origin,)).rowcount

    def forget_files(self) -> None:
        """So each page is rendered again at its next visit, even if nothing has changed."""
        self._db.execute("UPDATE renderings SET files = NULL")

    def unmark_all(self) -> None:
        self._db.execute("UPDATE renderings SET pending = 0 WHERE pending")

    def pending(self, most: int, but: Collection[int] = ()) -> list[int]:
        query = (
            "SELECT url FROM renderings WHERE pending AND url NOT IN (SELECT value FROM json_each(?)) LIMIT ?"
        )
        return [url for (url,) in self._db.execute(query, (json.dumps([*but]), most))]

    def marked(self, url: int) -> Marked:
        row = self._db.execute(
            f"""SELECT {VISIT}, urls.outcome,
                      urls.request, started, coalesce(checked, started), address,
                      renderings.request, made, renderings.fingerprint,
                      renderings.archive, renderings.offset, renderings.length, files
               FROM renderings CROSS JOIN urls ON urls.id = renderings.url
               {VISIT_TABLES}
               LEFT JOIN histories ON histories.url = urls.id
               LEFT JOIN requests ON requests.id = urls.request WHERE renderings.url = ?""",
            (url,),
        ).fetchone()
        position = Position(*row[-4:-1]) if row[-4] else None
        return Marked._make((visit_from(row), *row[VISIT_LENGTH:-4], position, json.loads(row[-1] or "{}")))

    def original(self, page: Marked) -> bytes | None:
        """The record of the page as it came."""
        held, *position = self._db.execute(
            """SELECT held, archives.name, requests.offset, requests.length FROM renderings
               LEFT JOIN requests ON requests.id = ? LEFT JOIN archives ON archives.id = requests.archive
               WHERE renderings.url = ?""",
            (page.request, page.visit.id),
        ).fetchone()
        return held or (self._losses.read(Location(*position)) if position[0] else None)

    def leave(self, url: int) -> None:
        """Any earlier rendering stands."""
        self._db.execute("DELETE FROM renderings WHERE url = ? AND request IS NULL", (url,))
        self._db.execute("UPDATE renderings SET pending = 0, held = NULL WHERE url = ?", (url,))

    def confirm(self, url: int, now: float) -> None:
        self._db.execute("UPDATE renderings SET pending = 0, held = NULL, made = ? WHERE url = ?", (now, url))

    def note_files(self, url: int, files: dict[str, str], outcome: str, detail: str | None) -> None:
        update = "UPDATE renderings SET files = ?, outcome = ?, detail = ? WHERE url = ?"
        self._db.execute(update, (json.dumps(files), outcome, detail, url))

    def keep(self, page: Marked, record: bytes | None = None, document: Document = _NO_DOCUMENT) -> None:
        """With no record, the page is given as it came."""
        position = self._archive.append(record) if record else (None, None, None)
        about = (
            document.size or None,
            document.title,
            document.language,
            document.canonical,
            document.fingerprint,
        )
        self._db.execute(
            """UPDATE renderings SET request = ?, archive = ?, offset = ?, length = ?, size = ?, title = ?,
                   language = ?, canonical = ?, fingerprint = coalesce(?, fingerprint), reserved = ?,
                   serial = (SELECT coalesce(max(serial), 0) + 1 FROM renderings) WHERE url = ?""",
            (page.request, *position, *about, " ".join(document.reserved) or None, page.visit.id),
        )
