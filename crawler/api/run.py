"""A crawl that runs in the caller's event loop."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Generator, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack, ExitStack, aclosing
from typing import Any, Self

from crawler.api.page import Page
from crawler.config.layers import Given
from crawler.config.settings import Settings
from crawler.export.pages import rendered, settled_by
from crawler.extract.seeds import Seed
from crawler.model import Outcome, Recrawl
from crawler.run.crawl import crawl
from crawler.run.prepare import prepared
from crawler.run.supervisor import Ending, Progress
from crawler.store.folder import Folder
from crawler.store.reading.listing import last_rendering
from crawler.store.reading.view import Shard, View, last_id, opened

_POLL = 0.05
_STEP = 200
_tell = logging.getLogger("crawler").warning


class Run:
    """Iterate over it for each page once that is safely on disk, or await it for the ending alone.

    The crawl does not wait for a slow reader: pages queue in the archive, not in memory. Leaving the loop
    stops it soon after; `async with` waits until it has stopped.
    """

    def __init__(
        self, folder: Folder, given: Sequence[Given], seeds: Iterable[Seed], recrawl: Recrawl | None = None
    ) -> None:
        self._folder = folder
        self._given = given
        self._seeds = seeds
        self._recrawl = recrawl
        self._stop = asyncio.Event()
        self._entered: AsyncExitStack | None = None
        self._crawling: asyncio.Task[None] | None = None
        self.progress: Progress | None = None
        self.ending: Ending | None = None

    def stop(self) -> None:
        """End the crawl as Ctrl-C would. The pages that it has fetched are still yielded."""
        self._stop.set()

    def __aiter__(self) -> AsyncGenerator[Page, None]:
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

    async def _run(self, *, reading: bool) -> AsyncGenerator[Page, None]:
        with ExitStack() as stack, ExitStack() as locked:
            preparing = prepared(self._folder, self._given, self._seeds, _tell, self._recrawl)
            settings = await _to_the_end(
                asyncio.create_task(asyncio.to_thread(locked.enter_context, preparing))
            )
            view = stack.enter_context(opened(self._folder))
            read = [_ends(shard) for shard in view.shards]
            crawling = self._crawling = asyncio.create_task(self._crawl(settings))
            crawling.add_done_callback(lambda _: locked.close())  # The reader may be far behind.
            try:
                ended = False
                while not ended:
                    ended = bool((await asyncio.wait([crawling], timeout=_POLL))[0])
                    for page in _news(view, read) if reading else ():
                        yield page
                        await asyncio.sleep(0)  # A reader that never waits must not starve the crawl.
            finally:
                self.stop()
                await _to_the_end(crawling)

    async def _crawl(self, settings: Settings) -> None:
        def show(progress: Progress) -> None:
            self.progress = progress

        self.ending = await crawl(self._folder, settings, self._stop, show, _tell)


async def _to_the_end(task: "asyncio.Task[Any]") -> Any:
    """If we are cancelled, the folder must stay locked until the task has let go of it."""
    try:
        return await asyncio.shield(task)
    finally:
        await asyncio.wait([task])


def _ends(shard: Shard) -> tuple[int, int]:
    return last_id(shard, "requests"), last_rendering(shard)


def _news(view: View, read: list[tuple[int, int]]) -> Iterator[Page]:
    for number, shard in enumerate(view.shards):
        ends = _ends(shard)
        for listed, first, last in zip((settled_by, rendered), read[number], ends, strict=True):
            for after in range(first, last, _STEP):
                records = listed(view, shard, after, min(after + _STEP, last))
                yield from (Page.read(view, record) for record in records if record.outcome == Outcome.FETCHED)
        read[number] = ends
