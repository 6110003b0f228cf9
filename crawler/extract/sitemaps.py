"""Sitemaps in every form: XML, index, text, RSS and Atom."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from lxml import etree

from crawler.extract.inflate import CodingError
from crawler.policy import urls

MAX_SIZE = 50 * 2**20  # The protocol's limit.

_ROOTS = frozenset({"urlset", "sitemapindex", "rss", "feed", "rdf"})
_ENTRIES = frozenset({"url", "sitemap", "item", "entry"})
_FEEDS = frozenset({"rss", "feed", "rdf"})
_EXTENSIONS = ("image", "video", "news")
# The fields of the image and video extensions that name a file, by their parent and their own name.
_MEDIA = {("image", "loc"): "image", ("video", "thumbnail_loc"): "image", ("video", "content_loc"): "video"}
_PUBLISHED = ("publication_date", "published", "pubdate", "date", "updated")
_DATES = ("lastmod", "updated", "pubdate", "published", "date")
_LONGEST_FIELD = 16_000
_LEADING = b"\xef\xbb\xbf \t\r\n"
_URL_LINE = re.compile(rb"^[ \t]*(https?://[^\r\n]+)", re.I | re.M)
_CDATA_OR_AMPERSAND = re.compile(
    rb"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)", re.S
)


class Sitemap(NamedTuple):
    is_index: bool  # Its entries are sitemaps.
    urls: list[str]
    lastmods: list[str | None]
    size: int
    cut: bool  # It is damaged, or longer than the protocol allows. What came before that is here.
    media: list[str]  # Of the families that were asked for.
    news: dict[str, str | None]  # If asked for: a feed's or a news sitemap's URLs, and when each was published.


class _Entries:
    """Owns the entries found so far in lxml's events.

    Namespaces are too often wrong to rely on, so only depth and local names count.
    """

    def __init__(self, families: Collection[str], news: bool) -> None:
        self._families = families
        self._wants_news = news
        self._child = ""  # Of the entry.
        self.media: list[str] = []
        self.news: list[tuple[str, str | None]] = []
        self.root: str | None = None
        self.found: list[tuple[str, str | None]] = []
        self.depth = 0
        self._entry_depth = 0
        self._fields: dict[str, str] = {}
        self._text = ""

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        name = _local(tag)
        self.depth += 1
        if not self._entry_depth or self.depth == self._entry_depth + 1:
            self._text, self._child = "", name
        if self.root is None:
            self.root = name
        elif not self._entry_depth:
            if name in _ENTRIES and (name != "url" or self.root == "urlset"):  # RSS has image/url.
                self._entry_depth, self._fields = self.depth, {}
        elif name == "link" and self.depth == self._entry_depth + 1 and self.root == "feed":
            link = dict(attributes)
            if link.get("rel", "alternate") == "alternate":
                # Without entity resolution, libxml2 leaves an attribute's ampersands escaped.
                self._fields.setdefault("link", link.get("href", "").replace("&#38;", "&"))

    def data(self, text: str) -> None:
        if len(self._text) < _LONGEST_FIELD:
            self._text += text

    def end(self, tag: str) -> None:
        fields, text = self._fields, self._text.strip()
        if self.depth == self._entry_depth:
            # A guid, or an entry's own bare text, counts only if it is plainly a URL.
            spare = fields.get("guid") or text
            url = fields.get("loc") or fields.get("link") or (spare if spare.startswith("http") else "")
            if url:
                self.found.append((url, next((fields[key][:40] for key in _DATES if key in fields), None)))
                if self._wants_news and (self.root in _FEEDS or "publication_date" in fields):
                    self.news.append(
                        (url, next((fields[key][:40] for key in _PUBLISHED if key in fields), None))
                    )
            self._entry_depth = 0
        elif self._entry_depth and self.depth == self._entry_depth + 1:
            if text:
                fields.setdefault(_local(tag), text)
            self._text = ""
        elif self._entry_depth and self.depth == self._entry_depth + 2 and self._child in _EXTENSIONS:
            self._extension(_local(tag), text)
            self._text = ""
        self.depth -= 1

    def _extension(self, name: str, text: str) -> None:
        if name == "publication_date" and self._child == "news":
            self._fields[name] = text
        elif text and _MEDIA.get((self._child, name)) in self._families:
            self.media.append(text)

    def close(self) -> None:
        pass


def _local(tag: str) -> str:
    return tag.rpartition("}")[2].rpartition(":")[2].lower()


def _whole(pieces: Iterable[bytes], ending: bytes) -> Iterator[bytes]:
    """The same bytes, cut only after an `ending` and never inside CDATA."""
    rest = b""
    for piece in pieces:
        rest += piece
        cut = rest.rfind(ending) + 1
        if (opened := rest.find(b"<![CDATA[", max(rest.rfind(b"]]>", 0, cut), 0), cut)) >= 0:
            cut = opened
        yield rest[:cut]
        rest = rest[cut:]
    yield rest


def _xml_entries(pieces: Iterable[bytes], entries: _Entries) -> Iterator[tuple[str, str | None]]:
    parser = etree.XMLParser(  # type: ignore[call-overload]
        target=entries, recover=True, resolve_entities=False, no_network=True, load_dtd=False
    )
    with suppress(etree.XMLSyntaxError):
        for piece in _whole(pieces, b">"):
            # libxml2 recovers from a bare & by dropping text from this URL and from every later one.
            # Escaping it also leaves any entity that the file declares as plain text.
            parser.feed(_CDATA_OR_AMPERSAND.sub(lambda match: match[1] or b"&amp;", piece))
            if entries.root is not None and entries.root not in _ROOTS:
                return
            yield from entries.found
            entries.found.clear()
        parser.close()
    yield from entries.found


def _text_entries(pieces: Iterable[bytes], capped: _Capped) -> Iterator[tuple[str, None]]:
    for piece in _whole((piece.replace(b"\r", b"\n") for piece in pieces), b"\n"):
        if piece.endswith(b"\n") or not capped.cut:  # Half a URL is another URL.
            for line in _URL_LINE.findall(piece):
                yield urls.from_header(line), None


class _Capped:
    """Owns the count of a file's bytes, and gives its pieces as far as the size limit or the first damage."""

    def __init__(self, pieces: Iterable[bytes], cut: bool) -> None:
        self._pieces = pieces
        self.size = 0
        self.cut = cut

    def __iter__(self) -> Iterator[bytes]:
        try:
            for piece in self._pieces:
                room = MAX_SIZE - self.size
                self.size += min(len(piece), room)
                yield piece[:room]
                if len(piece) > room:
                    self.cut = True
                    return
        except CodingError:
            self.cut = True


def parse(
    pieces: Iterable[bytes],
    url: str,
    *,
    partial: bool = False,
    families: Collection[str] = (),
    news: bool = False,
) -> Sitemap | None:
    """The sitemap that was served at `url`, or None if it is something else."""
    capped = _Capped(pieces, partial)
    rest = iter(capped)
    first = next(filter(None, (piece.lstrip(_LEADING) for piece in rest)), b"")
    entries = _Entries(families, news)
    is_text = bool(_URL_LINE.match(first))
    whole = chain([first], rest)
    found = _text_entries(whole, capped) if is_text else _xml_entries(whole, entries)
    lastmods = {resolved: lastmod for href, lastmod in found if (resolved := urls.resolve(href, url))}
    if not is_text and entries.root not in _ROOTS:
        return None
    cut = capped.cut or entries.depth > 0
    is_index = entries.root == "sitemapindex"
    media = [resolved for href in dict.fromkeys(entries.media) if (resolved := urls.resolve(href, url))]
    published = {resolved: date for href, date in entries.news if (resolved := urls.resolve(href, url))}
    return Sitemap(is_index, list(lastmods), list(lastmods.values()), capped.size, cut, media, published)
