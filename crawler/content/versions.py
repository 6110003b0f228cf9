"""Whether a page's own content has changed.

Its menus, its sidebars and its teasers of other pages do not count.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from turbohtml import Document

from crawler.content import choice, kinds, main
from crawler.content.blocks import Block
from crawler.content.kinds import PageType
from crawler.policy.noise import without_noise

_IN_DOUBT = 0.2  # A change in such a block counts too: to miss one is worse than to see one too many.
_AROUND = "nav, aside, footer, body > header"


class Version(NamedTuple):
    """Texts, with the URLs of links and images, less any clocks and tokens."""

    own: frozenset[str]
    everything: frozenset[str]

    def is_same(self, other: Version) -> bool:
        """A block on the edge may be chosen in one version only, so each is looked for in all of the other."""
        return self.own <= other.everything and other.own <= self.everything


def of(tree: Document, url: str) -> Version:
    """The tree is spoilt by it."""
    title = [found.text] if (found := tree.select_one("title")) else []
    images = {image: image.attr("src") or "" for image in tree.select("img")}
    if (judged := main.judge(tree)) is None:
        return Version(*[_quiet([*title, *images.values()])] * 2)
    layout, shape, hints, chances = judged
    kept, in_teasers = choice.choose(layout, shape, chances), kinds.teasers(layout, shape, url)
    is_own = (kept | (chances > _IN_DOUBT)) & ~in_teasers
    if is_listing := kinds.of(layout, shape, hints, kept, in_teasers) is PageType.LISTING:
        is_own &= (shape.linked == 0) & (kept | shape.is_heading) & (np.cumsum(in_teasers) == 0)
    holder = layout.boxes[shape.parent[shape.smallest_box_of(kept)]].element
    shown = () if is_listing else (each for each in holder.select("img") if not each.closest(_AROUND))
    texts = [" ".join(_parts(block)) for block in layout.blocks]
    own = [*title, *(texts[number] for number in np.flatnonzero(is_own)), *(images[each] for each in shown)]
    return Version(_quiet(own), _quiet([*title, *texts, *images.values()]))


def _parts(block: Block) -> Iterator[str]:
    yield block.text
    for node in block.nodes if block.links else ():
        if node.parent and (anchor := node.parent.closest("a")):
            yield f"\0{anchor.attr('href')}\0"


def _quiet(texts: Iterable[str]) -> frozenset[str]:
    return frozenset(without_noise(re.sub(r"\s+", " ", text)) for text in texts)
