"""A shard in this process."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from crawler.config.settings import Settings
from crawler.shard.messages import Message, Orders, Report, Send
from crawler.shard.shard import Shard
from crawler.store.folder import Folder
from crawler.store.state import State


class Local:
    def __init__(self, shard: Shard) -> None:
        self.shard = shard
        self.running = asyncio.create_task(shard.run())

    async def report(self, orders: Orders) -> Report:
        if self.shard.has_failed or self.running.done():
            await self.running
        return self.shard.report(orders)


def _nobody(shard: int, message: Message) -> None:
    raise AssertionError("a lone shard has nobody to write to")


@asynccontextmanager
async def running(
    folder: Folder, settings: Settings, shard: int = 0, send: Send = _nobody
) -> AsyncIterator[Local]:
    with folder.errors(), State.open(folder, shard, settings.run.workers) as state:
        local = Local(Shard(settings, state, send))
        try:
            yield local
        finally:
            local.shard.stop()
            await local.running
