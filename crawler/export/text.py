"""The main text of each page."""

from collections.abc import Iterator
from hashlib import blake2b
from typing import NamedTuple

from crawler.errors import require
from crawler.export import readings
from crawler.export.account import Account
from crawler.export.contents import Contents
from crawler.export.pages import pages
from crawler.model import Outcome
from crawler.store.reading.selection import EVERYTHING, Selection
from crawler.store.reading.view import View
from crawler.store.scratch import Digests


class TextRecord(NamedTuple):
    url: str
    seed: str | None  # None if it is excluded.
    host: str
    fetched_at: str | None
    language: str | None
    title: str | None
    text: str
    truncated: bool
    reserved: str | None


def text(
    view: View, selection: Selection = EVERYTHING, account: Account | None = None, *, unique: bool = False
) -> Iterator[TextRecord]:
    """With `unique`, only the first of the pages that have the very same text."""
    require("resiliparse", "export", "the main text")
    account = account or Account()
    fetched = pages(view, selection, account, outcomes=[Outcome.FETCHED])
    with Contents(view, account) as contents, Digests() as digests:
        for page, words in contents.read(readings.main_text, fetched):
            if not words:
                account.textless += 1
            elif unique and not digests.is_new(
                blake2b(words.encode(errors="replace"), digest_size=16).digest()
            ):
                account.duplicates += 1
            else:
                about = (page.url, page.seed, page.host, page.fetched_at, page.language, page.title)
                yield TextRecord(*about, words, page.truncated, page.reserved)
