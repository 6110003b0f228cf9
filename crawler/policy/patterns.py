"""The wildcard patterns of robots.txt, which `scope.include` and `scope.exclude` borrow."""

from typing import NamedTuple

from crawler.policy.urls import respell


class Pattern(NamedTuple):
    """`*` matches anything, a final `$` the end. It matches from the start of respelt text."""

    head: str
    pieces: tuple[str, ...]  # The text after each star.
    anchored: bool

    @classmethod
    def parse(cls, text: str) -> "Pattern":
        head, *pieces = map(respell, text.removesuffix("$").split("*"))
        return cls(head, (*filter(None, pieces[:-1]), *pieces[-1:]), text.endswith("$"))

    @property
    def length(self) -> int:
        return len(self.head) + sum(map(len, self.pieces)) + len(self.pieces) + self.anchored

    def matches(self, text: str) -> bool:
        if not text.startswith(self.head):
            return False
        start = end = len(self.head)
        # The earliest place for each piece leaves the most room for the rest: nothing to backtrack.
        for piece in self.pieces:
            start = text.find(piece, end)
            if start < 0:
                return False
            end = start + len(piece)
        if not self.anchored:
            return True
        return text.endswith(self.pieces[-1], start) if self.pieces else end == len(text)
