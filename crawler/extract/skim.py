"""Cutting a page down to the tags that can matter to a crawler, before the parser builds its tree.

Most of a parse goes on the text and layout around the links. A search for the few tags that link, or that
hide links, is several times faster, but it cannot see whether a match lies inside another tag's attribute.
So each match is checked for that, and in any doubt the whole page goes to the parser.
"""

import re
from html import unescape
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
# What an anchor holds, if that is only text and tags which neither end it nor change how text is read.
_UNRULY = "a|script|style|textarea|template|title|iframe|xmp|no[a-z]++|plaintext|select|t[dhr]|table|math"
_TAME = rf"""</?+(?!(?i:{_UNRULY}){_END})[a-zA-Z][^<>"'\0]*+(?:(?<==)"[^<>"\0]*+"[^<>"'\0]*+)*+>"""
_USUAL = r'<(?:span|code)(?: class="[\w -]*+")?+>|</(?:span|code)>'  # Tame too, and far quicker to tell.
_HELD = re.compile(rf"([^<\0]*+(?:(?!</a>)(?:{_USUAL}|{_TAME})[^<\0]*+)*+)</[aA]\s*+>".encode())
_TAGS = re.compile(rb"<[^>]*+>")


class Skimmed(NamedTuple):
    html: bytes  # For the parser.
    hrefs: list[str]  # Of the plain anchors, which `html` leaves out. Fragments are cut to "#".
    texts: list[str]  # Theirs, if they were asked for.


def skim(html: bytes, *, anchors: bool = False) -> Skimmed | None:
    """`html` is UTF-8. None if the page must be parsed whole.

    With `anchors`, each has its text and none is dropped as a repeat, but those that are only a fragment are.
    An anchor that a tree would split in two, for being badly nested, stays one.
    """
    kept: list[bytes] = []
    hrefs: dict[bytes, None] = {b"#": None} if anchors else {}
    texted: list[bytes] = []  # Each href, and then what its anchor holds.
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
        if anchors and kind in ("href", "a", "base"):
            if kind == "base" or not (held := _HELD.match(html, outside)):
                return None  # Under a base, a fragment leads to another page.
            if href is None:
                kept.append(html[start : held.end()])
            else:
                texted += (href, held[1])
        elif href is not None:
            hrefs[href] = None
        elif in_picture and match[0].count(b"<") > 2:
            return None
        elif kind[0] != "_" and not (kind == "title" and in_picture):
            kept.append(match[0])
    found = [href.decode(errors="replace") for href in (texted[::2] if anchors else hrefs)]
    return Skimmed(b"".join(kept), found, _texts(texted[1::2]) if texted else [])


def _texts(held: list[bytes]) -> list[str]:
    return unescape(_TAGS.sub(b"", b"\0".join(held)).decode(errors="replace")).split("\0")


def _in_value(html: bytes, outside: int, at: int, quote: bytes) -> bool:
    """A value cannot hold its own quote. So if `at` is inside one, the last such quote is what opened it."""
    last = html.rfind(quote, outside, at)
    return last > 0 and html[last - 1] in b"= \t\r\n\f" and html[outside:last].rstrip().endswith(b"=")
