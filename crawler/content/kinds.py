"""Telling content from listings, and from pages that have nothing to read."""

from enum import StrEnum

import numpy as np

from crawler.content.blocks import Layout
from crawler.content.choice import Kept
from crawler.content.features import Hints, Numbers, Shape
from crawler.policy import urls

# The classes that common software gives the body of each kind of page.
_OF_LISTS = frozenset({"archive", "search-results", "template-collection", "catalog-category-view", "ns-14"})
_OF_POSTS = frozenset({"single", "singular", "single-post"})
_OF_OTHERS = frozenset({"error404", "ns-special", "woocommerce-cart", "woocommerce-checkout"})
_LITTLE = 400  # Characters.
_SHORTEST_TITLE = 8


class PageType(StrEnum):
    CONTENT = "content"
    LISTING = "listing"
    OTHER = "other"


def teasers(layout: Layout, shape: Shape, url: str) -> Kept:
    """Which blocks lie in a box that shows another page: one that opens with a heading which links to that."""
    is_title = shape.is_heading | np.array(["title" in layout.boxes[each].names for each in shape.box])
    is_title &= (shape.linked > 0.9 * shape.length) & (shape.length >= _SHORTEST_TITLE) & ~shape.is_in("nav")
    for number in np.flatnonzero(is_title):
        is_title[number] = " " in layout.blocks[number].text and _leads_away(layout, int(number), url)
    titles, found = shape.totals(is_title), np.zeros(len(is_title), bool)
    for number in np.flatnonzero(is_title):
        box = shape.box[number]
        while box and titles[parent := shape.parent[box]] == 1 and layout.boxes[box].tag != "article":
            box = parent
        if box and _has_a_like_sibling(layout, shape, int(box), titles):
            found[shape.start[box] : shape.end[box]] = True
    return found


def _leads_away(layout: Layout, block: int, url: str) -> bool:
    """A post's own title may link to the post, and a section's heading to the section."""
    parent = layout.blocks[block].nodes[0].parent if layout.blocks[block].nodes else None
    anchor = parent and parent.closest("a")
    target = urls.absolute(anchor.attr("href") or "", url) if anchor else None
    return (
        target is not None
        and not url.startswith(target.rstrip("/"))
        and not (
            "#" in ((anchor and anchor.attr("href")) or "")
            and target.partition("?")[0] == url.partition("?")[0]
        )
    )


def _has_a_like_sibling(layout: Layout, shape: Shape, box: int, titles: Numbers) -> bool:
    beside = shape.parent == shape.parent[box]
    siblings = np.flatnonzero(beside & (titles == 1) & (shape.start != shape.start[box]))
    return any(layout.boxes[each].tag == layout.boxes[box].tag for each in siblings[:20])


def of(layout: Layout, shape: Shape, hints: Hints, kept: Kept, in_teasers: Kept) -> PageType:
    """In doubt it is content, since whoever asks only for that must lose no article."""
    body = layout.boxes[0]
    names, length = {*body.names.split()}, float(shape.length @ kept)
    if names & _OF_OTHERS:
        return PageType.OTHER
    if names & _OF_POSTS:
        return PageType.CONTENT
    is_posts_page = "blog" in names and in_teasers.any() and not (kept & ~in_teasers).sum() > 2
    if (names & _OF_LISTS and not hints.is_article) or is_posts_page:
        return PageType.LISTING
    own = float((shape.length - shape.linked) @ (kept & ~in_teasers))
    if (
        own < (0.15 if hints.is_article else 0.35) * length
        and shape.linked[kept | in_teasers].astype(bool).sum() > 1
    ):
        return PageType.LISTING
    # The model may take a list's introduction for all of its text.
    if own < _LITTLE and not hints.is_article and shape.length @ in_teasers > 3 * own:
        return PageType.LISTING
    is_form = length < _LITTLE and body.element.select_one("main input[type=password]") is not None
    return PageType.OTHER if is_form or not own else PageType.CONTENT
