"""A URL's template: what it shares with its like. `/news/2027/oak?view=map&id=2` has `/news/#/*?id=#&view=map`.

`*` stands for a name, `#` for a number or a token, and `**` for any more folders.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote_plus

from crawler.policy import urls

_NAMED_FOLDERS = 3
_MOST_KEYS = 6
_MOST_WORDS = 12  # In one position. With more, they are names of things and not kinds of page.

_FOLDER = re.compile(r"[A-Za-z_.~@+-][A-Za-z_.:~@+]{0,30}\d?(?:-[A-Za-z]{1,12})?")
_VERB = re.compile(r"[a-z_-]{1,16}")
_NUMBER = re.compile(r"[\d.,:_-]+|(?=[a-f]*\d)[\da-f-]{7,}", re.A)
_TOKEN = re.compile(r"(?=[\D]*\d)(?:[\da-f-]{16,}|(?=[\d_]*[a-z])\w{20,})", re.A | re.I)
_LEAF = re.compile(r"((?:[A-Z][A-Za-z_]{0,30}:)?).*?((?:\.[a-z]{1,5})?)", re.S)
_PAGING = re.compile(
    r"(?:/|[?&]\w{0,12})(?:page|paged|pg|p|start|offset|from|skip|after|before|cursor)[=/](?![01](?:[/&]|$))",
    re.I,
)
_PIECE = re.compile(r"/[^/?]*|[?&][^&]*")
_DIGITS = re.compile(r"\d+")
_WORDS = re.compile(r"[a-z]+")
_HINTS = frozenset(re.sub("#.*", "", Path(__file__).with_name("hints.txt").read_text()).split())


class Piece(NamedTuple):
    """A segment of a path, or a parameter of a query, with the mark before it."""

    general: str
    word: str | None = None  # How it is written if its own word is kept.


def _parameters(query: str) -> list[tuple[str, str]]:
    return [each.partition("=")[::2] for each in re.split("[&;]", query) if each]


def _plain(text: str) -> str:
    return unquote_plus(text).replace("_", " ")


def _subject(target: str) -> str:
    """What a URL is about: the first value of its query, or else the last name in its path."""
    path, _, query = target.partition("?")
    return _plain(query.partition("&")[0].partition("=")[2] or path.rstrip("/").rpartition("/")[2])


def is_paged(target: str) -> bool:
    """Does it ask for a later part of a list or of a long text?"""
    return _PAGING.search(target) is not None


def is_view(target: str, via: str) -> bool:
    """Does it seem to be another view of the page that links to it, such as its history? Both are targets."""
    path, _, query = target.partition("?")
    if is_paged(target):
        return False
    if query and via == path:
        return True
    names = [path.rstrip("/").rpartition("/")[2], *(value for _, value in _parameters(query))]
    subject = _subject(via)
    return len(subject) > 1 and subject in map(_plain, names)


def pieces(target: str, via: str | None = None) -> Iterator[Piece]:
    """`via` is the target of the page that it is a view of, if it is one."""
    path, _, query = target.partition("?")
    *folders, leaf = path.removesuffix("/")[1:].split("/")
    named = list(map(_folder, folders[:_NAMED_FOLDERS]))
    yield from named
    if len(folders) > _NAMED_FOLDERS:
        yield Piece("/**")
    subject = _subject(via) if via else None
    # In /post/17/print the last word says what kind of page it is. In /2027/01/oak it does not.
    follows_a_name = bool(folders) and _folder(folders[-1]).word is None and named.count(Piece("/#")) < 2
    if leaf:
        may_be_kind = leaf.isalpha() if follows_a_name and not query else bool(query) and len(folders) < 2
        yield Piece(_leaf(leaf), _folder(leaf).word if may_be_kind and _plain(leaf) != subject else None)
    if path.endswith("/"):
        yield Piece("/")
    parameters = sorted({_DIGITS.sub("#", key[:40]): value for key, value in _parameters(query)}.items())
    for index, (key, value) in enumerate(parameters[:_MOST_KEYS]):
        start = f"{'&' if index else '?'}{key}="
        may_be_kind = (len(parameters) > 1 or via is not None) and _plain(value) != subject
        word = start + value if may_be_kind and _VERB.fullmatch(value) and value != "-" else None
        if value in ("0", "1") and is_paged(start + "#"):  # The first part is usually the same as the whole.
            word = start + value
        yield Piece(start + ("#" if _NUMBER.fullmatch(value) else "*"), word)


def _folder(name: str) -> Piece:
    if _NUMBER.fullmatch(name):
        return Piece("/#")
    return Piece("/*", "/" + name if _FOLDER.fullmatch(name) else None)


def _leaf(name: str) -> str:
    """It keeps its extension, and a prefix such as a wiki's `Talk:`."""
    parts = _LEAF.fullmatch(name)
    assert parts is not None
    prefix, extension = parts.groups()
    return f"/{prefix}{'#' if _NUMBER.fullmatch(name.removesuffix(extension)) else '*'}{extension}"


