"""The text that a page shows, read without a tree. All of it takes UTF-8, and belongs in the sandbox."""

from collections.abc import Mapping

from crawler.extract import events

_INLINE = frozenset("a abbr b cite code em i mark q s small span strong sub sup u".split())
_SCRIPT_TYPES = ("", "module", "text/javascript", "application/javascript")
_APP_ROOTS = frozenset({"root", "app", "__next", "__nuxt", "___gatsby", "app-root"})
_GLANCE = 1000  # Bytes at a time: an ordinary page soon shows that it has text.
_LITTLE = 100  # Characters: room for "Loading…" and a copyright line.


class Visible:
    """Owns the text that a reader would see, as far as a stream of tags has come."""

    UNSEEN = frozenset({"script", "style", "template", events.NOSCRIPT, "title", "svg"})

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.length = 0
        self.scripted = False
        self._hidden = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag == "script":
            self.scripted |= attributes.get("type", "").strip().lower() in _SCRIPT_TYPES
        elif tag in _APP_ROOTS or attributes.get("id") in _APP_ROOTS:
            self.scripted = True
        self._edge(tag, 1)

    def end(self, tag: str) -> None:
        self._edge(tag, -1)

    def _edge(self, tag: str, step: int) -> None:
        if tag in self.UNSEEN:
            self._hidden = max(self._hidden + step, 0)
        elif tag not in _INLINE:
            self.pieces.append("\0")

    def data(self, text: str) -> None:
        if not self._hidden:
            self.pieces.append(text)
            self.length += len(text.strip())


def visible_text(html: bytes) -> str:
    """All of it, a block to a line, for pages that no tree can hold."""
    visible = Visible()
    events.feed_all(html, visible)
    blocks = (" ".join(block.split()) for block in "".join(visible.pieces).split("\0"))
    return "\n".join(filter(None, blocks))


def needs_rendering(html: bytes) -> bool:
    """Does it show next to nothing, and have scripts or an app's root element that would show more?"""
    visible = Visible()
    return all(visible.length < _LITTLE for _ in events.feed(html, visible, _GLANCE)) and visible.scripted
