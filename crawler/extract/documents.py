"""A fetched body to all that the crawl wants from it. This runs in the sandbox."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from crawler.extract import (
    decoding,
    embeds,
    fingerprint,
    markup,
    novelty,
    outlinks,
    shells,
    sitemaps,
    styles,
    walls,
)
from crawler.extract.inflate import GZIP_MAGIC, CodingError, inflate, stream
from crawler.extract.options import Job, Options
from crawler.extract.pages import Page
from crawler.extract.seen import Seen
from crawler.model import Document, Form, Shortfall, Source, media_type
from crawler.policy import challenges, directives, media, requisites, reservations, scores, templates
from crawler.sandbox.tasks import Mode, TooLarge

_MANY_TAGS = 30_000  # Building a tree can take time in the square of this.
_MOST_TAGS_OF_A_WALL = 2500
_LARGEST_WALL = 1_000_000
# Such a refresh leads to "how to enable JavaScript". It does not say that the site has moved.
_FOR_NO_SCRIPT = re.compile(rb"<noscript[^>]{0,200}>.{0,500}?<meta[^>]{0,500}refresh", re.I | re.S)


def read(job: Job, body: bytes, options: Options, seen: Seen, mode: Mode) -> Document:
    try:
        return _read(job, body, options, seen, mode)
    except CodingError as error:
        if job.reading.takes_part and not job.partial:
            return read(job._replace(partial=True), body, options, seen, mode)._replace(is_part=True)
        return Document(Form.DAMAGED, str(error))


def _read(job: Job, body: bytes, options: Options, seen: Seen, mode: Mode) -> Document:
    if job.reading.as_sitemap and (sitemap := _sitemap(job, body, options, mode)):
        return sitemap
    if job.reading.as_page:
        return _page(job, body, options, seen, mode)
    if job.reading.as_requisite:
        return _requisite(job, body, options, mode)
    if wall := _wall(job, body):
        return Document(Form.WALL, wall)
    return _file(job, body) if job.reading.as_file else Document(Form.UNWANTED)


def _wall(job: Job, body: bytes) -> str | None:
    if decoding.is_html(media_type(job.content_type)):
        with suppress(CodingError):
            data = inflate(body, job.content_encoding, _LARGEST_WALL, partial=True).data
            html = decoding.as_html(data, job.content_type, job.url)[1]
            return walls.wall_in(html, job.url, markup.by_stream(html).title)
    return None


def _file(job: Job, body: bytes) -> Document:
    with suppress(CodingError):
        data, capped_at = inflate(body, job.content_encoding, job.reading.as_file)
        has_checksum = body.startswith(GZIP_MAGIC) and data is not body and not capped_at
        return Document(Form.FILE, file=data, capped_at=capped_at, has_checksum=has_checksum)
    data = inflate(body, job.content_encoding, job.reading.as_file, partial=job.partial).data
    return Document(Form.FILE, file=data, capped_at=len(body))


def _requisite(job: Job, body: bytes, options: Options, mode: Mode) -> Document:
    data, capped_at = _within_cap(job, body, options, mode)
    found = outlinks.of_requisites(named_in_file(options, job, data), job.url)
    return Document(Form.FILE, size=len(data), outlinks=found, capped_at=capped_at)


def named_in_file(options: Options, job: Job, data: bytes) -> Iterator[str]:
    """The URLs that a stylesheet or a script needs."""
    if media_type(job.content_type) == requisites.STYLESHEET:
        named = styles.in_sheet(data, job.content_type.partition("charset=")[2] or None)
    else:
        named = embeds.imported(data.decode(errors="replace"))
    return Page(job.url, "utf-8", directives=_asked(job, options)).files(named)


def _sitemap(job: Job, body: bytes, options: Options, mode: Mode) -> Document | None:
    pieces = stream(body, job.content_encoding)
    if mode.largest is not None:
        pieces = _at_most(pieces, mode.largest)
    sitemap = sitemaps.parse(pieces, job.url, partial=job.partial, families=options.families, news=options.news)
    if sitemap is None:
        return None
    asked = _asked(job, options)
    nofollow, noindex = "nofollow" in asked, "noindex" in asked
    shortfall = Shortfall.NOFOLLOW if nofollow else Shortfall.SITEMAP_CUT if sitemap.cut else Shortfall.NONE
    return Document(
        Form.INDEX if sitemap.is_index else Form.SITEMAP,
        "only the first part of this sitemap could be read" if sitemap.cut else None,
        sitemap.size,
        outlinks=() if nofollow else outlinks.of_sitemap(sitemap, options),
        noindex=noindex,
        graph=None if options.keeps(noindex) else _lines((url, "", nofollow) for url in sitemap.urls),
        shortfall=shortfall,
    )


def _within_cap(job: Job, body: bytes, options: Options, mode: Mode) -> tuple[bytes, int | None]:
    cap = min(options.max_size, mode.largest or options.max_size)
    data, capped_at = inflate(body, job.content_encoding, cap, partial=job.partial)
    if capped_at and cap < options.max_size:
        raise TooLarge
    return data, capped_at


def _page(job: Job, body: bytes, options: Options, seen: Seen, mode: Mode) -> Document:
    data, capped_at = _within_cap(job, body, options, mode)
    kind = decoding.true_type(job.content_type, data)
    if kind != media_type(job.content_type) and not media.wanted(kind, options.types):
        return Document(Form.UNWANTED, media_type=kind)
    if not job.refresh and (not data or data.removeprefix(BOM_UTF8).isspace() or data == BOM_UTF8):
        return Document(Form.EMPTY)
    if decoding.is_html(kind):
        if mode.largest and _tags_in(data) > _MANY_TAGS:
            raise TooLarge
        document = _html(job, data, options, seen, mode)
    else:
        document = Document(Form.PAGE, noindex=directives.bars(_asked(job, options), kind), media_type=kind)
        if job.wants_novelty and kind.startswith("text/"):
            text = novelty.Text(decoding.as_utf8(data, job.content_type, job.url)[1].decode(errors="replace"))
            document = document._replace(novelty=novelty.of(text, job.url, (), seen, may_be_copy=True))
    if job.compare:
        earlier = job.earlier and _inflated(*job.earlier, options)
        new, old = fingerprint.of_versions((data, job), earlier, streaming=mode.streaming)
        document = document._replace(fingerprint=new, earlier_fingerprint=old)
    return document._replace(size=len(data), capped_at=capped_at)


def _tags_in(html: bytes) -> int:
    """An estimate, from a thousand of its bytes."""
    stride = len(html) // 1000 | 1
    return html[::stride].count(b"<") * stride


def _inflated(job: Job, body: bytes, options: Options) -> tuple[bytes, Job] | None:
    with suppress(CodingError):
        return inflate(body, job.content_encoding, options.max_size, partial=job.partial).data, job
    return None


def _html(job: Job, data: bytes, options: Options, seen: Seen, mode: Mode) -> Document:
    encoding, html = decoding.as_html(data, job.content_type, job.url)
    wants_anchors = options.scores_links or not options.keep_bodies
    page, parsed = parse(options, job, encoding, html, streaming=mode.streaming, graph=wants_anchors)
    noindex, nofollow = "noindex" in page.directives, "nofollow" in page.directives
    if page.graph is None and not options.keeps(noindex):  # Only now do we know that it is needed.
        page, parsed = parse(options, job, encoding, html, streaming=mode.streaming, graph=True)
    is_bare = not page.has_more_links(challenges.MOST_LINKS, parsed.plain)
    # The tree rules most pages out, far sooner than a stream would.
    may_be_shell = parsed.tree is None or not shells.has_content(parsed.tree)
    if is_bare and parsed.tree is not None:
        length = len(markup.strip_to_text(parsed.tree))
        is_bare = length <= 2 * challenges.MOST_TEXT and _tags_in(html) <= _MOST_TAGS_OF_A_WALL
    if is_bare and (wall := walls.wall_in(html, job.url, parsed.title)):
        return Document(Form.WALL, wall)
    has_moved = page.moved_to and not nofollow and not _FOR_NO_SCRIPT.search(html)
    is_of_use = not (noindex and nofollow)
    is_shell = is_of_use and may_be_shell and shells.needs_rendering(html)
    shortfall = Shortfall.NOFOLLOW if page.bars_its_own_site(parsed.plain) else Shortfall.NONE
    next_pages = outlinks.next_pages(page, parsed) if job.compare and not nofollow else []
    canonical, new, is_on_topic = page.resolve(page.canonical), None, False
    if parsed.tree is not None and (job.wants_novelty or options.focus):
        text = novelty.Text.of(parsed, parsed.tree, job.url)
        is_on_topic = bool(options.focus) and scores.has_any(options.focus, f"{text.title} {text.own}")
        if job.wants_novelty and not is_shell:
            may_be_copy = noindex or templates.may_be_copy(job.url, canonical)
            new = novelty.of(text, job.url, chain(page.hrefs, parsed.plain), seen, may_be_copy=may_be_copy)
    source = Source.REPEAT if new and new.is_repeat else Source.PAGE
    return Document(
        Form.PAGE,
        outlinks=outlinks.of_page(page, parsed, options, seen, job.depth, source, is_on_topic=is_on_topic),
        novelty=new,
        next_pages=next_pages,
        moved_to=page.resolve(page.moved_to) if has_moved else None,
        title=parsed.title,
        language=(parsed.language or "").strip()[:35] or None,
        canonical=canonical,
        noindex=noindex,
        nofollow=nofollow,
        reserved=(*page.reserved, *reservations.by_directives(page.directives)),
        graph=None if options.keeps(noindex) else _lines(page.links(parsed.plain)),
        to_render=is_of_use if options.render == "always" else is_shell and options.render == "auto",
        shortfall=shortfall | Shortfall.NEEDS_RENDERING if is_shell and not has_moved else shortfall,
    )


def _asked(job: Job, options: Options) -> set[str]:
    """The directives in its headers."""
    return directives.from_header(job.robots_tag, options.tokens) if job.robots_tag else set()


def parse(
    options: Options, job: Job, encoding: str, html: bytes, *, streaming: bool, graph: bool
) -> tuple[Page, markup.Markup]:
    """With `graph`, the page keeps every link, with its anchor."""
    page = Page(
        job.url, encoding, job.session_ids, directives=_asked(job, options), graph=[] if graph else None
    )
    if streaming:
        parsed = markup.by_stream(html, anchors=graph)
    else:
        parsed = markup.by_tree(
            html, anchors=graph, media=bool(options.families), requisites=options.requisites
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
