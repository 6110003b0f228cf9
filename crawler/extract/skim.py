"""Cutting a page down to the tags that can matter to a crawler, before the parser builds its tree.

Most of a parse goes on the text and layout around the links. A search for the few tags that link, or that
hide links, is several times faster, but it cannot see whether a match lies inside another tag's attribute.
So each match is checked for that, and in any doubt the whole page goes to the parser.
"""

import re
from typing import NamedTuple

_END = r"(?=[\s/>])"
# The rest of a tag, as the HTML Standard's tokenizer reads it. A quote opens a value only after "=".
_VALUE = r"""(?:"[^"]*+"|'[^']*+'|(?!["'])[^\s>]*+)"""
_REST = rf"(?:[\s/]*+[^\s/>][^\s/>=]*+(?:\s*+=\s*+{_VALUE}|(?!\s*=)))*+[\s/]*+>"
# The commonest anchor, whose href needs no parser: no entity, no `rel`, and nothing out of the ordinary.
_OTHER = r'(?!href=|rel=)[a-z-]++="[^"]*+"'
_HREF = r'href="(?P<href>[^"&#\0]*+(?:#|(?=")))[^"]*+"'
_PLAIN = rf'(?:class="[^"]*+"\s++)?+(?:{_OTHER}\s++)*+{_HREF}(?:\s++{_OTHER})*+\s*+>'


def _tag(name: str, rest: str | None = _REST, group: str = "") -> str:
    """From just after a tag's first two letters. If `rest` does not match, no group takes part."""
    begun = rf"(?<=(?i:<{name[:2]}))(?i:{name[2:]}){_END}"
    return begun if rest is None else rf"{begun}(?:{rest}(?P<{group or name}>))?"


def _opaque(name: str, group: str = "", inner: str = "!--") -> str:
    """An element whose content holds no links, unless `inner` markup moves its end."""
    content = rf"(?:[^<]++|<(?!(?i:/{name}{_END}|{inner})))*+"
    return _tag(name, rf"{_REST}(?<!/>){content}</(?i:{name}){_REST}", group)


# A group that begins with "_" is dropped. A match with no group is one that only the parser can judge.
_ANCHOR = rf"(?<=[aA][\s/])(?:{_PLAIN}|{_REST}(?P<a>))?"
_OTHER_TAGS = [
    r"(?<=!-)-(?:(?:-?>|(?:[^-]++|-(?!-!?>))*+--!?>)(?P<_comment>))?",
    *map(_tag, ("link", "meta", "area", "base", "html")),
    *map(_opaque, ("title", "iframe")),
    *(_opaque(name, "_" + name) for name in ("script", "style", "textarea")),
    _opaque("template", "_template", "!--|template|script|style|textarea|title|iframe|xmp|no[ef]"),
    _tag("svg", ""),
    *(_tag(name, None) for name in ("frame", "frameset", "noembed", "noframes", "plaintext", "xmp")),
]
# The first three letters turn away end tags, spans and most of the rest, far faster than the branches could.
_MATCHES = re.compile(
    rf"<[!abfhilmnpstxABFHILMNPSTX][^>pd](?:{_ANCHOR}|(?![\s>])(?:{'|'.join(_OTHER_TAGS)}))".encode()
)


class Skimmed(NamedTuple):
    html: bytes  # For the parser.
    hrefs: list[str]  # Of the plain anchors, which `html` leaves out. Fragments are cut to "#".


def skim(html: bytes) -> Skimmed | None:
    """`html` is UTF-8. None if the page must be parsed whole."""
    kept: list[bytes] = []
    hrefs: dict[bytes, None] = {}
    outside = 0  # The last place known to lie outside any tag.
    in_picture = False  # Within an `svg`, a `title` is not the page's, nor opaque.
    for match in _MATCHES.finditer(html):
        if (href := match[1]) in hrefs:
            continue
        start, kind = match.start(), match.lastgroup
        if kind is None or _in_value(html, outside, start, b'"') or _in_value(html, outside, start, b"'"):
            return None
        if html.rfind(b"<", outside, start) > html.rfind(b">", outside, start):
            return None  # Something before it was never closed.
        if kind == "svg":  # Only its name has been matched, so we are still within its tag.
            in_picture, outside = True, start
            continue
        in_picture = in_picture and html.find(b"</svg", outside, start) < 0
        outside = match.end()
        if href is not None:
            hrefs[href] = None
        elif in_picture and match[0].count(b"<") > 2:
            return None
        elif kind[0] != "_" and not (kind == "title" and in_picture):
            kept.append(match[0])
    return Skimmed(b"".join(kept), [href.decode(errors="replace") for href in hrefs])


def _in_value(html: bytes, outside: int, at: int, quote: bytes) -> bool:
    """A value cannot hold its own quote. So if `at` is inside one, the last such quote is what opened it."""
    last = html.rfind(quote, outside, at)
    return last > 0 and html[last - 1] in b"= \t\r\n\f" and html[outside:last].rstrip().endswith(b"=")
