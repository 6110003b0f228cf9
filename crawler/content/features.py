"""What the model is told of each block: about its text, the boxes around it, its neighbours and its page."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from turbohtml import Document

from crawler.content.blocks import Layout

Numbers = NDArray[np.float32]
Indexes = NDArray[np.intp]

_TAGS = "p h1 h2 h3 h4 li tr td pre div blockquote figcaption dt dd summary".split()
_REGIONS = [
    "article",
    "main",
    "nav",
    "aside",
    "header",
    "footer",
    "form",
    "li",
    "table",
    "figure",
    "blockquote",
    "details",
    "noscript",
    "dialog",
]
_TAG_NUMBERS = {tag: number for number, tag in enumerate(_TAGS, 1)} | {"h5": 5, "h6": 5}
_REGION_BITS = {tag: 1 << number for number, tag in enumerate(_REGIONS)}
_HIDDEN = 1 << len(_REGIONS)
HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
_ANCESTORS = 5
_NAME = re.compile(r"[A-Z]?[a-z]{2,}")
_WORD = re.compile(r"[^\W\d_]+|[©|»@$€£]")
_FIRST_WORDS = 8
_ENDS = tuple('.!?:。！？"”’)')


class Hints(NamedTuple):
    """What a page's head says of it."""

    title: str
    description: str
    is_article: bool

    @classmethod
    def of(cls, tree: Document) -> Hints:
        def content(selector: str) -> str:
            found = tree.select_one(selector)
            return " ".join((found.attr("content") or found.text).lower().split()) if found else ""

        description = content('meta[name="description"], meta[property="og:description"]')
        return cls(content("title"), description, content('meta[property="og:type"]') == "article")


def tokens_of_names(names: str) -> set[str]:
    """Each part of a class or an id, and each whole one, since `post-content` says more than its parts do."""
    return {"." + name.lower() for name in (*_NAME.findall(names), *names.split()[:6])}


def tokens_of_text(text: str) -> list[str]:
    """Its first words."""
    return _WORD.findall(text[:60].lower())[:_FIRST_WORDS]


class Weights:
    """Holds what training has shown of each token: how much it raises or lowers the log odds of main text."""

    def __init__(self, of_tokens: dict[str, float]) -> None:
        self.of_tokens = of_tokens
        # The pages of a site have much the same names and menus.
        self.of_names = lru_cache(50_000)(lambda names: self._span(tokens_of_names(names)))
        self.of_text = lru_cache(50_000)(lambda start: self._span(tokens_of_text(start)))

    def _span(self, tokens: Iterable[str]) -> tuple[float, float, float]:
        known = [*filter(None, map(self.of_tokens.get, tokens))]
        return (min(known), max(known), sum(known) / len(known)) if known else (0, 0, 0)


class Shape:
    """Holds a page's blocks and boxes as arrays."""

    def __init__(self, layout: Layout) -> None:
        boxes, blocks = layout.boxes, layout.blocks
        self.start = np.array([box.start for box in boxes])
        self.end = np.array([box.end for box in boxes])
        self.box = np.array([block.box for block in blocks])
        # A box that holds just what its parent does is a wrapper, and says nothing of the layout.
        parent, depth, regions = [0] * len(boxes), [0] * len(boxes), [0] * len(boxes)
        for number, box in enumerate(boxes[1:], 1):
            above = boxes[box.parent]
            is_wrapped = above.start == box.start and above.end == box.end
            parent[number] = parent[box.parent] if is_wrapped else box.parent
            depth[number] = depth[box.parent] + (not is_wrapped)
            regions[number] = regions[box.parent] | _REGION_BITS.get(box.tag, 0) | _HIDDEN * box.is_hidden
        self.parent, self.depth, self.regions = np.array(parent), np.array(depth), np.array(regions)
        self.ancestors = [self.box]
        for _ in range(_ANCESTORS):
            self.ancestors.append(self.parent[self.ancestors[-1]])
        self.length = np.array([len(block.text) for block in blocks], np.float32)
        self.linked = np.minimum(np.array([block.in_links for block in blocks], np.float32), self.length)
        self.is_heading = np.array([boxes[block.box].tag in HEADINGS for block in blocks])

    def totals(self, values: NDArray[np.generic]) -> Numbers:
        """For each box, the sum of the values of its blocks."""
        running = np.concatenate([[0], np.cumsum(values, dtype=np.float64)])
        return np.asarray(running[self.end] - running[self.start], np.float32)

    def smallest_box_of(self, chosen: NDArray[np.bool_]) -> int:
        """The innermost box that holds all of these blocks."""
        counts = self.totals(chosen)
        return int(np.flatnonzero(counts == counts[0])[-1])

    def is_in(self, region: str) -> NDArray[np.bool_]:
        return np.asarray(self.regions[self.box] & _REGION_BITS[region] > 0)


