"""The text that a page shows, read without a tree. All of it takes UTF-8, and belongs in the sandbox."""

from collections.abc import Iterable, Mapping

from crawler.extract import events


class Visible:
    """Owns the text that a reader would see, as far as a stream of tags has come."""

    UNSEEN = frozenset({"script", "style", "template", events.NOSCRIPT, "title", "svg"})
    INLINE = frozenset("a abbr b cite code em i mark q s small span strong sub sup u".split())

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.length = 0
        self.hidden = 0  # How many unseen elements are open.

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self.edge(tag, 1)

    def end(self, tag: str) -> None:
        self.edge(tag, -1)

    def edge(self, tag: str, step: int) -> None:
        if tag in self.UNSEEN:
            self.hidden = max(self.hidden + step, 0)
        elif tag not in self.INLINE:
            self.pieces.append("\0")

    def data(self, text: str) -> None:
        if not self.hidden:
            self.pieces.append(text)
            self.length += len(text.strip())


def lines(pieces: Iterable[str]) -> str:
    """Join pieces of text, in which NUL ends a block, a block to a line."""
    blocks = (" ".join(block.split()) for block in "".join(pieces).split("\0"))
    return "\n".join(filter(None, blocks))


def visible_text(html: bytes) -> str:
    """All of it, a block to a line, for pages that no tree can hold."""
    visible = Visible()
    events.feed_all(html, visible)
    return lines(visible.pieces)
