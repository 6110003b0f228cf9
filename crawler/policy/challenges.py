"""Telling a bot check or a consent wall from a page. `challenges.toml` lists the walls."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from crawler.model import Response

MOST_LINKS = 40  # No wall has more.
_USUAL_TEXT = 600


class _Wall(NamedTuple):
    name: str
    most_text: int
    patterns: Mapping[str, re.Pattern[str]]


def _load() -> list[_Wall]:
    listed = tomllib.loads(Path(__file__).with_name("challenges.toml").read_text("utf-8"))["wall"]
    return [
        _Wall(
            wall.pop("name"),
            wall.pop("most_text", _USUAL_TEXT),
            {part: re.compile(pattern, re.I | re.M) for part, pattern in wall.items()},
        )
        for wall in listed
    ]


_WALLS = _load()
MOST_TEXT = max(wall.most_text for wall in _WALLS)
_BY_HEADER = [wall for wall in _WALLS if wall.patterns.keys() == {"header"}]
_BY_URL = [wall for wall in _WALLS if wall.patterns.keys() == {"url"}]
# Every response is checked, so most must be passed by a look at their headers' names.
_HEADER_NAMES = frozenset(wall.patterns["header"].pattern[1:].partition(":")[0].encode() for wall in _BY_HEADER)
_WORDS_OF_A_WALL = re.compile(r"consent|cookie-?wall|privacy-?(gate|wall)|captcha|challenge|bot-?check", re.I)


def _first(walls: list[_Wall], **parts: str) -> str | None:
    for name, most_text, patterns in walls:
        is_short = len(parts.get("text", "")) <= most_text
        if is_short and all(
            part in parts and pattern.search(parts[part]) for part, pattern in patterns.items()
        ):
            return name
    return None


def by_headers(response: Response) -> str | None:
    """The name of the wall that a response's headers declare, if any."""
    if _HEADER_NAMES.isdisjoint(response.fields):
        return None
    return _first(_BY_HEADER, header=b"\n".join(response.lines).decode("latin-1"))


def by_url(url: str) -> str | None:
    """The name of the wall that is known to stand at a URL, if any."""
    return _first(_BY_URL, url=url)


def by_page(url: str, title: str, text: str, buttons: str, markup: str) -> str | None:
    """The name of the wall that a short page is, if any."""
    return _first(_WALLS, url=url, title=title, text=text, button=buttons, markup=markup)


def is_suspect(target: str, source: str) -> bool:
    """Does a redirect's target have the name of a wall? That is enough to keep a page that we already hold."""
    return bool(_WORDS_OF_A_WALL.search(target)) and not _WORDS_OF_A_WALL.search(source)
