"""A page's headline, date and author. Each is None unless the page says it: a guess would spoil a corpus."""

from typing import NamedTuple

from turbohtml import Document

from crawler.content import byline, headline, published
from crawler.content.declared import Declared
from crawler.content.ownership import Ownership


class Metadata(NamedTuple):
    headline: str | None = None  # Without the site's name.
    published: str | None = None  # The day of first publication, as YYYY-MM-DD.
    author: str | None = None  # Several are joined by "; ".


def of(tree: Document, url: str) -> Metadata:
    """Read a page's metadata, and leave its tree unchanged."""
    declared = Declared(tree, url)
    title, heading = headline.find(tree, declared)
    own = Ownership(tree, heading)
    return Metadata(title, published.find(declared, own, url), byline.find(declared, own))
