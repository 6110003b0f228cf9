"""The text and metadata of a PDF file."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import takewhile
from statistics import median
from typing import Any, NamedTuple

from crawler.content import byline
from crawler.content.declared import letters, tidy
from crawler.content.metadata import Metadata

_SOFT_HYPHEN = "\ufffe"  # PDFium's mark for a hyphen that ended a line.
_LINE = re.compile(r"[^\r\n\ufffe]+\ufffe?")
_BREAK = re.compile(r"(.)\ufffe (.)")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\xad\ud800-\udfff\uffff]")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"})
_NUMBER = re.compile(r"\d+|^[ivx]+$")
_ITEM = re.compile(r"[•◦▪●*–-] |\d{1,2}[.)] ")
_PLACEHOLDER = re.compile(
    r"^microsoft \w+ - |untitled|unbenannt|\.[a-z]{2,4}$|\\|^\S*_\S*$"
    r"|^(?:powerpoint )?(?:document|presentation|slide|title)? ?\d*$",
    re.I,
)
_EDGE = 2  # How many lines at a page's top, and at its foot, may be running heads.
_MIN_REPEATS = 3
_MAX_HEADLINE = 200


class Unreadable(Exception):
    """The file is damaged, or needs a password."""


class _Line(NamedTuple):
    """Lengths are in points, from the page's bottom left corner."""

    text: str
    left: float
    right: float
    bottom: float
    height: float


def read(data: bytes) -> tuple[str, Metadata]:
    """Return the paragraphs, with a blank line between each two, and the metadata."""
    # It comes with the `export` extra.
    import pypdfium2  # type: ignore[import-untyped, unused-ignore]

    try:
        with closing(pypdfium2.PdfDocument(data)) as document:
            pages = [_read_page(page) for page in document]
            title, author = _info(document, "Title"), _info(document, "Author")
    except pypdfium2.PdfiumError as error:
        raise Unreadable(str(error)) from error
    headline = _headline(pages) if _PLACEHOLDER.search(title) else title
    text = "\n\n".join(_paragraphs(_without_running_heads(pages)))
    # A file's creation date is that of its last build, or of this very download, so it is not `published`.
    return text, Metadata(headline, author=byline.joined([author]))


def _info(document: Any, key: str) -> str:
    try:
        return tidy(_CONTROL.sub("", document.get_metadata_value(key)))
    except UnicodeError:
        return ""


def _read_page(page: Any) -> list[_Line]:
    with closing(page), closing(page.get_textpage()) as characters:
        return list(_lines(characters))


def _lines(characters: Any) -> Iterator[_Line]:
    last_index = characters.count_chars() - 1
    for match in _LINE.finditer(characters.get_text_range()):
        if text := " ".join(_CONTROL.sub("", match[0]).translate(_LIGATURES).split()):
            # The spaces that PDFium infers have no box.
            start, end = match.end() - len(match[0].lstrip()), match.start() + len(match[0].rstrip()) - 1
            left, bottom, _, top = characters.get_charbox(min(start, last_index), loose=True)
            right = characters.get_charbox(min(end, last_index), loose=True)[2]
            yield _Line(text, left, right, bottom, top - bottom)


def _without_running_heads(pages: list[list[_Line]]) -> list[list[_Line]]:
    """Drop the lines at a page's edge that recur, but for their numbers, at the same height on other pages."""
    edges = [_edge_lines(page) for page in pages]
    counts = Counter(key for edge in edges for key in {_pattern(line) for line in edge})
    enough = 2 if len(pages) == 2 else _MIN_REPEATS
    return [
        [line for line in page if line not in edge or counts[_pattern(line)] < enough]
        for page, edge in zip(pages, edges, strict=True)
    ]


def _edge_lines(page: list[_Line]) -> list[_Line]:
    upward = sorted(page, key=lambda line: line.bottom)
    usual = median(line.height for line in page) if page else 0.0
    # "Chapter 2" recurs like a running head, but in larger type.
    return [line for line in upward[:_EDGE] + upward[-_EDGE:] if line.height <= 1.3 * usual]


def _pattern(line: _Line) -> tuple[str, float]:
    return _NUMBER.sub("#", line.text), round(line.bottom, 0)


def _paragraphs(pages: list[list[_Line]]) -> Iterator[str]:
    paragraph: list[_Line] = []
    for page in pages:
        leading = _leading(page)
        for line in page:
            if paragraph and not _continues(paragraph[-1], line, leading):
                yield _joined(paragraph)
                paragraph = []
            paragraph.append(line)
    if paragraph:
        yield _joined(paragraph)


def _leading(page: list[_Line]) -> float:
    """Return the page's commonest step from one line down to the next."""
    steps = Counter(round(page[n - 1].bottom - page[n].bottom, 0) for n in range(1, len(page)))
    return next((step for step, _ in steps.most_common() if step > 0), 0.0)


def _continues(previous: _Line, line: _Line, leading: float) -> bool:
    if previous.text.endswith(_SOFT_HYPHEN):
        return True
    step = previous.bottom - line.bottom
    if step <= 0:  # A new column or page.
        return line.text[0].islower() and not previous.text.endswith((".", "!", "?"))
    if _ITEM.match(line.text) or abs(previous.height - line.height) > 0.3 * line.height:
        return False
    if step > 1.25 * max(line.height, min(leading, 2.2 * line.height)):
        return False
    # A line that had room for the next word was ended on purpose.
    word = (line.right - line.left) * len(line.text.split()[0]) / len(line.text)
    return previous.right + word + 3 * line.height > line.right


def _joined(lines: list[_Line]) -> str:
    return _BREAK.sub(_rejoined, " ".join(line.text for line in lines)).replace(_SOFT_HYPHEN, "-")


def _rejoined(match: re.Match[str]) -> str:
    """The hyphen is part of a compound where the case changes, as in "non-English", or beside a digit."""
    before, after = match.groups()
    is_one_word = (before + after).isalpha() and (after.islower() or before.isupper())
    return before + after if is_one_word else f"{before}-{after}"


def _headline(pages: list[list[_Line]]) -> str | None:
    """Return the opening lines, if they are short and in the first page's largest type."""
    lines = pages[0] if pages else []
    if not lines:
        return None
    tallest = max(line.height for line in lines)
    opening = list(takewhile(lambda line: line.height > 0.9 * tallest, lines))
    text = _joined(opening)
    return text if len(opening) < len(lines) and letters(text) and len(text) <= _MAX_HEADLINE else None
