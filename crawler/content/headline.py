"""A page's own title, without the name of its site."""

import re

from turbohtml import Document, Element

from crawler.content.declared import Declared, letters, tidy
from crawler.content.ownership import MAX_CANDIDATES, names

_SEPARATOR = re.compile(r"( [-–—·•»«›/~]+ | ?[|｜] ?| :: )")
_MASTHEAD = re.compile(r"logo|site-?(?:title|name)|brand|blog-?name")
_MAX_LENGTH = 250


def find(tree: Document, declared: Declared) -> tuple[str | None, Element | None]:
    """Return the headline, and the heading that shows it if one does."""
    titles = _titles(tree, declared)
    headings = _headings(tree, "h1", declared)
    if agreed := _agreed(headings, titles):
        return agreed
    if agreed := _agreed(_headings(tree, "h2", declared), titles):
        return agreed
    # Many themes put the site's name in the only h1, and at the end of the title.
    endings = {letters(_SEPARATOR.split(title)[-1]) for title in titles}
    if len({text for text, _ in headings}) == 1 and letters(headings[0][0]) not in endings:
        return headings[0]
    bare = (_without_site(title, declared) for title in titles)
    return next(filter(None, bare), None), headings[0][1] if headings else None


def _titles(tree: Document, declared: Declared) -> list[str]:
    titles = declared.values(declared.work, "headline")[:1] + declared.meta("og:title", "twitter:title")[:2]
    if (tag := tree.select_one("title")) and not tag.closest("svg"):
        titles.append(tidy(tag.text))
    return titles


def _headings(tree: Document, tag: str, declared: Declared) -> list[tuple[str, Element]]:
    found = []
    for heading in tree.select(tag)[:MAX_CANDIDATES]:
        if _MASTHEAD.search(names(heading)) or heading.select_one('a[href="/"], a[rel~=home]'):
            continue
        text = _shown_text(heading)
        if letters(text) and len(text) <= _MAX_LENGTH and not declared.is_site_name(text):
            found.append((text, heading))
    return found


def _shown_text(heading: Element) -> str:
    # `text` would run the words on either side of a line break together, and include an icon's style sheet.
    has_markup = heading.select_one("br, div, p, style, script")
    return tidy(heading.to_text() if has_markup else heading.text).rstrip("¶\u200b\uf0c1 ").removesuffix(" #")


def _agreed(headings: list[tuple[str, Element]], titles: list[str]) -> tuple[str, Element] | None:
    """Return the longest heading that is most of a title, or its first part. The rest is the site's."""
    starts = {letters(_SEPARATOR.split(title)[0]) for title in titles}
    wholes = [letters(title) for title in titles]
    for text, heading in sorted(headings, key=lambda pair: -len(pair[0])):
        key = letters(text)
        if key in starts or any(key in whole and 2 * len(key) > len(whole) for whole in wholes):
            return text, heading
    return None


def _without_site(title: str, declared: Declared) -> str:
    parts = _SEPARATOR.split(title)  # Text at the even places, separators at the odd.
    if declared.is_site_name(title):
        return ""
    if len(parts) == 1:
        return title
    if declared.is_site_name(parts[0]):
        return "".join(parts[2:])
    # A dash may belong to the title, so what follows one must look like a name: short, and the shorter side.
    rest, separator, last = "".join(parts[:-2]), parts[-2], parts[-1]
    if declared.is_site_name(last) or "|" in separator or (len(last.split()) <= 3 and len(last) < len(rest)):
        return rest
    return title
