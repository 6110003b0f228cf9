"""The links of each page."""

from collections.abc import Generator, Iterator
from itertools import repeat
from operator import add
from typing import NamedTuple

from crawler.export import readings
from crawler.export.account import Account
from crawler.export.contents import Contents
from crawler.export.excluded import Excluded
from crawler.export.pages import PageRecord, pages
from crawler.model import Outcome
from crawler.store.reading.selection import EVERYTHING, Selection
from crawler.store.reading.view import View


class LinkRecord(NamedTuple):
    source: str
    target: str
    anchor: str
    nofollow: bool


def by_page(
    view: View,
    selection: Selection = EVERYTHING,
    account: Account | None = None,
    *,
    excluded: Excluded | None = None,
) -> Generator[tuple[PageRecord, list[readings.Found]]]:
    """Each page with its `(target, anchor, nofollow)`. It reads little ahead: close it to stop early."""
    excluded = Excluded.of(view) if excluded is None else excluded
    read = pages(view, selection, account, outcomes=[Outcome.FETCHED, Outcome.NOINDEX], excluded=excluded)
    with Contents(view, account) as contents:
        for page, found in contents.read(readings.links, read):
            yield page, [link for link in found if not excluded.url(link[0])] if excluded else found


def links(
    view: View, selection: Selection = EVERYTHING, account: Account | None = None
) -> Iterator[LinkRecord]:
    for page, found in by_page(view, selection, account):
        # `LinkRecord._make`, without a call of Python for each of a page's hundreds of links.
        yield from map(tuple.__new__, repeat(LinkRecord), map(add, repeat((page.url,)), found))
