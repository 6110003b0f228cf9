"""The operator's own order: words to focus on, and a function that scores each link."""

import re
import traceback
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from math import inf, isnan
from typing import NamedTuple
from urllib.parse import unquote_plus

from crawler.errors import CrawlError
from crawler.model import Outlinks
from crawler.policy import urls

REFUSED = -inf
_FOR_A_WORD, _FOR_ITS_PAGE = 2.0, 1.0


class Link(NamedTuple):
    """What a score function is called with."""

    url: str
    anchor: str  # Empty for a link with no text, and for an entry of a sitemap.
    depth: int
    via: str | None  # The page or sitemap that has the link.
    via_title: str | None


Score = Callable[[Link], float | None]


@lru_cache(4)
def _pattern(focus: tuple[str, ...]) -> re.Pattern[str]:
    """A word matches from its start, so "oak" finds "oaks" and not "soak". Some scripts mark no starts."""
    words = [word for each in focus for word in each.casefold().split()]
    return re.compile("|".join(r"(?<![a-z])" * word[0].isascii() + re.escape(word) for word in words))


def has_any(focus: Sequence[str], text: str) -> bool:
    return _pattern(tuple(focus)).search(text.casefold()) is not None


def of_links(
    found: Sequence[tuple[str, str]], links: Outlinks, focus: Sequence[str], score: Score | None
) -> Iterator[float]:
    """For each URL and its anchor. Above 0 it goes before the usual order, and below 0 after it."""
    for url, anchor in found:
        total = (
            0.0 if score is None else _call(score, Link(url, anchor, links.depth, links.via, links.via_title))
        )
        if focus:
            words = _pattern(tuple(focus)).findall(f"{anchor} {unquote_plus(urls.split(url)[1])}".casefold())
            total += _FOR_A_WORD * len({*words}) + _FOR_ITS_PAGE * links.is_on_topic
        yield total


def _call(score: Score, link: Link) -> float:
    try:
        value = score(link)
    except (Exception, SystemExit) as error:
        frames = traceback.format_exception(
            type(error), error, error.__traceback__ and error.__traceback__.tb_next
        )
        raise CrawlError(
            f"the score function failed on {link.url}, a link on {link.via}. "
            "Nothing is lost: mend it, and run the same command.\n" + "".join(frames).rstrip()
        ) from error
    if value is None:
        return REFUSED
    if not hasattr(value, "__float__") or isnan(value):
        raise CrawlError(f"the score function gave {value!r:.100} for {link.url}: expected a number or None")
    return min(max(float(value), -1e300), 1e300)
