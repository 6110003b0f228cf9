"""The main text of each page, with who wrote it and when."""

import pickle
from collections import namedtuple
from collections.abc import Generator, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple, TypedDict, Unpack

from crawler.export import articles, duplicates, filters, furniture
from crawler.export.account import Account
from crawler.export.articles import Article, Wanted
from crawler.export.contents import Contents
from crawler.export.pages import PageRecord, pages
from crawler.model import Outcome
from crawler.store.reading.selection import EVERYTHING, Selection
from crawler.store.reading.view import View
from crawler.store.spool import Spool, Traits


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
    headline: str | None
    published: str | None
    author: str | None
    detected_language: str | None
    page_type: str  # content, listing or other.
    duplicate_of: str | None  # The URL of the row that `distinct` keeps in its place.


class TextOptions(TypedDict, total=False):
    markdown: bool
    content: bool  # Only pages of that type.
    languages: Iterable[str]
    unique: bool  # Drop exact duplicates.
    distinct: bool  # Drop near ones too.
    fields: Mapping[str, str]  # More columns: each name, with `SELECTOR` or `SELECTOR@attribute`.


def text(
    view: View,
    selection: Selection = EVERYTHING,
    account: Account | None = None,
    **options: Unpack[TextOptions],
) -> Generator[TextRecord]:
    """A bad option is refused at once. The first row comes only when every page has been read."""
    account = account or Account()
    fields = filters.fields(options.get("fields", {}), taken=TextRecord._fields)
    languages = filters.languages(options.get("languages", ()))
    read = _articles(view, selection, account, Wanted(options.get("markdown", False), tuple(fields.values())))
    # Filters come first, so that no page is dropped in favour of one that is itself left out.
    chosen = _chosen(read, account, options.get("content", False), languages)
    record: Any = namedtuple("TextRecord", [*TextRecord._fields, *fields]) if fields else TextRecord
    return _rows(chosen, account, record, options.get("unique", False), options.get("distinct", False))


def _articles(
    view: View, selection: Selection, account: Account, wanted: Wanted
) -> Iterator[tuple[PageRecord, Article | None]]:
    with (
        Contents(view, account, articles.prepare) as contents,
        furniture.learnt(view, selection, account, contents) as furniture_of,
    ):
        account.begin("Reading pages")
        fetched = pages(view, selection, account, outcomes=[Outcome.FETCHED])
        yield from contents.read_each(
            lambda page: partial(articles.read, wanted, furniture_of(page)), fetched, account
        )


def _chosen(
    read: Iterable[tuple[PageRecord, Article | None]],
    account: Account,
    content: bool,
    languages: frozenset[str],
) -> Iterator[tuple[PageRecord, Article]]:
    for page, article in read:
        if article is None or not article.text:
            account.textless += 1
        elif content and article.page_type != "content":
            account.not_content += 1
        elif languages and article.language not in languages:
            account.other_language += 1
        else:
            yield page, article


def _rows(
    chosen: Iterable[tuple[PageRecord, Article]], account: Account, record: Any, unique: bool, distinct: bool
) -> Generator[TextRecord]:
    with Spool() as spool:
        for page, article in chosen:
            spool.add(pickle.dumps((_cells(page, article), article.fields)), _traits(page, article))
        duplicates.mark(spool, account)
        for row, original, is_repeat in account.through("Writing", spool.rows(), spool.count):
            if (distinct and original) or (unique and is_repeat):
                account.duplicates += 1
            else:
                cells, fields = pickle.loads(row)
                yield record(*cells, original, *fields)


def _cells(page: PageRecord, article: Article) -> tuple[object, ...]:
    """Those of a `TextRecord`, up to `duplicate_of`."""
    stated = (page.url, page.seed, page.host, page.fetched_at, page.language, page.title)
    found = (article.about.headline, article.about.published, article.about.author, article.language)
    return *stated, article.text, page.truncated, page.reserved, *found, article.page_type


def _traits(page: PageRecord, article: Article) -> Traits:
    title = article.about.headline or page.title or ""
    return Traits(
        url=page.url,
        canonical=page.canonical,
        is_content=article.page_type == "content",
        published=article.about.published,
        fetched_at=page.fetched_at,
        title=title.encode(errors="replace").decode(),  # JSON-LD can spell a lone surrogate. SQLite cannot.
        digest=article.digest,
        signature=article.signature,
    )
