"""Where one shard stands."""

from typing import NamedTuple

from crawler.model import LIMITS
from crawler.store.reading.view import Shard

_LIMITS = ", ".join(f"'{outcome}'" for outcome in LIMITS)

# Where each seed has ended up, and how it fared there.
_SEEDS = f"""
    WITH cut AS (
        SELECT site FROM origins WHERE waiting > 0 AND (state = 'queued' OR state IN ({_LIMITS}))
        UNION SELECT site FROM origins WHERE id IN (
            SELECT origin FROM urls WHERE outcome != 'fetched' AND outcome IN ({_LIMITS}))
    ), parked AS (
        SELECT site FROM origins WHERE state != 'queued' AND state = 'parked' AND waiting > 0
    ), ends AS (
        SELECT seed, roots.site, abroad, coalesce(urls.outcome, state) AS outcome,
               iif(urls.outcome IS NULL, origins.detail, urls.detail) AS detail,
               urls.outcome IS 'fetched' OR seed IN (SELECT seed FROM fruitful) AS gave
        FROM roots JOIN urls USING (origin, key) JOIN origins ON origins.id = origin WHERE NOT moved
    )
"""


class SeedCounts(NamedTuple):
    total: int
    fruitful_or_waiting: int
    moved: int
    parked: int
    cut_short: int


def tally(shard: Shard) -> dict[str, int]:
    return dict(shard.rows("SELECT outcome, urls FROM tally WHERE urls > 0"))


def archives(shard: Shard) -> dict[str, int]:
    return dict(shard.rows("SELECT name, length FROM archives WHERE length > 0"))


def has_links_pending(shard: Shard) -> bool:
    query = "SELECT EXISTS (SELECT 1 FROM outbox) OR EXISTS (SELECT 1 FROM urls WHERE reread)"
    return bool(shard.rows(query)[0][0])


def seed_counts(shard: Shard) -> SeedCounts:
    counts = """SELECT (SELECT count(*) FROM roots WHERE url = seed), total(gave OR outcome = 'queued'),
                       total(abroad), total(site IN parked), total(site IN cut) FROM ends"""
    return SeedCounts(*map(int, shard.rows(_SEEDS + counts)[0]))


def barren_seeds(shard: Shard, most: int) -> list[tuple[str, str, str | None]]:
    """Some seeds that gave nothing, each with the outcome and detail of where it ended."""
    query = "SELECT seed, outcome, detail FROM ends WHERE NOT gave AND outcome != 'queued' LIMIT ?"
    return shard.rows(_SEEDS + query, most)


def parked(shard: Shard, most: int) -> list[tuple[str, str, float, int]]:
    query = """SELECT url, detail, due, waiting FROM origins
               WHERE state != 'queued' AND state = 'parked' AND waiting > 0 ORDER BY due LIMIT ?"""
    return shard.rows(query, most)
