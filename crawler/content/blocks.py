"""A page as a list of text blocks, and the tree of boxes that hold them."""

import re
from dataclasses import dataclass, field

from turbohtml import Document, Element, Text

# No reader takes these for text. An `svg` or an `iframe` holds text only for those who cannot see it.
_NEVER_SHOWN = """head, script, style, template, svg, iframe, object, canvas, video, audio, select, datalist,
    textarea, rp, annotation, .mw-editsection, .mw-jump-link, .headerlink, .header-anchor, .skip-link, .linenos,
    .linenumbers, .comment-respond, #commentform"""
_INLINE = frozenset(
    """a abbr b bdi bdo big button cite code data del dfn em font i img ins kbd label mark math mi mn mo mrow
    msub msup nobr output picture q rt ruby s samp semantics small span strike strong sub sup time tt u var wbr
    """.split()
)
_STANDS_APART = frozenset(
    {"a", "button", "label", "span", "time"}
)  # Styles often put these on lines of their own.
_LINK, _CONTROL, _BOLD = 1, 2, 4
_WITHIN = {"a": _LINK, "button": _CONTROL, "label": _CONTROL, "b": _BOLD, "strong": _BOLD}
_CELL_WITH_BLOCKS = "table, div > div, p ~ p, br ~ br, h1, h2, h3, h4, pre"
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_STREAMED = re.compile(r"S:[\da-f]+")  # React sends such a part hidden, and a script moves it into place.
_DEEPEST = 400
CELL_BREAK = "\t"


@dataclass(slots=True, eq=False)
class Box:
    """An element that starts on a line of its own, and holds `blocks[start:end]`."""

    element: Element
    tag: str
    parent: int
    start: int
    end: int = 0
    names: str = ""  # Its classes, id and role.
    is_hidden: bool = False


@dataclass(slots=True, eq=False)
class Block:
    """A run of text with no box in it: a paragraph, a heading, a list item or a table's row."""

    box: int = 0
    text: str = ""
    nodes: list[Text] = field(default_factory=list)
    names: str = ""  # Of its first inline element that has any.
    links: int = 0
    in_links: int = 0  # These three are in characters.
    in_controls: int = 0
    in_bold: int = 0


@dataclass(slots=True)
class Layout:
    boxes: list[Box]  # Each comes after its parent. The first is the body.
    blocks: list[Block]


def of(tree: Document) -> Layout:
    """The tree loses whatever is never shown."""
    tree.remove(_NEVER_SHOWN)
    walk = _Walk()
    if (body := tree.select_one("body")) is not None:
        walk.box(body, "body", -1, 0)
    return Layout(walk.boxes, walk.blocks)


class _Walk:
    """Owns the boxes and blocks that have been found, and the block that is being read."""

    def __init__(self) -> None:
        self.boxes: list[Box] = []
        self.blocks: list[Block] = []
        self._block = Block()
        self._pieces: list[str] = []
        self._within = 0  # The bits of the inline elements that are open.
        self._in_pre = self._in_row = False

    def box(self, element: Element, tag: str, parent: int, depth: int) -> None:
        if self._pieces:
            self._end_block(parent)
        number = len(self.boxes)
        box = Box(element, tag, parent, len(self.blocks))
        self.boxes.append(box)
        self._in_pre = tag == "pre"
        self._in_row = tag == "tr" and element.select_one(_CELL_WITH_BLOCKS) is None
        self._children(element, number, depth + 1)
        if self._pieces:
            self._end_block(number)
        self._in_pre = self._in_row = False
        box.end = len(self.blocks)
        if box.end == box.start:
            del self.boxes[number + 1 :]
        else:
            attr = element.attr
            box.names = f"{attr('class', '')} {attr('id', '')} {attr('role', '')} {attr('itemprop', '')}"[:300]
            box.is_hidden = _is_hidden(element)

    def _children(self, element: Element, box: int, depth: int) -> None:
        after_element, pieces = False, self._pieces
        for node in element.children:
            if type(node) is Text:
                after_element = False
                if not (data := node.data).isspace():
                    self._text(node, data)
                elif pieces or self._in_pre:
                    pieces.append(data)
            elif type(node) is Element:
                tag = node.tag
                if depth > _DEEPEST:
                    pieces.append(node.text)
                elif tag in _INLINE:
                    if after_element and pieces and tag in _STANDS_APART and not self._in_pre:
                        pieces.append(" ")
                    self._inline(node, tag, box, depth)
                elif tag == "br":
                    pieces.append("\n" if self._in_pre else "\0")
                elif self._in_pre or self._in_row:
                    self._children(node, box, depth + 1)
                    pieces.append("\1" if tag in ("td", "th") and self._in_row else "\n")
                else:
                    self.box(node, tag, box, depth)
                after_element = True

    def _inline(self, element: Element, tag: str, box: int, depth: int) -> None:
        outer, block, known = self._within, self._block, len(self._block.nodes)
        self._within |= _WITHIN.get(tag, 0) if tag != "a" or element.attr("href") is not None else 0
        self._children(element, box, depth + 1)
        self._within = outer
        if len(block.nodes) > known:
            block.links += tag == "a"
            block.names = block.names or (element.attr("class") or "")[:300]

    def _text(self, node: Text, data: str) -> None:
        block, within = self._block, self._within
        self._pieces.append(data)
        block.nodes.append(node)
        if within:
            length = len(data.strip())
            block.in_links += length if within & _LINK else 0
            block.in_controls += length if within & _CONTROL else 0
            block.in_bold += length if within & _BOLD else 0

    def _end_block(self, box: int) -> None:
        block, raw = self._block, "".join(self._pieces)
        self._pieces.clear()
        block.box, block.text = box, raw.strip("\r\n").rstrip() if self._in_pre else _tidy(raw)
        if block.text.strip("\t\u200b\ufeff"):
            self.blocks.append(block)
        self._block = Block()


def _tidy(raw: str) -> str:
    """As a browser lays it out. So far a line break has been \\0, and the end of a cell \\1."""
    text = " ".join(raw.split())
    if "\1" in text:
        return CELL_BREAK.join(cell.strip() for cell in text.replace("\0", " ").split("\1")[:-1] or [text])
    return "\n".join(filter(None, map(str.strip, text.split("\0")))) if "\0" in text else text


def _is_hidden(element: Element) -> bool:
    if element.attr("hidden") is not None:
        return not _STREAMED.fullmatch(element.attr("id") or "")
    style = element.attr("style")
    return element.attr("aria-hidden") == "true" or (style is not None and bool(_HIDING_STYLE.search(style)))
