"""The URLs that a page or a sitemap leads to, each with its purpose."""

import re
from collections.abc import Iterable, Iterator
from itertools import batched, chain, islice

from crawler.extract.markup import Markup
from crawler.extract.options import Options
from crawler.extract.pages import Page
from crawler.extract.seen import Seen
from crawler.extract.sitemaps import Sitemap
from crawler.model import Band, Outlinks, Purpose, Source
from crawler.policy import news, purposes, requisites, templates, urls

_BATCH = 1000
_MOST_NEXT_PAGES = 5
_ONWARD = re.compile(
    r"\W{0,3}(?:(?:older|next|more|earlier)(?: ?(?:posts|entries|page|stories))?|\d{1,4}|[»›→>])\W{0,3}", re.I
)


def of_page(
    page: Page,
    markup: Markup,
    options: Options,
    seen: Seen,
    depth: int,
    source: Source = Source.PAGE,
    *,
    is_on_topic: bool = False,
) -> list[Outlinks]:
    """A page's outlinks. Most of those that its origin has reported before at this `depth` are left out."""
    needed = of_requisites(page.requisites(markup.needing), page.url) if options.requisites else []
    if "nofollow" in page.directives:
        return needed
    where = (depth, urls.split(page.url)[0])

    def unseen(purpose: Purpose, found: Iterable[str], band: Band | None = None) -> Iterator[Outlinks]:
        return batches(purpose, seen.unseen((where, purpose.code), found), band=band)

    found: list[Outlinks] = []
    if options.families:
        found += unseen(purposes.MEDIA, page.shown(markup.elements, options.families))
    found += needed
    if options.news:
        found += unseen(purposes.SITEMAP, page.feeds(markup.elements, markup.plain), Band.FEED)
    if options.scores_links:
        about = Outlinks("", purposes.LINK, source=source, via_title=markup.title, is_on_topic=is_on_topic)
        return [*found, *with_anchors(page.links(markup.plain), about)]
    for batch in page.unseen_links(seen, (depth, source), markup.plain):
        found += batches(purposes.LINK, batch, source=source)
    return found


def of_requisites(found: Iterable[str], url: str) -> list[Outlinks]:
    """What the page or the file at `url` needs. All are reported each time, so that a recrawl checks them."""
    distinct, most = [each for each in dict.fromkeys(found) if each != url], requisites.MOST_OF_A_PAGE
    return [*batches(purposes.REQUISITE, distinct[:most]), *batches(purposes.SURPLUS, distinct[most:])]


def next_pages(page: Page, markup: Markup) -> list[str]:
    """A few of the URLs at which a list may go on."""
    declared = [
        attributes.get("href") for _, attributes in markup.elements if "next" in (attributes.get("rel") or "")
    ]
    worded = [
        anchor.attrs.get("href") for anchor in markup.anchors if _ONWARD.fullmatch(anchor.text(strip=True))
    ]
    numbered = [href for href in chain(page.hrefs, markup.plain) if templates.is_paged(href)]
    found = dict.fromkeys(filter(None, map(page.resolve, islice(chain(declared, worded, numbered), 50))))
    return [url for url in found if url != page.url][:_MOST_NEXT_PAGES]


def with_anchors(links: Iterable[tuple[str, str, bool]], about: Outlinks) -> Iterator[Outlinks]:
    """Those of a page's links that may be followed, each once for each anchor that it has."""
    followed = dict.fromkeys((url, anchor) for url, anchor, nofollow in links if not nofollow)
    for batch in batched(followed, _BATCH):
        its_urls, anchors = zip(*batch, strict=True)
        yield about._replace(urls="\n".join(its_urls), anchors="\n".join(anchors))


def of_sitemap(sitemap: Sitemap, options: Options) -> list[Outlinks]:
    if sitemap.is_index:
        promising = news.promising(sitemap.urls, sitemap.lastmods) if options.news else ()
        return [
            *batches(purposes.LISTED_SITEMAP, promising, band=Band.FEED),
            *batches(purposes.LISTED_SITEMAP, sitemap.urls, sitemap.lastmods),
        ]
    return [
        *batches(purposes.MEDIA, sitemap.media),
        *batches(purposes.LINK, sitemap.news, sitemap.news.values(), Band.NEWS, Source.SITEMAP),
        *batches(purposes.LINK, sitemap.urls, sitemap.lastmods, source=Source.SITEMAP),
    ]


def batches(
    purpose: Purpose,
    found: Iterable[str],
    dates: Iterable[str | None] = (),
    band: Band | None = None,
    source: Source = Source.PAGE,
) -> Iterator[Outlinks]:
    """Small enough to be queued without holding up the event loop."""
    dates = iter(dates)
    for batch in batched(found, _BATCH):
        its_dates = [" ".join(date.split()) if date else "" for date in islice(dates, _BATCH)]
        yield Outlinks(
            "\n".join(batch),
            purpose,
            dates="\n".join(its_dates) if any(its_dates) else "",
            band=band,
            source=source,
        )
