"""A shard in this process."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from crawler.config.settings import Settings
from crawler.engine.messages import Control, Message, Report, Send
from crawler.engine.shard import Shard
from crawler.run.scoring import Scoring
from crawler.store.folder import Folder
from crawler.store.store import Store


class Local:
    """Owns the task in which a shard runs."""

    def __init__(self, shard: Shard) -> None:
        self.shard = shard
        self.running = asyncio.create_task(shard.run())

    async def report(self, control: Control) -> Report:
        if self.shard.has_failed or self.running.done():
            await self.running
        return self.shard.report(control)


def _nobody(shard: int, message: Message) -> None:
    raise AssertionError("a lone shard has nobody to write to")


@asynccontextmanager
async def running(
    folder: Folder, settings: Settings, scoring: Scoring | None = None, shard: int = 0, send: Send = _nobody
) -> AsyncIterator[Local]:
    with folder.errors(), Store.open(folder, shard, settings.run.workers) as store:
        local = Local(Shard(settings, store, send, scoring and scoring.function))
        try:
            yield local
        finally:
            local.shard.stop()
            await local.running
