"""The files that a browser or a handshake needs. Each is a row of `urls`, and may be a link as well."""

import sqlite3
from typing import NamedTuple

from crawler.model import Purpose, purpose_of
from crawler.policy.urls import split, url_key
from crawler.store.records import Location


class Subresource(NamedTuple):
    id: int
    origin: int
    purpose: Purpose
    outcome: str | None
    detail: str | None
    state: str  # Its origin's.
    is_queued: bool
    checked: float | None
    address: str | None
    held: bytes | None  # Its record, if the archive is not to have it.
    location: Location | None


class Subresources:
    """Owns the table `held_files`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def find(self, url: str) -> Subresource | None:
        origin, target = split(url)
        row = self._db.execute(
            """SELECT urls.id, urls.origin, purpose, urls.outcome, urls.detail, state, band IS NOT NULL,
                      coalesce(checked, started), address, iif(urls.outcome = 'resource', record, NULL),
                      archives.name, requests.offset, requests.length
               FROM origins CROSS JOIN urls ON urls.origin = origins.id
               LEFT JOIN histories ON histories.url = urls.id LEFT JOIN held_files ON held_files.url = urls.id
               LEFT JOIN requests ON requests.id = request
               LEFT JOIN archives ON archives.id = requests.archive
               WHERE origins.url = ? AND key = ?""",
            (origin, url_key(target)),
        ).fetchone()
        if row is None:
            return None
        return Subresource._make(
            (*row[:2], purpose_of(row[2]), *row[3:10], Location(*row[10:]) if row[10] else None)
        )

    def hold(self, url: int, record: bytes | None) -> None:
        if record is None:
            self._db.execute("DELETE FROM held_files WHERE url = ?", (url,))
        else:
            self._db.execute(
                "REPLACE INTO held_files SELECT id, origin, ? FROM urls WHERE id = ?", (record, url)
            )
