"""Telling feeds by their names, and putting what they list in order."""

import re
from collections.abc import Sequence
from heapq import nlargest

from crawler.policy import urls
from crawler.policy.dates import moment

FEED_TYPES = frozenset({"application/rss+xml", "application/atom+xml", "application/rdf+xml"})
_FEED = re.compile(r"(?:[/.](?:rss2?|atom|feeds?)(?:\.xml)?/?(?:\?|$)|[?&]feed=(?:rss2?|atom)\b)", re.I)
_END_OF_TIME = 1e10


def looks_like_feed(target: str) -> bool:
    return bool(_FEED.search(target))


def promising(sitemaps: Sequence[str], lastmods: Sequence[str | None] = ()) -> list[str]:
    """The few that are likeliest to hold the news. The rest may be years of archives."""
    changed = dict(zip(sitemaps, map(moment, lastmods), strict=False))
    return nlargest(3, sitemaps, key=lambda url: ("news" in urls.split(url)[1].lower(), changed.get(url) or 0))


def priority(published: str | None, now: float) -> float:
    """From 0 to 1, with the newest first and the undated last. A date in the future counts as now."""
    return 1 - max(min(moment(published) or 0.0, now), 1.0) / _END_OF_TIME
