"""Reading many stored documents on every core, for a caller that has no event loop or must not use its own."""

import asyncio
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeVar

from crawler.memo import Memo
from crawler.sandbox.lane import STREAMING_SECONDS, Died, Lane

K = TypeVar("K")

BATCH_BYTES = 4_000_000
_STRIKES = 3  # After this many of an origin's pages have killed the tree parser, it is spared the rest.


class Order(NamedTuple):
    job: Callable[..., Any]  # Called in the child, with the body and `streaming=`.
    body: bytes
    size: int  # Inflated.
    origin: str


class Result(NamedTuple):
    value: Any  # None if neither parser could read the document within its bounds.
    streamed: bool


def _calling() -> Callable[..., Any]:
    return lambda job, body, streaming: job(body, streaming=streaming)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Crew:
    """A lane for each core, run by a thread of its own. A child starts only once those before it are busy."""

    def __init__(self, memory: int) -> None:
        self._lanes = [Lane(_calling, None, memory=memory, batch=BATCH_BYTES) for _ in range(_cores())]
        self._loads = dict.fromkeys(self._lanes, 0)
        self._strikes: Memo[str, int] = Memo(10_000)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def read(self, batches: Iterable[Sequence[tuple[K, Order]]]) -> Iterator[tuple[K, Result]]:
        """Results in the order given. Only a few batches are taken ahead of the caller."""
        ahead: deque[Future[list[tuple[K, Result]]]] = deque()
        for batch in batches:
            ahead.append(asyncio.run_coroutine_threadsafe(self._batch(batch), self._loop))
            if len(ahead) > 2 * len(self._lanes):
                yield from ahead.popleft().result()
        while ahead:
            yield from ahead.popleft().result()

    async def _batch(self, batch: Sequence[tuple[K, Order]]) -> list[tuple[K, Result]]:
        lane = min(self._lanes, key=self._loads.__getitem__)
        self._loads[lane] += 1
        try:
            results = await asyncio.gather(*(self._one(lane, order) for _, order in batch))
        finally:
            self._loads[lane] -= 1
        return [(key, result) for (key, _), result in zip(batch, results, strict=True)]

    async def _one(self, lane: Lane[Any], order: Order) -> Result:
        job, body, size, origin = order
        if (self._strikes.get(origin) or 0) < _STRIKES:
            try:
                return Result(await lane.read(job, size, lambda: body, 1 + size / 1_000_000), False)
            except Died:
                self._strikes.put(origin, (self._strikes.get(origin) or 0) + 1)
        try:
            return Result(await lane.read(job, size, lambda: body, STREAMING_SECONDS, streaming=True), True)
        except Died:
            return Result(None, True)

    async def _stop(self) -> None:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for lane in self._lanes:
            lane.close()
        await asyncio.sleep(0)  # A socket closes on the loop's next turn.

    def close(self) -> None:
        if sys.is_finalizing():
            return  # The thread no longer runs, and the children end with us.
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
