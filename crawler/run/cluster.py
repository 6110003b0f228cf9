"""Shards as Ray actors. Ray starts and restarts each on its own node, and they write to each other."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from ray.exceptions import RayError, RayTaskError

from crawler.config.settings import Settings
from crawler.errors import CrawlError
from crawler.run.actor import Actor
from crawler.run.supervisor import PATIENCE, STOP_PATIENCE
from crawler.shard.messages import Orders, Report
from crawler.store import nodes
from crawler.store.folder import Folder

_MISSED = 10  # Rounds, before the operator is told.


class Distant:
    def __init__(self, name: str, actor: Any, peers: list[Any], tell: Callable[[str], None]) -> None:
        self._name, self._actor, self._peers, self._tell = name, actor, peers, tell
        self._reply: asyncio.Future[Report | None] | None = None
        self._started = False
        self._missed: int | None = None  # Since its last report.

    async def report(self, orders: Orders) -> Report | None:
        report = await self._ask(orders)
        if report is not None:
            if (self._missed or 0) >= _MISSED:
                self._tell(f"{self._name} is back.")
            self._missed = 0
        elif self._missed is not None:
            self._missed += 1
            if self._missed == _MISSED:
                self._tell(f"{self._name} is away. Its sites and addresses wait for it, and the rest go on.")
        return report

    async def _ask(self, orders: Orders) -> Report | None:
        if self._reply is None:
            self._reply = _future(self._actor.report.remote(orders, None if self._started else self._peers))
        if not (await asyncio.wait([self._reply], timeout=PATIENCE))[0]:
            return None
        reply, self._reply = self._reply, None
        report: Report | None = self._result(reply)
        self._started = report is not None
        return report

    def _result(self, reply: "asyncio.Future[Any]") -> Any:
        try:
            return reply.result()
        except RayTaskError as error:
            raise CrawlError(f"{self._name}: {nodes.cause(error)}") from None
        except RayError:
            return None

    async def stop(self) -> None:
        """One that is away stops by itself for want of orders, and loses nothing."""
        stopping = _future(self._actor.stop.remote())
        patience = STOP_PATIENCE if (self._missed or 0) < _MISSED else PATIENCE
        if (await asyncio.wait([stopping], timeout=patience))[0]:
            self._result(stopping)


def _future(answer: Any) -> "asyncio.Future[Any]":
    future: asyncio.Future[Any] = asyncio.wrap_future(answer.future())
    future.add_done_callback(lambda done: done.cancelled() or done.exception())  # It may never be looked at.
    return future


@asynccontextmanager
async def running(
    folder: Folder, settings: Settings, tell: Callable[[str], None]
) -> AsyncIterator[list[Distant]]:
    ray, homes = nodes.connect(settings.run.cluster or ""), folder.require().nodes
    there = Folder(folder.path.absolute())
    actors = [nodes.start(ray, node, Actor, there, settings, shard) for shard, node in enumerate(homes)]
    shards = [
        Distant(f"Worker {shard} on {node}", actors[shard], actors, tell) for shard, node in enumerate(homes)
    ]
    try:
        yield shards
    finally:
        endings = await asyncio.gather(*(shard.stop() for shard in shards), return_exceptions=True)
        for actor in actors:
            ray.kill(actor)
    for ending in endings:
        if isinstance(ending, Exception):
            raise ending
