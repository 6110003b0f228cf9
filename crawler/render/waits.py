"""Which pages are waiting for files, so that the live view can say why nothing seems to happen."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

_NOTICEABLE = 1.0  # A file that is already stored comes sooner.


class Waits:
    """Owns the count of files that each page waits for, and the time since which it has lacked some."""

    def __init__(self) -> None:
        self._files: Counter[int] = Counter()
        self._since: dict[int, float] = {}

    @contextmanager
    def for_file(self, page: int, now: float) -> Iterator[None]:
        self._files[page] += 1
        self._since.setdefault(page, now)
        try:
            yield
        finally:
            self._files[page] -= 1
            if not self._files[page]:
                del self._files[page], self._since[page]

    def lengths(self, now: float) -> list[float]:
        """The seconds that each waiting page has waited."""
        return [now - since for since in self._since.values() if now - since >= _NOTICEABLE]
