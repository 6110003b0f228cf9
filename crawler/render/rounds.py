"""Rendering a page whose files come slowly. No tab waits out a gap: it is loaded again once they are in."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, NamedTuple

from crawler import clock
from crawler.config.settings import Settings
from crawler.model import File
from crawler.policy import urls
from crawler.render import tab
from crawler.render.browser import Browser
from crawler.render.tab import Crashed, Late, Snapshot

MOST_ROUNDS = 10
_PATIENCE = 1.5  # For a file, before its tab closes. A short gap costs less than another round.
_MOST_BYTES = 100_000_000  # In one round.

# Gives a URL's file, however long that takes, or says why there is none.
GetFile = Callable[[str], Coroutine[Any, Any, File | str]]


class Rendering(NamedTuple):
    snapshot: Snapshot
    missing: dict[str, str]  # Why each file that it asked for in vain was not given.


class Rounds:
    """Owns the files that one page has asked for, over all its loads.

    `tabs` bounds the tabs of all pages together."""

    def __init__(self, browser: Browser, tabs: asyncio.Semaphore, settings: Settings, fetch: GetFile) -> None:
        self._browser = browser
        self._tabs = tabs
        self._settings = settings
        self._fetch = fetch
        self._asked: set[str] = set()
        self._coming: set[asyncio.Task[File | str]] = set()
        self._missing: dict[str, str] = {}
        self._round = self._bytes = 0
        self._hurry = 0.0  # From then on, waiting for files would leave the scripts too little time.

    async def render(self, url: str, page: Callable[[], File], at: float) -> Rendering:
        """Raises `tab.Failed`. The page is read anew for each round, since thousands may be waiting."""
        crashed = False
        try:
            while True:
                try:
                    async with self._tabs:
                        self._round += 1
                        self._missing, self._bytes = {}, 0
                        self._hurry = clock.now() + self._settings.render.timeout / 3
                        snapshot = await tab.load(self._browser, self._settings, url, page(), at, self._serve)
                    return Rendering(snapshot, self._missing)
                except Late:
                    pass
                except Crashed:
                    if crashed:
                        raise
                    crashed = True
                while self._coming:
                    await next(iter(self._coming))
                    await asyncio.sleep(0)
        finally:
            for task in self._coming:
                task.cancel()

    async def _serve(self, asked: str) -> File | None:
        if (url := urls.resolve(asked, asked)) is None:
            return None
        found = await self._find(url)
        if isinstance(found, File):
            self._bytes += len(found.body)
            return found
        if len(self._missing) < self._settings.render.max_files:
            self._missing[url] = found
        return None

    async def _find(self, url: str) -> File | str:
        is_last = self._round >= MOST_ROUNDS
        too_late = f"not reached in {MOST_ROUNDS} rounds"
        if self._bytes > _MOST_BYTES:
            return "too much was loaded before it"
        if url not in self._asked:
            if len(self._asked) >= self._settings.render.max_files:
                return "over render.max_files"
            if is_last:
                return too_late
            self._asked.add(url)
        task = asyncio.create_task(self._fetch(url))
        self._coming.add(task)
        task.add_done_callback(self._coming.discard)
        await asyncio.wait(
            [task], timeout=_PATIENCE if is_last or clock.now() < self._hurry else _PATIENCE / 10
        )
        if task.done():
            return task.result()
        if is_last:
            return too_late
        raise Late
