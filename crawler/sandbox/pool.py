"""The pool of parser processes. No document can stall or crash whoever waits for it.

A task has up to three attempts, and each has more room than the one before:

1. In the quick worker, if the pool has one. That takes only small documents of origins that have been cheap.
2. In a roomy worker.
3. In a roomy worker again, with the streaming parser.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from crawler.cache import BUSY_HOSTS, Cache
from crawler.sandbox.tasks import Exhausted, Mode, Reply, Task, TaskFailed
from crawler.sandbox.worker import Plan, Worker

STREAMING_SECONDS = 30.0
_SMALL = 1_500_000  # Inflated.
_QUICK_SECONDS = 0.15
_COSTLY_SECONDS = 0.01  # An ordinary page takes a tenth of this.
_WEIGHT = 0.25  # Of the latest document, in the cost of its origin.
_ROOMY_SECONDS = 2.0
_NO_TIMER = 0.0
_FEW_TASKS = 16
_MOST_DEATHS = 3  # After an origin's documents have killed the tree parser so often, it is spared the rest.


class Done(NamedTuple):
    value: Any
    streamed: bool = False  # The tree parser could not read the document.


class Pool:
    """Owns the workers, and what it has learnt of the cost of each origin's documents."""

    def __init__(self, roomy: Sequence[Plan], quick: Plan | None = None, folder: Path | None = None) -> None:
        self._roomy = [Worker(plan, folder) for plan in roomy]
        self._quick = quick and Worker(quick, folder)
        # A moving average, so that one slow page is forgiven. A cheap origin has no entry.
        self._costs: Cache[str, float] = Cache(BUSY_HOSTS)
        self._deaths: Cache[str, int] = Cache(10_000)

    @property
    def backlog(self) -> int:
        """Ordinary documents that wait. The roomy workers hold up nobody but their own origins."""
        return self._quick.load if self._quick else 0

    @property
    def load(self) -> int:
        """All documents that wait."""
        return self.backlog + sum(worker.load for worker in self._roomy)

    async def run(self, task: Task) -> Done:
        """Raises Exhausted if no attempt kept within its bounds, and TaskFailed if the task itself raised."""
        if task.trusted:  # It may be slow enough that even two tasks are worth two children.
            worker = min(self._roomy, key=lambda worker: worker.load)
            return Done(self._value(task, await worker.run(task, Mode(), _NO_TIMER)))
        if self._quick and task.size < _SMALL and (self._costs.get(task.origin) or 0) < _COSTLY_SECONDS:
            try:
                reply = await self._quick.run(task, Mode(largest=_SMALL), _QUICK_SECONDS * task.effort)
            except Exhausted:
                self._costs.put(task.origin, _QUICK_SECONDS)
            else:
                if not reply.too_large:
                    return Done(self._value(task, reply))
        if (deaths := self._deaths.get(task.origin) or 0) < _MOST_DEATHS:
            with suppress(Exhausted):
                seconds = min(_ROOMY_SECONDS * task.effort, STREAMING_SECONDS)
                return Done(self._value(task, await self._least_busy().run(task, Mode(), seconds)))
            self._deaths.put(task.origin, max(deaths, self._deaths.get(task.origin) or 0) + 1)
        reply = await self._least_busy().run(task, Mode(streaming=True), STREAMING_SECONDS)
        return Done(self._value(task, reply), streamed=True)

    def _least_busy(self) -> Worker:
        """A few tasks are not worth the start of another child, so loads are compared in steps."""
        return min(self._roomy, key=lambda worker: worker.load // _FEW_TASKS)

    def _value(self, task: Task, reply: Reply) -> Any:
        if reply.traceback is not None:
            raise TaskFailed(reply.traceback)
        cost = (1 - _WEIGHT) * (self._costs.get(task.origin) or 0) + _WEIGHT * reply.seconds / task.effort
        if self._deaths.get(task.origin):
            self._costs.put(task.origin, _QUICK_SECONDS)
        elif cost >= _WEIGHT * _COSTLY_SECONDS:
            self._costs.put(task.origin, cost)
        else:
            self._costs.drop(task.origin)
        return reply.value

    def close(self) -> None:
        for worker in (*self._roomy, self._quick):
            if worker is not None:
                worker.close()
