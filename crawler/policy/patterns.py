"""The wildcard patterns of robots.txt, which `scope.include` and `scope.exclude` borrow."""

from collections.abc import Sequence
from typing import NamedTuple

from crawler.policy.urls import respell


class Pattern(NamedTuple):
    """`*` matches anything, a final `$` the end. It matches from the start of respelt text."""

    head: str
    pieces: tuple[str, ...]  # The text after each star.
    anchored: bool

    @classmethod
    def parse(cls, text: str) -> Pattern:
        head, *pieces = map(respell, text.removesuffix("$").split("*"))
        return cls(head, (*filter(None, pieces[:-1]), *pieces[-1:]), text.endswith("$"))

    @property
    def length(self) -> int:
        return len(self.head) + sum(map(len, self.pieces)) + len(self.pieces) + self.anchored

    def __str__(self) -> str:
        """Respelt, so that its only `*` and `$` are those with a meaning."""
        return "*".join((self.head, *self.pieces)) + ("$" if self.anchored else "")

    def matches(self, text: str) -> bool:
        return _matches(self.head, self.pieces, self.anchored, text)


def matches(pattern: str, text: str) -> bool:
    """For a pattern that is kept as its `str`."""
    head, *pieces = pattern.removesuffix("$").split("*")
    return _matches(head, pieces, pattern.endswith("$"), text)


def _matches(head: str, pieces: Sequence[str], anchored: bool, text: str) -> bool:
    if not text.startswith(head):
        return False
    start = end = len(head)
    # The earliest place for each piece leaves the most room for the rest: nothing to backtrack.
    for piece in pieces:
        start = text.find(piece, end)
        if start < 0:
            return False
        end = start + len(piece)
    if not anchored:
        return True
    return text.endswith(pieces[-1], start) if pieces else end == len(text)
