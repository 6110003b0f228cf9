"""Fetching, through the gate like any other file, the certificate that a server left out of its chain."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from crawler import clock
from crawler.memo import Memo
from crawler.net.tls import Tls
from crawler.policy import urls
from crawler.shard.files import Files
from crawler.shard.messages import Want
from crawler.shard.supplies import Wants
from crawler.shard.tasks import Tasks

_MOST_FILES = 4
_LARGEST = 100_000
_PATIENCE = 30 * clock.MINUTE
_LIFE = 7 * clock.DAY


class Issuers:
    """Owns the hosts that wait for a certificate, and the links that each has tried."""

    def __init__(self, tls: Tls, wants: Wants, tasks: Tasks, shard: int) -> None:
        self._tls, self._wants, self._tasks, self._shard = tls, wants, tasks, shard
        self._waiting: set[str] = set()
        self._tried: Memo[str, list[str]] = Memo(10_000)

    def is_waiting(self, host: str) -> bool:
        return host in self._waiting

    def look_for(self, host: str, links: Sequence[str], via: str, seed: str) -> bool:
        """After a failure to connect, fetch what one of its AIA `links` names. False if that cannot help."""
        tried = self._tried.get(host) or []
        url = next((url for link in links if (url := urls.absolute(link, via)) and url not in tried), None)
        self._tried.drop(host)
        if url is None or len(tried) == _MOST_FILES:
            self._tls.end_trial(host)
            return False
        self._tried.put(host, [*tried, url])
        self._waiting.add(host)
        self._tasks.spawn(self._fetch(host, Want(self._shard, url, clock.now() - _LIFE, via, seed, 0)))
        return True

    async def _fetch(self, host: str, want: Want) -> None:
        body = None
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE):
                file = await Files(self._wants, want, None, _LARGEST).fetch(want.url)
            body = None if isinstance(file, str) else file.body
        await self._tls.try_issuer(host, body)
        self._waiting.remove(host)
