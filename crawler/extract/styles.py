"""The files that CSS names."""

from collections.abc import Iterable, Iterator
from typing import Any

import tinycss2

_TAKE_STRINGS = ("url", "image-set", "-webkit-image-set")  # In these functions a string is a URL.


def in_sheet(css: bytes, charset: str | None) -> Iterator[tuple[str, str]]:
    """Each file's family (style, font or image), and its href as written."""
    return _in_rules(tinycss2.parse_stylesheet_bytes(css, charset, skip_comments=True)[0])


def in_element(css: str) -> Iterator[tuple[str, str]]:
    return _in_rules(tinycss2.parse_stylesheet(css, skip_comments=True))


def in_attribute(css: str) -> Iterator[tuple[str, str]]:
    return _in_tokens(tinycss2.parse_component_value_list(css) if "(" in css else (), "image")


def _in_rules(rules: Iterable[Any]) -> Iterator[tuple[str, str]]:
    for rule in rules:
        if getattr(rule, "lower_at_keyword", None) == "import":
            named = [token for token in rule.prelude if token.type != "whitespace"][:1]
            yield from _in_tokens(named, "style", takes_strings=True)
        else:
            family = "font" if getattr(rule, "lower_at_keyword", None) == "font-face" else "image"
            yield from _in_tokens(getattr(rule, "content", None) or (), family)


def _in_tokens(tokens: Iterable[Any], family: str, *, takes_strings: bool = False) -> Iterator[tuple[str, str]]:
    for token in tokens:
        if token.type == "url" or (takes_strings and token.type == "string"):
            yield family, token.value
        elif token.type == "function":
            yield from _in_tokens(token.arguments, family, takes_strings=token.lower_name in _TAKE_STRINGS)
        elif token.type == "{} block":
            yield from _in_tokens(token.content, family)
