"""What some profiles follow beside links: media, feeds and news."""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from crawler.extract.markup import Markup
from crawler.extract.pages import Page
from crawler.extract.seen import Seen
from crawler.extract.sitemaps import Sitemap
from crawler.model import Kind
from crawler.policy import urls
from crawler.policy.news import promising

_BATCH = 1000


class Leads(NamedTuple):
    """A batch of URLs. Links are news, and sitemaps are feeds."""

    kind: Kind
    urls: list[str]
    published: list[str | None]


def of_page(
    page: Page, parsed: Markup, seen: Seen, context: int, families: Collection[str], news: bool
) -> list[Leads]:
    if not (families or news) or "nofollow" in page.directives:
        return []
    shown = page.shown(parsed.elements, families) if families else ()
    feeds = page.feeds(parsed.elements, parsed.plain) if news else ()
    where = (context, urls.split(page.url)[0])
    return [
        leads
        for kind, found in ((Kind.MEDIA, shown), (Kind.SITEMAP, feeds))
        for leads in _batches(kind, seen.unseen((where, kind), found))
    ]


def of_sitemap(sitemap: Sitemap, news: bool) -> list[Leads]:
    if sitemap.is_index:
        return list(_batches(Kind.SITEMAP, promising(sitemap.urls, sitemap.lastmods) if news else ()))
    return [*_batches(Kind.MEDIA, sitemap.media), *_batches(Kind.LINK, sitemap.news, sitemap.news.values())]


def _batches(kind: Kind, found: Iterable[str], published: Iterable[str | None] = ()) -> Iterator[Leads]:
    found, published = iter(found), iter(published)
    while batch := list(islice(found, _BATCH)):
        yield Leads(kind, batch, list(islice(published, _BATCH)))
