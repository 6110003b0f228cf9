"""The request log: a row for every request, and its records in the archive."""

import sqlite3
from typing import NamedTuple

from crawler.extract.documents import Document
from crawler.model import Exchange, Kind, Outcome, Visit
from crawler.policy import answers
from crawler.store import database, renderings, warc
from crawler.store.archive import Archive

_NO_DOCUMENT = Document("other")
_INSERT = f"INSERT INTO requests VALUES (NULL{', ?' * 27})"


class Past(NamedTuple):
    """A settled URL that may have links."""

    visit: Visit
    outcome: str
    detail: str | None
    archive: str | None
    offset: int
    length: int


class Log:
    def __init__(self, db: sqlite3.Connection, archive: Archive) -> None:
        self._db = db
        self._archive = archive
        self._clock_step = database.get_meta(db, "clock_step")

    def record(
        self,
        exchange: Exchange,
        slot: int,
        outcome: Outcome,
        detail: str | None = None,
        *,
        body: bytes = b"",
        keep: bool = False,
        document: Document | None = None,
        reserved: str | None = None,
        original: warc.Original | None = None,
    ) -> int:
        """Archive the answer if told to `keep` it, or else the document's links. Returns the row's id."""
        response = exchange.response
        answer: tuple[object, ...] = (None, None, 0, None, None, None, None, None)
        place: tuple[int | None, ...] = (None, None, None)
        if response is not None:
            digest = None if response.unwanted else warc.digest(body)
            if original is not None:
                place, digest = (
                    self._archive.append(*warc.revisit(exchange, response, original)),
                    original.digest,
                )
            elif keep and digest:
                place = self._archive.append(*warc.pair(exchange, response, body, digest))
            elif document and document.graph is not None:
                place = self._archive.append(warc.links(exchange, document.graph))
            answer = (
                response.status,
                (document and document.media_type) or response.media_type or None,
                len(body),
                document and document.size,
                response.truncated,
                digest,
                *answers.validators(response),
            )
        page = document or _NO_DOCUMENT
        request = (
            slot,
            exchange.url,
            exchange.started,
            exchange.ended,
            exchange.address,
            outcome.value,
            detail,
        )
        wait = response and answers.retry_after(response, exchange.ended)
        row = (
            *request,
            *answer,
            page.title,
            page.language,
            page.canonical,
            *place,
            reserved,
            wait,
            exchange.for_robots,
            page.gist,
            (response and b"set-cookie" in response.fields) or None,
            self._clock_step,
        )
        return self._db.execute(_INSERT, row).lastrowid or 0

    def reserve(self, request: int, reserved: str | None) -> None:
        self._db.execute("UPDATE requests SET reserved = ? WHERE id = ?", (reserved, request))

    def next_to_reread(self) -> Past | None:
        row = self._db.execute(
            f"""SELECT urls.id, origins.url, target, kind, depth, hops, tries, rank, seed,
                      urls.outcome, urls.detail, {renderings.CONTENT}
               FROM urls INDEXED BY urls_to_reread
               CROSS JOIN origins ON origins.id = urls.origin CROSS JOIN sources ON sources.id = source
               LEFT JOIN requests ON requests.id = urls.request {renderings.JOINS}
               WHERE reread LIMIT 1"""
        ).fetchone()
        return Past(Visit(*row[:9])._replace(kind=Kind(row[3])), *row[9:]) if row else None
