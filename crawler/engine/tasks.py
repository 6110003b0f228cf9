"""A shard's tasks and callbacks. The first failure of any of them ends them all."""

import asyncio
from collections.abc import Callable, Coroutine
from math import inf
from typing import Any


class Tasks:
    """Owns the running tasks, the one timer, and the failure that ended them."""

    def __init__(self, dispatch: Callable[[], None]) -> None:
        """`dispatch` is called whenever there may be work to begin, but once in a pass of the event loop."""
        self._dispatch = dispatch
        self._loop = asyncio.get_running_loop()
        self._closed = self._woken = False
        self._alarm: tuple[float, asyncio.TimerHandle] | None = None
        self.running: set[asyncio.Task[None]] = set()
        self.ended: asyncio.Future[None] = self._loop.create_future()
        self.failure: BaseException | None = None

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = self._loop.create_task(work)
        self.running.add(task)
        task.add_done_callback(self._reap)
        return task

    def _reap(self, task: asyncio.Task[None]) -> None:
        self.running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.fail(error)
        self.wake()

    def guarded(self, step: Callable[..., None], *arguments: object) -> None:
        """The event loop would only log what a callback raises."""
        try:
            if self.failure is None and not self._closed:
                step(*arguments)
        except Exception as error:
            self.fail(error)

    def soon(self, step: Callable[..., None], *arguments: object) -> None:
        self._loop.call_soon(self.guarded, step, *arguments)

    def wake(self) -> None:
        if not self._woken:
            self._woken = True
            self._loop.call_soon(self.guarded, self._on_waking)

    def _on_waking(self) -> None:
        self._woken = False
        self._dispatch()

    def wake_by(self, due: float, now: float) -> None:
        if due <= now:
            self.wake()
        elif due < inf and (self._alarm is None or not now < self._alarm[0] <= due):
            if self._alarm is not None:
                self._alarm[1].cancel()
            self._alarm = (due, self._loop.call_later(max(due - now, 0.001), self._ring))

    def _ring(self) -> None:
        self._alarm = None
        self.wake()

    def end(self) -> None:
        if not self.ended.done():
            self.ended.set_result(None)

    def fail(self, error: BaseException) -> None:
        self.failure = self.failure or error
        self.end()

    async def cancel(self, *others: asyncio.Task[None]) -> None:
        """Afterwards `failure` is final."""
        self._closed = True
        tasks = [*self.running, *others]
        for task in tasks:
            task.cancel()
        for ending in await asyncio.gather(*tasks, return_exceptions=True):
            if isinstance(ending, Exception):
                self.fail(ending)
