"""The seen set and the queues."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from crawler.model import Kind, Links, Outcome, Shortfall, Visit
from crawler.policy.urls import fingerprint, split

SITEMAP_RANK = 1 << 40  # Sitemaps queue from here on, in a lane of their own.
RESOURCE_RANK = -2  # Pages wait for their resources.
_RANKS = {Kind.SITEMAP: SITEMAP_RANK, Kind.RESOURCE: RESOURCE_RANK}
_AWAY = int(Shortfall.ARCHIVE_AWAY)
_KINDS = tuple(Kind)
_MAY_HAVE_LINKS = "outcome IN ('fetched', 'noindex', 'sitemap', 'redirected')"

_INSERT = """INSERT INTO urls (origin, key, target, kind, depth, hops, rank, source, lastmod)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"""


class Found(NamedTuple):
    id: int
    outcome: str | None
    detail: str | None
    sets_cookie: bool | None
    seed: str


class Urls:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._latest: tuple[str | None, str, int] = (None, "", 0)  # A page's links come origin by origin.

    def add(self, origin: int, targets: Sequence[str], lastmods: Sequence[str | None], links: Links) -> int:
        """Queue those of an origin's targets that are new, and count them."""
        source, kind, depth, hops = self._source(links), int(links.kind), links.depth, links.hops
        rank = _RANKS.get(links.kind, depth)
        rows = [
            (origin, fingerprint(target), target, kind, depth, hops, rank, source, lastmod)
            for target, lastmod in zip(targets, lastmods, strict=True)
        ]
        if added := self._db.executemany(_INSERT, rows).rowcount:
            self._db.execute("UPDATE origins SET waiting = waiting + ? WHERE id = ?", (added, origin))
        if added < len(rows) and kind == Kind.SITEMAP:  # A page had linked to it before we knew what it was.
            self._db.executemany(
                """UPDATE urls SET kind = 1, outcome = NULL, detail = NULL
                   WHERE origin = ? AND key = ? AND kind = 0
                     AND (outcome IS NULL OR outcome = 'skipped_type')""",
                [row[:2] for row in rows],
            )
        if added < len(rows) and links.lastmods:
            self._db.executemany(
                "UPDATE urls SET lastmod = ?1 WHERE origin = ?2 AND key = ?3 AND lastmod IS NOT ?1",
                [(row[-1], origin, row[1]) for row in rows if row[-1]],
            )
        return added

    def _source(self, links: Links) -> int:
        via, seed = links.via, links.seed
        if self._latest[:2] != (via, seed):
            source = self._db.execute("INSERT INTO sources (via, seed) VALUES (?, ?)", (via, seed)).lastrowid
            self._latest = (via, seed, source or 0)
        return self._latest[2]

    def shorten(self, origin: int, targets: Iterable[str], links: Links) -> None:
        """These targets have been found by a path that may be shorter. If so, so are those to their links."""
        source = self._source(links)
        self._db.executemany(
            f"""UPDATE urls SET depth = ?1, rank = min(rank, ?1), source = ?2,
                    outcome = nullif(outcome, 'depth_limit'), reread = iif({_MAY_HAVE_LINKS}, 1, NULL)
                WHERE origin = ?3 AND key = ?4 AND depth > ?1 AND kind = 0""",
            [(links.depth, source, origin, fingerprint(target)) for target in targets],
        )

    def promote(self, origin: int, ranks: Iterable[tuple[str, float]]) -> None:
        """Move targets up their queue, unless they were sent back."""
        self._db.executemany(
            """UPDATE urls SET rank = min(rank, ?)
               WHERE origin = ? AND key = ? AND +outcome IS NULL AND NOT tries""",
            [(rank, origin, fingerprint(target)) for target, rank in ranks],
        )

    def reread_all(self) -> None:
        self._db.execute(f"UPDATE urls SET reread = 1 WHERE {_MAY_HAVE_LINKS}")

    def reread_done(self, visit: Visit, *, was_away: bool) -> None:
        self._db.execute(
            f"UPDATE urls SET reread = NULL, shortfall = shortfall & ~{_AWAY} | ? WHERE id = ? AND depth = ?",
            (_AWAY * was_away, visit.id, visit.depth),
        )

    def reread_those_that_were_away(self) -> None:
        self._db.execute(f"UPDATE urls SET reread = 1 WHERE shortfall AND shortfall & {_AWAY}")

    def set_shortfall(self, visit: Visit, shortfall: Shortfall) -> None:
        update = "UPDATE urls SET shortfall = ?1 WHERE id = ?2 AND shortfall != ?1"
        self._db.execute(update, (int(shortfall), visit.id))

    def respell(self, visit: Visit, target: str) -> None:
        """The server wants another spelling of the same URL, which has the same row."""
        self._db.execute("UPDATE urls SET target = ?, hops = hops + 1 WHERE id = ?", (target, visit.id))

    def find(self, url: str) -> Found | None:
        """What is known of a URL, if it is this shard's."""
        origin, target = split(url)
        row = self._db.execute(
            """SELECT urls.id, urls.outcome, urls.detail, sets_cookie, seed
               FROM origins CROSS JOIN urls ON origin = origins.id CROSS JOIN sources ON sources.id = source
               LEFT JOIN requests ON requests.id = request
               WHERE origins.url = ? AND key = ?""",
            (origin, fingerprint(target)),
        ).fetchone()
        return Found(*row) if row else None

    def requeue_redirect(self, url: int) -> None:
        """Ask for it again, before the other links."""
        update = "UPDATE urls SET outcome = NULL, rank = 0 WHERE id = ? AND outcome = 'redirected'"
        self._db.execute(update, (url,))

    def requeue_redirects_to(self, origin: int, targets: Sequence[str]) -> None:
        self._db.execute(
            """UPDATE urls SET outcome = NULL WHERE outcome != 'fetched' AND outcome = 'redirected'
               AND origin = ?
               AND detail IN (SELECT value FROM json_each(?))""",
            (origin, json.dumps(targets)),
        )

    def head(self, origin: int, url: str, *, sitemaps_only: bool = False) -> Visit | None:
        """The first in an origin's queue: a sitemap only if no page waits, or if one is asked for."""
        row = self._db.execute(
            """SELECT urls.id, target, kind, depth, hops, tries, rank, seed
               FROM urls INDEXED BY urls_queue JOIN sources ON sources.id = source
               WHERE origin = ? AND outcome IS NULL AND rank >= ? ORDER BY rank, urls.id LIMIT 1""",
            (origin, SITEMAP_RANK if sitemaps_only else -SITEMAP_RANK),
        ).fetchone()
        return Visit(row[0], url, row[1], _KINDS[row[2]], *row[3:]) if row else None

    def first_resource(self, origin: int, url: str) -> Visit | None:
        row = self._db.execute(
            """SELECT urls.id, target, depth, hops, tries, rank, seed
               FROM urls INDEXED BY urls_resources JOIN sources ON sources.id = source
               WHERE origin = ? AND kind = -1 AND outcome IS NULL LIMIT 1""",
            (origin,),
        ).fetchone()
        return Visit(row[0], url, row[1], Kind.RESOURCE, *row[2:]) if row else None

    def settle(self, visit: Visit, outcome: Outcome, detail: str | None, request: int | None) -> None:
        self._db.execute(
            """UPDATE urls SET outcome = ?1, detail = ?2, request = coalesce(?3, request),
                   reread = iif(depth < ?5, 1, NULL) WHERE id = ?4""",  # A shorter path came meanwhile.
            (outcome.value, detail, request, visit.id, visit.depth),
        )

    def send_back(self, origin: int, visit: Visit, detail: str, request: int) -> None:
        """Use up a try, and move the URL to the back of its lane."""
        lane_end = 0 if visit.kind == Kind.RESOURCE else SITEMAP_RANK * (2 if visit.rank >= SITEMAP_RANK else 1)
        self._db.execute(
            """UPDATE urls SET tries = tries + 1, detail = ?, request = ?, rank = 1 + (
                   SELECT coalesce(max(rank), 0) FROM urls WHERE origin = ? AND outcome IS NULL AND rank < ?
               ) WHERE id = ?""",
            (detail, request, origin, lane_end, visit.id),
        )

    def requeue(self, outcome: str, origin: int | None = None) -> int:
        update = "UPDATE urls SET outcome = NULL, detail = NULL, tries = 0 WHERE outcome != 'fetched'"
        if origin is None:
            return self._db.execute(update + " AND outcome = ?", (outcome,)).rowcount
        return self._db.execute(update + " AND outcome = ? AND origin = ?", (outcome, origin)).rowcount

    def ask_again(self, origin: int, target: str) -> None:
        update = "UPDATE urls SET outcome = NULL, tries = 0, rank = ? WHERE origin = ? AND key = ?"
        self._db.execute(update, (_RANKS[Kind.RESOURCE], origin, fingerprint(target)))

    def variants(self, origin: int, path: str) -> int:
        query = "SELECT count FROM variants WHERE origin = ? AND path = ?"
        row = self._db.execute(query, (origin, fingerprint(path))).fetchone()
        return row[0] if row else 0

    def count_variant(self, origin: int, path: str) -> None:
        self._db.execute(
            "INSERT INTO variants VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET count = count + 1",
            (origin, fingerprint(path)),
        )
