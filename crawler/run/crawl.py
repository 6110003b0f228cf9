"""Running a prepared crawl folder to an end."""

import asyncio
import logging
import os
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack

from crawler.config.settings import Settings
from crawler.policy.exclusions import Exclusions
from crawler.run import processes
from crawler.run.feed import Feed
from crawler.run.scoring import Scoring
from crawler.run.supervisor import Ending, Handle, Progress, supervise
from crawler.store.exclusions import Watch
from crawler.store.folder import Folder

_log = logging.getLogger("crawler")


async def crawl(
    folder: Folder,
    settings: Settings,
    stop: asyncio.Event,
    show: Callable[[Progress], None],
    log: Callable[[str], None],
    scoring: Scoring | None = None,
    inform: Callable[[str], None] = _log.info,
) -> Ending:
    """`log` takes warnings, and `inform` news of the changes that the crawl takes up."""
    async with AsyncExitStack() as stack:
        if settings.run.metrics is not None:
            from crawler.run import metrics

            show = await stack.enter_async_context(metrics.serving(settings.run.metrics, folder, show))
        shards: Sequence[Handle]
        if settings.run.cluster is not None:
            from crawler.run.ray import driver

            shards = await stack.enter_async_context(driver.running(folder, settings, scoring, log))
        elif settings.run.workers == 1:
            from crawler.run import local  # The network stack is slow to import, and only a shard needs it.

            shards = [await stack.enter_async_context(local.running(folder, settings, scoring))]
        else:
            shards = await stack.enter_async_context(processes.running(folder, settings, scoring, log))
        feed = Feed(folder, settings, inform)
        return await supervise(shards, settings.limits, _watch(folder, feed, stop, log), stop, show, feed)


def _watch(
    folder: Folder, feed: Feed, stop: asyncio.Event, log: Callable[[str], None]
) -> Callable[[], Exclusions]:
    """A crawl whose folder has been moved can no longer see its exclusions, so it must stop."""
    watch, at_start = Watch(folder, log), folder.path.stat()

    def in_force() -> Exclusions:
        if not (folder.path.exists() and os.path.samestat(at_start, folder.path.stat())):
            raise folder.moved()
        if folder.stop_request.exists():
            stop.set()
        return watch(feed.settings)

    return in_force
