"""Chromium: finding it, fencing it in, and replacing it when it dies."""

import asyncio
import logging
import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from typing import TYPE_CHECKING

from crawler.config.settings import Render
from crawler.errors import CrawlError, UsageError
from crawler.extras import require

if TYPE_CHECKING:
    from playwright import async_api

# A tab's requests are answered by `tab.py`, but WebSockets, WebRTC, preconnects and speculative loads are
# not requests that it can see. With these no name resolves, not even an address, and WebRTC sends no UDP.
FENCE = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)
_UNWANTED = (
    # This list replaces Playwright's, so it repeats what we need of that.
    "HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,MediaRouter,OptimizationHints,PaintHolding",
    # Two more processes for each tab, which would double its cost.
    "SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,InitialWebUI",
    # It announces itself by multicast.
    "WebRtcHideLocalIpsWithMdns",
)
_THRIFT = (
    "--disable-features=" + ",".join(_UNWANTED),
    "--js-flags=--max-old-space-size=512",
    "--disable-gpu",
)
_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_PATIENCE = 5.0


def _is_news(record: logging.LogRecord) -> bool:
    """Playwright leaves the death of its driver in a future that nobody can read. We have dealt with it."""
    return not (record.exc_info and "while reading from the driver" in str(record.exc_info[1]))


def find(settings: Render) -> str:
    """The browser's path. Raises `UsageError`, with what to install, if rendering cannot work."""
    require("playwright", "rendering")
    for name in [settings.browser] if settings.browser else _NAMES:
        if path := shutil.which(name):
            return path
    where = f"render.browser, {settings.browser}, is no program" if settings.browser else "none is on PATH"
    raise UsageError(
        f"rendering needs Chromium, and {where}. Install it (`apt install chromium`, `dnf install chromium`), "
        "name one with --set render.browser=PATH, or go without: --set render.mode=off"
    )


class Browser:
    """Owns Chromium, which starts when first needed.

    It is driven through pipes, so it ends with this process.
    """

    def __init__(self, settings: Render, hidden: Collection[str] = ()) -> None:
        """`hidden` are environment variables that it is not given."""
        self._settings, self._hidden = settings, hidden
        self._driver: async_api.Playwright | None = None
        self._chromium: async_api.Browser | None = None
        self._changing = asyncio.Lock()

    async def running(self) -> async_api.Browser:
        async with self._changing:
            if self._chromium is None or not self._chromium.is_connected():
                await self.close()
                self._chromium = await self._launch()
            return self._chromium

    async def _launch(self) -> async_api.Browser:
        from playwright.async_api import Error, async_playwright

        logging.getLogger("asyncio").addFilter(_is_news)
        path = find(self._settings)
        self._driver = await async_playwright().start()
        for sandbox in (True, False):  # There is none for root, nor in most containers.
            try:
                return await self._driver.chromium.launch(
                    executable_path=path,
                    args=[*FENCE, *_THRIFT],
                    env={name: value for name, value in os.environ.items() if name not in self._hidden},
                    ignore_default_args=["--disable-popup-blocking"],
                    chromium_sandbox=sandbox,
                    handle_sigint=False,
                    handle_sigterm=False,
                    handle_sighup=False,
                )
            except Error as error:
                why = error.message
                if "sandboxing failed" not in why and "No usable sandbox" not in why:
                    break
        raise CrawlError(f"{path} does not start as a browser: {why.splitlines()[0]}")

    async def discard(self, chromium: async_api.Browser) -> None:
        """It no longer answers. Another tab may have found that out first."""
        async with self._changing:
            if chromium is self._chromium:
                await self.close()

    async def close(self) -> None:
        driver, self._driver, self._chromium = self._driver, None, None
        if driver is not None:
            with suppress(Exception):  # It may be dead already. If not, it kills a browser that will not close.
                await asyncio.wait_for(driver.stop(), _PATIENCE)
