"""Telling an app's shell from a page, by its content: the text outside its links, menus and footers."""

import re
from collections.abc import Mapping

from selectolax.lexbor import LexborHTMLParser

from crawler.extract import events
from crawler.extract.text import Visible, lines

_FURNITURE = frozenset({"nav", "header", "footer", "aside"})
_NOT_CONTENT = _FURNITURE | Visible.UNSEEN | {"a", "noscript"}
_MEDIA = frozenset({"img", "video", "audio", "iframe", "object", "embed"})
_SCRIPT_TYPES = ("", "module", "text/javascript", "application/javascript")
_APP_ROOTS = frozenset({"root", "app", "__next", "__nuxt", "___gatsby", "app-root"})
_GLANCE = 1000  # Bytes at a time: an ordinary page soon shows that it has text.
_LITTLE = 100  # Characters: room for "Loading…" and a copyright line.
_PLACEHOLDER = re.compile(
    r"^(?:loading|please wait)(?:[\w ,]{0,30}(?:\.\.\.|…))?$"
    r"|\A\w+(?: \w+)? ?(?:\.\.\.|…)\Z",  # In any language, if there is nothing else.
    re.I | re.M,
)


def has_content(tree: LexborHTMLParser) -> bool:
    """Rules most pages out far sooner than `needs_rendering` would, since it steps over their menus."""
    length = 0
    stack = [tree.body.child] if tree.body else []
    while stack and length < _LITTLE:
        if (node := stack.pop()) is None:
            continue
        stack.append(node.next)
        if node.is_text_node:
            length += len((node.text_content or "").strip())
        elif node.tag not in _NOT_CONTENT:
            stack.append(node.child)
    return length >= _LITTLE


def needs_rendering(html: bytes) -> bool:
    """Has it next to no content, a place left for some, and scripts or an app's root that would fill it?"""
    layout = _Layout()
    is_short = all(layout.content_length < _LITTLE for _ in events.feed(html, layout, _GLANCE))
    return is_short and layout.is_scripted and layout.is_unfilled()


class _Layout(Visible):
    """Owns what a stream of tags has shown of a page's content, and of its slots: `main` and app roots."""

    def __init__(self) -> None:
        super().__init__()
        self.is_scripted = False
        self.content_length = 0
        self._content: list[str] = []
        self._furniture = 0  # How many such elements are open.
        self._in_link = False
        self._slot = ""  # The tag of the outermost slot, and how many of that name are open.
        self._slot_depth = 0
        self._shows_anything = self._shows_in_slot = False  # Outside the furniture. Links and media count.

    def is_unfilled(self) -> bool:
        """Being short is not enough: so are a brief post, a gallery and a list of links."""
        if self.length < _LITTLE or _PLACEHOLDER.search(lines(self._content)):
            return True
        return not (self._shows_in_slot if self._slot else self._shows_anything)

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        is_root = tag in _APP_ROOTS or attributes.get("id") in _APP_ROOTS
        is_script = tag == "script" and attributes.get("type", "").strip().lower() in _SCRIPT_TYPES
        self.is_scripted |= is_root or is_script
        if self._slot_depth:
            self._slot_depth += tag == self._slot
        elif is_root or tag == "main":
            self._slot, self._slot_depth = tag, 1
        if tag in _MEDIA and not (self.hidden or self._furniture):
            self._note_shown()
        super().start(tag, attributes)

    def end(self, tag: str) -> None:
        if self._slot_depth and tag == self._slot:
            self._slot_depth -= 1
        super().end(tag)

    def edge(self, tag: str, step: int) -> None:
        super().edge(tag, step)
        if tag == "a":
            self._in_link = step > 0
        elif tag in _FURNITURE:
            self._furniture = max(self._furniture + step, 0)
        if tag not in self.INLINE:
            self._content.append("\0")

    def data(self, text: str) -> None:
        super().data(text)
        if self.hidden or self._furniture:
            return
        if length := len(text.strip()):
            self._note_shown()
        if not self._in_link:
            self._content.append(text)
            self.content_length += length

    def _note_shown(self) -> None:
        self._shows_anything = True
        self._shows_in_slot |= self._slot_depth > 0
