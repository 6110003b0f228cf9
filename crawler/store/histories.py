"""What visits have shown of each URL, and the queues of those that are due again."""

import sqlite3
from typing import NamedTuple

from crawler.model import FAILURES, Kind, Outcome, Visit
from crawler.policy import freshness
from crawler.policy.freshness import Habit

# Before any that are merely due, in the order of the queue.
_RESOURCE, _SITEMAP, _HINTED = -3.0, -2.0, -1.0
_STEP = 2000
_ANSWERED = {Outcome.FETCHED, Outcome.NOINDEX, Outcome.REDIRECTED, Outcome.SITEMAP, Outcome.RESOURCE, *FAILURES}
_ENROL = f"""
    INSERT OR IGNORE INTO histories (url, origin, checked, due, etag, last_modified, lastmod, appeared)
    SELECT urls.id, origin, started, started + {freshness.FIRST_GUESS}, etag, last_modified, lastmod,
           iif(urls.outcome = 'fetched', started, NULL)
    FROM urls CROSS JOIN requests ON requests.id = request
    WHERE +urls.outcome IN ({", ".join(f"'{outcome}'" for outcome in sorted(_ANSWERED))})"""
_RELEASE = """UPDATE origins SET state = 'queued'
              WHERE state != 'queued' AND state = 'site_page_limit' AND revisits > 0"""


class Version(NamedTuple):
    """The request whose answer stands for a URL."""

    request: int
    started: float
    received: int
    truncated: str | None
    digest: bytes | None
    gist: bytes | None
    reserved: str | None
    archive: str | None
    offset: int
    length: int
    outcome: str  # As it was settled. Rendering may since have made the URL `noindex`.


class History(NamedTuple):
    outcome: str
    detail: str | None
    checked: float
    etag: str | None
    last_modified: str | None
    claimed: bool  # A sitemap says that it has changed since it was checked.
    version: Version
    habit: Habit


