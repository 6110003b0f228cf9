"""Sending tasks to one child process in batches, and finding the one at fault if it dies."""

import asyncio
import os
import tempfile
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from crawler.errors import CrawlError
from crawler.sandbox.process import Child
from crawler.sandbox.tasks import Exhausted, Mode, Reply, Task

_WARINESS = 30  # Times as long as a death took.


class Plan(NamedTuple):
    """How a worker is set up."""

    prepare: Callable[[], object]  # Called in the child before its limits are set: it imports, and allocates.
    memory: int | None  # None for no limit.
    batch_bytes: int
    niceness: int = 0
    # After a death it streams every document for a while, so deaths take little of its time.
    wary: bool = False
    hidden: frozenset[str] = frozenset()  # Environment variables that it is not given.


class _Waiting(NamedTuple):
    task: Task
    mode: Mode
    seconds: float
    reply: asyncio.Future[Reply]


class Worker:
    """Owns one child process, which is started when it is needed, and the tasks that wait for it."""

    def __init__(self, plan: Plan, folder: Path | None) -> None:
        self._plan = plan
        self._child: Child | None = None
        # The child notes here which task it has in hand. The block is taken now, while there is room.
        self._position = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        self._position.write(bytes(4))
        self._waiting: deque[_Waiting] = deque()
        self._working: asyncio.Task[None] | None = None
        self._streams_until = 0.0
        self.load = 0  # Tasks that wait or are in hand.

    def run(self, task: Task, mode: Mode, seconds: float) -> asyncio.Future[Reply]:
        """The future raises Exhausted if the task ends the child."""
        reply = asyncio.get_running_loop().create_future()
        self._waiting.append(_Waiting(task, mode, seconds, reply))
        self.load += 1
        if self._working is None or self._working.done():
            self._working = asyncio.create_task(self._work())
        return reply

    async def _work(self) -> None:
        while self._waiting:
            batch = self._next_batch()
            replies: list[Reply | Exception]
            began = time.monotonic()
            try:
                replies = await self._ask(batch)
            except EOFError:
                batch, replies = [self._after_death(batch, time.monotonic() - began)], [Exhausted()]
            except Exception as error:
                replies = [error] * len(batch)
            self.load -= len(batch)
            for waiting, reply in zip(batch, replies, strict=True):
                if waiting.reply.cancelled():
                    continue
                if isinstance(reply, Exception):
                    waiting.reply.set_exception(reply)
                else:
                    waiting.reply.set_result(reply)

    def _next_batch(self) -> list[_Waiting]:
        batch = [self._waiting.popleft()]
        size = batch[0].task.size
        while self._waiting and (size := size + self._waiting[0].task.size) < self._plan.batch_bytes:
            batch.append(self._waiting.popleft())
        return batch

    async def _ask(self, batch: list[_Waiting]) -> list[Reply | Exception]:
        if self._child is None:
            self._child = await Child.start("crawler.sandbox.child", self._position.fileno(), self._plan.hidden)
            self._child.send((self._plan.prepare, self._plan.memory, self._plan.niceness))
            try:
                await self._child.receive()
            except EOFError:  # No document is at fault for this.
                raise CrawlError("the parser process could not start") from None
        if time.monotonic() < self._streams_until:
            batch = [each._replace(mode=each.mode._replace(streaming=True)) for each in batch]
        bodies = [waiting.task.body() for waiting in batch]
        tasks = [
            (task.function, len(body), mode, seconds)
            for (task, mode, seconds, _), body in zip(batch, bodies, strict=True)
        ]
        self._child.send(tasks, *filter(None, bodies))
        return list(await self._child.receive())

    def _after_death(self, batch: list[_Waiting], lost_time: float) -> _Waiting:
        """Return the task that was in hand. The rest of its batch waits again."""
        self._kill()
        if self._plan.wary:
            self._streams_until = time.monotonic() + _WARINESS * lost_time
        in_hand = int.from_bytes(os.pread(self._position.fileno(), 4, 0))
        at_fault = batch.pop(in_hand if in_hand < len(batch) else 0)
        self._waiting.extendleft(reversed(batch))
        return at_fault

    def _kill(self) -> None:
        if self._child is not None:
            self._child.kill()
            self._child = None

    def close(self) -> None:
        if self._working is not None:
            self._working.cancel()
        self._kill()
        self._position.close()