def of_layout(layout: Layout, shape: Shape, hints: Hints) -> Numbers:
    """A row for each block."""
    texts = [block.text for block in layout.blocks]
    link_share = shape.linked / shape.length
    ends_well = np.array([text.endswith(_ENDS) for text in texts])
    prose = (
        np.where((shape.length > 60) & (link_share < 0.5), shape.length - shape.linked, 0) * (1 + ends_well) / 2
    )
    tag = np.array([_TAG_NUMBERS.get(layout.boxes[block.box].tag, 0) for block in layout.blocks])
    columns = [
        *(shape.length, link_share, ends_well, tag, shape.depth[shape.box]),
        *((shape.regions[shape.box] >> bit) & 1 for bit in range(len(_REGIONS) + 1)),
        *_of_text(layout, shape, hints),
        *(shifted(values, by) for values in (shape.length, link_share, tag) for by in (-2, -1, 1, 2)),
        *(near(values, reach) for values in (prose, shape.linked, shape.length) for reach in (3, 10)),
        *_of_position(layout, shape, hints, prose),
        *_of_ancestors(layout, shape, prose),
    ]
    page = [
        prose.sum(),
        shape.length.sum(),
        shape.linked.sum() / shape.length.sum(),
        len(texts),
        hints.is_article,
    ]
    page += [shape.is_in(region) @ prose / (1 + prose.sum()) for region in ("article", "main")]
    return np.array([*columns, *(np.full(len(texts), value) for value in page)], np.float32).T


def shifted(values: NDArray[np.generic], by: int) -> Numbers:
    """The value of the block that is so many further on."""
    padded = np.concatenate([[-1, -1], values, [-1, -1]], dtype=np.float32)
    return padded[2 + by : 2 + by + len(values)]


def near(values: NDArray[np.generic], reach: int) -> Numbers:
    """The sum over each block and those on either side."""
    running, at = np.concatenate([[0], np.cumsum(values, dtype=np.float64)]), np.arange(len(values))
    return np.asarray(
        running[np.minimum(at + reach + 1, len(values))] - running[np.maximum(at - reach, 0)], np.float32
    )


def _of_text(layout: Layout, shape: Shape, hints: Hints) -> Iterator[NDArray[np.generic]]:
    blocks = layout.blocks
    copies, seen = Counter(block.text for block in blocks), set()
    rows = []
    for block in blocks:
        text = block.text
        start = text[:40].lower()
        rows.append(
            (
                *(
                    block.links,
                    block.in_controls,
                    block.in_bold,
                    text.count(" "),
                    text.count(","),
                    text.count(". "),
                ),
                *(
                    text.count("\n"),
                    text.isupper(),
                    text[0].isdigit(),
                    text[0].islower(),
                    text.endswith(("...", "…", "…]")),
                ),
                *(
                    copies[text],
                    text in seen,
                    start in hints.title,
                    len(start) > 20 and start in hints.description,
                ),
            )
        )
        seen.add(text)
    columns = np.array(rows, np.float32).T
    yield from columns
    yield from columns[1:5] / shape.length


def _of_position(layout: Layout, shape: Shape, hints: Hints, prose: Numbers) -> Iterator[NDArray[np.generic]]:
    """Against the headline, and against the box that has the most prose of its own."""
    at, total = np.arange(len(prose)), 1 + prose.sum()
    before = np.cumsum(prose) - prose
    yield from (at / len(at), before / total, np.cumsum(shape.length) / shape.length.sum())
    headings = [(number, layout.blocks[number]) for number in np.flatnonzero(shape.is_heading)]
    headline = max(
        headings,
        key=lambda each: (
            2 * (len(each[1].text) > 12 and each[1].text[:40].lower() in hints.title)
            + (layout.boxes[each[1].box].tag == "h1")
        ),
        default=(0,),
    )[0]
    own_prose = np.bincount(shape.ancestors[1], prose, len(shape.start))
    best = int(np.argmax(own_prose + np.bincount(shape.ancestors[2], prose, len(shape.start)) / 2))
    yield from (at - headline, before - before[headline], own_prose[shape.ancestors[1]] / total)
    yield np.where(at < shape.start[best], at - shape.start[best], np.maximum(at + 1 - shape.end[best], 0))
    for box in (best, int(shape.box[headline])):
        steps = steps_to_common_box(shape, box)
        yield from (steps, shape.depth[shape.box] - shape.depth[box] + steps)
    latest_heading = np.maximum.accumulate(np.where(shape.is_heading, at, 0))
    yield from (at - latest_heading, (shape.linked / shape.length)[latest_heading])


