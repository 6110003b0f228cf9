"""What a page declares about itself to machines, in meta tags and JSON-LD."""

import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from turbohtml import Document

Node = dict[str, Any]

_MAX_VALUE = 500  # No title, date or byline is longer, and the cut bounds the cost of every pattern.
_MAX_ITEMS = 200
_WORK = re.compile(r"Article|Posting|Recipe|Report|Review$|HowTo$|Episode|Question")


def tidy(text: str) -> str:
    """Return a short value on one line. Templates often escape it twice, or escape it inside JSON."""
    line = " ".join(text.replace("\xad", "").split())[:_MAX_VALUE]
    return html.unescape(line).replace("\xa0", " ").strip()


def letters(text: str) -> str:
    """Return the form in which two spellings of a name or a title compare equal."""
    return re.sub(r"[\W_]+", "", text.casefold())


class Declared:
    def __init__(self, tree: Document, url: str) -> None:
        self._meta = _meta_tags(tree)
        nodes = list(_json_ld(tree))[:_MAX_ITEMS]
        self._by_id = {
            node["@id"]: node for node in nodes if isinstance(node.get("@id"), str) and "name" in node
        }
        self.work = _only_work(nodes)
        self.page = next((node for node in nodes if _type(node).endswith("Page")), {})
        self._site_names = {letters(name) for name in self._names_of_site(nodes, url)} - {""}

    def meta(self, *names: str) -> list[str]:
        """Return the contents of these meta tags, in the order of `names`."""
        return [tidy(content) for name in names for content in self._meta.get(name, ())[:_MAX_ITEMS]]

    def values(self, node: Node, key: str) -> list[str]:
        """Return a property's strings. An object, or a reference to one, stands for its name."""
        found = []
        for value in _listed(node.get(key)):
            if isinstance(value, dict):
                value = value.get("name") or self._by_id.get(str(value.get("@id")), {}).get("name")
            found += [tidy(text[:_MAX_VALUE]) for text in _listed(value)[:10] if isinstance(text, str)]
        return found

    def is_site_name(self, text: str) -> bool:
        return letters(text) in self._site_names

    def _names_of_site(self, nodes: list[Node], url: str) -> Iterator[str]:
        yield from self.meta("og:site_name", "application-name")
        for node in nodes:
            if _type(node) in ("WebSite", "Organization", "NewsMediaOrganization"):
                yield from self.values(node, "name")
        with suppress(ValueError):
            host = (urlsplit(url).hostname or "").removeprefix("www.")
            yield from (host, *host.split(".")[:-1])


def _meta_tags(tree: Document) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for tag in tree.select("meta"):
        name = tag.attr("property") or tag.attr("name")
        if name and (content := tag.attr("content")):
            found.setdefault(name.lower(), []).append(content)
    return found


def _json_ld(tree: Document) -> Iterator[Node]:
    for script in tree.select('script[type="application/ld+json"]')[:_MAX_ITEMS]:
        try:
            data = json.loads(script.text, strict=False)  # Raw newlines in strings are common.
        except ValueError, RecursionError:
            continue
        for top in _objects(data):
            yield top
            yield from _objects(top.get("@graph"))
            yield from _objects(top.get("mainEntity"))


def _only_work(nodes: list[Node]) -> Node:
    """Return the article that the page holds. A page that declares many different ones is a list of them."""
    works = [node for node in nodes if _WORK.search(_type(node))]
    articles = [node for node in works if "headline" in node]
    if len({letters(str(node["headline"])) for node in articles}) > 2:
        return {}
    # A customer's review, or a question in an FAQ, has an author and a date that are not the page's.
    others = [node for node in works if _type(node) not in ("Review", "Question")]
    return next(iter(articles + others), {})


def _type(node: Node) -> str:
    return " ".join(kind for kind in _listed(node.get("@type")) if isinstance(kind, str))


def _objects(value: object) -> list[Node]:
    return [item for item in _listed(value) if isinstance(item, dict)]


def _listed(value: object) -> list[Any]:
    return value[:_MAX_ITEMS] if isinstance(value, list) else [value]
