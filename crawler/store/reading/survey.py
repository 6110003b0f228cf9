"""The rows behind the report: samples and leaders, whose cost does not follow the size of the crawl."""

import json
from collections.abc import Sequence
from typing import Any

from crawler.model import FAILURES, Outcome
from crawler.policy import purposes
from crawler.store.reading.view import Shard

_FAILURES = ", ".join(f"'{outcome}'" for outcome in FAILURES)
_DEAD = ", ".join(f"'{outcome}'" for outcome in FAILURES - {Outcome.CHALLENGED})


def last_request(shard: Shard) -> int:
    return int(shard.rows("SELECT coalesce(max(id), 0) FROM requests")[0][0])


def requests(shard: Shard, ids: Sequence[int]) -> list[Any]:
    query = """SELECT ended, outcome, url, size, archives.name, offset, requests.length
               FROM requests LEFT JOIN archives ON archives.id = archive
               WHERE requests.id IN (SELECT value FROM json_each(?))"""
    return shard.rows(query, json.dumps(ids))


def hosts_contacted(shard: Shard) -> int:
    return int(shard.rows("SELECT count(*) FROM hosts WHERE requests > 0")[0][0])


def origins_of_largest_sites(shard: Shard, sites: int, most: int) -> list[tuple[int, str]]:
    """The id and host of each. If there are too many, those that were found first."""
    query = """SELECT id, host FROM origins WHERE robots IS NOT NULL
               AND site IN (SELECT name FROM sites ORDER BY pages DESC, visits DESC LIMIT ?) LIMIT ?"""
    return shard.rows(query, sites, most)


def origin_counts(shard: Shard, origin: int) -> tuple[int, int, int]:
    """Its pages, queued URLs and failures. They are counted in the indexes, and no row is read."""
    others = "SELECT count(*) FROM urls INDEXED BY urls_unfetched WHERE outcome != 'fetched' AND origin = ?1"
    query = f"""
        SELECT (SELECT count(*) FROM urls INDEXED BY urls_seen WHERE origin = ?1) - waiting
                   - ({others} AND outcome IN (SELECT outcome FROM tally)),
               iif(state IN ('queued', 'parked'), waiting, 0),
               ({others} AND outcome IN ({_FAILURES})) + iif(state IN ({_FAILURES}), waiting, 0)
        FROM origins WHERE id = ?1"""
    pages, queued, failed = shard.rows(query, origin)[0]
    return pages, queued, failed


def broken(shard: Shard, outcome: str, most: int) -> list[tuple[str, str | None, str]]:
    """Links and media that failed in one way: each URL, its detail, and a page that has it."""
    linked = f"""CROSS JOIN sources ON sources.id = source
                 WHERE purpose IN ({purposes.LINK.code}, {purposes.MEDIA.code}) AND via IS NOT NULL"""
    query = f"""
        SELECT url || target, urls.detail, via
        FROM urls INDEXED BY urls_unfetched CROSS JOIN origins ON origins.id = origin
        {linked} AND outcome != 'fetched' AND outcome = ?1
        UNION ALL SELECT url || target, origins.detail, via
        FROM origins CROSS JOIN urls INDEXED BY urls_queue ON origins.id = origin
        {linked} AND state != 'queued' AND state = ?1 AND band IS NOT NULL AND outcome IS NULL
        AND (state != 'parked' OR robots_failure IN ({_DEAD}) AND robots IS NULL OR failing_since IS NOT NULL)
        LIMIT ?2"""
    return shard.rows(query, outcome, most)
