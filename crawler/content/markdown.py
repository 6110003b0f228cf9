"""The blocks that are kept, as Markdown."""

import numpy as np
from turbohtml import Element, Markdown

from crawler.content.blocks import Layout
from crawler.content.choice import Kept
from crawler.content.features import Shape
from crawler.policy import urls

_STYLE = Markdown(tables=Markdown.Tables(cell_blocks="text"))
_PARTS = frozenset({"table", "thead", "tbody", "tfoot", "tr", "td", "th", "ul", "ol", "li", "dl", "dt", "dd"})
_MOST_BLOCKS_IN_A_CELL = 4  # With more, or with code, its table is the page's layout.


def of(layout: Layout, shape: Shape, kept: Kept, base: str) -> str:
    """The tree is pruned for it."""
    counts = shape.totals(kept)
    root = int(np.flatnonzero(counts == counts[0])[-1])  # The smallest box that has them all.
    while layout.boxes[root].tag in _PARTS:
        root = layout.boxes[root].parent
    _prune(layout, kept, counts > 0, root)
    element = layout.boxes[root].element
    for number, box in enumerate(layout.boxes[root:], root):
        if box.tag in ("td", "th") and counts[number] and (table := box.element.closest("table")):
            if counts[number] > _MOST_BLOCKS_IN_A_CELL or box.element.select_one("pre, table"):
                _unwrap_table(table)
    element.remove("input, noscript:has(img), hr:last-child")
    _resolve(element, base)
    return element.to_markdown(_STYLE).strip()


def _prune(layout: Layout, kept: Kept, has_kept: Kept, root: int) -> None:
    for number, box in enumerate(layout.boxes[root + 1 :], root + 1):
        if has_kept[number] or not has_kept[box.parent] or box.tag in ("td", "th"):
            continue
        # A picture has no text to judge it by, so it goes with the text on both sides of it.
        is_within = 0 < box.start <= box.end < len(kept) and kept[box.start - 1] and kept[box.end]
        if not (is_within and box.end == box.start):
            box.element.extract()
    for number in np.flatnonzero(~kept):
        if has_kept[(block := layout.blocks[number]).box] or layout.boxes[block.box].tag in ("td", "th"):
            for node in block.nodes:
                node.data = ""


def _unwrap_table(table: Element) -> None:
    for part in table.select(":scope > *, :scope > * > tr, :scope > * > tr > *"):
        if part.tag in ("td", "th"):
            part.wrap_children(Element("div"))
        part.unwrap()
    table.unwrap()


def _resolve(element: Element, base: str) -> None:
    """Links and images get absolute http(s) URLs. Any other link keeps only its text."""
    for image in element.select("img"):
        source = image.attr("data-src") or image.attr("src")
        if url := source and urls.absolute(source, base):
            image.attrs["src"] = url
        else:
            image.extract()
    for anchor in element.select("a"):
        href = anchor.attr("href") or ""
        url = href and urls.absolute(href, base)
        if not anchor.text.strip() and anchor.select_one("img") is None:
            anchor.unwrap()
        elif url:
            anchor.attrs["href"] = url + "".join(href.strip().partition("#")[1:]).replace(" ", "%20")
        elif not href.startswith("mailto:"):
            anchor.unwrap()
