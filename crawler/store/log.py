"""The request log: a row for every request, and its records in the archive."""

import sqlite3
from dataclasses import replace
from typing import NamedTuple

from crawler.model import Document, Fetch, Form, Result, Visit, digest
from crawler.policy import answers
from crawler.store import renderings, urls, warc
from crawler.store.archive import Archive
from crawler.store.records import Location

_NO_DOCUMENT = Document(Form.UNWANTED)
_NO_ANSWER = (None, None, 0, None, None, None, None, None)
_NOT_ARCHIVED = (None, None, None)
_INSERT = f"INSERT INTO requests VALUES (NULL{', ?' * 28})"


class Rereading(NamedTuple):
    """A URL whose links are to be judged again."""

    visit: Visit
    outcome: str
    detail: str | None
    location: Location | None


class RequestLog:
    """Owns the table `requests`."""

    def __init__(self, db: sqlite3.Connection, archive: Archive, clock_step: float | None) -> None:
        self._db, self._archive, self._clock_step = db, archive, clock_step

    def record(
        self, visit: Visit, fetch: Fetch, result: Result, slot: int, original: warc.Original | None = None
    ) -> int:
        """Write a request's row and its records, and return the row's id.

        With an `original`, it is a revisit of that.
        """
        response, document = fetch.response, result.document or _NO_DOCUMENT
        answer: tuple[object, ...] = _NO_ANSWER
        position: tuple[int | None, ...] = _NOT_ARCHIVED
        if response is not None:
            if result.truncated not in (None, response.truncated):
                response = replace(response, truncated=result.truncated)
            payload_digest = None if response.unwanted else digest(result.payload)
            if original is not None:
                position, payload_digest = (
                    self._archive.append(*warc.revisit(fetch, response, original)),
                    original.digest,
                )
            elif result.keeps_body and payload_digest:
                position = self._archive.append(*warc.pair(fetch, response, result.payload, payload_digest))
            elif document.graph is not None:
                position = self._archive.append(warc.links(fetch, document.graph))
            media_type = document.media_type or response.media_type or None
            sizes = (len(result.payload), document.size or None, response.truncated)
            answer = (response.status, media_type, *sizes, payload_digest, *answers.validators(response))
        row = (
            *(slot, fetch.url, fetch.started, fetch.ended, fetch.address, result.outcome.value, result.detail),
            *answer,
            *(document.title, document.language, document.canonical),
            *position,
            *(result.reserved, result.host.retry_after, visit.robots_hop is not None, document.fingerprint),
            *((response is not None and b"set-cookie" in response.fields) or None, self._clock_step),
            visit.purpose.takes_file_delay or None,
        )
        return self._db.execute(_INSERT, row).lastrowid or 0

    def set_reserved(self, request: int, reserved: str | None) -> None:
        self._db.execute("UPDATE requests SET reserved = ? WHERE id = ?", (reserved, request))

    def next_to_reread(self) -> Rereading | None:
        row = self._db.execute(
            f"""SELECT {urls.VISIT}, urls.outcome, urls.detail, {renderings.CONTENT}
                FROM urls INDEXED BY urls_to_reread {urls.VISIT_TABLES}
                LEFT JOIN requests ON requests.id = urls.request {renderings.JOINS}
                WHERE reread LIMIT 1"""
        ).fetchone()
        return row and Rereading(
            urls.visit_from(row), row[-5], row[-4], Location(*row[-3:]) if row[-3] else None
        )
