"""Serving one lease: fetch, read, judge, complete."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import closing

from crawler import clock
from crawler.config.settings import Settings
from crawler.engine.client import Client
from crawler.engine.documents import Documents
from crawler.frontier.frontier import Frontier
from crawler.frontier.leases import Lease
from crawler.model import Excuse, Fetch, Outlinks, Result
from crawler.net.body import Body, Budget
from crawler.policy.judge import judge

_AT_ONCE = 4  # Batches of outlinks that are queued without a pause.


class Visitor:
    """Owns the memory budget of the bodies in flight."""

    def __init__(
        self,
        settings: Settings,
        frontier: Frontier,
        client: Client,
        documents: Documents,
        budget: Budget,
        may_send: Callable[[], bool],
    ) -> None:
        self._settings, self._frontier, self._client, self._documents = settings, frontier, client, documents
        self._budget, self._may_send = budget, may_send

    async def serve(self, lease: Lease) -> None:
        with closing(Body(self._budget)) as body:
            fetch = Fetch(lease.request.url, body, clock.now(), clock.now())
            try:
                result = await self._visit(lease, fetch, body)
            except asyncio.CancelledError:  # The crawl is stopping, and the host's gap must still be kept.
                fetch.excuse = Excuse.INTERRUPTED
                self._frontier.abandon(lease, fetch, clock.now())
                raise
            if result is None:
                self._frontier.abandon(lease, fetch, clock.now())
            else:
                self._frontier.complete(lease, fetch, result, clock.now())

    async def _visit(self, lease: Lease, fetch: Fetch, body: Body) -> Result | None:
        """None if the fetch has an excuse."""

        def is_open(addresses: Sequence[str]) -> bool:
            return self._may_send() and self._frontier.still_allows(lease, addresses, clock.now())

        await self._client.get(lease.request, fetch, body, is_open)
        if fetch.excuse is not None:
            return None
        document = await self._documents.read(lease.visit, fetch, lease.context)
        result = judge(lease.visit, fetch, document, self._frontier.context(lease, fetch), self._settings)
        if result.cookie_loop and fetch.response:
            self._client.keep_cookies(lease.request, fetch.response)
        if len(result.outlinks) > _AT_ONCE:  # They go in before their page is finished, so no commit loses any.
            await add_slowly(self._frontier, result.outlinks)
            return result._replace(outlinks=())
        return result


async def add_slowly(frontier: Frontier, outlinks: Sequence[Outlinks]) -> None:
    """A batch at a time, so that a million links do not hold up the event loop."""
    for links in outlinks:
        frontier.add(links, clock.now())
        await asyncio.sleep(0)
