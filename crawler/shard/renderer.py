"""Rendering the marked pages, in the background. A mark is durable, so a crash only repeats the work."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from crawler import clock
from crawler.clock import DAY
from crawler.config.settings import Settings
from crawler.extract.documents import Document, Job
from crawler.frontier.schedule import Frontier
from crawler.model import File, Outcome, Response
from crawler.render.browser import Browser
from crawler.render.rounds import Rendering, Rounds
from crawler.render.tab import Failed
from crawler.shard.discovery import Discovery
from crawler.shard.files import Files, as_file
from crawler.shard.messages import Want
from crawler.shard.supplies import Wants
from crawler.store import warc
from crawler.store.renderings import Marked
from crawler.store.state import State

_TABS = 3
_IN_HAND = 1000  # Most of them wait for files, and hold next to nothing.
_POLL = 0.05


class Renderer:
    def __init__(
        self,
        settings: Settings,
        state: State,
        frontier: Frontier,
        discovery: Discovery,
        wants: Wants,
        wake: Callable[[], None],
    ) -> None:
        self._settings = settings
        self._state = state
        self._frontier = frontier
        self._discovery = discovery
        self._wake = wake
        self._browser = Browser(settings.render)
        self._tabs = asyncio.Semaphore(_TABS)
        self._reading = asyncio.Semaphore(16)
        self.in_hand: set[int] = set()
        self._wants = wants

    def is_idle(self) -> bool:
        return not self._state.renderings.pending(1)

    async def run(self, fail: Callable[[Exception], None]) -> None:
        """Until it is cancelled."""

        async def guarded(work: Callable[[], Awaitable[None]]) -> None:
            try:
                await work()
            except Exception as error:
                fail(error)  # At once: no commit may see what it has half done.

        try:
            async with asyncio.TaskGroup() as group:
                await guarded(partial(self._deal, lambda work: group.create_task(guarded(work))))
        finally:
            await self._browser.close()

    async def _deal(self, start: Callable[[Callable[[], Awaitable[None]]], object]) -> None:
        while True:
            for url in self._state.renderings.pending(_IN_HAND - len(self.in_hand), self.in_hand):
                self.in_hand.add(url)
                start(partial(self._take, url))
            await asyncio.sleep(_POLL)

    async def _take(self, url: int) -> None:
        page = self._state.renderings.marked(url)
        async with self._reading:
            judged = await self._judge(page)
        if judged is not None:
            await self._render(page, *judged)
        elif self._is_current(page):
            self._state.renderings.leave(url)
        self.in_hand.remove(url)
        self._wake()

    def _is_current(self, page: Marked) -> bool:
        """If another version has come meanwhile, the mark is that one's."""
        now = self._state.renderings.marked(page.visit.id)
        return (now.request, now.outcome) == (page.request, page.outcome)

    async def _judge(self, page: Marked) -> tuple[str | None, str] | None:
        """If the page is to be rendered: its record's id, and the directives that no script can lift."""
        is_page = page.outcome in (Outcome.FETCHED, Outcome.NOINDEX)
        if not (record := self._state.renderings.original(page) if is_page else None):
            return None
        response, body = warc.parse(record)[:2]
        document = response and await self._read(page, response, body, compare=False)
        if not document or not document.to_render:
            return None
        identity = warc.identify(record) if self._discovery.options.keeps(document.noindex) else None
        directives = ["noindex"] * document.noindex + ["nofollow"] * document.nofollow
        return identity and identity.record_id, ", ".join(directives)

    async def _read(self, page: Marked, response: Response, body: bytes, *, compare: bool) -> Document | None:
        job = Job.of(page.visit.url, response)._replace(compare=compare)
        document = await self._discovery.read(page.visit, job, len(body), lambda: body)
        if document is None or document.form != "page":
            return None
        await self._discovery.follow(page.visit, document)
        return document

    def _original(self, page: Marked) -> File:
        file = as_file(self._state.renderings.original(page), self._settings.fetch.max_size, whole=False)
        if isinstance(file, str):
            raise Failed(file)
        return file._replace(headers={"content-type": "text/html", **file.headers})

    async def _render(self, page: Marked, original: str | None, directives: str) -> None:
        visit, renderings = page.visit, self._state.renderings
        # Its files must be newer than its last rendering, and not much older than itself.
        since = max(page.made, page.checked - DAY)
        want = Want(self._state.shard, visit.url, since, visit.url, visit.seed, visit.depth)
        files = Files(self._wants, want, page.address, self._settings.fetch.max_size)
        if page.rendered == page.request and page.files:
            await asyncio.gather(*map(files.check, page.files))
            if files.versions == page.files:
                if self._is_current(page):
                    renderings.confirm(visit.id, clock.now())
                return
            files.versions.clear()
        rounds = Rounds(self._browser, self._tabs, self._settings, files.fetch)
        try:
            rendering = await rounds.render(visit.url, lambda: self._original(page), page.started)
            html, moved_to, _ = rendering.snapshot
            document = await self._read(page, warc.converted(directives, moved_to), html, compare=True)
            if document is None:
                raise Failed("what its scripts made took too much time or memory to parse")
        except Failed as failure:
            if not self._is_current(page):
                return
            if page.rendered != page.request:
                renderings.keep(page)
            renderings.note_files(visit.id, {}, "failed", str(failure))
        else:
            if not self._is_current(page):
                return
            if (page.rendered, page.gist) != (page.request, document.gist) or self._flips(page, document):
                self._keep(page, rendering, document, original, directives)
            renderings.note_files(visit.id, files.versions, *_verdict(rendering))
        renderings.confirm(visit.id, clock.now())

    def _flips(self, page: Marked, document: Document) -> bool:
        """Have its scripts added a noindex, or ceased to?"""
        return (document.noindex and not self._settings.store.noindex) != (page.outcome == Outcome.NOINDEX)

    def _keep(
        self, page: Marked, rendering: Rendering, document: Document, original: str | None, directives: str
    ) -> None:
        state, visit, now = self._state, page.visit, clock.now()
        html, moved_to, _ = rendering.snapshot
        if document.graph is None:
            record = warc.conversion(visit.url, now, original, html, warc.converted(directives, moved_to))
        else:
            record = warc.rendered_links(visit.url, now, document.graph)
        hidden = document.noindex and not self._settings.store.noindex
        state.renderings.keep(page, record, document._replace(title=None) if hidden else document)
        if self._flips(page, document) and hidden:
            state.renderings.set_outcome(visit.id, Outcome.NOINDEX)
            self._frontier.recount(visit, -1, now)
            if page.gist is not None:
                state.histories.mark(visit.id, "gone", now)
        elif self._flips(page, document):  # Only a visit can make a page, since that is where the limits are.
            state.renderings.set_outcome(visit.id, None)
            self._frontier.intake.arrivals += 1
        elif page.gist not in (None, document.gist) and not hidden:
            state.histories.note_change(visit.id, page.made, now)


def _verdict(rendering: Rendering) -> tuple[str, str | None]:
    if not rendering.missing:
        return ("rendered", None) if rendering.snapshot.at_rest else ("partial", "cut short by render.timeout")
    (url, why), *others = rendering.missing.items()
    return "partial", f"without {url[:200]} ({why})" + f" and {len(others)} more" * bool(others)
