"""The images, video and sound that a page shows."""

import re
from collections.abc import Iterable, Iterator

from crawler.extract.markup import Element

# A URL runs to the next space, commas and all, unless it ends in one (HTML Standard, "parse a srcset").
_CANDIDATE = re.compile(r"([^\s,]\S*+)(?:(?<=,)|[^,]*+)", re.ASCII)
_IMAGE_METAS = ("og:image", "og:image:url", "og:image:secure_url")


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
                for candidate in _CANDIDATE.finditer(get(prefix + "srcset") or ""):
                    yield "image", candidate[1].rstrip(",")
        elif tag == "meta" and get("property") in _IMAGE_METAS:
            yield "image", get("content") or ""
