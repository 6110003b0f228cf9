"""From each block's chance of being main text to the blocks that are kept."""

import numpy as np
from numpy.typing import NDArray

from crawler.content.blocks import Layout
from crawler.content.features import Numbers, Shape

Kept = NDArray[np.bool_]
_WHOLE = ("table", "ul", "ol", "dl")
_DOUBTFUL = 0.15
_LEAST_CHANCES = {"pre": 0.01, "table": 0.05, "ul": 0.15, "ol": 0.15, "dl": 0.15, "p": 1}
_SMALL_PAGE = 1500  # Characters. The model has seen next to no such pages.


def choose(layout: Layout, shape: Shape, chances: Numbers) -> Kept:
    """At least one, and none whose chance is 0."""
    kept = chances >= _cut(chances, shape.length)
    kept |= _beside_prose(layout, shape, chances, kept)
    kept_length, length = shape.totals(kept * shape.length), shape.totals(shape.length)
    for number, box in enumerate(layout.boxes):
        # Half a table is of no use. But one that has most of a page in it may be no more than its layout.
        if box.tag in _WHOLE and kept_length[number] > 0.6 * length[number]:
            is_own = shape.ancestors[1][box.start : box.end] == number
            kept[box.start : box.end] |= is_own | (chances[box.start : box.end] > _DOUBTFUL)
    for block in np.flatnonzero(shape.is_heading[:-1] & (chances[:-1] > _DOUBTFUL))[::-1]:
        kept[block] |= kept[block + 1] and kept[:block].any()  # A section within the text keeps its heading.
    kept &= chances > 0
    *others, last = np.flatnonzero(kept)
    kept[last] = not (others and shape.is_heading[last])  # It heads something that was left out.
    return kept


def _beside_prose(layout: Layout, shape: Shape, chances: Numbers, kept: Kept) -> Kept:
    """Tables, code and lists that share a box with the text. They have few words to speak for them."""
    found = np.zeros_like(kept)
    has_text = (
        np.bincount(shape.ancestors[1][kept & (chances > 0.5 * chances.max())], minlength=len(layout.boxes)) > 0
    )
    length, linked = shape.totals(shape.length), shape.totals(shape.linked)
    is_small_page = length[0] < _SMALL_PAGE
    for number, box in enumerate(layout.boxes):
        if (
            box.tag in _LEAST_CHANCES
            and has_text[shape.parent[number]]
            and linked[number] < 0.3 * length[number]
        ):
            found[box.start : box.end] = (
                is_small_page or chances[box.start : box.end].mean() > _LEAST_CHANCES[box.tag]
            )
    return found & ~(shape.is_in("nav") | shape.is_in("aside") | shape.is_in("footer"))


def _cut(chances: Numbers, lengths: Numbers) -> float:
    """The lowest chance that is worth keeping: the one that gives the highest expected F1."""
    order = np.argsort(-chances)
    right = np.cumsum((chances * lengths)[order])
    return float(chances[order[np.argmax(right / (np.cumsum(lengths[order]) + right[-1]))]])
