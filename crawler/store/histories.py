"""What visits have shown of each URL, and queuing those that are due again."""

import sqlite3
from collections.abc import Iterable
from contextlib import suppress

from crawler import clock
from crawler.model import FAILURES, Band, Outcome, Visit
from crawler.policy import freshness, purposes, reservations
from crawler.policy.context import History, Version
from crawler.policy.freshness import Habit
from crawler.policy.urls import host_of, url_key
from crawler.store import records
from crawler.store.archive import Archive, Position
from crawler.store.meta import Meta
from crawler.store.records import Location
from crawler.store.urls import Urls

_STEP = 2000
# The priority of a page that its sitemap says has changed. The others' is the time when they fell due.
# It is asked often, so it gives up after a long run of revisits that belong to removed seeds.
NEXT_REVISIT = """SELECT soon.due, host FROM (
                      SELECT due, origin FROM histories WHERE NOT queued ORDER BY due LIMIT 1000
                  ) AS soon CROSS JOIN origins ON origins.id = origin WHERE state != 'removed' LIMIT 1"""
_HINTED = 1
_FAILED = ", ".join(f"'{outcome}'" for outcome in sorted(FAILURES))
_ANSWERED = f"'fetched', 'noindex', 'redirected', 'sitemap', 'resource', {_FAILED}"
_ENROL = f"""
    INSERT OR IGNORE INTO histories (url, origin, checked, due, etag, last_modified, lastmod, appeared)
    SELECT urls.id, origin, min(started, ?1), min(started, ?1) + {freshness.FIRST_GUESS}, etag, last_modified,
           lastmod, iif(urls.outcome = 'fetched', started, NULL)
    FROM urls CROSS JOIN requests ON requests.id = request WHERE +urls.outcome IN ({_ANSWERED})"""
# Sitemaps go in the order of their last visits, so that runs which are cut short come round to them all. A feed
# is one whose priority has always been under 1. A URL that is known to fail has had its first try, which alone
# is held against its host.
_QUEUE = f"""
    UPDATE urls SET tries = outcome IN ({_FAILED}),
        band = iif(outcome != 'sitemap', {Band.REVISIT:d},
                   iif(priority < 1, {Band.FEED_REVISIT:d}, {Band.SITEMAP_REVISIT:d})),
        priority = iif(outcome != 'sitemap', {{}}, iif(priority < 1, checked / 1e10, checked))
    FROM histories WHERE histories.url = urls.id AND band IS NULL AND urls.id IN ({{}})"""
_POSTPONE = "UPDATE histories SET due = iif(due > ?1, due, ?1 + interval)"


