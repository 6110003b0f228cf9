"""Skipping the links that were reported before. Most of a page's links are its site's navigation."""

import mmap
from collections.abc import Iterable
from contextlib import suppress


class Seen:
    """Owns a fixed table of 64-bit hashes, in which a newcomer replaces whatever had its slot.

    It may forget, which costs a look-up in the real seen set. It never grows.
    """

    def __init__(self, bits: int) -> None:
        self._mask = (1 << bits) - 1
        memory = mmap.mmap(-1, 8 << bits, flags=mmap.MAP_PRIVATE)
        with suppress(AttributeError, OSError):  # Where there are huge pages, a look-up misses less.
            memory.madvise(mmap.MADV_HUGEPAGE)
        self._table = memoryview(memory).cast("q")

    def unseen(self, context: object, texts: Iterable[str]) -> list[str]:
        """Those of `texts` that are new in this context. From now on they are not."""
        table, mask, salt = self._table, self._mask, hash(context)
        new = []
        for text in texts:
            code = hash(text) ^ salt
            if table[slot := code & mask] != code:
                table[slot] = code
                new.append(text)
        return new

    def unknown(self, context: object, texts: Iterable[str]) -> list[str]:
        """As `unseen`, but they stay new."""
        table, mask, salt = self._table, self._mask, hash(context)
        return [text for text in texts if table[(code := hash(text) ^ salt) & mask] != code]

    def clear(self) -> None:
        self._table.cast("B")[:] = bytes(self._table.nbytes)
