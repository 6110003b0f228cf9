"""Finding what each origin repeats on its pages, from a sample of them."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from hashlib import blake2b
from itertools import groupby

from crawler.export import articles
from crawler.export.account import Account
from crawler.export.contents import Contents
from crawler.export.pages import PageRecord, pages
from crawler.extract import decoding
from crawler.model import Outcome
from crawler.policy import urls
from crawler.store.reading.selection import Selection
from crawler.store.reading.view import View
from crawler.store.scratch import Samples


@contextmanager
def learnt(
    view: View, selection: Selection, account: Account, contents: Contents
) -> Iterator[Callable[[PageRecord], frozenset[int]]]:
    """Give a function from a selected page to its origin's furniture.

    The selection says which origins matter, but not which of their pages are sampled: a page must have the same
    text in every export.
    """
    from crawler.content import furniture

    with Samples() as store:
        account.begin("Finding sites")
        store.want(map(_origin, _html_pages(view, selection, account)))
        account.begin("Sampling sites")
        store.offer(map(_candidate, _html_pages(view, Selection(hosts=selection.hosts), account)))
        count = store.draw(furniture.FEWEST, furniture.SAMPLE)
        sample = map(pickle.loads, account.through("Comparing pages", store.drawn(), count))
        # A page that fails here goes into the account when it is read for its own row.
        read = contents.read_each(lambda page: articles.blocks, sample, Account())
        for origin, group in groupby(read, key=lambda each: _origin(each[0])):
            if len(hashes := [its for _, its in group if its is not None]) >= furniture.FEWEST:
                store.put(origin, pickle.dumps(furniture.of(hashes)))

        @lru_cache(1000)
        def of_origin(origin: str) -> frozenset[int]:
            return pickle.loads(found) if (found := store.get(origin)) else frozenset()

        yield lambda page: of_origin(_origin(page))


def _html_pages(view: View, selection: Selection, account: Account) -> Iterator[PageRecord]:
    fetched = pages(view, selection, account, outcomes=[Outcome.FETCHED])
    return (page for page in fetched if decoding.is_html(page.content_type or ""))


def _origin(page: PageRecord) -> str:
    return urls.split(page.url)[0]


def _candidate(page: PageRecord) -> tuple[str, str, bytes, bytes]:
    # A rendered page has the digest of its shell, which all the pages of an app share.
    is_rendered = page.rendering in ("rendered", "partial")
    version = page.url if is_rendered else page.digest or page.url
    return _origin(page), version, blake2b(page.url.encode(), digest_size=8).digest(), pickle.dumps(page)
