"""Shards as Ray actors. Ray starts and restarts each on its own node, and they write to each other."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

from crawler import __version__, clock
from crawler.config.secrets import Secrets
from crawler.config.settings import Settings
from crawler.engine.messages import Control, Report
from crawler.errors import Away
from crawler.run.ray import nodes
from crawler.run.ray.actor import Actor
from crawler.run.scoring import Scoring
from crawler.run.supervisor import PATIENCE, STOP_PATIENCE
from crawler.store.folder import Folder, Manifest

_SILENCE = 4.0  # Before the operator is told.
_STARTING = 30.0


class Distant:
    """Owns the one call to an actor that is under way, and whether its shard is taken to be away."""

    def __init__(
        self,
        shard: int,
        manifest: Manifest,
        actors: list[Any],
        secrets: Mapping[str, Secrets],
        log: Callable[[str], None],
    ) -> None:
        self._node, self._secrets = manifest.nodes[shard], secrets
        self._name = f"Worker {shard} on {self._node}"
        self._actor, self._manifest, self._peers, self._log = actors[shard], manifest, actors, log
        self._reply: asyncio.Future[Report | None] | None = None
        self._starting = False  # The last call was to `start`.
        self._answering = self._has_worked = self._away = False
        self._overdue = clock.now() + _STARTING

    async def report(self, control: Control) -> Report | None:
        report = await self._ask(control)
        if report is not None:
            if self._away:
                self._log(f"{self._name} is back.")
            self._has_worked, self._away, self._overdue = True, False, clock.now() + _SILENCE
        elif not self._away and clock.now() > self._overdue:
            self._away = True
            self._log(f"{self._name} is away. Its sites and addresses wait for it, and the rest go on.")
        return report

    async def _ask(self, control: Control) -> Report | None:
        if self._reply is None:
            self._starting = not (self._answering or self._starting)
            self._reply = _future(
                self._actor.start.remote(__version__, self._manifest, self._peers, *self._secrets.items())
                if self._starting
                else self._actor.report.remote(control)
            )
        if not (await asyncio.wait([self._reply], timeout=PATIENCE))[0]:
            return None
        reply, self._reply = self._reply, None
        report: Report | None = self._result(reply)
        self._answering = report is not None
        return report

    def _result(self, reply: asyncio.Future[Any]) -> Any:
        with suppress(Away), nodes.errors(self._node):
            return reply.result()

    async def stop(self) -> None:
        """One that is away stops by itself for want of control messages, and loses nothing."""
        stopping = _future(self._actor.stop.remote())
        patience = STOP_PATIENCE if self._has_worked and not self._away else PATIENCE
        stopped = (await asyncio.wait([stopping], timeout=patience))[0] and self._result(stopping)
        if self._has_worked and not stopped:
            self._log(f"{self._name} did not say that it had stopped. The same command does what it left.")


def _future(answer: Any) -> asyncio.Future[Any]:
    future: asyncio.Future[Any] = asyncio.wrap_future(answer.future())
    future.add_done_callback(lambda done: done.cancelled() or done.exception())  # It may never be looked at.
    return future


@asynccontextmanager
async def running(
    folder: Folder, settings: Settings, scoring: Scoring | None, log: Callable[[str], None]
) -> AsyncIterator[list[Distant]]:
    ray, manifest = nodes.connect(settings.run.cluster or ""), folder.require()
    there = Folder(folder.path.absolute())
    whole = scoring and scoring._replace(is_by_name=False)  # A node may not have its module.
    actors = [
        nodes.start(ray, node, Actor, there, settings.with_secrets({}), whole, shard)
        for shard, node in enumerate(manifest.nodes)
    ]
    shards = [Distant(shard, manifest, actors, settings.secrets, log) for shard in range(manifest.shards)]
    try:
        yield shards
    finally:
        endings = await asyncio.gather(*(shard.stop() for shard in shards), return_exceptions=True)
        for actor in actors:
            ray.kill(actor)
    for ending in endings:
        if isinstance(ending, Exception):
            raise ending
