"""The seen set, and the one queue: a URL is queued for as long as it has a band."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import inf
from typing import Any, NamedTuple

from crawler.model import Band, Outcome, Outlinks, Purpose, Shortfall, Source, Visit, purpose_of
from crawler.policy import purposes
from crawler.policy.urls import split, url_key, url_keys

# From `urls`, `origins` and `sources`, in the order of a `Visit`.
VISIT = """urls.id, origins.url, target, purpose, depth, hops, urls.tries, band, priority, seed, via,
           found_in, template"""
VISIT_LENGTH = VISIT.count(",") + 1
VISIT_TABLES = "CROSS JOIN origins ON origins.id = urls.origin CROSS JOIN sources ON sources.id = urls.source"
_BANDS = {band.value: band for band in Band}
_SOURCES = tuple(Source)
_MOST_UNWRITTEN = 20_000
_AWAY = int(Shortfall.ARCHIVE_AWAY)
_MAY_HAVE_LINKS = "outcome IN ('fetched', 'noindex', 'sitemap', 'redirected')"
_STATUS = "(SELECT status FROM requests WHERE requests.id = urls.request)"
# A private page may pass for a missing one.
_REFUSED = f"""outcome IN ('challenged', 'tls_failed')
    OR outcome IN ('http_error', 'no_sitemap', 'no_tdmrep') AND {_STATUS} IN (401, 403, 404)"""

_OWN_BAND = " ".join(f"WHEN {code} THEN {purpose.band:d}" for code, purpose in Purpose.by_code.items())
_OWN_PRIORITY = f"iif(purpose IN ({purposes.SEED.code}, {purposes.BARE_SEED.code}), 0, max(depth, 1))"
_OWN_PLACE = f"""band = CASE WHEN {{0}} > 0 THEN {Band.WANTED:d} WHEN {{0}} < 0 THEN {Band.UNWANTED:d}
                         ELSE CASE purpose {_OWN_BAND} END END,
                 priority = iif({{0}} != 0, -{{0}}, {_OWN_PRIORITY})""".format
_REQUEUE = (
    f"UPDATE urls SET outcome = NULL, detail = NULL, tries = 0, reread = NULL, {_OWN_PLACE('score')} WHERE "
)
_IN_PAGE_BANDS = f"band BETWEEN {Band.WANTED:d} AND {Band.UNWANTED:d}"

_NEW = "urls (origin, key, target, purpose, depth, hops, band, priority, source, found_in)"
_INSERT = f"INSERT INTO {_NEW} VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10) ON CONFLICT DO "
# A statement opens each of the table's indexes, so a row costs half as much among many as by itself.
_AT_ONCE = (256, 16, 1)
_INSERT_NEW = {
    rows: f"INSERT OR IGNORE INTO {_NEW} VALUES " + ", ".join(["(?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"] * rows)
    for rows in _AT_ONCE
}
_COLUMNS = 10
_FILES = ", ".join(str(purpose.code) for purpose in purposes.FILES)
_LINK, _REQUISITE = purposes.LINK.code, purposes.REQUISITE.code
_TAKE_OVER = f"""UPDATE SET purpose = ?4, depth = ?5, band = ?7, priority = ?8, outcome = NULL, detail = NULL,
                 tries = 0
    WHERE purpose IN (SELECT value FROM json_each(?11)) AND (
        outcome IS NULL AND purpose != {_REQUISITE} OR outcome IN ('skipped_type', 'requisite_limit')
        OR purpose IN ({_FILES}) AND (
            outcome IN ('redirected', 'no_tdmrep') OR outcome = 'resource' AND EXISTS (
                SELECT 1 FROM requests, json_each(?12) WHERE requests.id = request
                AND content_type GLOB value)))"""
# What holds a link back, but not a requisite.
_FOR_LINKS_ONLY = ("skipped_type", "out_of_scope", "depth_limit", "query_limit", "low_yield", "filtered")
_AS_REQUISITE = f"""UPDATE SET is_linked = is_linked OR purpose = {_LINK}, purpose = ?4, hops = ?6, band = ?7,
                    priority = ?8, outcome = NULL, detail = NULL, tries = 0
    WHERE purpose = {purposes.SURPLUS.code} OR purpose = {_LINK} AND outcome IS NULL
       OR purpose IN ({_LINK}, {purposes.MEDIA.code}) AND outcome IN {_FOR_LINKS_ONLY}"""


def visit_from(row: Sequence[Any], previous: str | None = None) -> Visit:
    """From a row that starts with the columns of VISIT."""
    band = _BANDS.get(row[7], Band.PAGE)
    return Visit(
        row[0],
        row[1],
        row[2],
        purpose_of(row[3]),
        row[4],
        row[5],
        row[6],
        band,
        row[8],
        row[9],
        row[10],
        _SOURCES[row[11]],
        row[12],
        previous,
    )


class Found(NamedTuple):
    id: int
    origin: int
    site: str
    seed: str
    outcome: str | None
    detail: str | None
    request: int | None
    sets_cookie: bool | None


class Urls:
    """Owns the tables `urls`, `sources` and `variants`, and the links that wait for the next commit."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._source: tuple[str | None, str, int] = (None, "", 0)  # A page's links come origin by origin.
        self._unwritten: defaultdict[int, list[object]] = defaultdict(list)  # Each row's values in turn.
        # The band and priority of each origin's first of those.
        self._soonest: dict[int, tuple[int, ...]] = {}
        self._unwritten_count = 0
        self.arrivals = 0  # Goes up whenever a queue may have gained work.

    @property
    def has_unwritten(self) -> bool:
        return bool(self._unwritten)

    def source_of(self, links: Outlinks) -> int:
        """The id under which the page that held these links is kept."""
        via, seed = links.via, links.seed
        if self._source[:2] != (via, seed):
            source = self._db.execute("INSERT INTO sources (via, seed) VALUES (?, ?)", (via, seed)).lastrowid
            self._source = (via, seed, source or 0)
        return self._source[2]

    def _columns(self, links: Outlinks) -> tuple[int, ...]:
        """The values that all of these links have in common."""
        purpose, depth = links.purpose, links.depth
        position = (int(purpose.band), max(depth, 1))
        return purpose.code, depth, links.hops, *position, self.source_of(links), int(links.source)

    def add(self, origins: Sequence[int], targets: Sequence[str], links: Outlinks) -> None:
        """Queue those that are new, each at its origin. They are written in one batch, at the next commit."""
        shared = self._columns(links)
        position, unwritten, soonest = shared[3:5], self._unwritten, self._soonest
        for row in zip(origins, url_keys(targets), targets, strict=True):
            unwritten[row[0]] += row + shared
        for origin in set(origins):
            if soonest.setdefault(origin, position) > position:
                soonest[origin] = position
        self._unwritten_count += len(targets)
        if self._unwritten_count > _MOST_UNWRITTEN:
            self.flush()

    def flush(self, origin: int | None = None) -> None:
        """Write the links that wait: those of one origin, or all."""
        values: list[object] = []
        for each in sorted(self._unwritten) if origin is None else [origin]:
            values += self._unwritten.pop(each, ())
            self._soonest.pop(each, None)
        if not values:
            return
        self._unwritten_count -= len(values) // _COLUMNS
        last, start = self.last_id(), 0
        for rows, insert in _INSERT_NEW.items():
            while (end := start + rows * _COLUMNS) <= len(values):
                self._db.execute(insert, values[start:end])
                start = end
        self.count_new(last)

    def add_or_take_over(
        self, origin: int, targets: Sequence[str], links: Outlinks, types: Sequence[str]
    ) -> None:
        """As `add`, but at once, and a URL that is known for a purpose which these links take over gets theirs.

        One that was fetched as a mere file is fetched again as a page only if it is of one of `types`.
        """
        self.flush(origin)
        taken = json.dumps([purpose.code for purpose in purposes.taken_over_by(links.purpose)])
        shared = (*self._columns(links), taken, json.dumps(types))
        self._insert(_TAKE_OVER, [(origin, url_key(target), target, *shared) for target in targets])

    def add_requisites(self, origin: int, targets: Sequence[str], links: Outlinks) -> None:
        """As `add`, but at once. An unfetched link becomes a requisite, as does a browser's file."""
        self.flush(origin)
        shared = self._columns(links)
        self._insert(_AS_REQUISITE, [(origin, url_key(target), target, *shared) for target in targets])
        adopt = f"""UPDATE urls SET purpose = {_REQUISITE}, reread = iif(outcome IS NULL, NULL, 1)
                    WHERE origin = ?1 AND key = ?2 AND purpose = {purposes.SUBRESOURCE.code}"""
        self._update_each(adopt, origin, ((target,) for target in targets))

    def mark_linked(self, origin: int, targets: Iterable[str]) -> None:
        """Those that are requisites may yet turn out to be pages."""
        update = f"UPDATE urls SET is_linked = 1 WHERE origin = ?1 AND key = ?2 AND purpose = {_REQUISITE}"
        self._update_each(update, origin, ((target,) for target in targets))

    def requeue_if_linked(self, url: int) -> None:
        """Have a requisite fetched as a link, if it is one too."""
        update = f"UPDATE urls SET purpose = {_LINK}, is_linked = NULL WHERE id = ? AND is_linked"
        if self._db.execute(update, (url,)).rowcount:
            self._requeue("id = ?", url)

    def reconcile(self, visit: Visit, outcome: Outcome) -> None:
        """A finished URL may have become a requisite while its visit, for another purpose, was under way."""
        its_row = f"id = ? AND purpose = {_REQUISITE}"
        if outcome in _FOR_LINKS_ONLY:
            self._requeue(its_row, visit.id)
        elif visit.purpose is purposes.LINK:
            self._db.execute(f"UPDATE urls SET purpose = {_LINK} WHERE {its_row}", (visit.id,))
        else:
            self._db.execute(f"UPDATE urls SET reread = 1 WHERE {its_row}", (visit.id,))

    def _insert(self, on_conflict: str, rows: Sequence[Sequence[object]]) -> None:
        last = self.last_id()
        self._db.executemany(_INSERT + on_conflict, rows)
        self.count_new(last)

    def last_id(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(id), 0) FROM urls").fetchone()[0])

    def count_all(self) -> int:
        """A number that goes up with each URL that is new. It writes the links that wait."""
        self.flush()
        return self.last_id()

    def count_new(self, after: int) -> None:
        """Add the rows that have been inserted since `last_id` to their origins' counts.

        A trigger would be slower.
        """
        self._db.execute(
            """UPDATE origins SET waiting = waiting + added, unlimited = unlimited + added_unlimited
               FROM (SELECT origin, count(*) AS added, sum(band % 2) AS added_unlimited
                     FROM urls NOT INDEXED WHERE id > ? GROUP BY origin)
               WHERE id = origin""",
            (after,),
        )
        self.arrivals += 1

    def _update_each(self, update: str, origin: int, rows: Iterable[tuple[Any, ...]]) -> None:
        """Each row is a target, and then the values for ?3 and beyond."""
        self.flush(origin)
        self._db.executemany(update, [(origin, url_key(target), *values) for target, *values in rows])
        self.arrivals += 1

    def set_lastmods(self, origin: int, lastmods: Iterable[tuple[str, str]]) -> None:
        update = "UPDATE urls SET lastmod = ?3 WHERE origin = ?1 AND key = ?2 AND lastmod IS NOT ?3"
        self._update_each(update, origin, lastmods)

    def hasten(self, origin: int, band: Band, priorities: Iterable[tuple[str, float]]) -> None:
        """Move targets that wait for their first try up to a more urgent band."""
        update = f"""UPDATE urls SET band = {band:d}, priority = ?3 WHERE origin = ?1 AND key = ?2
                     AND +outcome IS NULL AND NOT tries AND (band, priority) > ({band:d}, ?3)"""
        self._update_each(update, origin, priorities)

    def shorten(self, origin: int, targets: Iterable[str], links: Outlinks) -> None:
        """These targets have been found by a path that may be shorter. If so, so are those to their links."""
        update = f"""UPDATE urls SET depth = ?3, source = ?4, reread = iif({_MAY_HAVE_LINKS}, 1, NULL),
                         priority = iif(outcome = 'depth_limit' OR band = {Band.PAGE:d}, ?3, priority),
                         band = iif(outcome = 'depth_limit', {links.purpose.band:d}, band),
                         outcome = nullif(outcome, 'depth_limit')
                     WHERE origin = ?1 AND key = ?2 AND depth > ?3 AND purpose = {links.purpose.code}"""
        source = self.source_of(links)
        self._update_each(update, origin, ((target, links.depth, source) for target in targets))

    def upgrade_source(self, origin: int, targets: Iterable[str], source: Source) -> None:
        """Those that were known from a worse kind of place are sorted afresh, and are held no longer."""
        again = f"(band = {Band.SORTED:d} OR outcome = 'low_yield')"
        update = f"""UPDATE urls SET found_in = ?3, outcome = nullif(outcome, 'low_yield'),
                         detail = iif({again}, NULL, detail), band = iif({again}, {Band.PAGE:d}, band),
                         priority = iif({again}, max(depth, 1), priority)
                     WHERE origin = ?1 AND key = ?2 AND found_in < ?3"""
        self._update_each(update, origin, ((target, int(source)) for target in targets))

    def origins_with_links_from_repeats(self) -> set[int]:
        query = "SELECT DISTINCT origin FROM urls INDEXED BY urls_from_repeats WHERE found_in = 0"
        return {origin for (origin,) in self._db.execute(query)}

    def set_scores(self, origin: int, scores: Iterable[tuple[str, float]], purpose: Purpose) -> None:
        """A URL keeps the best score that any link to it gets. Minus infinity refuses it."""
        scores = list(scores)
        its_row = f"WHERE origin = ?1 AND key = ?2 AND purpose = {purpose.code} AND"
        refuse = f"""UPDATE urls SET outcome = 'filtered', band = NULL
                     {its_row} score IS NULL AND +outcome IS NULL AND NOT tries"""
        self._update_each(refuse, origin, ((target,) for target, score in scores if score == -inf))
        accepted = [each for each in scores if each[1] > -inf]
        is_better = f"{its_row} (score IS NULL OR score < ?3)"
        move = f"""UPDATE urls SET outcome = NULL, {_OWN_PLACE("?3")}
                   {is_better} AND (+{_IN_PAGE_BANDS} AND NOT tries OR +outcome = 'filtered')"""
        self._update_each(move, origin, accepted)
        self._update_each(f"UPDATE urls SET score = ?3 {is_better}", origin, accepted)

    def forget_scores(self, *, until_scored: bool) -> None:
        """With `until_scored`, each link that waits is refused until the new function accepts it."""
        self._db.execute("UPDATE urls SET score = NULL WHERE score IS NOT NULL")
        self.unsort()
        if until_scored:
            update = "UPDATE urls SET outcome = 'filtered', band = NULL WHERE purpose = ? AND outcome IS NULL"
            self._db.execute(update + " AND hops = 0", (purposes.LINK.code,))
        else:
            self.requeue(Outcome.FILTERED)

    def unsort(self) -> None:
        self._db.execute(f"UPDATE urls SET {_OWN_PLACE('score')} WHERE {_IN_PAGE_BANDS}")

    def sort(self, visit: Visit, template: int) -> None:
        """Have a URL wait with its template, in the order of depth. One that has failed goes last."""
        within = 0.9999 if visit.tries else min(visit.depth, 9000) / 10_000
        update = f"UPDATE urls SET band = {Band.SORTED:d}, template = ?, priority = ? WHERE id = ?"
        self._db.execute(update, (template, template + within, visit.id))

    def first_of_template(self, origin: int, template: int, *, by_hash: bool) -> Visit | None:
        """`by_hash`, the first few are a fair sample."""
        index, rest = "urls_queue", "priority >= ?2 AND priority < ?2 + 1 ORDER BY priority, urls.id"
        if by_hash:
            index, rest = "urls_sorted", "template = ?2 ORDER BY key & 0xffffffff"
        query = f"""SELECT {VISIT} FROM urls INDEXED BY {index} {VISIT_TABLES}
                    WHERE urls.origin = ?1 AND band = {Band.SORTED:d} AND {rest} LIMIT 1"""
        row = self._db.execute(query, (origin, template)).fetchone()
        return row and visit_from(row)

    def sample(self, origin: int, template: int) -> None:
        """Queue the next of a template's held URLs, by its hash."""
        self._db.execute(
            f"""UPDATE urls SET outcome = NULL, detail = NULL, band = {Band.SAMPLE:d} WHERE id = (
                    SELECT id FROM urls INDEXED BY urls_held WHERE outcome = 'low_yield' AND origin = ?
                    AND template = ? ORDER BY key & 0xffffffff LIMIT 1)""",
            (origin, template),
        )
        self.arrivals += 1

    def free_template(self, origin: int, template: int) -> None:
        self._requeue("outcome = 'low_yield' AND origin = ? AND template = ?", origin, template)

    def free_target(self, origin: int, target: str) -> None:
        self._requeue("origin = ? AND key = ? AND +outcome = 'low_yield'", origin, url_key(target))

    def first_from(self, origin: int, band: Band) -> Visit | None:
        """The first URL in a band of an origin's queue or, if that is empty, in the next band that has any."""
        query = f"""SELECT {VISIT}, outcome FROM urls INDEXED BY urls_queue {VISIT_TABLES}
                    WHERE urls.origin = ? AND band >= ? ORDER BY band, priority, urls.id LIMIT 1"""
        row = self._db.execute(query, (origin, int(band))).fetchone()
        soonest = self._soonest.get(origin)
        if soonest is not None and band <= Band.PAGE and (row is None or soonest < row[7:9]):
            self.flush(origin)
            return self.first_from(origin, band)
        return row and visit_from(row, row[-1])

    def find(self, url: str) -> Found | None:
        """What is known of a URL, if it is this shard's."""
        origin, target = split(url)
        for (origin_id,) in self._db.execute("SELECT id FROM origins WHERE url = ?", (origin,)).fetchall():
            self.flush(origin_id)
        row = self._db.execute(
            """SELECT urls.id, origin, site, seed, urls.outcome, urls.detail, request, sets_cookie
               FROM origins CROSS JOIN urls ON origin = origins.id CROSS JOIN sources ON sources.id = source
               LEFT JOIN requests ON requests.id = request WHERE origins.url = ? AND key = ?""",
            (origin, url_key(target)),
        ).fetchone()
        return Found(*row) if row else None

    def template_and_via(self, origin: int, target: str) -> tuple[int | None, str | None] | None:
        query = """SELECT template, via FROM urls CROSS JOIN sources ON sources.id = source
                   WHERE origin = ? AND key = ?"""
        return self._db.execute(query, (origin, url_key(target))).fetchone()  # type: ignore[no-any-return]

    def finish(
        self,
        visit: Visit,
        outcome: Outcome,
        detail: str | None = None,
        request: int | None = None,
        shortfall: Shortfall = Shortfall.NONE,
    ) -> None:
        """Give a URL its outcome, and take it out of the queue."""
        self._db.execute(
            """UPDATE urls SET outcome = ?, detail = ?, request = coalesce(?, request), shortfall = ?,
                   band = NULL, template = coalesce(?, template), reread = iif(depth < ?, 1, NULL)
               WHERE id = ?""",  # A shorter path may have come meanwhile.
            (outcome.value, detail, request, int(shortfall), visit.template, visit.depth, visit.id),
        )
        if not visit.purpose.may_be_page and outcome in (Outcome.RESOURCE, Outcome.REDIRECTED):
            # A link took it over while it was being fetched.
            self._requeue(f"id = ? AND purpose NOT IN ({_FILES})", visit.id)

    def dequeue(self, visit: Visit) -> None:
        """End a revisit that leaves the URL as it was."""
        self._db.execute("UPDATE urls SET band = NULL WHERE id = ? AND outcome IS NOT NULL", (visit.id,))

    def retry(self, origin: int, visit: Visit, detail: str | None, request: int) -> None:
        """Use up a try, and go to the back of the band. A first visit that was urgent is so no more."""
        band = visit.band if visit.band.is_unlimited else max(visit.purpose.band, Band.PAGE)
        self.flush(origin)
        self._db.execute(
            """UPDATE urls SET tries = tries + 1, band = ?1, detail = iif(outcome IS NULL, ?2, detail),
                   request = iif(outcome IS NULL, ?3, request),
                   priority = 1e-6 + coalesce(
                       (SELECT max(priority) FROM urls WHERE origin = ?4 AND band = ?1), 1)
               WHERE id = ?5""",
            (int(band), detail, request, origin, visit.id),
        )

    def respell(self, visit: Visit, target: str) -> None:
        """The server wants another spelling of the same URL, which has the same row."""
        hop = 0 if visit.previous else 1  # For a revisit, it would count against the URL for good.
        self._db.execute("UPDATE urls SET target = ?, hops = hops + ? WHERE id = ?", (target, hop, visit.id))

    def set_outcome(self, url: int, outcome: Outcome) -> None:
        self._db.execute("UPDATE urls SET outcome = ? WHERE id = ?", (outcome.value, url))

    def _requeue(self, condition: str, *values: object) -> int:
        self.arrivals += 1
        return self._db.execute(_REQUEUE + condition, values).rowcount

    def requeue(self, outcome: str, origin: int | None = None) -> int:
        """Queue afresh the URLs that have an outcome, and count them."""
        if origin is None:
            return self._requeue("outcome != 'fetched' AND outcome = ?", outcome)
        return self._requeue("outcome != 'fetched' AND outcome = ? AND origin = ?", outcome, origin)

    def requeue_refused(self, origin: int) -> None:
        """Queue afresh whatever a login or an authority might have changed."""
        sent_away = f"outcome = 'redirected' AND {_STATUS} IN (302, 303, 307)"
        changeable = f"{_REFUSED} OR {sent_away} OR outcome = 'no_https'"
        self._requeue(f"outcome != 'fetched' AND origin = ? AND ({changeable})", origin)

    def requeue_unauthorised(self, origin: int) -> None:
        """Queue afresh what speaks of a wrong secret: any 401, and any refusal of a seed."""
        is_seed = f"purpose IN ({purposes.SEED.code}, {purposes.BARE_SEED.code})"
        self._requeue(
            f"outcome != 'fetched' AND origin = ? AND ({_REFUSED}) AND ({is_seed} OR {_STATUS} = 401)", origin
        )

    def requeue_one(self, url: int, purpose: Purpose | None = None, depth: int | None = None) -> None:
        if purpose is not None:
            update = "UPDATE urls SET purpose = ?, depth = min(depth, coalesce(?, depth)) WHERE id = ?"
            self._db.execute(update, (purpose.code, depth, url))
        self._requeue("id = ?", url)

    def requeue_redirects_to(self, origin: int, targets: Sequence[str]) -> None:
        redirects = "outcome != 'fetched' AND outcome = 'redirected' AND origin = ?"
        self._requeue(
            f"{redirects} AND detail IN (SELECT value FROM json_each(?))", origin, json.dumps(targets)
        )

    def reread_all(self) -> None:
        """Have the links of every page judged again, from the archive."""
        self._db.execute(f"UPDATE urls SET reread = 1 WHERE {_MAY_HAVE_LINKS}")

    def reread_those_that_were_away(self) -> None:
        self._db.execute(f"UPDATE urls SET reread = 1 WHERE shortfall AND shortfall & {_AWAY}")

    def finish_rereading(self, visit: Visit, *, was_away: bool) -> None:
        update = (
            f"UPDATE urls SET reread = NULL, shortfall = shortfall & ~{_AWAY} | ? WHERE id = ? AND depth = ?"
        )
        self._db.execute(update, (_AWAY if was_away else 0, visit.id, visit.depth))

    def variants(self, origin: int, path: str) -> int:
        query = "SELECT count FROM variants WHERE origin = ? AND path = ?"
        row = self._db.execute(query, (origin, url_key(path))).fetchone()
        return row[0] if row else 0

    def count_variant(self, origin: int, path: str) -> None:
        self._db.execute(
            "INSERT INTO variants VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET count = count + 1",
            (origin, url_key(path)),
        )
