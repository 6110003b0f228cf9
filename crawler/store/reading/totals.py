"""The totals behind `crawl status`, for one shard.

Its cost follows the number of hosts, seeds and URLs in trouble, not that of all URLs.
"""

from collections import Counter
from typing import Any

from crawler.model import LIMITS, Shortfall
from crawler.policy.politeness import SLOW_ANSWER
from crawler.store.histories import NEXT_REVISIT
from crawler.store.reading.view import Shard

_LIMITS = ", ".join(f"'{outcome}'" for outcome in LIMITS)
_RECENT = 5000
_REFUSALS = 3  # Fewer may be a private corner of a site that otherwise serves us.

# Where one in ?1 of the seeds has ended up, as far as ?2 of them, and how each fared there. Both the slot
# and the key are hashes, so the sample is fair whether the seeds are of many domains or of one.
_SEEDS = f"""
    WITH chosen AS MATERIALIZED (
        SELECT seed, url, site, slot, origin, key FROM roots
        WHERE (slot + (key & 0xffff)) % ?1 = 0 AND NOT moved LIMIT ?2
    ), work AS (
        SELECT site, sum(iif(state = 'queued', waiting, 0)) AS queued,
               sum(iif(state = 'parked', waiting, 0)) AS parked,
               max(waiting > 0 AND state IN ({_LIMITS}) OR EXISTS (
                   SELECT 1 FROM urls INDEXED BY urls_unfetched
                   WHERE outcome != 'fetched' AND origin = origins.id
                     AND outcome IN (SELECT outcome FROM tally WHERE tally.urls > 0 AND outcome IN ({_LIMITS}))
               )) AS held,
               max(waiting > 0 AND state = 'excluded') AS excluded,
               sum((SELECT total(held_urls) FROM templates WHERE origin = origins.id)) AS low_yield
        FROM origins WHERE slot IN (SELECT slot FROM chosen) AND site IN (SELECT site FROM chosen) GROUP BY site
    ), ends AS (
        SELECT seed, chosen.url, chosen.site, coalesce(urls.outcome, state) AS outcome,
               iif(urls.outcome IS NULL, origins.detail, urls.detail) AS detail,
               urls.outcome IS NOT 'fetched' AND coalesce(urls.outcome, state) NOT IN ('queued', 'removed')
                   AND NOT EXISTS (SELECT 1 FROM fruitful WHERE fruitful.seed = chosen.seed) AS barren
        FROM chosen CROSS JOIN urls USING (origin, key) CROSS JOIN origins ON origins.id = origin
    )
"""


def tally(shard: Shard) -> dict[str, int]:
    return dict(shard.rows("SELECT outcome, urls FROM tally WHERE urls > 0"))


def truncated(shard: Shard, cap: int) -> int:
    """Pages that were stored only as far as the size cap. What a lower one cut is fetched again."""
    query = """SELECT count(DISTINCT url) FROM requests
               WHERE truncated = 'length' AND outcome = 'fetched' AND max(received, coalesce(size, 0)) >= ?"""
    return int(shard.rows(query, cap)[0][0])


def shortfalls(shard: Shard) -> Counter[Shortfall]:
    """URLs that may have led to fewer pages than they could have, by cause."""
    query = """SELECT iif(renderings.url, shortfall & ~?, shortfall), count(*)
               FROM urls INDEXED BY urls_short LEFT JOIN renderings ON renderings.url = urls.id
               WHERE shortfall AND urls.outcome IS NOT NULL GROUP BY 1"""
    counts: Counter[Shortfall] = Counter()
    for bits, urls in shard.rows(query, int(Shortfall.NEEDS_RENDERING)):
        counts.update(dict.fromkeys(Shortfall(bits), urls))
    return counts


def archives(shard: Shard) -> dict[str, int]:
    return dict(shard.rows("SELECT name, length FROM archives WHERE length > 0"))


def has_links_pending(shard: Shard) -> bool:
    query = """SELECT EXISTS (SELECT 1 FROM outbox) OR EXISTS (SELECT 1 FROM urls WHERE reread)
               OR EXISTS (SELECT 1 FROM renderings WHERE pending) OR EXISTS (SELECT 1 FROM recalls)"""
    return bool(shard.rows(query)[0][0])


def unrendered(shard: Shard) -> dict[str, int]:
    """Pages whose rendering is partial, has failed or is pending."""
    query = """SELECT outcome, count(*) FROM renderings WHERE outcome != 'rendered' GROUP BY outcome
               UNION ALL SELECT 'pending', count(*) FROM renderings WHERE pending"""
    return {outcome: pages for outcome, pages in shard.rows(query) if pages}


def seed_totals(shard: Shard) -> tuple[int, ...]:
    """Seeds, the URLs where seeds have ended, those of them on another domain, and seeds that are removed."""
    # Few roots are anything but a seed that stayed put, and passing a row over is cheaper than adding it up.
    query = """SELECT (SELECT count(*) FROM roots), total(url != seed), total(moved),
                      total(abroad AND NOT moved)
               FROM roots WHERE url != seed OR moved"""
    roots, targets, moved, abroad = map(int, shard.rows(query)[0])
    query = "SELECT count(*) FROM roots WHERE EXISTS (SELECT 1 FROM removed) AND url = seed AND seed IN removed"
    return roots - targets, roots - moved, abroad, shard.rows(query)[0][0]


def seed_troubles(shard: Shard, one_in: int) -> tuple[int, ...]:
    """Of a sample of the seeds: its size, and those that gave nothing, are parked and are cut short."""
    query = """SELECT count(*), total(barren), total(parked > 0), total(queued OR held OR excluded)
               FROM ends LEFT JOIN work ON work.site = ends.site AND seed NOT IN removed"""
    return tuple(map(int, shard.rows(_SEEDS + query, one_in, -1)[0]))


