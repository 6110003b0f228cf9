"""What someone meant to type."""

from collections.abc import Collection
from difflib import get_close_matches

_LIKENESS = 0.8
_SHORTEST_PART = 3


def meant(typed: str, known: Collection[str]) -> str | None:
    """The name that `typed` is a slip for, or a part of. No guess is better than a far-fetched one."""
    word = _plain(typed)
    names = {_plain(name): name for name in known}
    guesses = (
        [name for name in names if sorted(name) == sorted(word)],
        get_close_matches(word, names, 1, _LIKENESS),
        [name for name in names if len(word) >= _SHORTEST_PART and f"_{word}" in f"_{name}"],
    )
    return next((names[found[0]] for found in guesses if len(found) == 1), None)


def _plain(name: str) -> str:
    return name.lower().replace("-", "_").strip("_")
