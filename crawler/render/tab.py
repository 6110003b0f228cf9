"""One load of one page, in a tab that shares nothing with any other."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

from playwright import async_api
from playwright.async_api import BrowserContext, CDPSession, Route

from crawler.config.settings import Settings
from crawler.config.units import show_duration
from crawler.model import File
from crawler.policy import urls
from crawler.render.browser import Browser

_STEADY = Path(__file__).with_name("steady.js").read_text("utf-8")
_SNAPSHOT = Path(__file__).with_name("snapshot.js").read_text("utf-8")
_SCROLL = Path(__file__).with_name("scroll.js").read_text("utf-8")
_LOADED = frozenset({"script", "stylesheet", "xhr", "fetch"})
_PAGE_TIME = 10_000  # Milliseconds on the page's clock, which skips every wait and stops while a file loads.
_SCROLL_TIME = 500  # The same, after each screen.
_MOST_SCREENS = 20  # A feed may have no end.
_CLOSING = 10.0
# We send no Origin, so what a server says of CORS means little. Playwright then allows the page's own.
_WITHHELD = re.compile(r"content-(encoding|length|disposition)|set-cookie|refresh|access-control-allow-.*")
_SOUND = re.compile(r"[\w-]+:[ -~]*", re.ASCII)


class Snapshot(NamedTuple):
    html: bytes  # In UTF-8.
    moved_to: str | None  # Where a script tried to take the tab.
    at_rest: bool  # Its clock ran its full course.


class Failed(Exception):
    """The page cannot be rendered."""


class Crashed(Failed):
    """The whole browser went, perhaps through another page's fault."""


class Late(Exception):
    """Raised by `serve`: a file is not to be had yet, so the tab is to close."""


Serve = Callable[[str], Awaitable[File | None]]


async def load(browser: Browser, settings: Settings, url: str, page: File, at: float, serve: Serve) -> Snapshot:
    """Run a page as if the time were `at`. `serve` gives each file that it asks for, or None to refuse it."""
    chromium = await browser.running()
    limit = settings.render.timeout
    tab = _Tab(settings, url, page, serve)
    showing = asyncio.create_task(tab.show(chromium, at))
    try:
        ends: list[asyncio.Future[Any]] = [showing, tab.trouble]
        await asyncio.wait(ends, timeout=limit, return_when=asyncio.FIRST_COMPLETED)
        trouble = tab.trouble.result() if tab.trouble.done() else None
        if showing.done() and trouble is None:
            if (error := showing.exception()) is None:
                return showing.result()
            trouble = Failed(str(error).partition("\n")[0][:200])
    finally:
        showing.cancel()
        await asyncio.gather(showing, return_exceptions=True)
        if not (sound := await tab.close()):
            await browser.discard(chromium)
    if not sound and isinstance(trouble, Failed | None):
        raise Crashed("the browser crashed")
    raise trouble or Failed(f"its scripts were still running after {show_duration(limit)}")


