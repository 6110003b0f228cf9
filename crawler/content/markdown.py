"""The blocks that are kept, as Markdown."""

from functools import partial

import numpy as np
from turbohtml import Element, Markdown, Text

from crawler.content.blocks import Layout
from crawler.content.choice import Kept
from crawler.content.features import Shape
from crawler.policy import urls

_BLOCKS = "p, div, h1, h2, h3, h4, h5, h6, li, table"
_WIDEST_SPAN = 30
_PARTS = frozenset({"table", "thead", "tbody", "tfoot", "tr", "td", "th", "ul", "ol", "li", "dl", "dt", "dd"})
_MOST_BLOCKS_IN_A_CELL = 4  # With more, its table is the page's layout.


def of(layout: Layout, shape: Shape, kept: Kept, base: str) -> str:
    """The tree is pruned for it."""
    counts = shape.totals(kept)
    root = shape.smallest_box_of(kept)
    while layout.boxes[root].tag in _PARTS:
        root = layout.boxes[root].parent
    _prune(layout, kept, counts > 0, root)
    element = layout.boxes[root].element
    element.extract()  # Or an ancestor that was left open, such as a `code`, would take in all of it.
    for number, box in enumerate(layout.boxes[root:], root):
        is_layout = box.tag in ("td", "th") and counts[number] > _MOST_BLOCKS_IN_A_CELL
        if is_layout and (table := box.element.closest("table")):
            _unwrap_table(table)
    for table in element.select("table:has(pre, table)"):
        _unwrap_table(table)
    for table in element.select("table:has([colspan], [rowspan])"):
        _fill_spans(table)
    element.remove("input, noscript:has(img), hr:last-child")
    _simplify(element)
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
    for number in np.flatnonzero(~kept).tolist():
        if has_kept[(block := layout.blocks[number]).box] or layout.boxes[block.box].tag in ("td", "th"):
            for node in block.nodes:
                node.data = ""


def _unwrap_table(table: Element) -> None:
    for part in table.select(":scope > *, :scope > * > tr, :scope > * > tr > *"):
        if part.tag in ("td", "th"):
            part.wrap_children(Element("div"))
        part.unwrap()
    table.unwrap()


def _fill_spans(table: Element) -> None:
    """Markdown has no cell that spans others, so empty ones take their places."""
    covered: dict[int, int] = {}  # For each column: the last row that a cell above reaches.
    for row_number, row in enumerate(table.select("tr")):
        column = 0
        for cell in row.select(":scope > td, :scope > th"):
            while covered.get(column, -1) >= row_number:
                cell.insert_before(Element("td"))
                column += 1
            width, height = (_span(cell, name) for name in ("colspan", "rowspan"))
            for _ in range(width - 1):
                cell.insert_after(Element("td"))
            covered |= dict.fromkeys(range(column, column + width), row_number + height - 1)
            column += width


def _span(cell: Element, name: str) -> int:
    """The attribute is taken off."""
    if (stated := cell.attr(name)) is None:
        return 1
    del cell.attrs[name]
    return min(max(int(stated), 1), _WIDEST_SPAN) if stated.isdecimal() and len(stated) < 9 else 1


def _simplify(element: Element) -> None:
    """What Markdown cannot say would be written as HTML, which has no place in a corpus."""
    for node in element.descendants:
        if isinstance(node, Text) and "\xa0" in node.data:
            node.data = node.data.replace("\xa0", " ")
    for inline in element.select(
        f":is(a, b, strong, i, em, code):has({_BLOCKS}), :is(h1, h2, h3, h4) :is(b, strong)"
    ):
        inline.unwrap()


def _emphasis(mark: str, element: Element, inner: str) -> str:
    words = inner.strip()
    return inner.replace(words, mark + words + mark, 1) if words and mark not in words else inner


def _table(table: Element, inner: str) -> str:
    rows = [[_cell(cell) for cell in row.select("td, th")] for row in table.select("tr")]
    rows = [row for row in rows if any(row)]
    width = max(map(len, rows), default=0)
    lines = (
        f"| {' | '.join(row + [''] * (width - len(row)))} |" for row in [*rows[:1], ["---"] * width, *rows[1:]]
    )
    caption = table.select_one("caption")
    return "\n\n".join([*([_cell(caption)] if caption else []), "\n".join(lines) if rows else ""])


def _cell(cell: Element) -> str:
    return " ".join(cell.to_markdown(_STYLE).split()).lstrip("# ").replace("|", "\\|")


_MARKS = {"b": "**", "strong": "**", "i": "*", "em": "*"}
_STYLE = Markdown(
    converters={"table": _table, **{tag: partial(_emphasis, mark) for tag, mark in _MARKS.items()}}
)


def _resolve(element: Element, base: str) -> None:
    """Links and images get absolute http(s) URLs. Any other link keeps only its text."""
    for image in element.select("img"):
        source = image.attr("data-src") or image.attr("src")
        if url := source and urls.absolute(source, base):
            image.attrs["src"], image.attrs["alt"] = url, " ".join((image.attr("alt") or "").split())
        else:
            image.extract()
    for anchor in element.select("a"):
        href = anchor.attr("href") or ""
        if anchor.attr("title") is not None:
            del anchor.attrs["title"]
        url = href and urls.absolute(href, base)
        if not anchor.text.strip() and anchor.select_one("img") is None:
            anchor.unwrap()
        elif url:
            anchor.attrs["href"] = url + "".join(href.strip().partition("#")[1:]).replace(" ", "%20")
        elif not href.startswith("mailto:"):
            anchor.unwrap()
