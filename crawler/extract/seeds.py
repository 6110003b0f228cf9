"""Seed lists, as people save them: plain lists and tables, in any of the usual dressings."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple, TextIO

from crawler.errors import UsageError, hide_credentials
from crawler.extract import files
from crawler.model import LONGEST_URL
from crawler.policy import domains, urls

_LONGEST_LINE = 100_000
_SAMPLE = 200
_MOST_REPORTED = 100
_OLD_WORKBOOK = "\ufffd\ufffd\x11\ufffd"  # How an .xls file starts, read as UTF-8.
WRAPPING = " \t\r\n\xa0\u200b\ufeff\"'‘’“”<>"
_SCHEME = re.compile(r"https?:[/\\]", re.I)
_CREDENTIALS = re.compile(r"[^/?#\\]*@")
_LOGIN = re.compile(r"https?:[/\\]+[^/?#\\]*@|(?!mailto:)(//)?[^/?#\\:]*:[^/?#\\]*@", re.I)
_NAME = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")
_COMMENT = re.compile(r"\s#.*")
_CELL_ERROR = re.compile(r'"?#(N/A|[A-Z/0]+[!?])"?[,;\t|]')  # As a spreadsheet writes it: no comment.
_HEADING = re.compile(
    r"((seed|start|site|page|home ?page|web ?site|web)[ _-]?)?"
    r"(ur[li]|link|seed|domain|host|origin|web ?site|site|home ?page|web address)([ _-]?name)?s?",
    re.I,
)


class Seed(NamedTuple):
    url: str
    host: str
    bare: bool  # Written with no scheme.

    @property
    def spellings(self) -> list[str]:
        return [self.url, "http" + self.url.removeprefix("https")] if self.bare else [self.url]


class Unusable(NamedTuple):
    where: str
    text: str
    why: str


class _HasLogin(ValueError):
    """It would be a seed, but for its `user:password@`."""


def parse(text: str) -> Seed:
    """One seed as it was typed. Raises ValueError, with the reason, if it is none."""
    text = text.strip(WRAPPING)
    if "\ufffd" in text:
        raise ValueError("it is not UTF-8: save the file as UTF-8")
    if len(text.split()) > 1:
        raise ValueError("it has a space in it: give one URL to a line, and write a space as %20")
    if _LOGIN.match(text):
        raise _HasLogin(
            "a seed cannot hold a login: take it out, and give it under `sites:` in a settings file, "
            "as `login: user:password` below the host's name"
        )
    bare = not _SCHEME.match(text)
    if bare:
        text = text.removeprefix("//")
    url = urls.resolve("https://" + text if bare else text, "about:blank")
    if url is None or not _is_host(host := urls.host_of(url), text if bare else None):
        raise ValueError("it is not an http(s) URL or a domain")
    if len(url) > LONGEST_URL:
        raise ValueError(f"it is longer than {LONGEST_URL:,} characters")
    return Seed(url, host, bare)


def typed(text: str) -> Seed:
    try:
        return parse(text)
    except ValueError as error:
        raise UsageError(f"{hide_credentials(text)[:200]}: {error}") from None


def _is_host(host: str, bare: str | None) -> bool:
    """With no scheme to show intent, "Total", "3.14" and "me@example.org" must not pass for hosts."""
    if bare is None:
        return ":" in host or bool(_NAME.fullmatch(host))
    if domains.is_address(host):
        return bare.startswith(("[", host))
    named = "." in host or host == "localhost"
    return named and not _CREDENTIALS.match(bare) and bool(_NAME.fullmatch(host))


def _score(cell: str) -> int:
    """2 for a URL, 1 for a bare domain, 0 for anything else."""
    try:
        return 1 if parse(cell).bare else 2
    except _HasLogin:  # It must be reported, and not be passed over as a title.
        return 2 if _SCHEME.match(cell.strip(WRAPPING)) else 0
    except ValueError:
        return 0


def from_file(path: str, log: Callable[[str], None], *, alone: bool) -> Iterator[Seed]:
    """`alone`: there are no other seeds, so a file with none is an error."""
    usable = unusable = 0
    with files.opened(path) as file:
        for entry in read(file, name := files.title(path)):
            if isinstance(entry, Seed):
                usable += 1
                yield entry
            elif (unusable := unusable + 1) <= _MOST_REPORTED:
                log(f"{entry.where}: skipped {hide_credentials(entry.text.strip())[:100]!r}: {entry.why}")
    if unusable > _MOST_REPORTED:
        log(f"{name}: skipped {unusable - _MOST_REPORTED:,} more.")
    if alone and not usable:
        raise UsageError(f"no valid seed in {name}: give one URL or domain to a line")


def read(file: TextIO, name: str) -> Iterator[Seed | Unusable]:
    """Every seed in a file, and every line that should have been one."""
    try:
        lines = _lines(file, name)
        sample = list(islice(lines, _SAMPLE))
        delimiter = _delimiter([line for line in sample if not _is_blank(line)], name)
        cells = _table(sample, lines, delimiter, name) if delimiter else _list(chain(sample, lines))
        for number, cell in cells:
            try:
                yield parse(cell)
            except ValueError as error:
                yield Unusable(f"{name}, line {number}", cell.strip(), str(error))
    except csv.Error as error:
        raise UsageError(f"cannot read the seeds in {name}: {error}") from None


def _lines(file: TextIO, name: str) -> Iterator[str]:
    number = 0
    while line := file.readline(_LONGEST_LINE):
        number += 1
        if number == 1 and line.startswith(_OLD_WORKBOOK):
            raise UsageError(f"{name} is a workbook: save its seeds as CSV")
        if "\0" in line:
            raise UsageError(f"{name}, line {number}: this is not text: save the file as UTF-8")
        if len(line) == _LONGEST_LINE:
            raise UsageError(f"{name}, line {number}: longer than {_LONGEST_LINE:,} characters")
        yield line.lstrip("\ufeff")


def _is_blank(line: str) -> bool:
    return line.strip(WRAPPING + ",;\x1a")[:1] in ("", "#") and not _CELL_ERROR.match(line)


def _list(lines: Iterator[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines, 1):
        if not _is_blank(line) and not _HEADING.fullmatch(line.strip(WRAPPING)):
            yield number, _COMMENT.sub("", line).strip().rstrip(",;")


def _delimiter(lines: Sequence[str], name: str) -> str | None:
    """What separates this file's columns, or None for a plain list, whose URLs may hold commas."""
    is_table = bool(re.search(r"\.[ct]sv(\.\w+)?$", name, re.I))
    texts = [_COMMENT.sub("", line).strip().rstrip(",;") for line in lines]
    whole = sum(map(bool, map(_score, texts)))
    best, most = None, 0
    for delimiter in "\t;,|":
        rows = [row for line in texts if len(row := _cells(line, delimiter)) > 1]
        usable = sum(any(map(_score, row)) for row in rows)
        headed = any(map(_is_heading, rows))
        # "https://example.org/,Example" reads as one URL too. A table has its delimiter on every line.
        even = len(rows) >= whole and len({len(row) for row in rows}) == 1
        if even and not headed and not is_table and len(rows) == whole > 1 and _named_cells(rows):
            raise UsageError(
                f"{name}: cannot tell whether {delimiter!r} separates columns or is part of each URL. "
                "Add a header line: 'url' for a plain list, or the columns' names for a table"
            )
        if usable > most and (headed or usable > whole or (even and is_table)):
            best, most = delimiter, usable
    single_heading = any(_HEADING.fullmatch(text.strip(WRAPPING)) for text in texts[:1])
    return None if single_heading else best