class Vocabulary:
    """Owns the words that an origin's templates keep. After each beginning, only the first few are kept."""

    __slots__ = ("_beginnings", "_branches")

    def __init__(self) -> None:
        self._beginnings: set[str] = set()
        self._branches: Counter[str] = Counter()

    def add(self, template: str) -> None:
        beginning = ""
        for piece in _PIECE.findall(template):
            if beginning + piece not in self._beginnings:
                self._beginnings.add(beginning + piece)
                self._branches[beginning] += 1
            beginning += piece

    def template(self, its_pieces: Iterator[Piece]) -> str:
        name = ""
        for general, word in its_pieces:
            is_kept = word and (name + word in self._beginnings or self._branches[name] < _MOST_WORDS)
            name += word if word and is_kept else general
        return name


@lru_cache(4096)
def features(template: str) -> list[str]:
    """What a template may have in common with others, whose yield then says what to expect of it."""
    path, _, query = template.partition("?")
    parts = _PIECE.findall(path)
    keys = "?" + "&".join(key for key, _ in _parameters(query)) if query else ""
    folders = ["".join(parts[:count]) + "/" + keys for count in range(1, len(parts))]
    words = [f"{key}={value}" for key, value in _parameters(query) if value not in "*#"]
    shape = "".join(part if part in ("/", "/#") or "*" in part else "/*" for part in parts)
    return [*folders, *words, *filter(None, [keys]), shape + keys]


@lru_cache(4096)
def has_hint(template: str) -> bool:
    return not _HINTS.isdisjoint(_WORDS.findall(template.lower()))


def stem(target: str) -> str:
    """The same for all forms of a target that differ only in tokens, or in the order of their parts."""
    path, _, query = target.partition("?")
    if not query:
        return "/".join(sorted(re.split("[/,+]", path)))
    kept = ((key, value) for key, value in _parameters(query) if not _TOKEN.fullmatch(value))
    parts = sorted(f"{key}={part}" for key, value in kept for part in re.split(r"[,+|]|%2C", value))
    return f"{path}?{'&'.join(parts)}" if parts else path


def token_keys(target: str) -> list[str]:
    """The parameters whose values may be session ids."""
    parameters = _parameters(target.partition("?")[2]) if "?" in target else ()
    return [key for key, value in parameters if _TOKEN.fullmatch(value)]


def twin_origin(url: str, canonical: str | None) -> str | None:
    """The origin of a page's canonical URL, if that differs from its own only in scheme, port or `www.`."""
    if canonical is None or canonical == url:
        return None
    (origin, target), (other, its_target) = urls.split(url), urls.split(canonical)
    is_same_name = urls.host_of(origin).removeprefix("www.") == urls.host_of(other).removeprefix("www.")
    return other if is_same_name and other != origin and urls.same(target, its_target) else None


def may_be_copy(url: str, canonical: str | None) -> bool:
    """By its own word or, failing that, by having a query that does more than turn the page."""
    if canonical is not None:
        return not urls.same(canonical, url)
    return "?" in url and ("&" in url or not is_paged(url))
