"""The rows behind the exports."""

from collections.abc import Iterator
from typing import Any

from crawler.store.reading.view import Shard, steps


def pages(shard: Shard) -> Iterator[Any]:
    """Every URL, in the order in which it was found, with its latest request."""
    query = """
        SELECT origins.url || target AS url, seed, host, coalesce(urls.outcome, state) AS outcome,
               iif(urls.outcome IS NULL AND state != 'queued', origins.detail, urls.detail) AS detail,
               status, started, content_type, coalesce(size, received) AS size, truncated, depth, via,
               title, language, canonical, digest, lastmod, archives.name, offset, requests.length
        FROM urls JOIN origins ON origins.id = origin JOIN sources ON sources.id = source
        LEFT JOIN requests ON requests.id = request LEFT JOIN archives ON archives.id = archive
        WHERE urls.id > ? AND urls.id <= ? ORDER BY urls.id"""
    for bounds in steps(shard, "urls"):
        yield from shard.rows(query, *bounds)
