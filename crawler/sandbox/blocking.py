"""The pool on every core, for a caller that has no event loop or must not use its own."""

import asyncio
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future

from crawler.sandbox.pool import Done, Pool
from crawler.sandbox.tasks import Exhausted, Task, TaskFailed
from crawler.sandbox.worker import Plan

Ending = Done | Exhausted | TaskFailed

BATCH_BYTES = 4_000_000


class BlockingPool:
    """Owns a pool, and the thread whose event loop runs it."""

    def __init__(self, prepare: Callable[[], object], memory: int | None) -> None:
        cores = os.process_cpu_count() or 1
        self._ahead = 2 * cores
        self._pool = Pool([Plan(prepare, memory, BATCH_BYTES)] * cores)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def run[K](self, batches: Iterable[Sequence[tuple[K, Task]]]) -> Iterator[tuple[K, Ending]]:
        """How each task ended, in the order given. Only a few batches are taken ahead of the caller."""
        ahead: deque[Future[list[tuple[K, Ending]]]] = deque()
        for batch in batches:
            ahead.append(asyncio.run_coroutine_threadsafe(self._run_batch(batch), self._loop))
            if len(ahead) > self._ahead:
                yield from ahead.popleft().result()
        while ahead:
            yield from ahead.popleft().result()

    async def _run_batch[K](self, batch: Sequence[tuple[K, Task]]) -> list[tuple[K, Ending]]:
        return await asyncio.gather(*(self._run_one(key, task) for key, task in batch))

    async def _run_one[K](self, key: K, task: Task) -> tuple[K, Ending]:
        try:
            return key, await self._pool.run(task)
        except (Exhausted, TaskFailed) as error:
            return key, error

    async def _stop(self) -> None:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._pool.close()
        await asyncio.sleep(0)  # A socket closes on the loop's next turn.

    def close(self) -> None:
        if sys.is_finalizing():
            return  # The thread no longer runs, and the children end with us.
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