class Histories:
    """Owns the table `histories`.

    Its rows are made by the first recrawl, so a single crawl pays nothing for them.
    """

    def __init__(self, db: sqlite3.Connection, meta: Meta, archive: Archive, urls: Urls) -> None:
        self._db, self._meta, self._archive, self._urls = db, meta, archive, urls
        self.exist = bool(meta.get("recrawl") or db.execute("SELECT 1 FROM histories LIMIT 1").fetchone())
        self._doubted_before: float = meta.get("doubted_before", 0)
        self._hosts_doubted_before: dict[str, float] = meta.get("hosts_doubted_before", {})

    def enrol(self, url: int | None = None) -> None:
        """Begin the history of one URL, or of all that lack one."""
        if url is None:
            self._db.execute(_ENROL, (clock.now(),))
        else:
            self._db.execute(_ENROL + " AND urls.id = ?2", (clock.now(), url))
        self.exist = True

    def _queue(self, chosen: str, *values: object, priority: object = "due") -> int:
        queued = self._db.execute(_QUEUE.format(priority, chosen), values).rowcount
        self._urls.arrivals += queued
        return queued

    def queue_sitemaps(self) -> None:
        self._queue("SELECT id FROM urls WHERE outcome != 'fetched' AND outcome = 'sitemap'")

    def queue_due(self, until: float, most: int) -> int:
        return self._queue(
            "SELECT url FROM histories WHERE NOT queued AND due <= ? ORDER BY due LIMIT ?", until, most
        )

    def queue_nearly_due(self, now: float) -> None:
        """A daily run would just miss what the last one visited, a day after that began.

        So up to half of an interval is counted from the start of that run, and a 24th of it is forgiven.
        """
        into_its_run = "coalesce(checked - (SELECT max(started) FROM runs WHERE started <= checked), 0)"
        self._queue(
            f"SELECT url FROM histories WHERE due - min({into_its_run}, interval / 2) - interval / 24 <= ?", now
        )

    def queue_cut(self) -> None:
        """Whatever was cut at the size cap, to be asked for outright."""
        query = """SELECT urls.id FROM urls CROSS JOIN requests ON requests.id = request
                   WHERE truncated = 'length' AND status < 300"""
        for (url,) in self._db.execute(query).fetchall():
            self.enrol(url)
            self.forget_validators(url)
            self._queue("?", url, priority="checked")

    def queue_needed(self, url: int) -> None:
        """Something waits for it."""
        self.enrol(url)
        self._db.execute("UPDATE urls SET band = ?, tries = 0 WHERE id = ?", (Band.NEEDED.value, url))
        self._urls.arrivals += 1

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
        return sum(
            self._queue("?", url, priority=_HINTED) for url, *dates in hints if freshness.is_news(*dates)
        )

    def next_due(self) -> tuple[float, str] | None:
        """When, and on which host."""
        return self._db.execute(NEXT_REVISIT).fetchone()  # type: ignore[no-any-return]

    def rests_on_lies(self, visit: Visit, now: float) -> bool:
        """Is it queued only on the word of a site whose `lastmod` is no longer trusted?"""
        if (visit.band, visit.priority) != (Band.REVISIT, _HINTED):
            return False
        query = """SELECT lies FROM histories CROSS JOIN origins ON origins.id = origin
                   WHERE histories.url = ? AND histories.due > ?"""
        row = self._db.execute(query, (visit.id, now)).fetchone()
        return row is not None and not freshness.is_trusted(row[0])

    def note_claim(self, origin: int, *, changed: bool) -> None:
        (lies,) = self._db.execute("SELECT lies FROM origins WHERE id = ?", (origin,)).fetchone()
        update = "UPDATE origins SET lies = ? WHERE id = ?"
        self._db.execute(update, (freshness.after_claim(lies, changed=changed), origin))

    def load(self, visit: Visit) -> History | None:
        """None if the URL has been queued afresh meanwhile."""
        row = self._db.execute(
            """SELECT urls.lastmod, histories.lastmod, checked, urls.outcome, urls.detail,
                      histories.etag, histories.last_modified,
                      EXISTS (SELECT 1 FROM renderings WHERE renderings.url = urls.id),
                      request, requests.url, started, received, truncated, digest, fingerprint,
                      reserved, requests.outcome, interval, quiet, busy, changes,
                      archives.name, requests.offset, requests.length
               FROM histories CROSS JOIN urls ON urls.id = histories.url
               CROSS JOIN requests ON requests.id = request LEFT JOIN archives ON archives.id = requests.archive
               WHERE histories.url = ?""",
            (visit.id,),
        ).fetchone()
        if row is None:
            return None
        lastmod, before, checked = row[:3]
        claim = lastmod if freshness.is_news(lastmod, before, checked) else None
        is_doubted = checked < max(
            self._doubted_before, self._hosts_doubted_before.get(host_of(visit.origin), 0)
        )
        history = History(*row[2:8], is_doubted, claim, Version(*row[8:17]), Habit(*row[17:21]))  # type: ignore[call-arg]
        return self._with_record(history, Location(*row[21:])) if row[21] else history

    def _with_record(self, history: History, location: Location) -> History:
        if (member := self._archive.read(location)) is None:
            # A file that has been moved away is taken to be safe elsewhere.
            return history._replace(is_archived=history.version.outcome != Outcome.NOINDEX)
        with suppress(records.Damaged):  # Then the page is asked for outright, and stored again.
            if (record := records.decode(member)).response is not None:
                reserved = reservations.by_headers(record.response, ())
                return history._replace(
                    is_archived=True, record=member, record_id=record.id, reserved_in_record=reserved
                )
        return history

    def note_visit(
        self, visit: Visit, now: float, habit: Habit, etag: str | None, last_modified: str | None
    ) -> None:
        """The revisit is over, and told us something."""
        self._db.execute(
            """UPDATE histories SET hinted = NULL, checked = ?, due = ?, etag = ?, last_modified = ?,
                   interval = ?, quiet = ?, busy = ?, changes = ?,
                   lastmod = (SELECT lastmod FROM urls WHERE id = url) WHERE url = ?""",
            (now, now + habit.interval, etag, last_modified, *habit, visit.id),
        )

    def doubt_validators(self, now: float) -> None:
        """Each URL's next visit asks for it outright."""
        self._doubted_before = now
        self._meta.set("doubted_before", now)

    def doubt_validators_of(self, hosts: Iterable[str], now: float) -> None:
        self._hosts_doubted_before |= dict.fromkeys(hosts, now)
        self._meta.set("hosts_doubted_before", self._hosts_doubted_before)

    def forget_validators(self, url: int) -> None:
        self._db.execute("UPDATE histories SET etag = NULL, last_modified = NULL WHERE url = ?", (url,))

    def mark(self, url: int, event: str, now: float) -> None:
        """`event` is `appeared`, `changed` or `gone`."""
        self._db.execute(f"UPDATE histories SET {event} = ? WHERE url = ?", (now, url))

    def keep_replaced(self, url: int, request: int) -> None:
        """The page has changed from the version of this request."""
        self._db.execute(
            """UPDATE histories SET (archive, offset, length) = (
                   SELECT archive, offset, length FROM requests WHERE id = ?) WHERE url = ?""",
            (request, url),
        )

    def queue_early(self, url: int, now: float) -> None:
        """Have a page revisited now, unless that was done lately in this run."""
        is_stale = "url = ? AND checked < max((SELECT max(started) FROM runs), ?)"
        self._queue(f"SELECT url FROM histories WHERE {is_stale}", url, now - freshness.SHORTEST, priority=0)

    def queue_requisites(self, origin: int, targets: Iterable[str], now: float) -> None:
        """A page that is new or has changed must replay with its files as they are now, due or not."""
        query = f"SELECT id FROM urls WHERE origin = ? AND key = ? AND purpose = {purposes.REQUISITE.code}"
        for target in targets if self.exist else ():
            if row := self._db.execute(query, (origin, url_key(target))).fetchone():
                self.queue_early(row[0], now)

    def note_change(self, url: int, since: float, replaced: Position | None, now: float) -> None:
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
        update = "UPDATE histories SET archive = ?, offset = ?, length = ? WHERE url = ?"
        self._db.execute(update, (*(replaced or (None, None, None)), url))

    def postpone(self, visit: Visit, now: float) -> None:
        """The revisit told us nothing, or was not made. What we hold stands."""
        self._db.execute(_POSTPONE + " WHERE url = ?2", (now, visit.id))
        self._urls.dequeue(visit)

    def postpone_all(self, origin: int, now: float) -> None:
        revisits = "FROM urls WHERE origin = ?2 AND band IS NOT NULL AND outcome IS NOT NULL"
        self._db.execute(f"{_POSTPONE} WHERE url IN (SELECT id {revisits})", (now, origin))
        self._db.execute(f"UPDATE urls SET band = NULL WHERE id IN (SELECT id {revisits})", (now, origin))
