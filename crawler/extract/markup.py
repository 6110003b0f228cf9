"""HTML to the few elements that matter to a crawler, by either of two parsers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from crawler.extract import events

Element = tuple[str, Mapping[str, str | None]]
TEXT = " text"  # The key of an anchor's text. No real attribute has a space in its name.
_LONGEST_TEXT = 1000
_LINKING = "[href],meta,iframe,frame"  # One walk of the tree finds all of these tags.
_LINKING_TAGS = frozenset({"area", "base", "frame", "iframe", "link", "meta"})
_MEDIA_TAGS = ("img", "source", "video", "audio")
_NEEDING = ":is(link,script,style,img,source,video,audio,input[src],object,image,use,[style],[background])"


class Markup(NamedTuple):
    title: str | None
    language: str | None
    elements: list[Element]  # In document order: at least all that link, and every `meta` with a name.
    plain: Iterable[str] = ()  # The hrefs of anchors that are not among `elements`, and have no `rel`.
    tree: LexborHTMLParser | None = None
    anchors: Sequence[LexborNode] = ()  # In that tree.
    needing: Sequence[Element] = ()  # If they were asked for: those that may name a requisite.


def tidy(text: str) -> str:
    return " ".join(text[: 10 * _LONGEST_TEXT].split())[:_LONGEST_TEXT]


def by_tree(html: bytes, *, anchors: bool = False, media: bool = False, requisites: bool = False) -> Markup:
    """Parse UTF-8 as a browser does. Hostile markup can take any time and memory: run it in the sandbox.

    With `anchors`, every link comes with its text. With `media`, the elements that show any are included.
    """
    tree = LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)
    # Without `:is`, a node would come once for each selector that it matches.
    nodes = tree.css(f":is({_LINKING},[content],{','.join(_MEDIA_TAGS)})" if media else f":is({_LINKING})")
    elements: list[Element] = []
    plain: list[str] = []
    anchor_nodes = []
    for node in nodes:
        tag = node.tag or ""
        if tag == "a":
            anchor_nodes.append(node)
            attributes = node.attributes
            if anchors:
                elements.append((tag, {**attributes, TEXT: tidy(node.text())}))
            elif "rel" in attributes:
                elements.append((tag, attributes))
            elif (href := attributes.get("href")) is not None:
                plain.append(href)
        elif tag in _LINKING_TAGS or (media and tag in _MEDIA_TAGS):
            elements.append((tag, node.attributes))
    # An image in `noscript` ends the head early, and leaves the title in the body.
    title = tree.css_first("head > title, body > title")
    language = tree.root.attributes.get("lang") if tree.root else None
    needing = [_with_code(node) for node in tree.css(_NEEDING)] if requisites else ()
    return Markup(tidy(title.text()) if title else None, language, elements, plain, tree, anchor_nodes, needing)


def _with_code(node: LexborNode) -> Element:
    tag = node.tag or ""
    return tag, {**node.attributes, TEXT: node.text()} if tag in ("script", "style") else node.attributes


def strip_to_text(tree: LexborHTMLParser) -> str:
    """The text that a reader would see, with each piece of it on a line. The tree loses its scripts for it."""
    tree.strip_tags(["script", "style", "noscript", "svg", "iframe"], recursive=True)
    return tree.body.text(separator="\n", strip=True, skip_empty=True) if tree.body else ""


class _Hrefs:
    """Holds a list of strings in little more room than their text takes."""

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
    """Owns what has been found so far in a stream of tags."""

    def __init__(self, *, anchors: bool) -> None:
        self.elements: list[Element] = []
        self.hrefs = _Hrefs()
        self.title: dict[str, str] | None = None
        self.language: str | None = None
        self._anchors = anchors
        self._open: dict[str, str] | None = None  # The title or the anchor whose text is being read.
        self._templates = 0  # A tree has no links within these.

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag == "template":
            self._templates += 1
        if self._templates:
            return
        if tag == "title" and self.title is None:
            self._open = self.title = {TEXT: ""}
        elif tag == "a" and self._anchors:
            self.end(tag)
            self._open = {**attributes, TEXT: ""}
            self.elements.append((tag, self._open))
        elif tag == "a" and "rel" not in attributes:
            if "href" in attributes:
                self.hrefs.latest.append(attributes["href"])
        elif tag == "html":
            self.language = self.language or attributes.get("lang")
        elif "href" in attributes or "src" in attributes or "content" in attributes or tag in _MEDIA_TAGS:
            self.elements.append((tag, attributes))

    def end(self, tag: str) -> None:
        if tag == "template":
            self._templates = max(self._templates - 1, 0)
        elif tag in ("a", "title") and self._open is not None:
            self._open[TEXT], self._open = tidy(self._open[TEXT]), None

    def data(self, text: str) -> None:
        if self._open is not None and len(self._open[TEXT]) < 10 * _LONGEST_TEXT:
            self._open[TEXT] += text


def by_stream(html: bytes, *, anchors: bool = False) -> Markup:
    """Parse without a tree, for pages that the tree cannot hold."""
    collector = _Collector(anchors=anchors)
    for _ in events.feed(html, collector):
        collector.hrefs.pack()
    collector.end("a")
    title = None if collector.title is None else collector.title[TEXT]
    return Markup(title, collector.language, collector.elements, collector.hrefs, needing=collector.elements)
