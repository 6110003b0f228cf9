"""The files that pages load. Each is a row of `urls`, and may be a link as well."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from crawler.policy.urls import fingerprint, split
from crawler.store.urls import RESOURCE_RANK


class Resource(NamedTuple):
    id: int
    origin: int
    kind: int
    outcome: str | None
    detail: str | None
    state: str  # Its origin's.
    revisiting: bool
    checked: float | None
    address: str | None
    archive: str | None
    offset: int
    length: int
    held: bytes | None  # Its record, if the archive is not to have it.


class Resources:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.any = db.execute("SELECT urls FROM tally WHERE outcome = 'resource'").fetchone()[0] > 0

    def find(self, url: str) -> Resource | None:
        origin, target = split(url)
        row = self._db.execute(
            """SELECT urls.id, urls.origin, kind, urls.outcome, urls.detail, state, place IS NOT NULL,
                      coalesce(checked, started), address, archives.name, offset, requests.length,
                      iif(urls.outcome = 'resource', record, NULL)
               FROM origins CROSS JOIN urls ON urls.origin = origins.id
               LEFT JOIN histories ON histories.url = urls.id LEFT JOIN held_files ON held_files.url = urls.id
               LEFT JOIN requests ON requests.id = request LEFT JOIN archives ON archives.id = archive
               WHERE origins.url = ? AND key = ?""",
            (origin, fingerprint(target)),
        ).fetchone()
        return Resource(*row) if row else None

    def hold(self, url: int, record: bytes | None) -> None:
        if record is None:
            self._db.execute("DELETE FROM held_files WHERE url = ?", (url,))
        else:
            self._db.execute(
                "REPLACE INTO held_files SELECT id, origin, ? FROM urls WHERE id = ?", (record, url)
            )

    def queue(self, url: int, depth: int) -> None:
        """As a resource, whatever it was."""
        self._db.execute(
            """UPDATE urls SET kind = -1, rank = ?, depth = min(depth, ?), outcome = NULL, detail = NULL,
                   tries = 0 WHERE id = ?""",
            (RESOURCE_RANK, depth, url),
        )

    def hasten(self, url: int) -> None:
        """A link that waits goes ahead of the other links."""
        self._db.execute("UPDATE urls SET rank = 0 WHERE id = ? AND rank > 0", (url,))

    def link(self, origin: int, targets: Iterable[str], depth: int, types: Sequence[str]) -> None:
        """Of these links, those that were known only as resources are queued as pages, if they may be any."""
        self._db.execute(
            """UPDATE urls SET kind = 0, depth = ?1, rank = ?1, outcome = NULL, detail = NULL, tries = 0
               WHERE origin = ?2 AND key IN (SELECT value FROM json_each(?3)) AND kind = -1
                 AND (outcome IS NULL OR outcome = 'redirected' OR outcome = 'resource' AND EXISTS (
                     SELECT 1 FROM requests, json_each(?4)
                     WHERE requests.id = request AND content_type GLOB value))""",
            (depth, origin, json.dumps([*map(fingerprint, targets)]), json.dumps(types)),
        )

    def after_visit(self, url: int) -> None:
        """A link to it may have come while it was being fetched as a resource."""
        self._db.execute(
            """UPDATE urls SET outcome = NULL
               WHERE id = ? AND kind = 0 AND outcome IN ('resource', 'redirected')""",
            (url,),
        )
