"""The images, video and sound that a page shows, and the other files that it needs."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from crawler.extract import styles
from crawler.extract.markup import TEXT, Element

# A URL runs to the next space, commas and all, unless it ends in one (HTML Standard, "parse a srcset").
_CANDIDATE = re.compile(r"([^\s,]\S*+)(?:(?<=,)|[^,]*+)", re.ASCII)
_IMAGE_METAS = ("og:image", "og:image:url", "og:image:secure_url")
_ICONS = frozenset({"icon", "apple-touch-icon", "apple-touch-icon-precomposed", "mask-icon"})
# A static import of a URL. A bare name means nothing without an import map, and `import(...)` may never run.
_IMPORT = re.compile(r"""(?<![\w$.'"])(?:from|import)\s*(["'])((?:\.{0,2}/|https?://)[^"'\s]{1,2000})\1""")


def embedded(elements: Iterable[Element]) -> Iterator[tuple[str, str]]:
    """Each file's family of media types, and its href as written."""
    player = "video"  # A `source` with a `src` belongs to the latest of these.
    for tag, attributes in elements:
        get = attributes.get
        if tag == "video" or tag == "audio":
            player = tag
        if tag in ("img", "source", "video", "audio"):
            # Pages that load lazily keep the real address in data-src, for a script to move.
            for prefix in ("", "data-"):
                yield "image" if tag == "img" else player, get(prefix + "src") or ""
                yield "image", get(prefix + "poster") or ""
                yield from _candidates(get(prefix + "srcset"))
        elif tag == "meta" and get("property") in _IMAGE_METAS:
            yield "image", get("content") or ""


def _candidates(srcset: str | None) -> Iterator[tuple[str, str]]:
    return (("image", candidate[1].rstrip(",")) for candidate in _CANDIDATE.finditer(srcset or ""))


def needed(elements: Sequence[Element]) -> Iterator[tuple[str, str]]:
    """As `embedded`, for a page's requisites. Its images come last, since a limit may cut the list short."""
    for tag, attributes in elements:
        get = attributes.get
        if tag == "link":
            yield from _linked(attributes)
        elif tag == "style":
            yield from styles.in_element(get(TEXT) or "")
        elif tag == "script":
            yield "script", get("src") or ""
            if get("type") == "module":
                yield from imported(get(TEXT) or "")
    for tag, attributes in elements:
        get = attributes.get
        yield from styles.in_attribute(get("style") or "")
        yield "image", get("background") or ""
        if tag in ("input", "image", "use"):
            yield "image", get("src") or get("href") or get("xlink:href") or ""
        elif tag == "object" and (get("type") or "").startswith("image/"):
            yield "image", get("data") or ""
    shown = embedded(element for element in elements if element[0] != "meta")
    yield from (each for each in shown if each[0] == "image")


def _linked(attributes: Mapping[str, str | None]) -> Iterator[tuple[str, str]]:
    rels, href = (attributes.get("rel") or "").lower().split(), attributes.get("href") or ""
    if "stylesheet" in rels:
        yield "style", href
    elif "modulepreload" in rels:
        yield "script", href
    elif "preload" in rels:
        yield (attributes.get("as") or "").lower(), href
        yield from _candidates(attributes.get("imagesrcset"))
    elif "prefetch" in rels and href.endswith((".js", ".css")):  # An app needs them to follow a link.
        yield "script" if href.endswith(".js") else "style", href
    elif not _ICONS.isdisjoint(rels):
        yield "image", href


def imported(script: str) -> Iterator[tuple[str, str]]:
    """The modules that a script imports. It is not parsed, so an import in a comment counts too."""
    return (("script", found[2]) for found in _IMPORT.finditer(script))
