"""One GET, to the address that was leased. It never redirects or retries, and keeps no cookie."""

import asyncio
import ssl
from collections import OrderedDict
from collections.abc import Callable, Collection, Mapping
from functools import partial

import aiohttp
from yarl import URL

from crawler import clock
from crawler.config.settings import Settings
from crawler.errors import CrawlError
from crawler.model import Failure, Fetch, Outcome, Response, Unreached
from crawler.net.aiohttp_internals import Dropped, Hooks, hooks, session
from crawler.net.body import Body
from crawler.net.connect import connect, socket_allowance
from crawler.net.head import stated_length
from crawler.net.proxy import Proxy
from crawler.net.tls import Tls
from crawler.policy import media, urls

KEEP_ALIVE = 3.0  # Under the 5 s after which common servers hang up, so that the two never race.
_SECRET_HEADERS = frozenset({"authorization", "cookie", "proxy-authorization"})  # Never archived.


class Fetcher:
    """Owns the sessions, and which origins may keep an idle connection."""

    def __init__(self, settings: Settings) -> None:
        self.capacity = socket_allowance(settings.fetch.concurrency)
        self._timeout = settings.fetch.timeout
        self._connect_timeout = settings.fetch.connect_timeout
        self.tls = Tls({host: site.authorities for host, site in settings.sites.items() if site.authorities})
        self.proxy = Proxy(settings.network.proxy) if settings.network.proxy else None
        headers = settings.agent.headers | {
            "Accept": media.accept(settings.fetch.types),
            "Accept-Encoding": "gzip, deflate",
        }
        if settings.fetch.language:
            headers["Accept-Language"] = settings.fetch.language
        connecting = partial(connect, self.tls, self.proxy)
        self._closing = session(connecting, headers, force_close=True)
        self._keeping = session(connecting, headers, keepalive_timeout=KEEP_ALIVE)
        self._kept: OrderedDict[str, float] = OrderedDict()  # When each idle connection is surely closed.

    def _may_keep(self, origin: str, now: float) -> bool:
        """aiohttp does not bound its idle connections, so only so many origins get one."""
        kept = self._kept
        while kept and next(iter(kept.values())) < now:
            kept.popitem(last=False)
        if origin not in kept and len(kept) >= self.capacity // 2:
            return False
        kept[origin] = now + 3 * KEEP_ALIVE
        kept.move_to_end(origin)
        return True

    async def fetch(
        self,
        fetch: Fetch,
        body: Body,
        cap: Callable[[Response], int],
        *,
        headers: Mapping[str, str] | None = None,
        secrets: Mapping[str, str] | None = None,
        keep_alive: bool = False,
        on_sent: Callable[[], None] = lambda: None,
        on_answer: Callable[[], None] = lambda: None,
    ) -> None:
        """Fill in `fetch` and `body`. `cap` says, from the headers, how much of the body to read.

        `secrets` are more headers, which are left out of the record of the request.
        """
        origin, target = urls.split(fetch.url)
        scheme, _, authority = origin.partition("://")
        host, port = urls.endpoint(origin)
        keep_alive = keep_alive and self._may_keep(origin, fetch.started)
        loop = asyncio.get_running_loop()
        deadline = loop.time() + self._timeout
        timer = asyncio.timeout(min(self._connect_timeout, self._timeout))
        sent = False

        def answered(response: Response) -> None:
            fetch.response = response
            on_answer()

        def sending() -> None:
            nonlocal sent
            sent = True
            if not timer.expired():
                timer.reschedule(deadline)
            on_sent()

        hooked = hooks.set(Hooks(sending, answered))
        literal = f"[{fetch.address}]" if ":" in (fetch.address or "") else fetch.address
        # The URL names the address, so nothing is resolved again and no connection to another is reused.
        # The whole target goes as the path, which yarl then leaves alone, down to a bare "?".
        headers = {"Host": authority, **(headers or {}), **(secrets or {})}
        if relay := self.proxy if scheme == "http" else None:
            headers |= relay.credentials
        url = URL.build(
            scheme=scheme, authority=f"{literal}:{port}", path=fetch.url if relay else target, encoded=True
        )
        client = self._keeping if keep_alive else self._closing
        writing = False
        try:
            async with (
                timer,
                client.get(url, headers=headers, server_hostname=host, allow_redirects=False) as reply,
            ):
                if (response := fetch.response) is None:
                    raise aiohttp.ServerDisconnectedError  # It spoke before it was asked.
                if relay:
                    fetch.response = None  # Until it is known to be the site's.
                    relay.check(response)
                    fetch.response = response
                response.request = _request_head(reply, target, secrets or ())
                room = cap(response)
                response.unwanted = room == 0
                while not response.unwanted and (piece := await reply.content.readany()):
                    writing = True
                    body.write(piece[: room - body.size])
                    writing = False
                    if body.size == room < reply.content.total_bytes:
                        response.truncated = "length"
                        break
                if response.unwanted or response.truncated:
                    reply.close()
        except Exception as error:
            if writing or isinstance(error, CrawlError):
                raise  # Our disk or our proxy, not their server.
            fetch.failure = _failure(error, sent)
            if fetch.response is not None:
                fetch.response.truncated = "time" if isinstance(error, TimeoutError) else "disconnect"
                if (length := stated_length(fetch.response)) is not None:
                    fetch.response.missing = length - body.size
        finally:
            hooks.reset(hooked)  # They refer to this task, which would make a cycle of it.
            fetch.ended = clock.now()
            self.tls.finish(host, answered=fetch.response is not None)

    async def aclose(self) -> None:
        await self._closing.close()
        await self._keeping.close()


def _request_head(reply: aiohttp.ClientResponse, target: str, secrets: Collection[str]) -> bytes:
    hidden = _SECRET_HEADERS.union(map(str.lower, secrets))
    lines = [
        f"{name}: {value}\r\n"
        for name, value in reply.request_info.headers.items()
        if name.lower() not in hidden
    ]
    return f"GET {target} HTTP/1.1\r\n{''.join(lines)}\r\n".encode()


def _failure(error: Exception, sent: bool) -> Failure:
    if isinstance(error, TimeoutError):
        if sent:
            return Failure(Outcome.TIMED_OUT, "the answer took too long")
        return Failure(Outcome.TIMED_OUT, "no connection in time", unreached=True, silent=True)
    if isinstance(error, Unreached):
        return error.failure
    if not sent:
        return Failure(Outcome.CONNECTION_FAILED, f"no connection ({type(error).__name__})", unreached=True)
    if isinstance(error, Dropped) and isinstance(
        alert := error.__cause__ and error.__cause__.__cause__, ssl.SSLError
    ):
        return Failure(Outcome.CONNECTION_LOST, f"TLS ended the connection: {alert.reason}")
    if isinstance(error, Dropped | aiohttp.ClientPayloadError | aiohttp.ClientConnectionError | OSError):
        return Failure(Outcome.CONNECTION_LOST, "the connection ended before the answer did")
    return Failure(Outcome.BAD_RESPONSE, "not valid HTTP, or headers over the limit")
