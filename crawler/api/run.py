"""A crawl that runs in the caller's event loop."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Sequence
from contextlib import AsyncExitStack, ExitStack, aclosing
from functools import partial
from typing import Any, Self

from crawler.api.page import Page
from crawler.config.layers import Given
from crawler.config.settings import Settings
from crawler.errors import Away
from crawler.export.pages import PageRecord, finished_by, rendered
from crawler.extract.seeds import Seed
from crawler.model import Outcome, Recrawl
from crawler.run.crawl import crawl
from crawler.run.prepare import prepared
from crawler.run.scoring import Scoring
from crawler.run.shards import opened
from crawler.run.supervisor import Ending, Progress
from crawler.store.folder import Folder
from crawler.store.reading.listing import last_rendering
from crawler.store.reading.view import Shard, View, last_id

_POLL = 0.05
_STEP = 200
_BATCH_BYTES = 2_000_000
# A page that is rendered comes by the second, once that is done.
_FEEDS = ((partial(last_id, table="requests"), finished_by), (last_rendering, rendered))
_log = logging.getLogger("crawler").warning


class Run:
    """Owns one run of a crawl. Iterate over it for each page once that is on disk, or await its ending.

    The crawl does not wait for a slow reader: pages queue in the archive, not in memory. Leaving the loop
    stops it soon after; `async with` waits until it has stopped.
    """

    def __init__(
        self,
        folder: Folder,
        given: Sequence[Given],
        seeds: Iterable[Seed],
        scoring: Scoring | None,
        recrawl: Recrawl | None = None,
    ) -> None:
        self._folder = folder
        self._given = given
        self._seeds = seeds
        self._scoring = scoring
        self._recrawl = recrawl
        self._stop = asyncio.Event()
        self._entered: AsyncExitStack | None = None
        self._crawling: asyncio.Task[None] | None = None
        self.progress: Progress | None = None
        self.ending: Ending | None = None

    def stop(self) -> None:
        """End the crawl as Ctrl-C would. The pages that it has fetched are still yielded."""
        self._stop.set()

    def __aiter__(self) -> AsyncGenerator[Page]:
        pages = self._run(reading=True)
        if self._entered is not None:
            self._entered.push_async_callback(pages.aclose)
        return pages

    def __await__(self) -> Generator[Any, None, Ending]:
        return self._to_its_end().__await__()

    async def __aenter__(self) -> Self:
        self._entered = AsyncExitStack()
        return self

    async def __aexit__(self, *error: object) -> None:
        assert self._entered is not None
        await self._entered.aclose()

    async def _to_its_end(self) -> Ending:
        if self._crawling is not None:  # A loop began it, and may have been left since.
            try:
                await asyncio.wait([self._crawling])
            finally:
                self.stop()
                await _to_the_end(self._crawling)
        else:
            async with aclosing(self._run(reading=False)) as nothing:
                await anext(nothing, None)
        assert self.ending is not None
        return self.ending

    async def _run(self, *, reading: bool) -> AsyncGenerator[Page]:
        with ExitStack() as stack, ExitStack() as locked:
            preparing = prepared(
                self._folder, self._given, self._seeds, _log, self._recrawl, self._stop.is_set, self._scoring
            )
            settings = await _off_the_loop(lambda: locked.enter_context(preparing), self.stop)
            view = stack.enter_context(opened(self._folder))
            tails = await _off_the_loop(
                lambda: [_Tail(view, shard, *feed) for shard in view.shards for feed in _FEEDS]
            )
            crawling = self._crawling = asyncio.create_task(self._crawl(settings))
            crawling.add_done_callback(lambda _: locked.close())  # The reader may be far behind.
            try:
                ended = False
                while not ended:
                    ended = bool((await asyncio.wait([crawling], timeout=_POLL))[0])
                    for tail in tails if reading else ():
                        while pages := await _off_the_loop(partial(tail.read, last_chance=ended)):
                            for page in pages:
                                yield page
                                await asyncio.sleep(0)  # A reader that never waits must not starve the crawl.
            finally:
                self.stop()
                await _to_the_end(crawling)

    async def _crawl(self, settings: Settings) -> None:
        def show(progress: Progress) -> None:
            self.progress = progress

        self.ending = await crawl(self._folder, settings, self._stop, show, _log, self._scoring)


async def _off_the_loop[T](work: Callable[[], T], hurry: Callable[[], None] = lambda: None) -> T:
    return await _to_the_end(asyncio.create_task(asyncio.to_thread(work)), hurry)


async def _to_the_end[T](task: asyncio.Task[T], hurry: Callable[[], None] = lambda: None) -> T:
    """If we are cancelled, the folder must stay locked until the task has let go of it."""
    try:
        await asyncio.wait([task])
    except asyncio.CancelledError:
        hurry()
        await asyncio.shield(asyncio.gather(task, return_exceptions=True))
        raise
    return task.result()


class _Tail:
    """Owns a reader's position among the pages that one shard commits from now on."""

    def __init__(
        self, view: View, shard: Shard, last: Callable[[Shard], int], listed: Callable[..., list[PageRecord]]
    ) -> None:
        self._view, self._shard, self._last, self._listed = view, shard, last, listed
        self._after = last(shard)
        self._records: deque[PageRecord] = deque()

    def read(self, *, last_chance: bool) -> list[Page]:
        """Some more, if there are any. A node that is away gives its pages when it is back."""
        pages, size, records = [], 0, self._records
        try:
            while not records and (last := min(self._last(self._shard), self._after + _STEP)) > self._after:
                finished = self._listed(self._view, self._shard, self._after, last)
                records += (record for record in finished if record.outcome == Outcome.FETCHED)
                self._after = last
            while records and size < _BATCH_BYTES:
                pages.append(Page.read(self._view, records[0]))
                size += records.popleft().size or 0
        except Away:
            if last_chance and not pages:
                raise
        return pages
