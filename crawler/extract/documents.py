"""A fetched body to all that the crawl wants from it. This is the sandbox's whole job."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from crawler.extract import decoding, gist, leads, markup, sitemaps, walls
from crawler.extract.inflate import CodingError, inflate, stream
from crawler.extract.leads import Leads
from crawler.extract.pages import Page
from crawler.extract.seen import Seen
from crawler.extract.text import needs_rendering
from crawler.model import Response, Shortfall, media_type
from crawler.policy import challenges, cookies, directives, media, reservations
from crawler.sandbox.tasks import TooLarge

_BATCH = 1000
_MANY_TAGS = 30_000  # Building a tree can take time in the square of this.
_LARGEST_WALL = 1_000_000
# Such a refresh leads to "how to enable JavaScript". It does not say that the site has moved.
_FOR_NO_SCRIPT = re.compile(rb"<noscript[^>]{0,200}>.{0,500}?<meta[^>]{0,500}refresh", re.I | re.S)


class Options(NamedTuple):
    """The settings that reading depends on."""

    tokens: Sequence[str]
    types: Sequence[str]
    max_size: int
    keep_bodies: bool
    keep_noindex: bool
    families: frozenset[str] = frozenset()  # Of the media to find: image, video, audio.
    news: bool = False
    render: str = "off"

    def keeps(self, noindex: bool) -> bool:
        return self.keep_bodies and (self.keep_noindex or not noindex)


class Job(NamedTuple):
    url: str
    content_type: str
    content_encoding: str
    robots_tag: str
    refresh: str
    partial: bool  # The body was cut short.
    as_sitemap: bool  # Try it as a sitemap first.
    as_page: bool  # If it is no sitemap, it is wanted as a page. If neither, it may still be a wall.
    context: int = 0  # A link is reported again in each new context.
    compare: bool = False  # It is to be compared with another version.
    session_ids: Collection[str] = ()  # The values of the session cookies that came with it.

    @classmethod
    def of(cls, url: str, response: Response, *, as_sitemap: bool = False, as_page: bool = True) -> "Job":
        header = response.header
        headers = (
            response.content_type,
            header(b"content-encoding"),
            header(b"x-robots-tag"),
            header(b"refresh"),
        )
        partial = response.truncated is not None
        return cls(url, *headers, partial, as_sitemap, as_page, session_ids=cookies.session_ids(response))


class Document(NamedTuple):
    form: str  # page, sitemap, index, wall, empty, other (not wanted) or damaged.
    size: int = 0
    noindex: bool = False
    links: Sequence[str] = ()  # Batches of URLs, one to a line: a million of them must stay small.
    lastmods: Sequence[str] = ()  # Likewise, from a sitemap.
    title: str | None = None
    language: str | None = None
    canonical: str | None = None
    moved_to: str | None = None
    capped_at: int | None = None  # How much of the body fills the size cap, if it is more than that.
    graph: bytes | None = None  # If the body will not be kept: its links, a JSON array to a line.
    detail: str | None = None
    reserved: Sequence[str] = ()  # What its markup reserves against mining and training.
    gist: bytes | None = None  # If it is to be compared.
    leads: Sequence[Leads] = ()
    nofollow: bool = False
    to_render: bool = False
    media_type: str | None = None  # What it is, whatever it was sent as.
    shortfall: Shortfall = Shortfall.NONE


class Reader:
    def __init__(self, options: Options, seen: Seen, *, largest: int | None = None) -> None:
        self._options = options
        self._seen = seen
        self._largest = largest

    def read(self, job: Job, body: bytes, *, streaming: bool = False) -> Document:
        asked = _asked(job, self._options)
        try:
            if job.as_sitemap and (sitemap := self._sitemap(job, body, asked)):
                return sitemap
            return self._page(job, body, asked, streaming) if job.as_page else self._wall(job, body)
        except CodingError as error:
            return Document("damaged", detail=str(error))

    def _sitemap(self, job: Job, body: bytes, asked: set[str]) -> Document | None:
        pieces = stream(body, job.content_encoding)
        if self._largest is not None:
            pieces = _at_most(pieces, self._largest)
        options = self._options
        sitemap = sitemaps.parse(
            pieces, job.url, partial=job.partial, families=options.families, news=options.news
        )
        if sitemap is None:
            return None
        nofollow, noindex = "nofollow" in asked, "noindex" in asked
        starts = range(0, 0 if nofollow else len(sitemap.urls), _BATCH)
        lastmods = [" ".join((lastmod or "").split()) for lastmod in sitemap.lastmods]
        return Document(
            "index" if sitemap.is_index else "sitemap",
            sitemap.size,
            noindex,
            ["\n".join(sitemap.urls[start : start + _BATCH]) for start in starts],
            ["\n".join(lastmods[start : start + _BATCH]) for start in starts],
            graph=None if self._options.keeps(noindex) else _lines((url, "", nofollow) for url in sitemap.urls),
            detail="only the first part of this sitemap could be read" if sitemap.cut else None,
            leads=() if nofollow else leads.of_sitemap(sitemap, options.news),
            shortfall=Shortfall(Shortfall.SITEMAP_CUT * sitemap.cut | Shortfall.NOFOLLOW * nofollow),
        )

    def _page(self, job: Job, body: bytes, asked: set[str], streaming: bool) -> Document:
        options = self._options
        cap = min(options.max_size, self._largest or options.max_size)
        data, capped_at = inflate(body, job.content_encoding, cap, partial=job.partial)
        if capped_at and cap < options.max_size:
            raise TooLarge
        kind = decoding.true_type(job.content_type, data)
        if kind != media_type(job.content_type) and not media.wanted(kind, options.types):
            return Document("other", media_type=kind)
        if not job.refresh and not data.removeprefix(BOM_UTF8).strip():
            return Document("empty")
        if not decoding.is_html(kind):
            noindex = directives.bars(asked, kind)
            said = gist.of_bytes(data) if job.compare else None
            return Document("page", len(data), noindex, capped_at=capped_at, gist=said, media_type=kind)
        if self._largest and len(data) > 3 * _MANY_TAGS and data.count(b"<") > _MANY_TAGS:
            raise TooLarge

        encoding, text = decoding.as_html(data, job.content_type, job.url)
        page, parsed = parse(options, job, encoding, text, streaming=streaming, graph=not options.keep_bodies)
        noindex = "noindex" in page.directives
        if page.graph is None and not options.keeps(noindex):  # Only now do we know that it is needed.
            page, parsed = parse(options, job, encoding, text, streaming=streaming, graph=True)
        is_bare = not page.has_more_links(challenges.MOST_LINKS, parsed.plain)
        if is_bare and (wall := walls.wall_in(text, job.url, parsed.title)):
            return Document("wall", detail=wall)
        stays = "nofollow" in page.directives or (page.moved_to and _FOR_NO_SCRIPT.search(text))
        shortfall = Shortfall.NOFOLLOW if page.bars_its_own_site(parsed.plain) else Shortfall.NONE
        is_shell = (is_bare or options.render == "auto") and needs_rendering(text)
        is_of_use = not {"noindex", "nofollow"} <= page.directives
        if is_shell and is_of_use and (stays or not page.moved_to):
            shortfall |= Shortfall.NEEDS_RENDERING
        return Document(
            "page",
            len(data),
            noindex,
            ["\n".join(batch) for batch in page.news(self._seen, job.context, parsed.plain)],
            title=parsed.title,
            language=(parsed.language or "").strip()[:35] or None,
            canonical=page.resolve(page.canonical),
            moved_to=None if stays else page.resolve(page.moved_to),
            capped_at=capped_at,
            graph=None if page.graph is None else _lines(page.links(parsed.plain)),
            reserved=(*page.reserved, *reservations.by_directives(page.directives)),
            gist=gist.of_html(text) if job.compare else None,
            leads=leads.of_page(page, parsed, self._seen, job.context, options.families, options.news),
            nofollow="nofollow" in page.directives,
            to_render=is_of_use and (options.render == "always" or (options.render == "auto" and is_shell)),
            shortfall=shortfall,
        )

    @staticmethod
    def _wall(job: Job, body: bytes) -> Document:
        """Read an answer only to see whether it is a wall."""
        data = inflate(body, job.content_encoding, _LARGEST_WALL, partial=True).data
        if not decoding.is_html(decoding.true_type(job.content_type, data)):
            return Document("other")
        text = decoding.as_html(data, job.content_type, job.url)[1]
        wall = walls.wall_in(text, job.url, markup.by_stream(text).title)
        return Document("wall", detail=wall) if wall else Document("other")


def _asked(job: Job, options: Options) -> set[str]:
    return directives.from_header(job.robots_tag, options.tokens) if job.robots_tag else set()


def parse(
    options: Options, job: Job, encoding: str, text: bytes, *, streaming: bool, graph: bool
) -> tuple[Page, markup.Markup]:
    page = Page(
        job.url, encoding, job.session_ids, directives=_asked(job, options), graph=[] if graph else None
    )
    parsed = (
        markup.by_stream(text, anchors=graph)
        if streaming
        else markup.by_tree(text, anchors=graph, media=bool(options.families))
    )
    header = [("meta", {"http-equiv": "refresh", "content": job.refresh})] if job.refresh else ()
    page.read(chain(header, parsed.elements), options.tokens, options.types)
    return page, parsed


def _at_most(pieces: Iterable[bytes], size: int) -> Iterator[bytes]:
    for piece in pieces:
        if (size := size - len(piece)) < 0:
            raise TooLarge
        yield piece


def _lines(links: Iterable[tuple[str, str, bool]]) -> bytes:
    lines = bytearray()
    for link in links:
        lines += json.dumps(link, ensure_ascii=False).encode() + b"\n"
    return bytes(lines)