class _Tab:
    """Owns one browser context, and answers each request that its page makes."""

    def __init__(self, settings: Settings, url: str, page: File, serve: Serve) -> None:
        self._settings = settings
        self._url = url
        self._page: File | None = page  # Until it has been served.
        self._serve = serve
        self._context: BrowserContext | None = None
        self._moved_to: str | None = None
        self._closed = asyncio.Event()
        self.trouble: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()

    def _end(self, trouble: Exception) -> None:
        if not self.trouble.done():
            self.trouble.set_result(trouble)

    async def show(self, chromium: async_api.Browser, at: float) -> Snapshot:
        render = self._settings.render
        width, height = map(int, render.viewport.split("x"))
        self._context = context = await chromium.new_context(
            user_agent=self._settings.agent.headers["User-Agent"],
            viewport={"width": width, "height": height},
            is_mobile=self._settings.agent.device == "smartphone",
            has_touch=self._settings.agent.device == "smartphone",
            service_workers="block",
            accept_downloads=False,
        )
        context.on("close", lambda _: self._end(Failed("its tab was closed")))
        await context.add_init_script(f"({_STEADY})({crc32(self._url.encode())})")
        await context.route("**/*", self._answer)
        tab = await context.new_page()
        tab.on("crash", lambda _: self._end(Failed("its tab crashed, perhaps for want of memory")))
        session = await context.new_cdp_session(tab)
        await session.send("Emulation.setVirtualTimePolicy", {"policy": "pause", "initialVirtualTime": int(at)})
        await tab.goto(self._url, wait_until="commit", timeout=0)
        at_rest = False
        with suppress(TimeoutError):  # A page that is merely busy is taken as it stands.
            async with asyncio.timeout(render.timeout * 2 / 3):
                await _run_clock(session, _PAGE_TIME)
                await _scroll_through(session)
                at_rest = True
        return Snapshot(await self._html(session), self._moved_to, at_rest)

    async def _html(self, session: CDPSession) -> bytes:
        cap = self._settings.fetch.max_size
        if not isinstance(html := await _call(session, _SNAPSHOT, self._url, cap + 1), str):
            raise Failed("its scripts left no document that can be read")
        if len(data := html.encode()) > cap:
            raise Failed("its scripts made it larger than fetch.max_size")
        return data

    async def _answer(self, route: Route) -> None:
        with suppress(Exception):  # The tab may close at any moment.
            await self._respond(route)
            return
        with suppress(Exception):  # Or it was a pop-up's request, which has no frame.
            await route.abort()
            return
        self._end(Failed("its tab was closed"))
        raise asyncio.CancelledError  # Playwright would wait for good for this request to be answered.

    async def _respond(self, route: Route) -> None:
        request = route.request
        file = None
        if request.is_navigation_request():
            file, self._page = self._page, None
            if file is None and request.method == "GET" and request.frame.parent_frame is None:
                self._moved_to = self._moved_to or urls.absolute(request.url, self._url)
        elif request.method == "GET" and request.resource_type in _LOADED:
            try:
                file = await self._serve(request.url)
            except Exception as error:
                self._end(error)
                await self._closed.wait()  # A page that saw it fail would go on to ask for substitutes.
        if file is None:
            await route.abort("aborted")  # The one error that leaves the page in its tab.
        else:
            await route.fulfill(status=file.status, headers=_passed_on(file.headers), body=file.body)

    async def close(self) -> bool:
        """False if the browser has died, or does not answer."""
        if self._context is None or self._context.browser is None:
            return False
        try:
            async with asyncio.timeout(_CLOSING):
                await self._context.close()
                # Closing succeeds on a dead browser too. This does not.
                await (await self._context.browser.new_browser_cdp_session()).detach()
        except Exception:  # Playwright has no narrower class for the death of its driver.
            return False
        finally:
            self._closed.set()
        return True


async def _run_clock(session: CDPSession, milliseconds: int) -> None:
    over = asyncio.Event()
    session.once("Emulation.virtualTimeBudgetExpired", lambda _: over.set())
    clock = {"policy": "pauseIfNetworkFetchesPending", "maxVirtualTimeTaskStarvationCount": 1000}
    await session.send("Emulation.setVirtualTimePolicy", clock | {"budget": milliseconds})
    await over.wait()


async def _scroll_through(session: CDPSession) -> None:
    """Go down a screen at a time, and then back, since a long list may drop the rows that are out of sight."""
    screens = 0
    while screens < _MOST_SCREENS and await _scroll(session, 1):
        screens += 1
    if screens:
        await _scroll(session, -screens)


async def _scroll(session: CDPSession, screens: int) -> bool:
    """If anything moves, give the page time to answer."""
    if has_moved := bool(await _call(session, _SCROLL, screens)):
        await _run_clock(session, _SCROLL_TIME)
    return has_moved


async def _call(session: CDPSession, function: str, *arguments: object) -> object:
    """Call a function in a world of its own, where the page has redefined nothing."""
    frame = (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
    world = (await session.send("Page.createIsolatedWorld", {"frameId": frame}))["executionContextId"]
    call = {"expression": f"({function})(...{json.dumps(arguments)})", "contextId": world, "awaitPromise": True}
    return (await session.send("Runtime.evaluate", call))["result"].get("value")


def _passed_on(headers: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in headers.items()
        if not _WITHHELD.fullmatch(name) and _SOUND.fullmatch(f"{name}:{value}")
    }
