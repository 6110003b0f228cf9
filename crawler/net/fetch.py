"""One GET, to the address that was leased. It never redirects or retries, and keeps no cookie."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Any

import aiohttp
from aiohttp.connector import Connection
from yarl import URL

from crawler import clock
from crawler.config.settings import Settings
from crawler.errors import CrawlError
from crawler.model import Exchange, Failure, Outcome, Response, Unreached
from crawler.net.body import Body
from crawler.net.connect import Connector, socket_allowance
from crawler.net.head import HeadReader, stated_length
from crawler.net.proxy import Proxy
from crawler.net.tls import Tls
from crawler.policy import media, urls

KEEP_ALIVE = 3.0  # Under the 5 s after which common servers hang up, so that the two never race.
_SECRET_HEADERS = ("Authorization", "Cookie", "Proxy-Authorization")  # Never archived.

# For the request in this task: what to call once it is sent, and with the head of its answer.
_hooks: ContextVar[tuple[Callable[[], None], Callable[[Response], None]]] = ContextVar("hooks")


class _Dropped(Exception):
    """The server hung up. aiohttp does not know this class, so it does not send the request again."""


async def _once(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    try:
        return await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise _Dropped from error


class _Reply(aiohttp.ClientResponse):
    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        on_sent, on_head = _hooks.get()
        on_sent()  # aiohttp starts to read as soon as it has written the request.
        if connection.transport is not None and connection.protocol is not None:
            HeadReader(connection.transport, connection.protocol, on_head)
        return await super().start(connection)


class Fetcher:
    def __init__(self, settings: Settings) -> None:
        self.capacity = socket_allowance(settings.fetch.concurrency)
        self._timeout = settings.fetch.timeout
        self._connect_timeout = settings.fetch.connect_timeout
        self.tls = Tls()
        self.proxy = Proxy(settings.network.proxy) if settings.network.proxy else None
        headers = settings.agent.headers | {
            "Accept": media.accept(settings.fetch.types),
            "Accept-Encoding": "gzip, deflate",
        }
        if settings.fetch.language:
            headers["Accept-Language"] = settings.fetch.language
        self._closing = self._session(headers, force_close=True)
        self._keeping = self._session(headers, keepalive_timeout=KEEP_ALIVE)
        self._kept: OrderedDict[str, float] = OrderedDict()  # When each idle connection is surely closed.

    def _session(self, headers: dict[str, str], **reuse: Any) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=Connector(self.tls, self.proxy, **reuse),
            headers=headers,
            timeout=aiohttp.ClientTimeout(),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            middlewares=(_once,),
            response_class=_Reply,
            read_bufsize=1 << 16,
        )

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
        exchange: Exchange,
        body: Body,
        cap: Callable[[Response], int],
        *,
        headers: Mapping[str, str] | None = None,
        keep_alive: bool = False,
        on_sent: Callable[[], None] = lambda: None,
        on_answer: Callable[[], None] = lambda: None,
    ) -> None:
        """Fill in `exchange` and `body`. `cap` says, from the headers, how much of the body to read."""
        origin, target = urls.split(exchange.url)
        scheme, _, authority = origin.partition("://")
        host, port = urls.endpoint(origin)
        keep_alive = keep_alive and self._may_keep(origin, exchange.started)
        loop = asyncio.get_running_loop()
        deadline = loop.time() + self._timeout
        timer = asyncio.timeout(min(self._connect_timeout, self._timeout))
        sent = False

        def answered(response: Response) -> None:
            exchange.response = response
            on_answer()

        def sending() -> None:
            nonlocal sent
            sent = True
            if not timer.expired():
                timer.reschedule(deadline)
            on_sent()

        hooked = _hooks.set((sending, answered))
        literal = f"[{exchange.address}]" if ":" in (exchange.address or "") else exchange.address
        # The URL names the address, so nothing is resolved again and no connection to another is reused.
        # The whole target goes as the path, which yarl then leaves alone, down to a bare "?".
        headers = {"Host": authority, **(headers or {})}
        if relay := self.proxy if scheme == "http" else None:
            headers |= relay.credentials
        url = URL.build(
            scheme=scheme, authority=f"{literal}:{port}", path=exchange.url if relay else target, encoded=True
        )
        session = self._keeping if keep_alive else self._closing
        writing = False
        try:
            async with (
                timer,
                session.get(url, headers=headers, server_hostname=host, allow_redirects=False) as reply,
            ):
                if (response := exchange.response) is None:
                    raise aiohttp.ServerDisconnectedError  # It spoke before it was asked.
                if relay:
                    exchange.response = None  # Until it is known to be the site's.
                    relay.check(response)
                    exchange.response = response
                response.request = _request_head(reply, target)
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
            exchange.failure = _failure(error, sent)
            if exchange.response is not None:
                exchange.response.truncated = "time" if isinstance(error, TimeoutError) else "disconnect"
                if (length := stated_length(exchange.response)) is not None:
                    exchange.response.missing = length - body.size
        finally:
            _hooks.reset(hooked)  # They refer to this task, which would make a cycle of it.
            exchange.ended = clock.now()
            self.tls.finish(host, answered=exchange.response is not None)

    async def aclose(self) -> None:
        await self._closing.close()
        await self._keeping.close()


def _request_head(reply: aiohttp.ClientResponse, target: str) -> bytes:
    lines = [
        f"{name}: {value}\r\n"
        for name, value in reply.request_info.headers.items()
        if name not in _SECRET_HEADERS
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
    if isinstance(error, _Dropped | aiohttp.ClientPayloadError | aiohttp.ClientConnectionError | OSError):
        return Failure(Outcome.CONNECTION_LOST, "the connection ended before the answer did")
    return Failure(Outcome.BAD_RESPONSE, "not valid HTTP, or headers over the limit")
