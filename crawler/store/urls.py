"""The seen set and the queues."""

import sqlite3
from collections.abc import Iterable, Sequence

from crawler.model import Kind, Links, Outcome, Visit
from crawler.policy.urls import fingerprint

SITEMAP_RANK = 1 << 40  # Sitemaps queue from here on, in a lane of their own.
_KINDS = tuple(Kind)

_INSERT = """INSERT INTO urls (origin, key, target, kind, depth, hops, rank, source, lastmod)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"""


class Urls:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._next_source: int = db.execute("SELECT coalesce(max(id), 0) + 1 FROM sources").fetchone()[0]
        self._latest: tuple[str | None, str] | None = None

    def add(self, origin: int, targets: Sequence[str], lastmods: Sequence[str | None], links: Links) -> int:
        """Queue those of an origin's targets that are new, and count them."""
        known = self._latest == (links.via, links.seed)
        source = self._next_source - known
        kind, depth, hops = int(links.kind), links.depth, links.hops
        rank = SITEMAP_RANK if kind == Kind.SITEMAP else depth
        rows = [
            (origin, fingerprint(target), target, kind, depth, hops, rank, source, lastmod)
            for target, lastmod in zip(targets, lastmods, strict=True)
        ]
        added = self._db.executemany(_INSERT, rows).rowcount
        if added:
            self._db.execute("UPDATE origins SET waiting = waiting + ? WHERE id = ?", (added, origin))
            self._source(links)
        if added < len(rows) and links.lastmods:
            dated = [(row[-1], origin, row[1]) for row in rows if row[-1]]
            self._db.executemany(
                "UPDATE urls SET lastmod = ?1 WHERE origin = ?2 AND key = ?3 AND lastmod IS NOT ?1", dated
            )
        return added

    def _source(self, links: Links) -> int:
        if self._latest != (links.via, links.seed):
            self._latest = (links.via, links.seed)
            self._db.execute("INSERT INTO sources VALUES (?, ?, ?)", (self._next_source, *self._latest))
            self._next_source += 1
        return self._next_source - 1

    def shorten(self, origin: int, targets: Iterable[str], links: Links) -> None:
        """These targets have been found by a path that may be shorter than the one we knew."""
        source = self._source(links)
        self._db.executemany(
            """UPDATE urls SET depth = ?1, rank = min(rank, ?1), source = ?2, outcome = NULL
               WHERE origin = ?3 AND key = ?4 AND depth > ?1 AND kind = 0
                 AND (outcome IS NULL OR outcome = 'depth_limit')""",
            [(links.depth, source, origin, fingerprint(target)) for target in targets],
        )

    def promote(self, origin: int, target: str, links: Links) -> None:
        """A known URL turns out to be a seed, or where one leads. If it redirected, we must see where."""
        self._db.execute(
            """UPDATE urls SET kind = ?, hops = ?, source = ?, depth = 0, rank = 0, tries = 0, outcome = NULL
               WHERE origin = ? AND key = ? AND (outcome IS NULL OR outcome IN ('redirected', 'no_https',
                   'out_of_scope', 'skipped_type', 'skipped_action', 'depth_limit', 'query_limit',
                   'segment_limit'))""",
            (int(links.kind), links.hops, self._source(links), origin, fingerprint(target)),
        )

    def outcome(self, origin: int, target: str) -> str | None:
        query = "SELECT outcome FROM urls WHERE origin = ? AND key = ?"
        row = self._db.execute(query, (origin, fingerprint(target))).fetchone()
        return row[0] if row else None

    def head(self, origin: int, url: str, *, sitemaps_only: bool = False) -> Visit | None:
        """The first in an origin's queue: a sitemap only if no page waits, or if one is asked for."""
        row = self._db.execute(
            """SELECT urls.id, target, kind, depth, hops, tries, rank, seed
               FROM urls INDEXED BY urls_queue JOIN sources ON sources.id = source
               WHERE origin = ? AND outcome IS NULL AND rank >= ? ORDER BY rank, urls.id LIMIT 1""",
            (origin, SITEMAP_RANK if sitemaps_only else 0),
        ).fetchone()
        return Visit(row[0], url, row[1], _KINDS[row[2]], *row[3:]) if row else None

    def settle(self, visit: Visit, outcome: Outcome, detail: str | None, request: int | None) -> None:
        self._db.execute(
            "UPDATE urls SET outcome = ?, detail = ?, request = coalesce(?, request) WHERE id = ?",
            (outcome.value, detail, request, visit.id),
        )

    def send_back(self, origin: int, visit: Visit, detail: str, request: int) -> None:
        """Use up a try, and move the URL to the back of its lane."""
        self._db.execute(
            """UPDATE urls SET tries = tries + 1, detail = ?, request = ?, rank = 1 + (
                   SELECT max(rank) FROM urls WHERE origin = ? AND outcome IS NULL AND rank < ?
               ) WHERE id = ?""",
            (detail, request, origin, SITEMAP_RANK * (2 if visit.rank >= SITEMAP_RANK else 1), visit.id),
        )

    def requeue(self, outcome: str, origin: int | None = None) -> int:
        update = "UPDATE urls SET outcome = NULL, detail = NULL, tries = 0 WHERE outcome != 'fetched'"
        if origin is None:
            return self._db.execute(update + " AND outcome = ?", (outcome,)).rowcount
        return self._db.execute(update + " AND outcome = ? AND origin = ?", (outcome, origin)).rowcount

    def variants(self, origin: int, path: str) -> int:
        query = "SELECT count FROM variants WHERE origin = ? AND path = ?"
        row = self._db.execute(query, (origin, fingerprint(path))).fetchone()
        return row[0] if row else 0

    def count_variant(self, origin: int, path: str) -> None:
        self._db.execute(
            "INSERT INTO variants VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET count = count + 1",
            (origin, fingerprint(path)),
        )
