"""Reading documents in two parser processes, so that no page can stall or crash the crawl.

Ordinary pages go through the quick lane in batches. The slow lane takes, one at a time, whatever is
large. A page that kills the tree parser in either is read by the streaming parser in the slow lane,
and so are the later pages of its origin.
"""

import asyncio
import os
import tempfile
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from crawler.errors import CrawlError
from crawler.extract.documents import Document, Job, Options
from crawler.memo import Memo
from crawler.policy import urls
from crawler.sandbox.process import Child

_SMALL = 1_500_000  # Inflated. Under a tenth of a second for an honest page.
_BATCH_BYTES = 1_000_000
_QUICK_SECONDS = 0.3
_SLOW_SECONDS = 2.0
_STREAMING_SECONDS = 30.0


class _Order(NamedTuple):
    job: Job
    size: int
    body: Callable[[], bytes]  # Large bodies wait on disk.
    streaming: bool
    seconds: float
    result: "asyncio.Future[Document | None]"


class _Died(Exception):
    pass


class _Lane:
    """One parser process, started when it is needed, and the orders that wait for it."""

    def __init__(
        self, options: Options, folder: Path, *, largest: int | None, memory: int, seen_bits: int
    ) -> None:
        self._setup = (options, largest, memory, seen_bits)
        self._batch_bytes = _BATCH_BYTES if largest else 0
        self._child: Child | None = None
        # The child notes here which page it has in hand. The block is taken now, while there is room.
        self._trail = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        self._trail.write(bytes(4))
        self._worker: asyncio.Task[None] | None = None
        self.waiting: deque[_Order] = deque()

    def read(
        self, job: Job, size: int, body: Callable[[], bytes], seconds: float, *, streaming: bool = False
    ) -> "asyncio.Future[Document | None]":
        result = asyncio.get_running_loop().create_future()
        self.waiting.append(_Order(job, size, body, streaming, seconds, result))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return result

    async def _work(self) -> None:
        while self.waiting:
            batch = [self.waiting.popleft()]
            size = batch[0].size
            while self.waiting and (size := size + self.waiting[0].size) < self._batch_bytes:
                batch.append(self.waiting.popleft())
            results: list[Document | Exception | None]
            try:
                results = await self._ask(batch)
            except EOFError:
                self._kill()
                in_hand = int.from_bytes(os.pread(self._trail.fileno(), 4, 0))
                culprit = batch.pop(in_hand if in_hand < len(batch) else 0)
                self.waiting.extendleft(reversed(batch))
                batch, results = [culprit], [_Died()]
            except Exception as error:
                results = [error] * len(batch)
            for order, result in zip(batch, results, strict=True):
                if order.result.cancelled():
                    continue
                if isinstance(result, Exception):
                    order.result.set_exception(result)
                else:
                    order.result.set_result(result)

    async def _ask(self, batch: list[_Order]) -> list[Document | Exception | None]:
        if self._child is None:
            self._child = await Child.start("crawler.sandbox.parser", self._trail.fileno())
            self._child.send(self._setup)
            try:
                await self._child.receive()
            except EOFError:  # No page is to blame for this.
                raise CrawlError("the parser process could not start") from None
        self._child.send([(order.job, order.body(), order.streaming, order.seconds) for order in batch])
        return list(await self._child.receive())

    def _kill(self) -> None:
        if self._child is not None:
            self._child.kill()
            self._child = None

    def close(self) -> None:
        if self._worker is not None:
            self._worker.cancel()
        self._kill()
        self._trail.close()


class Parsers:
    def __init__(self, options: Options, folder: Path) -> None:
        room = max(160_000_000, 10 * options.max_size)
        self._quick = _Lane(options, folder, largest=_SMALL, memory=64_000_000, seen_bits=22)
        self._slow = _Lane(options, folder, largest=None, memory=room, seen_bits=18)
        self._hostile: Memo[str, bool] = Memo(10_000)

    @property
    def backlog(self) -> int:
        """Ordinary pages that wait. The slow lane holds up nobody but its own hosts."""
        return len(self._quick.waiting)

    async def read(self, job: Job, size: int, body: Callable[[], bytes]) -> Document | None:
        """None if neither parser could read the document within its bounds."""
        origin = urls.split(job.url)[0]
        if not self._hostile.get(origin):
            try:
                if size < _SMALL and (document := await self._quick.read(job, size, body, _QUICK_SECONDS)):
                    return document
                seconds = _STREAMING_SECONDS if job.as_sitemap else _SLOW_SECONDS
                return await self._slow.read(job, size, body, seconds)
            except _Died:
                self._hostile.put(origin, True)
        try:
            return await self._slow.read(job, size, body, _STREAMING_SECONDS, streaming=True)
        except _Died:
            return None

    def close(self) -> None:
        self._quick.close()
        self._slow.close()