def barren_seeds(shard: Shard, one_in: int, most: int) -> list[tuple[str, str, str | None, str]]:
    """Some seeds that gave nothing, each with the outcome, detail and URL of where it ended."""
    query = "SELECT seed, outcome, detail, url FROM ends WHERE barren LIMIT ?3"
    return shard.rows(_SEEDS + query, one_in, -1, most)


def coverage(shard: Shard, most: int) -> list[Any]:
    query = """SELECT seed, url, outcome, detail, barren, ends.site, coalesce(pages, 0),
                      coalesce(queued, 0), coalesce(parked, 0), coalesce(held, 0), coalesce(excluded, 0),
                      CAST(coalesce(low_yield, 0) AS INTEGER), seed IN removed
               FROM ends LEFT JOIN work USING (site) LEFT JOIN sites ON name = ends.site"""
    return shard.rows(_SEEDS + query, 1, most)


def parked(shard: Shard, most: int) -> list[tuple[str, str, float, int]]:
    query = """SELECT url, detail, due, waiting FROM origins
               WHERE state != 'queued' AND state = 'parked' AND waiting > 0 ORDER BY due LIMIT ?"""
    return shard.rows(query, most)


def refusing(shard: Shard, most: int) -> list[tuple[str, int]]:
    """Hosts whose latest answers were all 401 or 403, and how many."""
    query = f"""SELECT host, max(refusals) FROM origins NOT INDEXED WHERE refusals > 0 AND state != 'parked'
                AND (refusals >= {_REFUSALS} OR NOT (SELECT pages FROM sites WHERE name = site))
                GROUP BY host ORDER BY 2 DESC, 1 LIMIT ?"""
    return shard.rows(query, most)


def slow(shard: Shard, usual_gap: float, now: float, most: int) -> list[Any]:
    """Hosts with work that make us wait longer than usual, the longest first: name, URLs queued, and pace."""
    queue = "FROM origins INDEXED BY origins_of_host WHERE host = name AND state = 'queued' AND waiting > 0"
    query = f"""
        SELECT name, (SELECT sum(waiting) {queue}), ended, took, stated, backoff, not_before FROM (
            SELECT * FROM hosts
            WHERE (took > {SLOW_ANSWER} OR backoff > ?1 OR stated > ?1 OR not_before > max(?2, ended + ?1))
              AND EXISTS (SELECT 1 {queue})
            ORDER BY max(max(backoff, coalesce(stated, ?1)) + 2 * took, not_before - ended) DESC LIMIT ?3)"""
    return shard.rows(query, usual_gap, now, most)


def queued_on(shard: Shard, site: str) -> int:
    query = "SELECT total(waiting) FROM origins WHERE host IN (?1, 'www.' || ?1) AND state = 'queued'"
    return int(shard.rows(query, site)[0][0])


def queued_on_host(shard: Shard, host: str) -> int:
    return int(shard.rows("SELECT total(waiting) FROM origins WHERE host = ? AND state = 'queued'", host)[0][0])


def recent_pages(shard: Shard, since: float) -> tuple[int, float]:
    """How many pages came lately, and the time from which they are counted."""
    query = f"""SELECT total(outcome = 'fetched' AND ended > ?1),
                       iif(count(*) < {_RECENT}, ?1, max(min(ended), ?1))
                FROM (SELECT outcome, ended FROM requests ORDER BY id DESC LIMIT {_RECENT})"""
    pages, start = shard.rows(query, since)[0]
    return int(pages), start


def database_bytes(shard: Shard) -> int:
    """Without the write-ahead log, which does not go on growing."""
    return int(shard.rows("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")[0][0])


def revisits(shard: Shard, bounds: tuple[int, int], since: float) -> tuple[float, ...]:
    """Of these URLs: how many have been revisited, and how many pages are changed, gone and new."""
    query = """SELECT total(checked >= ?3 AND quiet + busy > 0), total(changed >= ?3 AND appeared < ?3),
                      total(gone >= ?3), total(appeared >= ?3) FROM histories WHERE url > ?1 AND url <= ?2"""
    return tuple(shard.rows(query, *bounds, since)[0])


def has_requested(shard: Shard, since: float) -> bool:
    return any(
        started >= since for (started,) in shard.rows("SELECT started FROM requests ORDER BY id DESC LIMIT 1")
    )


def next_revisit(shard: Shard) -> float | None:
    return next((due for due, _ in shard.rows(NEXT_REVISIT)), None)


def without_tdmrep(shard: Shard) -> int:
    """Origins that have pages, and of which we do not know whether they have a TDMRep file."""
    query = """SELECT count(*) FROM origins WHERE tdmrep IS NULL AND robots IS NOT NULL AND EXISTS (
                   SELECT 1 FROM urls INDEXED BY urls_seen WHERE origin = origins.id AND outcome = 'fetched')"""
    return int(shard.rows(query)[0][0])


def held_templates(shard: Shard, most: int) -> list[tuple[str, str, str, int, str]]:
    """Those that hold the most URLs: origin, template, why, how many, and one of them."""
    query = """SELECT url, name, coalesce(held, ''), held_urls, url || (
                   SELECT target FROM urls INDEXED BY urls_held
                   WHERE outcome = 'low_yield' AND urls.origin = origins.id AND template = number)
               FROM templates CROSS JOIN origins ON origins.id = templates.origin
               WHERE held_urls ORDER BY held_urls DESC LIMIT ?"""
    return shard.rows(query, most)