class Histories:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self.any = db.execute("SELECT 1 FROM histories LIMIT 1").fetchone() is not None

    def enrol(self, url: int | None = None) -> None:
        """Begin the history of one URL, or of all that lack one."""
        self._db.execute(*((_ENROL,) if url is None else (_ENROL + " AND urls.id = ?", (url,))))
        self.any = True

    def queue_sitemaps(self) -> None:
        sitemaps = "SELECT id FROM urls WHERE outcome != 'fetched' AND outcome = 'sitemap'"
        self._db.execute(f"UPDATE histories SET place = ? WHERE url IN ({sitemaps})", (_SITEMAP,))

    def queue_due(self, until: float, most: int = -1) -> int:
        due = "SELECT url FROM histories WHERE place IS NULL AND due <= ? ORDER BY due LIMIT ?"
        update = f"UPDATE histories SET place = due WHERE url IN ({due})"
        return self._db.execute(update, (until, most)).rowcount

    def queue_now(self, url: int) -> None:
        """A page that is being rendered waits for it."""
        self.enrol(url)
        self._db.execute("UPDATE histories SET place = ? WHERE url = ?", (_RESOURCE, url))

    def has_hints(self) -> bool:
        return self._db.execute("SELECT 1 FROM histories WHERE hinted LIMIT 1").fetchone() is not None

    def queue_hinted(self) -> int:
        """Those that a sitemap now says have changed."""
        hints = self._db.execute(
            """SELECT url, urls.lastmod, histories.lastmod, checked FROM histories INDEXED BY histories_hinted
               CROSS JOIN urls ON urls.id = url WHERE hinted LIMIT ?""",
            (_STEP,),
        ).fetchall()
        self._db.executemany("UPDATE histories SET hinted = NULL WHERE url = ?", [hint[:1] for hint in hints])
        news = [(_HINTED, url) for url, *dates in hints if freshness.is_news(*dates)]
        return self._db.executemany(
            "UPDATE histories SET place = ? WHERE url = ? AND place IS NULL", news
        ).rowcount

    def lift_site_limits(self) -> None:
        """A site that is full may still be revisited."""
        self._db.execute(_RELEASE)

    def next_due(self) -> tuple[float, str] | None:
        """When, and on which host."""
        query = """SELECT histories.due, host FROM histories CROSS JOIN origins ON origins.id = origin
                   WHERE place IS NULL ORDER BY histories.due LIMIT 1"""
        return self._db.execute(query).fetchone()  # type: ignore[no-any-return]

    def head(self, origin: int, url: str) -> Visit | None:
        row = self._db.execute(
            """SELECT urls.id, target, kind, depth, hops, histories.tries, depth, seed, outcome
               FROM histories INDEXED BY histories_queue CROSS JOIN urls ON urls.id = url
               CROSS JOIN sources ON sources.id = source
               WHERE histories.origin = ? AND place IS NOT NULL ORDER BY place LIMIT 1""",
            (origin,),
        ).fetchone()
        return Visit(row[0], url, row[1], Kind(row[2]), *row[3:]) if row else None

    def rests_on_lies(self, visit: Visit, now: float) -> bool:
        """Is it queued only on the word of a site whose `lastmod` is no longer trusted?"""
        query = """SELECT lies FROM histories CROSS JOIN origins ON origins.id = origin
                   WHERE histories.url = ? AND place = ? AND histories.due > ?"""
        row = self._db.execute(query, (visit.id, _HINTED, now)).fetchone()
        return row is not None and not freshness.is_trusted(row[0])

    def note_claim(self, origin: int, *, changed: bool) -> None:
        (lies,) = self._db.execute("SELECT lies FROM origins WHERE id = ?", (origin,)).fetchone()
        update = "UPDATE origins SET lies = ? WHERE id = ?"
        self._db.execute(update, (freshness.after_claim(lies, changed=changed), origin))

    def recall(self, visit: Visit) -> History | None:
        """None if the URL has been queued afresh meanwhile."""
        row = self._db.execute(
            """SELECT urls.outcome, urls.detail, checked, histories.etag, histories.last_modified,
                      urls.lastmod, histories.lastmod, request, started, received, truncated, digest, gist,
                      reserved, archives.name, offset, requests.length, requests.outcome,
                      interval, quiet, busy, changes
               FROM histories CROSS JOIN urls ON urls.id = histories.url
               CROSS JOIN requests ON requests.id = request LEFT JOIN archives ON archives.id = archive
               WHERE histories.url = ?""",
            (visit.id,),
        ).fetchone()
        if row is None:
            return None
        claimed = freshness.is_news(row[5], row[6], row[2])
        return History(*row[:5], claimed, Version(*row[7:18]), Habit(*row[18:]))  # type: ignore[call-arg]

    def note(self, visit: Visit, now: float, habit: Habit, etag: str | None, last_modified: str | None) -> None:
        """The revisit is over, and told us something."""
        self._db.execute(
            """UPDATE histories SET place = NULL, tries = 0, hinted = NULL, checked = ?, due = ?, etag = ?,
                   last_modified = ?, interval = ?, quiet = ?, busy = ?, changes = ?,
                   lastmod = (SELECT lastmod FROM urls WHERE id = url) WHERE url = ?""",
            (now, now + habit.interval, etag, last_modified, *habit, visit.id),
        )

    def forget_validators(self, visit: Visit) -> None:
        self._db.execute("UPDATE histories SET etag = NULL, last_modified = NULL WHERE url = ?", (visit.id,))

    def mark(self, url: int, event: str, now: float) -> None:
        """`event` is `appeared`, `changed` or `gone`."""
        self._db.execute(f"UPDATE histories SET {event} = ? WHERE url = ?", (now, url))

    def note_change(self, url: int, since: float, now: float) -> None:
        """Its rendering has changed. If the latest visit saw no change in the page, that is put right."""
        query = """SELECT interval, quiet, busy, changes FROM histories
                   WHERE url = ? AND coalesce(changed, 0) < ?"""
        if row := self._db.execute(query, (url, since)).fetchone():
            self._db.execute(
                """UPDATE histories SET interval = ?1, quiet = ?2, busy = ?3, changes = ?4, due = checked + ?1
                   WHERE url = ?5""",
                (*freshness.after_all_changed(Habit(*row), now - since), url),
            )
        self.mark(url, "changed", now)

    def send_back(self, visit: Visit, now: float) -> None:
        self._db.execute(
            "UPDATE histories SET tries = tries + 1, place = ? WHERE url = ?",
            (now + freshness.LONGEST, visit.id),
        )

    def put_off(self, visit: Visit, now: float) -> None:
        """The revisit told us nothing, or was not made. What we hold stands."""
        update = """UPDATE histories SET place = NULL, tries = 0, due = iif(due > ?1, due, ?1 + interval)
                    WHERE url = ?2"""
        self._db.execute(update, (now, visit.id))
