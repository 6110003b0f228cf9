"""Fetching, through the gate like any other file, the certificate that a server left out of its chain."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from crawler import clock
from crawler.cache import Cache
from crawler.engine.subresources import SubresourceClient
from crawler.engine.tasks import Tasks
from crawler.model import Request, Visit
from crawler.net.tls import Tls
from crawler.policy import purposes, urls

_MOST_FILES = 4
_LARGEST = 100_000
_PATIENCE = 30 * clock.MINUTE
_LIFE = 7 * clock.DAY


class Issuers:
    """Owns the hosts that wait for a certificate, and the links that each has tried."""

    def __init__(self, tls: Tls, files: SubresourceClient, tasks: Tasks) -> None:
        self._tls, self._files, self._tasks = tls, files, tasks
        self._waiting: set[str] = set()
        self._tried: Cache[str, list[str]] = Cache(10_000)

    def is_awaited(self, request: Request) -> bool:
        return request.host in self._waiting and request.url.startswith("https")

    def look_for(self, request: Request, links: Sequence[str]) -> bool:
        """After a failure to connect, fetch what one of its AIA `links` names. False if that cannot help."""
        tried = self._tried.get(request.host) or []
        self._tried.drop(request.host)
        untried = (url for link in links if (url := urls.absolute(link, request.url)) and url not in tried)
        if (url := next(untried, None)) is None or len(tried) == _MOST_FILES:
            self._tls.end_trial(request.host)
            return False
        self._tried.put(request.host, [*tried, url])
        self._waiting.add(request.host)
        self._tasks.spawn(self._fetch(request, url))
        return True

    async def _fetch(self, request: Request, url: str) -> None:
        body, via = None, Visit(0, *urls.split(request.url), purposes.SUBRESOURCE, seed=request.seed)
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE):
                file = await self._files.get(url, purposes.SUBRESOURCE, via, clock.now() - _LIFE)
            body = None if isinstance(file, str) else file.body[:_LARGEST]
        await self._tls.try_issuer(request.host, body)
        self._waiting.remove(request.host)
