"""What visits have shown of each URL, and the queues of those that are due again."""

import sqlite3
from typing import NamedTuple

from crawler import clock
from crawler.model import FAILURES, Kind, Outcome, Visit
from crawler.policy import freshness
from crawler.policy.freshness import Habit
from crawler.store import database

# A queue is in order of `place`, which is when a URL fell due. Before those come the lanes below. Sitemaps and
# feeds keep theirs in the order of their last visits, so that runs which are cut short come round to them all.
_WANTED, _FEEDS, _SITEMAPS, _HINTED = -4, -3, -2, -1
_LANE = f"""(SELECT iif(rank < 1, {_FEEDS}, {_SITEMAPS}) + checked / 1e10 FROM urls
             WHERE id = url AND outcome = 'sitemap')"""
_STEP = 2000
_FAILED = ", ".join(f"'{outcome}'" for outcome in sorted(FAILURES))
_PUT_OFF = "UPDATE histories SET place = NULL, tries = 0, due = iif(due > ?1, due, ?1 + interval)"
_ANSWERED = {Outcome.FETCHED, Outcome.NOINDEX, Outcome.REDIRECTED, Outcome.SITEMAP, Outcome.RESOURCE, *FAILURES}
_ENROL = f"""
    INSERT OR IGNORE INTO histories (url, origin, checked, due, etag, last_modified, lastmod, appeared)
    SELECT urls.id, origin, min(started, ?1), min(started, ?1) + {freshness.FIRST_GUESS}, etag, last_modified,
    lastmod,
           iif(urls.outcome = 'fetched', started, NULL)
    FROM urls CROSS JOIN requests ON requests.id = request
    WHERE +urls.outcome IN ({", ".join(f"'{outcome}'" for outcome in sorted(_ANSWERED))})"""
_RELEASE = """UPDATE origins SET state = 'queued'
              WHERE state != 'queued' AND state = 'site_page_limit' AND revisits > 0"""


class Version(NamedTuple):
    """The request whose answer stands for a URL."""

    request: int
    url: str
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
    checked: float
    outcome: str
    detail: str | None
    etag: str | None
    last_modified: str | None
    rendered: bool
    doubted: bool  # It was checked under other settings, of which a 304 would know nothing.
    claim: str | None  # A `lastmod` by which it has changed since it was checked.
    version: Version
    habit: Habit


