"""Sending documents to a child in batches, and finding the one to blame if it dies."""

import asyncio
import os
import tempfile
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from crawler.errors import CrawlError
from crawler.sandbox.process import Child

R = TypeVar("R")

STREAMING_SECONDS = 30.0
_WARINESS = 30  # Times as long as a death took.


class _Order(NamedTuple):
    job: object
    size: int
    body: Callable[[], bytes]  # Large bodies wait on disk.
    streaming: bool
    seconds: float
    result: "asyncio.Future[Any]"


class Died(Exception):
    """The document took more time or memory than it was given."""


class Lane(Generic[R]):
    """One parser process, started when it is needed, and the orders that wait for it."""

    def __init__(
        self,
        make: Callable[[], Callable[..., R]],
        folder: Path | None,
        *,
        memory: int,
        batch: int,
        wary: bool = False,
    ) -> None:
        """The child calls `make` once, and what that returns with each `(job, body, streaming=...)`.

        After a death, a `wary` lane streams every document for a while, so that deaths take little of its time.
        """
        self._wary = wary
        self._streams_until = 0.0
        self._setup = (make, memory)
        self._batch_bytes = batch
        self._child: Child | None = None
        # The child notes here which page it has in hand. The block is taken now, while there is room.
        self._trail = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        self._trail.write(bytes(4))
        self._worker: asyncio.Task[None] | None = None
        self.waiting: deque[_Order] = deque()

    def read(
        self, job: object, size: int, body: Callable[[], bytes], seconds: float, *, streaming: bool = False
    ) -> "asyncio.Future[R]":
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
            results: list[R | Exception]
            began = time.monotonic()
            try:
                results = await self._ask(batch)
            except EOFError:
                if self._wary:
                    self._streams_until = time.monotonic() + _WARINESS * (time.monotonic() - began)
                self._kill()
                in_hand = int.from_bytes(os.pread(self._trail.fileno(), 4, 0))
                culprit = batch.pop(in_hand if in_hand < len(batch) else 0)
                self.waiting.extendleft(reversed(batch))
                batch, results = [culprit], [Died()]
            except Exception as error:
                results = [error] * len(batch)
            for order, result in zip(batch, results, strict=True):
                if order.result.cancelled():
                    continue
                if isinstance(result, Exception):
                    order.result.set_exception(result)
                else:
                    order.result.set_result(result)

    async def _ask(self, batch: list[_Order]) -> list[R | Exception]:
        if self._child is None:
            self._child = await Child.start("crawler.sandbox.child", self._trail.fileno())
            self._child.send(self._setup)
            try:
                await self._child.receive()
            except EOFError:  # No page is to blame for this.
                raise CrawlError("the parser process could not start") from None
        wary = time.monotonic() < self._streams_until
        self._child.send([(order.job, order.body(), order.streaming or wary, order.seconds) for order in batch])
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
