"""Reading documents in two parser processes, so that no page can stall or crash the crawl.

Ordinary pages go through the quick lane in batches. The slow lane takes, one at a time and at a lower priority,
whatever is large. A page that kills the tree parser in either is read by the streaming parser in the slow
lane, and so are the later pages of its origin.
"""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from crawler.extract.documents import Document, Job, Options, Reader, TooLarge
from crawler.extract.seen import Seen
from crawler.memo import Memo
from crawler.policy import urls
from crawler.sandbox.lane import STREAMING_SECONDS, Died, Lane

_SMALL = 1_500_000  # Inflated. Under a tenth of a second for an honest page.
_BATCH_BYTES = 1_000_000
_QUICK_SECONDS = 0.3
_SLOW_SECONDS = 2.0
_SLOW_NICENESS = 5


def _reading(options: Options, largest: int | None, seen_bits: int) -> Callable[..., Document | None]:
    """Called in the child."""
    reader = Reader(options, Seen(seen_bits), largest=largest)
    if largest is None:
        os.nice(_SLOW_NICENESS)

    def read(job: Job, body: bytes, *, streaming: bool) -> Document | None:
        try:
            return reader.read(job, body, streaming=streaming)
        except TooLarge:
            return None

    return read


class Parsers:
    def __init__(self, options: Options, folder: Path) -> None:
        room = max(160_000_000, 10 * options.max_size)
        self._quick = Lane(
            partial(_reading, options, _SMALL, 22), folder, memory=64_000_000, batch=_BATCH_BYTES, wary=True
        )
        self._slow = Lane(partial(_reading, options, None, 18), folder, memory=room, batch=0, wary=True)
        self._hostile: Memo[str, bool] = Memo(10_000)

    @property
    def backlog(self) -> int:
        """Ordinary pages that wait. The slow lane holds up nobody but its own hosts."""
        return len(self._quick.waiting)

    async def read(self, job: Job, size: int, body: Callable[[], bytes]) -> Document | None:
        """None if neither parser could read the document within its bounds."""
        origin = urls.split(job.url)[0]
        quick = _QUICK_SECONDS * (3 if job.compare else 1)  # A gist costs more than the links do.
        if not self._hostile.get(origin):
            try:
                if size < _SMALL and (document := await self._quick.read(job, size, body, quick)):
                    return document
                seconds = STREAMING_SECONDS if job.as_sitemap or job.compare else _SLOW_SECONDS
                return await self._slow.read(job, size, body, seconds)
            except Died:
                self._hostile.put(origin, True)
        try:
            return await self._slow.read(job, size, body, STREAMING_SECONDS, streaming=True)
        except Died:
            return None

    def close(self) -> None:
        self._quick.close()
        self._slow.close()
