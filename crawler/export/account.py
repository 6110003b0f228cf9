"""How far an export has come, and what it could not include."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from crawler import extras
from crawler.store.reading.listing import Bounds
from crawler.store.reading.view import Shard, View, steps


@dataclass(slots=True)
class Account:
    """Kept up to date as the export goes, so another thread may watch it."""

    stage: str = ""  # Of an export that has several. Each counts from nought.
    done: int = 0  # Of `total` URLs or requests that are to be looked at.
    total: int = 0
    rows: int = 0  # Written.
    duplicates: int = 0
    not_content: int = 0
    other_language: int = 0
    textless: int = 0  # Pages with no main text, or of a type that has none.
    streamed: int = 0  # Pages that only the streaming parser could read.
    unchecked_origins: int = 0  # With `unreserved`: those whose tdmrep.json has not been read.
    # These are missing from the export:
    unreadable: int = 0
    moved_away: int = 0  # Their archive is no longer in the crawl folder.
    bodiless: int = 0  # Only their links were kept.
    unread_pdfs: int = 0  # The library that reads them is not installed.

    @property
    def complete(self) -> bool:
        return not (self.unreadable or self.moved_away or self.bodiless or self.unread_pdfs)

    def begin(self, stage: str, total: int = 0) -> None:
        self.stage, self.done, self.total = stage, 0, total

    def through[T](self, stage: str, items: Iterable[T], total: int) -> Iterator[T]:
        self.begin(stage, total)
        for item in items:
            yield item
            self.done += 1

    def walk(self, view: View, table: str) -> Iterator[tuple[Shard, Bounds]]:
        """A table of every shard, as it is now, step by step."""
        self.total += sum(last for shard in view.shards for _, last in steps(shard, table, sys.maxsize))
        size = min(max(self.total // 500, 20), 2000)  # Small enough for a progress bar to move.
        for shard, its_steps in [(shard, steps(shard, table, size)) for shard in view.shards]:
            for after, last in its_steps:
                yield shard, (after, last)
                self.done += last - after


def pdf_advice() -> str:
    return f"PDFs need {extras.advice('pypdfium2')}"
