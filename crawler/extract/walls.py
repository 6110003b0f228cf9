"""A glance at a page, to see whether it is a bot check or a consent wall."""

from collections.abc import Mapping

from crawler.extract import events
from crawler.extract.text import Visible
from crawler.policy import challenges

_MOST_TAGS = 3000
_OF_AN_ARTICLE = frozenset({"article", "blockquote", "pre", "time"})
_PIECE = 4096
_OF_A_SCRIPT = 20_000  # Characters. A wall's own script is short, or says at its start what it is.


class _Glance(Visible):
    """Owns a page's text and, apart from that, its tags and scripts."""

    UNSEEN = Visible.UNSEEN - {events.NOSCRIPT}

    def __init__(self) -> None:
        super().__init__()
        self.markup: list[str] = []
        self.buttons: list[str] = []
        self.has_article = False
        self._in_button = False
        self._in_script = False

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        super().start(tag, attributes)
        self._in_script = tag == "script"
        self.has_article |= tag in _OF_AN_ARTICLE
        self._in_button |= tag == "button"
        if tag == "input" and attributes.get("type", "").lower() in ("submit", "button"):
            self.buttons.append(attributes.get("value", ""))
        if tag != "a":  # A page may link to anything.
            self.markup.append(
                " ".join([f"<{tag}", *(f"{name}={value[:300]}" for name, value in attributes.items())])
            )

    def end(self, tag: str) -> None:
        super().end(tag)
        self._in_button &= tag != "button"
        self._in_script = False

    def data(self, text: str) -> None:
        super().data(text)
        if self._in_button:
            self.buttons.append(text)
        if self._in_script and "@context" not in text[:200]:  # JSON-LD repeats the page's own words.
            self.markup.append(text[:_OF_A_SCRIPT])


def wall_in(html: bytes, url: str, title: str | None) -> str | None:
    """The name of the wall that a page in UTF-8 is, if it is one."""
    glance = _Glance()
    for _ in events.feed(html, glance, _PIECE):
        if glance.has_article or glance.length > challenges.MOST_TEXT or len(glance.markup) > _MOST_TAGS:
            return None
    text = " ".join("".join(glance.pieces).replace("\0", " ").split())
    return challenges.by_page(url, title or "", text, " ".join(glance.buttons), "\n".join(glance.markup))
