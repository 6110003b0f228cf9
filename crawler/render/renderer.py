"""Rendering the marked pages, in the background. A mark is durable, so a crash only repeats the work."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Protocol

from crawler import clock
from crawler.clock import DAY
from crawler.config.settings import Settings
from crawler.extract.inflate import CodingError
from crawler.frontier.changes import Rendered
from crawler.frontier.frontier import Frontier
from crawler.model import Document, File, Form, Outcome, ParsePlan, Purpose, Response, Visit, digest
from crawler.policy import purposes
from crawler.render.browser import Browser
from crawler.render.rounds import Rendering, Rounds
from crawler.render.tab import Failed
from crawler.render.waits import Waits
from crawler.store import records, warc
from crawler.store.records import Record
from crawler.store.renderings import Marked, Renderings

_TABS = 3
_IN_HAND = 1000  # Most of them wait for files, and hold next to nothing.
_POLL = 0.05
_AS_PAGE = ParsePlan(as_page=True)

# Gives the file at a URL, for a purpose, to a page, no older than a time, if it may be read from an address.
GetFile = Callable[[str, Purpose, Visit, float, str | None], Awaitable[File | str]]


class ReadPage(Protocol):
    async def __call__(
        self, visit: Visit, response: Response, body: bytes, plan: ParsePlan, *, compare: bool = False
    ) -> Document:
        """Read a body, and follow its links."""


class Renderer:
    """Owns the browser, and the pages that are in hand."""

    def __init__(
        self, settings: Settings, renderings: Renderings, frontier: Frontier, read: ReadPage, get_file: GetFile
    ) -> None:
        self._settings, self._renderings, self._frontier = settings, renderings, frontier
        self._read, self._get_file = read, get_file
        self._browser = Browser(settings.render, settings.secret_variables)
        self._tabs = asyncio.Semaphore(_TABS)
        self._reading = asyncio.Semaphore(16)
        self.in_hand: set[int] = set()
        self.waits = Waits()

    def is_idle(self) -> bool:
        return not self._renderings.pending(1)

    async def run(self, fail: Callable[[Exception], None]) -> None:
        """Until it is cancelled."""

        async def guarded(work: Callable[[], Awaitable[None]]) -> None:
            try:
                await work()
            except Exception as error:
                fail(error)  # At once: no commit may see what it has half done.

        try:
            async with asyncio.TaskGroup() as group:
                await guarded(partial(self._hand_out, lambda work: group.create_task(guarded(work))))
        finally:
            await self._browser.close()

    async def _hand_out(self, start: Callable[[Callable[[], Awaitable[None]]], object]) -> None:
        while True:
            for url in self._renderings.pending(_IN_HAND - len(self.in_hand), self.in_hand):
                self.in_hand.add(url)
                start(partial(self._take, url))
            await asyncio.sleep(_POLL)

    async def _take(self, url: int) -> None:
        page = self._renderings.marked(url)
        async with self._reading:
            plan = await self._plan(page)
        if plan is not None:
            await self._render(page, *plan)
        elif self._is_current(page):
            self._renderings.leave(url)
        self.in_hand.remove(url)

    def _is_current(self, page: Marked) -> bool:
        """If another version has come meanwhile, the mark is that one's."""
        now = self._renderings.marked(page.visit.id)
        return (now.request, now.outcome) == (page.request, page.outcome)

    def _record(self, page: Marked) -> Record | None:
        member = self._renderings.original(page)
        return records.decode(member) if member else None

    async def _plan(self, page: Marked) -> tuple[str | None, str] | None:
        """If the page is to be rendered: its record's id, and the directives that no script can lift."""
        record = self._record(page) if page.outcome in (Outcome.FETCHED, Outcome.NOINDEX) else None
        if record is None or record.response is None:
            return None
        document = await self._read(page.visit, record.response, record.body, _AS_PAGE)
        if not document.to_render:
            return None
        is_archived = self._settings.store.bodies and not self._is_hidden(document)
        asked = {"noindex": document.noindex, "nofollow": document.nofollow}
        return record.id if is_archived else None, ", ".join(word for word in asked if asked[word])

    def _is_hidden(self, document: Document) -> bool:
        return document.noindex and not self._settings.store.noindex

    def _as_it_came(self, page: Marked) -> File:
        if (record := self._record(page)) is None:
            raise Failed("its body was not kept")
        try:
            file = record.as_file(record.inflated(self._settings.fetch.max_size).data)
        except CodingError as error:
            raise Failed(str(error)) from None
        return file._replace(headers={"content-type": "text/html", **file.headers})

    async def _render(self, page: Marked, original: str | None, directives: str) -> None:
        visit, renderings = page.visit, self._renderings
        # Newer than its last rendering, and not much older than itself.
        since = max(page.made, page.checked - DAY)
        versions: dict[str, str] = {}  # Of each file asked for, to tell later whether it has changed.

        async def fetch(url: str) -> File | str:
            with self.waits.for_file(visit.id, clock.now()):
                file = await self._get_file(url, purposes.SUBRESOURCE, visit, since, page.address)
            versions[url] = file if isinstance(file, str) else digest(file.body)[:8].hex()
            return file

        async def check(url: str) -> None:
            await fetch(url)  # The files are not kept, for there may be many.

        if page.rendered == page.request and page.files:
            await asyncio.gather(*map(check, page.files))
            if versions == page.files:
                if self._is_current(page):
                    renderings.confirm(visit.id, clock.now())
                return
            versions.clear()
        try:
            rounds = Rounds(self._browser, self._tabs, self._settings, fetch)
            rendering = await rounds.render(visit.url, partial(self._as_it_came, page), page.started)
            headers = warc.converted(directives, rendering.snapshot.moved_to)
            document = await self._read(visit, headers, rendering.snapshot.html, _AS_PAGE, compare=True)
            if document.form is not Form.PAGE:
                raise Failed(
                    f"what its scripts made is no page: {document.detail or document.form.name.lower()}"
                )
        except Failed as failure:
            if not self._is_current(page):
                return
            if page.rendered != page.request:
                renderings.keep(page)
            renderings.note_files(visit.id, {}, "failed", str(failure))
        else:
            if not self._is_current(page):
                return
            self._keep(
                page,
                document,
                partial(warc.conversion, original=original, html=rendering.snapshot.html, headers=headers),
            )
            renderings.note_files(visit.id, versions, *_outcome_of(rendering))
        renderings.confirm(visit.id, clock.now())

    def _keep(self, page: Marked, document: Document, conversion: Callable[[str, float], bytes]) -> None:
        """Store a rendering, unless it is the same as the last."""
        is_hidden, was_hidden = self._is_hidden(document), page.outcome == Outcome.NOINDEX
        if (page.rendered, page.fingerprint, was_hidden) == (page.request, document.fingerprint, is_hidden):
            return
        url, now = page.visit.url, clock.now()
        record = (
            conversion(url, now) if document.graph is None else warc.rendered_links(url, now, document.graph)
        )
        self._renderings.keep(page, record, document._replace(title=None) if is_hidden else document)
        has_changed = page.fingerprint not in (None, document.fingerprint)
        self._frontier.apply(
            Rendered(page.visit, is_hidden, was_hidden, page.made if has_changed else None, page.position), now
        )


def _outcome_of(rendering: Rendering) -> tuple[str, str | None]:
    if not rendering.missing:
        return ("rendered", None) if rendering.snapshot.at_rest else ("partial", "cut short by render.timeout")
    (url, why), *others = rendering.missing.items()
    return "partial", f"without {url[:200]} ({why})" + (f" and {len(others)} more" if others else "")
