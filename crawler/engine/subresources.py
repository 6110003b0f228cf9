"""Asking for a file through the gate, from whichever shard owns its URL."""

import asyncio
from collections.abc import Collection

from crawler.cache import Cache
from crawler.engine.messages import Send
from crawler.extract.inflate import CodingError
from crawler.frontier.changes import SubresourceRequest, SubresourceResponse
from crawler.model import File, Outcome, Purpose, Visit
from crawler.policy import addresses, answers, domains, logins
from crawler.store import records

_CACHE_BYTES = 16_000_000  # And up to twice that.
_WITH_A_BODY = (Outcome.RESOURCE, Outcome.FETCHED, Outcome.SITEMAP, Outcome.HTTP_ERROR)


class _Responses(Cache[str, SubresourceResponse]):
    def weigh(self, value: SubresourceResponse) -> int:
        return 1000 + len(value.record or b"")


class SubresourceClient:
    """Owns the requests that are under way, and a cache of the responses."""

    def __init__(self, shard: int, shards: int, send: Send, cap: int, secret_hosts: Collection[str]) -> None:
        self._secret_hosts = secret_hosts
        self._shard, self._shards, self._send, self._cap = shard, shards, send, cap
        self._cache = _Responses(_CACHE_BYTES)
        self._open: dict[str, tuple[SubresourceRequest, asyncio.Future[SubresourceResponse]]] = {}

    async def get(
        self, url: str, purpose: Purpose, via: Visit, since: float, address: str | None = None
    ) -> File | str:
        """The file that a URL leads to, however long that takes, or else the outcome that kept it from us.

        A copy from before `since` is checked first. `address` is that of the page which is to read it.
        """
        for _ in range(answers.MAX_HOPS):
            if not logins.may_read(via.url, url, self._secret_hosts):
                return "it is behind another host's login"
            response = await self._ask(
                SubresourceRequest(self._shard, url, purpose, since, via.url, via.seed, via.depth)
            )
            if response.outcome != Outcome.REDIRECTED or response.detail is None:
                return (
                    self._file(response, purpose)
                    if addresses.may_read(address, response.address)
                    else Outcome.ADDRESS_REFUSED
                )
            url = response.detail
        return Outcome.BAD_REDIRECT

    async def _ask(self, request: SubresourceRequest) -> SubresourceResponse:
        response = self._cache.get(request.url)
        while response is None or response.checked < request.since:
            if request.url not in self._open:
                self._open[request.url] = (request, asyncio.get_running_loop().create_future())
                self._send(domains.url_owner(request.url, self._shards), request)
            response = await asyncio.shield(self._open[request.url][1])
        return response

    def _file(self, response: SubresourceResponse, purpose: Purpose) -> File | str:
        if response.outcome not in _WITH_A_BODY:
            return response.outcome
        record = records.decode(response.record) if response.record else None
        if record is None or record.response is None:
            return "its body was not kept"
        try:
            data, capped_at = record.inflated(purpose.size_cap or self._cap)
        except CodingError as error:
            return str(error)
        if capped_at or record.response.truncated:
            return "over fetch.max_size" if capped_at or record.response.truncated == "length" else "cut short"
        return response.outcome if 300 <= record.response.status < 400 else record.as_file(data)

    def receive(self, response: SubresourceResponse) -> None:
        self._cache.drop(response.url)
        if response.record is not None:  # What is missing now may be there for the next page.
            self._cache.put(response.url, response)
        if response.url in self._open:
            self._open.pop(response.url)[1].set_result(response)

    def on_restart(self, shard: int) -> None:
        for request, _ in self._open.values():
            if domains.url_owner(request.url, self._shards) == shard:
                self._send(shard, request)
