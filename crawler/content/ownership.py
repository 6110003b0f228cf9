"""Which elements speak of the page itself, and not of a comment, a sidebar or another post."""

import re
from collections.abc import Iterator
from itertools import islice

from turbohtml import Document, Element

# Judging an element may cost a pass over the page, so only this many are judged.
MAX_CANDIDATES = 20
_MAX_DEPTH = 40
_FOREIGN_TAGS = frozenset({"aside", "nav", "blockquote", "figure", "form"})
_FOREIGN_NAMES = re.compile(
    r"comment(?!ary)|kommentar|repl(?:y|ies)|sidebar|related|recommend|popular|latest|recent|teaser|trending"
    r"|testimonial|(?<!p)review|card|carousel|slider|menu|caption|credit|(?:site|page)-footer|wp-block-query"
)
# Classes that do not say what an element is: a post's own tags, its state, and hCard's root.
_INCIDENTAL = re.compile(r"(?<!\S)(?:tag|category|has|no|with)-\S*|vcard|h-card")


def names(element: Element) -> str:
    """Return the words that the page's author labelled an element with."""
    return " ".join((element.attr(name) or "")[:300] for name in ("class", "id", "itemprop")).lower()


class Ownership:
    def __init__(self, tree: Document, heading: Element | None) -> None:
        self._tree = tree
        # What holds the headline is the page's own, even if a theme calls it `content-sidebar-wrap`.
        self._spine = set(heading.ancestors) if heading else set()

    def select(self, selector: str) -> Iterator[Element]:
        """Yield the page's own elements that match, in document order."""
        return filter(self._is_own, self._tree.select(selector)[:MAX_CANDIDATES])

    def _is_own(self, element: Element) -> bool:
        for node in (element, *islice(element.ancestors, _MAX_DEPTH)):
            if not isinstance(node, Element) or node.tag == "body" or node in self._spine:
                break
            if _is_foreign(node) or _is_teaser(node):
                return False
        return True


def _is_foreign(element: Element) -> bool:
    return element.tag in _FOREIGN_TAGS or bool(_FOREIGN_NAMES.search(_INCIDENTAL.sub("", names(element))))


def _is_teaser(element: Element) -> bool:
    """An entry in a list of posts has a heading that links to the post."""
    if element.tag not in ("article", "li", "a") and "hentry" not in names(element):
        return False
    heading = element.select_one("h1, h2, h3, h4, h5")
    if heading is None:
        return False
    return element.tag == "a" or heading.select_one('a[href]:not([href^="#"])') is not None
