"""Running a prepared crawl folder to an end."""

import asyncio
from collections.abc import Callable

from crawler.config.settings import Settings
from crawler.run import processes
from crawler.run.supervisor import Ending, Progress, supervise
from crawler.store.folder import Folder


async def crawl(
    folder: Folder,
    settings: Settings,
    stop: asyncio.Event,
    show: Callable[[Progress], None],
    tell: Callable[[str], None],
) -> Ending:
    if settings.run.workers == 1:
        from crawler.run import local  # The network stack is slow to import, and only a shard needs it.

        async with local.running(folder, settings) as shard:
            return await supervise([shard], settings.limits, stop, show)
    async with processes.running(folder, settings, tell) as workers:
        return await supervise(workers, settings.limits, stop, show)
