"""Values that a user picks from a page with CSS selectors."""

import re
from contextlib import suppress
from typing import NamedTuple, Self
from urllib.parse import urljoin

from turbohtml import Document, SelectorSyntaxError, parse

_WITH_ATTRIBUTE = re.compile(r"(.*)(?<!\\)@([\w:.-]+)", re.S)
_URL_ATTRIBUTES = ("href", "src")


class Field(NamedTuple):
    selector: str
    attribute: str | None = None  # None for the element's text.

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `SELECTOR` or `SELECTOR@attribute`. Raises ValueError."""
        parts = _WITH_ATTRIBUTE.fullmatch(text := text.strip())
        field = cls(parts[1], parts[2].lower()) if parts else cls(text)
        try:
            parse("").select_one(field.selector)
        except SelectorSyntaxError as error:
            raise ValueError(f"expected a CSS selector, with or without @attribute ({error})") from None
        return field

    def value(self, tree: Document, url: str) -> str | None:
        """Of the first element that matches."""
        if (element := tree.select_one(self.selector)) is None:
            return None
        if self.attribute is None:
            return " ".join(element.text.split())
        value = element.attr(self.attribute)
        if value is not None and self.attribute in _URL_ATTRIBUTES:
            with suppress(ValueError):  # What is no URL stays as it was written.
                return urljoin(tree.base_url(url), value.strip())
        return value
