"""What a page asks of crawlers, in `<meta name="robots">` and `X-Robots-Tag`."""

import re
from collections.abc import Sequence

_WORDS = re.compile(r"[\w-]+")
_ADDRESSEE = re.compile(r"\s*([\w*-]+)\s*:(.*)")
_WITH_VALUE = frozenset({"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"})
_VALUES = re.compile(rf"(?:{'|'.join(_WITH_VALUE)})\s*:\s*[\w-]*")


def _words(text: str) -> set[str]:
    words = set(_WORDS.findall(_VALUES.sub("", text)))  # The "none" of max-image-preview is not `none`.
    return words | {"noindex", "nofollow"} if "none" in words else words


def bars(directives: set[str], media_type: str) -> bool:
    """Is a file of this type to be kept out of the archive?"""
    return "noindex" in directives or ("noimageindex" in directives and media_type.startswith("image/"))


def from_meta(name: str, content: str, tokens: Sequence[str]) -> set[str]:
    name = name.strip().lower()
    return _words(content.lower()) if name == "robots" or name in tokens else set()


def from_header(value: str, tokens: Sequence[str]) -> set[str]:
    """An agent's name limits what follows it, up to the next name or the end of its header line."""
    found: set[str] = set()
    for line in value.lower().split("\n"):
        for_us = True
        for part in line.split(","):
            if (named := _ADDRESSEE.match(part)) and named[1] not in _WITH_VALUE:
                for_us, part = named[1] in (*tokens, "*", "robots"), named[2]
            if for_us:
                found |= _words(part)
    return found