class Histories:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        recrawling = database.get_meta(db, "recrawl")
        self.any = bool(recrawling or db.execute("SELECT 1 FROM histories LIMIT 1").fetchone())
        self._doubted_before: float = database.get_meta(db, "doubted_before", 0)

    def enrol(self, url: int | None = None) -> None:
        """Begin the history of one URL, or of all that lack one."""
        if url is None:
            self._db.execute(_ENROL, (clock.now(),))
        else:
            self._db.execute(_ENROL + " AND urls.id = ?2", (clock.now(), url))
        self.any = True

    def queue_sitemaps(self) -> None:
        sitemaps = "SELECT id FROM urls WHERE outcome != 'fetched' AND outcome = 'sitemap'"
        self._db.execute(f"UPDATE histories SET place = {_LANE} WHERE url IN ({sitemaps})")

    def queue_due(self, until: float, most: int = -1) -> int:
        due = "SELECT url FROM histories WHERE place IS NULL AND due <= ? ORDER BY due LIMIT ?"
        update = f"UPDATE histories SET place = coalesce({_LANE}, due) WHERE url IN ({due})"
        return self._db.execute(update, (until, most)).rowcount

    def queue_nearly_due(self, now: float) -> None:
        """A daily run would just miss what the last one visited, a day after that began.

        So up to half of an interval is counted from the start of that run, and a 24th of it is forgiven.
        """
        into_its_run = "checked - (SELECT max(started) FROM runs WHERE started <= checked)"
        self._db.execute(
            f"""UPDATE histories SET place = coalesce({_LANE}, due) WHERE +place IS NULL
                AND due - min(coalesce({into_its_run}, 0), interval / 2) - interval / 24 <= ?""",
            (now,),
        )

    def queue_cut(self) -> None:
        """Whatever was cut at the size cap, to be asked for outright."""
        cut = self._db.execute(
            """SELECT urls.id FROM urls CROSS JOIN requests ON requests.id = request
               WHERE truncated = 'length' AND status < 300"""
        ).fetchall()
        for (url,) in cut:
            self.enrol(url)
        update = "UPDATE histories SET place = checked, etag = NULL, last_modified = NULL WHERE url = ?"
        self._db.executemany(update, cut)

    def queue_now(self, url: int) -> None:
        """A page that is being rendered waits for it."""
        self.enrol(url)
        self._db.execute("UPDATE histories SET place = ? WHERE url = ?", (_WANTED, url))

    def any_queued(self) -> bool:
        """Leaving aside those on hosts that are parked or held."""
        query = "SELECT 1 FROM origins WHERE state = 'queued' AND revisits > 0 AND NOT active LIMIT 1"
        return self._db.execute(query).fetchone() is not None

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

    def head(self, origin: int, url: str, *, sitemaps_turn: bool = True) -> Visit | None:
        """Its rank is 0 if it is a feed, or a file that a page waits for."""
        first = self._first(origin, url, _WANTED)
        if first and first.was == Outcome.SITEMAP and first.rank and not sitemaps_turn:
            return self._first(origin, url, _HINTED) or first
        return first

    def _first(self, origin: int, url: str, lane: int) -> Visit | None:
        # A URL that is known to fail has had its first try, which alone is blamed on its host.
        row = self._db.execute(
            f"""SELECT urls.id, target, kind, depth, hops, histories.tries + (outcome IN ({_FAILED})),
                       iif(place < {_SITEMAPS}, 0, max(depth, 1)), seed, outcome
                FROM histories INDEXED BY histories_queue CROSS JOIN urls ON urls.id = url
                CROSS JOIN sources ON sources.id = source
                WHERE histories.origin = ? AND place >= ? ORDER BY place LIMIT 1""",
            (origin, lane),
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
            """SELECT urls.lastmod, histories.lastmod, checked, urls.outcome, urls.detail,
                      histories.etag, histories.last_modified,
                      EXISTS (SELECT 1 FROM renderings WHERE renderings.url = urls.id),
                      request, requests.url, started, received, truncated, digest, gist,
                      reserved, archives.name, offset, requests.length, requests.outcome,
                      interval, quiet, busy, changes
               FROM histories CROSS JOIN urls ON urls.id = histories.url
               CROSS JOIN requests ON requests.id = request LEFT JOIN archives ON archives.id = archive
               WHERE histories.url = ?""",
            (visit.id,),
        ).fetchone()
        if row is None:
            return None
        lastmod, before, checked = row[:3]
        claim = lastmod if freshness.is_news(lastmod, before, checked) else None
        doubted = checked < self._doubted_before
        return History._make((*row[2:8], doubted, claim, Version(*row[8:20]), Habit(*row[20:])))

    def note(self, visit: Visit, now: float, habit: Habit, etag: str | None, last_modified: str | None) -> None:
        """The revisit is over, and told us something."""
        self._db.execute(
            """UPDATE histories SET place = NULL, tries = 0, hinted = NULL, checked = ?, due = ?, etag = ?,
                   last_modified = ?, interval = ?, quiet = ?, busy = ?, changes = ?,
                   lastmod = (SELECT lastmod FROM urls WHERE id = url) WHERE url = ?""",
            (now, now + habit.interval, etag, last_modified, *habit, visit.id),
        )

    def respell(self, visit: Visit, target: str) -> None:
        self._db.execute("UPDATE urls SET target = ? WHERE id = ?", (target, visit.id))

    def doubt_validators(self, now: float) -> None:
        """Each URL's next visit asks for it outright."""
        self._doubted_before = now
        database.set_meta(self._db, "doubted_before", now)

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
        self._db.execute(_PUT_OFF + " WHERE url = ?2", (now, visit.id))

    def put_off_all(self, origin: int, now: float) -> None:
        self._db.execute(_PUT_OFF + " WHERE origin = ?2 AND place IS NOT NULL", (now, origin))
