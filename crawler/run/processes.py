"""Shards as worker processes. The parent starts them, carries their messages and replaces any that die."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from crawler.config.settings import Settings
from crawler.engine.messages import Control, Report
from crawler.errors import CrawlError
from crawler.run.scoring import Scoring
from crawler.run.supervisor import PATIENCE, STOP_PATIENCE
from crawler.sandbox.process import Child
from crawler.store.folder import Folder

_MOST_FALSE_STARTS = 5


class Worker:
    """Owns one worker process, and starts another if that dies."""

    def __init__(
        self,
        folder: Folder,
        settings: Settings,
        scoring: Scoring | None,
        shard: int,
        peers: list[Worker],
        log: Callable[[str], None],
    ) -> None:
        self._setup = (folder.path, settings, scoring, shard)
        self._shard = shard
        self._peers = peers
        self._log = log
        self._child: Child | None = None
        self._reply: asyncio.Future[Report | None] | None = None
        self._false_starts = 0
        self._stopping = False
        self.running = asyncio.create_task(self._keep_running())

    async def _keep_running(self) -> None:
        restarting = False
        while not self._stopping:
            child = self._child = await Child.start("crawler.run.worker")
            self._false_starts += 1
            try:
                child.send(self._setup)  # Whatever follows waits in the socket until the worker is up.
                if self._stopping:
                    self.stop()
                for peer in self._peers if restarting else ():
                    if peer is not self:
                        peer.send("restarted", self._shard)
                with suppress(EOFError):
                    await self._listen(child)
                    return
            finally:
                self._child = None
                child.kill()
                if self._reply is not None and not self._reply.done():
                    self._reply.set_result(None)
            if self._false_starts >= _MOST_FALSE_STARTS:
                raise CrawlError(f"worker {self._shard} keeps dying as it starts")
            self._log(f"Worker {self._shard} died, and is being restarted.")
            restarting = True

    async def _listen(self, child: Child) -> None:
        while True:
            match await child.receive():
                case ("messages", batches):
                    for shard, messages in batches:
                        self._peers[shard].send("messages", messages)
                case ("report", report) if self._reply is not None:
                    self._reply.set_result(report)
                    self._false_starts = 0
                case ("failed", message):
                    raise CrawlError(message)
                case ("stopped",):
                    return

    def send(self, *message: object) -> None:
        if self._child is not None:
            self._child.send(message)

    async def report(self, control: Control) -> Report | None:
        if self.running.done():
            self.running.result()
        if self._child is None:
            return None
        if self._reply is None:
            self._reply = asyncio.get_running_loop().create_future()
            self.send("report", control)
        await asyncio.wait([self._reply], timeout=PATIENCE)
        if not self._reply.done():
            return None
        report, self._reply = self._reply.result(), None
        return report

    def stop(self) -> None:
        self._stopping = True
        self.send("stop")


@asynccontextmanager
async def running(
    folder: Folder, settings: Settings, scoring: Scoring | None, log: Callable[[str], None]
) -> AsyncIterator[list[Worker]]:
    workers: list[Worker] = []
    workers += [Worker(folder, settings, scoring, shard, workers, log) for shard in range(settings.run.workers)]
    try:
        yield workers
    finally:
        for worker in workers:
            worker.stop()
        tasks = [worker.running for worker in workers]
        _, stuck = await asyncio.wait(tasks, timeout=STOP_PATIENCE)
        for task in stuck:
            task.cancel()
        endings = await asyncio.gather(*tasks, return_exceptions=True)
    for ending in endings:
        if isinstance(ending, Exception):
            raise ending
