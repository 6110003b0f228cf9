"""The URLs that a page or a sitemap leads to, each with its purpose."""

from collections.abc import Iterable, Iterator
from itertools import islice

from crawler.extract.markup import Markup
from crawler.extract.options import Options
from crawler.extract.pages import Page
from crawler.extract.seen import Seen
from crawler.extract.sitemaps import Sitemap
from crawler.model import Band, Outlinks, Purpose
from crawler.policy import news, purposes, urls

_BATCH = 1000


def of_page(page: Page, markup: Markup, options: Options, seen: Seen, depth: int) -> list[Outlinks]:
    """A page's outlinks. Most of those that its origin has reported before at this `depth` are left out."""
    if "nofollow" in page.directives:
        return []
    where = (depth, urls.split(page.url)[0])

    def unseen(purpose: Purpose, found: Iterable[str], band: Band | None = None) -> Iterator[Outlinks]:
        return batches(purpose, seen.unseen((where, purpose.code), found), band=band)

    found: list[Outlinks] = []
    if options.families:
        found += unseen(purposes.MEDIA, page.shown(markup.elements, options.families))
    if options.news:
        found += unseen(purposes.SITEMAP, page.feeds(markup.elements, markup.plain), Band.FEED)
    for batch in page.unseen_links(seen, depth, markup.plain):
        found += batches(purposes.LINK, batch)
    return found


def of_sitemap(sitemap: Sitemap, options: Options) -> list[Outlinks]:
    if sitemap.is_index:
        promising = news.promising(sitemap.urls, sitemap.lastmods) if options.news else ()
        return [
            *batches(purposes.LISTED_SITEMAP, promising, band=Band.FEED),
            *batches(purposes.LISTED_SITEMAP, sitemap.urls, sitemap.lastmods),
        ]
    return [
        *batches(purposes.MEDIA, sitemap.media),
        *batches(purposes.LINK, sitemap.news, sitemap.news.values(), Band.NEWS),
        *batches(purposes.LINK, sitemap.urls, sitemap.lastmods),
    ]


def batches(
    purpose: Purpose, found: Iterable[str], dates: Iterable[str | None] = (), band: Band | None = None
) -> Iterator[Outlinks]:
    """Small enough to be queued without holding up the event loop."""
    found, dates = iter(found), iter(dates)
    while batch := list(islice(found, _BATCH)):
        its_dates = [" ".join(date.split()) if date else "" for date in islice(dates, _BATCH)]
        yield Outlinks(
            "\n".join(batch), purpose, dates="\n".join(its_dates) if any(its_dates) else "", band=band
        )
