"""A page's main text."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from turbohtml import Document

from crawler.content import blocks, choice, kinds, model
from crawler.content import furniture as site_furniture
from crawler.content import markdown as as_markdown
from crawler.content.blocks import Layout
from crawler.content.choice import Kept
from crawler.content.features import Hints, Numbers, Shape
from crawler.content.kinds import PageType
from crawler.policy import urls

_NOTICE = re.compile(r"cookie|consent|gdpr|mini-?cart|cart-(?:drawer|empty)|empty-cart|jump-to-nav", re.I)
_OF_A_NOTICE = re.compile(r"cookie|consent|cart|basket|jump to", re.I)
_CONTENTS = frozenset({"toc", "dw__toc", "table-of-contents", "ez-toc-container"})
_LONGEST_NOTICE = 1200
_ROWS = ("li", "tr", "dt", "dd")


class Content(NamedTuple):
    text: str
    page_type: str
    markdown: str | None = None


class Judged(NamedTuple):
    """A page that has some text, with each block's chance of being main text."""

    layout: Layout
    shape: Shape
    hints: Hints
    chances: Numbers


def judge(tree: Document, furniture: Collection[int] = ()) -> Judged | None:
    """The tree loses its head and its scripts."""
    hints, layout = Hints.of(tree), blocks.of(tree)
    if not layout.blocks:
        return None
    shape = Shape(layout)
    chances = model.load().chances(layout, shape, hints)
    unwanted = _notices(layout, shape) | _tables_of_contents(layout, shape)
    if furniture:
        unwanted |= site_furniture.within(layout, shape, furniture)
    return Judged(layout, shape, hints, chances if unwanted.all() else np.where(unwanted, 0, chances))


def _notices(layout: Layout, shape: Shape) -> Kept:
    """Cookie banners and the like read as prose, so on a page with little else the model might keep them."""
    found, lengths = np.zeros(len(layout.blocks), bool), shape.totals(shape.length)
    for number, box in enumerate(layout.boxes[1:], 1):
        if (
            0 < lengths[number] < _LONGEST_NOTICE
            and _NOTICE.search(box.names)
            and box.tag not in ("article", "main")
        ):
            inside = layout.blocks[box.start : box.end]
            has_headline = any(layout.boxes[block.box].tag == "h1" for block in inside)
            found[box.start : box.end] |= not has_headline and any(
                _OF_A_NOTICE.search(block.text) for block in inside
            )
    return found


def _tables_of_contents(layout: Layout, shape: Shape) -> Kept:
    """They repeat the page's own headings, so the model keeps parts of them."""
    found = np.zeros(len(layout.blocks), bool)
    lengths, linked = shape.totals(shape.length), shape.totals(shape.linked)
    for number in np.flatnonzero((linked > 0.7 * lengths) & (lengths < lengths[0] / 2)):
        if not _CONTENTS.isdisjoint((box := layout.boxes[number]).names.split()):
            found[box.start : box.end] = True
    return found


def extract(tree: Document, url: str, furniture: Collection[int] = (), *, markdown: bool = False) -> Content:
    """The tree is spoilt by it. `furniture` is that of the page's site, if it is known."""
    base = tree.select_one("base[href]")
    base_url = (base and urls.absolute(base.attr("href") or "", url)) or url
    if (judged := judge(tree, furniture)) is None:
        return Content("", PageType.OTHER.value, "" if markdown else None)
    layout, shape, hints, chances = judged
    kept = choice.choose(layout, shape, chances)
    page_type = kinds.of(layout, shape, hints, kept, kinds.teasers(layout, shape, url))
    written = as_markdown.of(layout, shape, kept, base_url) if markdown else None
    text = text_of(layout, kept)
    return Content(text, page_type.value, (written or text) if markdown else None)


def text_of(layout: Layout, kept: Kept) -> str:
    """Paragraphs have an empty line between them. The items of a list, or the rows of a table, have none."""
    pieces: list[str] = []
    was_row = False
    for number in np.flatnonzero(kept):
        block = layout.blocks[number]
        is_row = layout.boxes[block.box].tag in _ROWS
        pieces += ("\n" if is_row and was_row else "\n\n", block.text)
        was_row = is_row
    return "".join(pieces[1:])
