"""A site's furniture: the blocks that its pages have in common.

Only a crawler, with many pages, can know it.
"""

from collections import Counter
from collections.abc import Container, Sequence
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from turbohtml import Document

from crawler.content import blocks
from crawler.content.blocks import Layout
from crawler.content.features import HEADINGS, Shape

SAMPLE = 12  # Pages of a site.
FEWEST = 4
_MOST_BLOCKS = 2000  # From either end of a page.
# Content repeats these too: "See also", or a table's first row. They go only with a box that is all furniture.
_OF_CONTENT = HEADINGS | {"tr", "td", "th", "thead", "caption", "li", "dt", "dd", "pre", "summary"}
_LEAST_ALONE = 40  # Characters. A shorter box may be a label in the content, such as "Note".


def _hashes(layout: Layout) -> list[int]:
    return [
        crc32(f"{layout.boxes[block.box].tag} {block.text}".encode(errors="replace")) for block in layout.blocks
    ]


def hashes(tree: Document) -> frozenset[int]:
    """Those of a page's blocks."""
    found = _hashes(blocks.of(tree))
    return frozenset(found[:_MOST_BLOCKS] + found[-_MOST_BLOCKS:])


def of(samples: Sequence[frozenset[int]]) -> frozenset[int]:
    """The blocks that most of these pages have.

    Copies of one page count as one, or its text would be furniture.
    """
    distinct: list[frozenset[int]] = []
    for sample in samples:
        if all(len(sample ^ other) > 2 for other in distinct):
            distinct.append(sample)
    counts = Counter(block for sample in distinct for block in sample)
    return frozenset(block for block, count in counts.items() if count >= max(FEWEST, 0.6 * len(distinct)))


def within(layout: Layout, shape: Shape, furniture: Container[int]) -> NDArray[np.bool_]:
    """Which of a page's blocks lie in boxes that have next to nothing but furniture."""
    repeats = np.array([each in furniture for each in _hashes(layout)])
    repeated, length = shape.totals(repeats * shape.length), shape.totals(shape.length)
    found = np.zeros_like(repeats)
    for number in np.flatnonzero((repeated > 0.95 * length) & (length >= _LEAST_ALONE)):
        if (box := layout.boxes[number]).tag not in _OF_CONTENT:
            found[box.start : box.end] = repeats[box.start : box.end]
    return found