def steps_to_common_box(shape: Shape, box: int) -> Indexes:
    """For each block: how far up from `box` one must go, to a box that holds that block too."""
    edges = np.zeros(len(shape.box) + 1, np.intp)
    levels = int(shape.depth[box])
    for _ in range(levels):
        edges[shape.start[box]] += 1
        edges[shape.end[box]] -= 1
        box = int(shape.parent[box])
    return levels - np.cumsum(edges[:-1])


def _of_ancestors(layout: Layout, shape: Shape, prose: Numbers) -> Iterator[NDArray[np.generic]]:
    length = np.maximum(shape.totals(shape.length), 1)
    count = np.maximum(shape.end - shape.start, 1)
    kinds = [(box.parent, box.tag, box.names.partition(" ")[0]) for box in layout.boxes]
    siblings = Counter(kinds)
    alike = [siblings[kind] for kind in kinds]
    for number, box in enumerate(layout.boxes[1:], 1):  # What is true of a wrapper is true of what it wraps.
        if shape.parent[number] != box.parent:
            alike[number] = max(alike[number], alike[box.parent])
    of_boxes = np.array(
        [
            *(length, count, shape.totals(shape.linked) / length, shape.totals(prose) / length, alike),
            shape.totals(prose) / (1 + prose.sum()),
            shape.totals(shape.is_heading & (shape.linked > shape.length / 2)),
        ],
        np.float32,
    )
    yield of_boxes[4, shape.box]
    for boxes in shape.ancestors[1:]:
        yield from of_boxes[:, boxes]
    for boxes in shape.ancestors[1:3]:
        yield from (np.arange(len(prose)) - shape.start[boxes], shape.end[boxes] - np.arange(len(prose)))


def of_tokens(layout: Layout, shape: Shape, weights: Weights) -> Numbers:
    """A row for each block, from the names of its boxes and from the words in and around it."""
    rows = [(0.0,) * 7]  # The body's names are about the page, not about a part of it.
    for box, parent in zip(layout.boxes[1:], shape.parent[1:].tolist(), strict=True):
        low, high, mean = weights.of_names(box.names)
        level_low, level_high, path_low, path_high, total, fading, nearest = rows[box.parent]
        level = (low, high) if parent == box.parent else (min(low, level_low), max(high, level_high))
        rows.append(
            (
                *level,
                min(low, path_low),
                max(high, path_high),
                mean + total,
                mean + 0.6 * fading,
                mean or nearest,
            )
        )
    of_boxes = np.array(rows, np.float32).T
    own = [(*weights.of_text(block.text[:60]), *weights.of_names(block.names)) for block in layout.blocks]
    of_blocks = np.array(own, np.float32).T
    said = of_blocks[2]
    latest_heading = np.maximum.accumulate(np.where(shape.is_heading, np.arange(len(said)), 0))
    means = shape.totals(said) / np.maximum(shape.end - shape.start, 1)
    columns = [
        *of_blocks,
        *of_boxes[:, shape.box],
        *(column for boxes in shape.ancestors[1:4] for column in (*of_boxes[:2, boxes], means[boxes])),
        *(
            means[shape.ancestors[4]],
            said[shape.start[shape.ancestors[1]]],
            said[shape.start[shape.ancestors[2]]],
        ),
        *(
            said[latest_heading],
            of_blocks[0, latest_heading],
            shifted(said, -1),
            shifted(said, 1),
            near(said, 4),
        ),
        *(np.full(len(said), value) for value in weights.of_names(layout.boxes[0].names)),
    ]
    return np.array(columns, np.float32).T


def of_first_guess(shape: Shape, chances: Numbers) -> Numbers:
    """What a second look at each block is told of the first look at all of them."""
    kept = chances * shape.length
    share, at = shape.totals(kept) / (1 + kept.sum()), np.arange(len(kept))
    mean = shape.totals(kept) / np.maximum(shape.totals(shape.length), 1)
    before = (np.cumsum(kept) - kept) / (1 + kept.sum())
    is_sure = chances > 0.7
    last_sure = np.maximum.accumulate(np.where(is_sure, at, -1000))
    next_sure = np.minimum.accumulate(np.where(is_sure, at, len(at) + 1000)[::-1])[::-1]
    core = int(np.argmax(np.where(share > 0.7, shape.depth, -1)))
    columns = [
        *(chances, before, 1 - before - kept / (1 + kept.sum()), at - last_sure, next_sure - at),
        *(shifted(chances, by) for by in (-2, -1, 1, 2)),
        *(near(kept, reach) / near(shape.length, reach) for reach in (3, 10)),
        *(values[boxes] for boxes in shape.ancestors[1:] for values in (share, mean)),
        steps_to_common_box(shape, core),
        *(np.full(len(at), value) for value in (kept.sum(), chances.max(), kept @ chances / (1 + kept.sum()))),
    ]
    return np.array(columns, np.float32).T
