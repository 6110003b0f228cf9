"""Which pages are new, have changed or have gone."""

from collections.abc import Iterator
from difflib import unified_diff
from functools import partial
from itertools import batched, islice
from typing import NamedTuple

from crawler.export import articles
from crawler.export.account import Account
from crawler.export.articles import Article, Wanted
from crawler.export.contents import Contents, Located
from crawler.export.excluded import Excluded
from crawler.store import warc
from crawler.store.reading import listing
from crawler.store.reading.selection import EVERYTHING, Selection
from crawler.store.reading.view import View

_AT_A_TIME = 200
_MOST_LINES = 3000  # A diff can take the square of this. In a longer text, only the lines that differ count.


class Change(NamedTuple):
    url: str
    change: str  # new, changed or gone.
    seen_at: str
    diff: str | None = None  # Of the main text, in its latest change. None if either version is not at hand.


def changes(view: View, selection: Selection = EVERYTHING, account: Account | None = None) -> Iterator[Change]:
    """Since the start of the latest run, unless the selection says when."""
    found = _changes(view, selection, account or Account())
    read = partial(articles.read, Wanted(), frozenset())
    with Contents(view, prepare=articles.prepare) as contents:
        for batch in batched(found, _AT_A_TIME):
            versions = (version for _, pair in batch for version in pair)
            texts = dict(contents.read_each(lambda _: read, versions, Account()))
            for change, pair in batch:
                yield change._replace(diff=_diff(*map(texts.get, pair))) if pair else change


def _changes(
    view: View, selection: Selection, account: Account
) -> Iterator[tuple[Change, tuple[Located, ...]]]:
    """Each with the old version and the new, if it has both."""
    excluded = Excluded.of(view)
    for shard, bounds in account.walk(view, "urls"):
        since = listing.latest_run(shard) if selection.since is None else selection.since
        for url, host, address, change, at, size, *places in listing.changes(
            shard, bounds, selection._replace(since=since)
        ):
            if selection.covers(host) and not excluded.url(url, address):
                new, old = Located(url, size, *places[:3]), Located(url, size, *places[3:])
                has_both = change == "changed" and new.warc_file and old.warc_file
                yield Change(url, change, warc.timestamp(at)), (old, new) if has_both else ()


def _diff(old: Article | None, new: Article | None) -> str | None:
    """In the unified format, with one line of context."""
    if old is None or new is None:
        return None
    before, after = (_lines(each) for each in (old, new))
    if len(before) > _MOST_LINES or len(after) > _MOST_LINES:
        common = {*before} & {*after}
        before, after = (
            [line for line in each if line not in common][:_MOST_LINES] for each in (before, after)
        )
    return "\n".join(islice(unified_diff(before, after, lineterm="", n=1), 2, None))


def _lines(article: Article) -> list[str]:
    lines, headline = [line for line in article.text.splitlines() if line], article.about.headline
    return [headline, *lines] if headline and headline not in lines[:3] else lines
