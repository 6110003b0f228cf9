"""HTML as a stream of tags and text. It builds no tree, so its time and memory follow the page's size."""

import codecs
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Protocol

from turbohtml import Token, Tokenizer, TokenType

_PIECE = 1 << 14
# The tokenizer takes the content of `noscript` for text, as a browser that runs scripts does.
_NOSCRIPT = re.compile(rb"<(/?)noscript(?=[\s/>])", re.I)
NOSCRIPT = "no-script"  # So that is the name under which a listener hears of it.


class Listener(Protocol):
    def start(self, tag: str, attributes: Mapping[str, str]) -> None: ...

    def end(self, tag: str) -> None:
        """Called only for the end tags that are written, whether or not such an element is open."""

    def data(self, text: str) -> None: ...


def feed(html: bytes, listener: Listener, piece: int = _PIECE) -> Iterator[None]:
    """Give a page in UTF-8 to `listener`, and pause after each piece of it, and at its end."""
    html = _NOSCRIPT.sub(rb"<\1no-script", html)
    tokenizer, decode = Tokenizer(), codecs.getincrementaldecoder("utf-8")("replace").decode
    for start in range(0, len(html), piece):
        _dispatch(tokenizer.feed(decode(html[start : start + piece])), listener)
        yield
    _dispatch(tokenizer.close(), listener)
    yield


def feed_all(html: bytes, listener: Listener) -> None:
    for _ in feed(html, listener):
        pass


def _dispatch(tokens: Iterable[Token], listener: Listener) -> None:
    for token in tokens:
        kind = token.type
        if kind is TokenType.START_TAG:
            tag = token.tag or ""
            listener.start(tag, dict(token.attrs or ()))
            if token.self_closing:
                listener.end(tag)
        elif kind is TokenType.END_TAG:
            listener.end(token.tag or "")
        elif kind is TokenType.TEXT:
            listener.data(token.data or "")