def _named_cells(rows: Sequence[Sequence[str]]) -> bool:
    """Does each URL seem to end before the delimiter, as in "https://example.org/,Example"?"""
    return all(row[0].endswith(("/", ".html", ".htm")) for row in rows)


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _is_heading(row: Sequence[str]) -> bool:
    return not any(map(_score, row)) and any(_HEADING.fullmatch(cell.strip(WRAPPING)) for cell in row)


def _table(sample: list[str], rest: Iterator[str], delimiter: str, name: str) -> Iterator[tuple[int, str]]:
    rows = [_cells(line, delimiter) for line in sample if not _is_blank(line)]
    column = _column(rows, name)
    # An unpaired quote in a comment would swallow the rows below it.
    lines = ("\n" if line.lstrip().startswith("# ") else line for line in chain(sample, rest))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=False)
    begun = False
    first = 1
    for row in reader:
        cell = row[column] if column < len(row) else row[0] if len(row) == 1 else ""
        if reader.line_num > first and _swallows_seeds(row, delimiter):
            raise UsageError(f"{name}, line {first}: a quote opens here and takes in the seeds below it")
        # Titles and the header come before the first row that has anything like a URL.
        begun = begun or (len(row) > 1 and any(map(_score, row))) or _score(cell) == 2
        if begun and not _is_blank(delimiter.join(row)) and not _HEADING.fullmatch(cell.strip(WRAPPING)):
            yield first, cell if cell.strip() else delimiter.join(row) + " "
        first = reader.line_num + 1


def _swallows_seeds(row: Sequence[str], delimiter: str) -> bool:
    later_lines = (cell.partition("\n")[2] for cell in row)
    return any(_score(text) for lines in later_lines for text in re.split(f"[\n{delimiter}]", lines))


def _column(rows: Sequence[Sequence[str]], name: str) -> int:
    """The column that holds the seeds: the one whose heading says so, or else the most like URLs."""
    scores: Counter[int] = Counter()
    for row in rows:
        for index, cell in enumerate(row):
            scores[index] += _score(cell)
    heading = [cell.strip(WRAPPING).lower() for cell in next(filter(_is_heading, rows), ())]
    usable = [index for index, score in scores.most_common() if score]
    named = [index for index in usable if index < len(heading) and _HEADING.fullmatch(heading[index])]
    best, *others = [index for index in named if heading[index] in ("url", "seed")] or named or usable or [0]
    if others and scores[others[0]] * 4 > scores[best] * 3:
        first, second = sorted((best + 1, others[0] + 1))
        raise UsageError(f"{name}: columns {first} and {second} both hold URLs: head the right one 'url'")
    return best
