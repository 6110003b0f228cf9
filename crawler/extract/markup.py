"""HTML to the few elements that matter to a crawler, by either of two parsers."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from lxml import etree
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from crawler.extract.skim import skim

Element = tuple[str, Mapping[str, str | None]]
TEXT = " text"  # The key of an anchor's text. No real attribute has a space in its name.
_LONGEST_TEXT = 1000
_FEED = 1 << 14
_LINKING = "[href],[src],[content]"  # One walk, and attributes match faster than tag names.
_MEDIA_TAGS = ("img", "source", "video", "audio")


class Markup(NamedTuple):
    title: str | None
    language: str | None
    elements: list[Element]  # In document order: at least all that link, and every `meta`.
    plain: Iterable[str] = ()  # The hrefs of anchors that are not among `elements`, and have no `rel`.
    texts: Iterable[str] = ()  # Theirs, where they are known.


def tidy(text: str) -> str:
    return " ".join(text[: 10 * _LONGEST_TEXT].split())[:_LONGEST_TEXT]


def by_tree(html: bytes, *, anchors: bool = False, whole: bool = False, media: bool = False) -> Markup:
    """Parse UTF-8 as a browser does. Hostile markup can take any time and memory: run it in the sandbox.

    With `anchors`, every link comes with its text. With `whole`, the page is not skimmed first.
    With `media` it is not either, and the elements that show any are included.
    """
    html, plain, texts = (None if whole or media else skim(html, anchors=anchors)) or (html, [], [])
    tree = LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)
    nodes = tree.css(f":is({_LINKING},{','.join(_MEDIA_TAGS)})" if media else _LINKING)
    elements: list[Element]
    if anchors:
        elements = [(node.tag or "", {**node.attributes, TEXT: tidy(node.text())}) for node in nodes]
    else:
        elements = [(node.tag or "", node.attributes) for node in nodes]
    # An image in `noscript` ends the head early, and leaves the title in the body.
    title = tree.css_first("head > title, body > title")
    language = tree.root.attributes.get("lang") if tree.root else None
    return Markup(tidy(title.text()) if title else None, language, elements, plain, map(tidy, texts))


class _Hrefs:
    """A list of strings that takes little more room than their text."""

    def __init__(self) -> None:
        self.latest: list[str] = []
        self._packed: list[str] = []

    def pack(self) -> None:
        if self.latest:
            self._packed.append("\0".join(self.latest))
            self.latest.clear()

    def __iter__(self) -> Iterator[str]:
        return (href for packed in self._packed for href in packed.split("\0"))


class _Collector:
    """Takes lxml's events, and keeps only what matters of them."""

    def __init__(self) -> None:
        self.elements: list[Element] = []
        self.hrefs = _Hrefs()
        self.title: list[str] | None = None
        self.language: str | None = None
        self._in_title = False

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._in_title = tag == "title" and self.title is None
        if self._in_title:
            self.title = []
        elif tag == "a" and "rel" not in attributes:
            if "href" in attributes:
                self.hrefs.latest.append(attributes["href"])
        elif tag == "html":
            self.language = self.language or dict(attributes).get("lang")
        elif "href" in attributes or "src" in attributes or "content" in attributes or tag in _MEDIA_TAGS:
            self.elements.append((tag, dict(attributes)))

    def end(self, tag: str) -> None:
        self._in_title = False

    def data(self, text: str) -> None:
        if self._in_title and self.title is not None:
            self.title.append(text)

    def close(self) -> None:
        self.hrefs.pack()


def feed(html: bytes, target: object, piece: int = _FEED) -> Iterator[None]:
    """Give lxml's events to `target`, and pause after each piece of the page, and at its end."""
    parser = etree.HTMLParser(target=target, encoding="utf-8", huge_tree=True)  # type: ignore[call-overload]
    for start in range(0, len(html) or 1, piece):
        parser.feed(html[start : start + piece].replace(b"\0", "\ufffd".encode()))
        yield
    parser.close()
    yield


def by_stream(html: bytes) -> Markup:
    """Parse without a tree, for pages that the tree cannot hold."""
    collector = _Collector()
    for _ in feed(html, collector):
        collector.hrefs.pack()
    title = None if collector.title is None else tidy("".join(collector.title))
    return Markup(title, collector.language, collector.elements, collector.hrefs)
