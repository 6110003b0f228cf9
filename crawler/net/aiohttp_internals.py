"""All that relies on how aiohttp works inside, and so the reason why its version is pinned.

We keep its client and its pool of connections, but make each connection ourselves, see each response's head
before its parser does, and let it send no request twice.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple, cast

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection

from crawler.model import Response
from crawler.net.connect import Endpoint
from crawler.net.head import HeadReader

Connect = Callable[[Endpoint, Callable[[], ResponseHandler]], Awaitable[ResponseHandler]]


class Hooks(NamedTuple):
    on_sent: Callable[[], None]
    on_head: Callable[[Response], None]


hooks: ContextVar[Hooks] = ContextVar("hooks")  # Those of the request in this task.


class Dropped(Exception):
    """The server hung up. aiohttp does not know this class, so it does not send the request again."""


async def _send_once(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    try:
        return await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise Dropped from error


class _Response(aiohttp.ClientResponse):
    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        on_sent, on_head = hooks.get()
        on_sent()  # aiohttp starts to read as soon as it has written the request.
        if connection.transport is not None and connection.protocol is not None:
            HeadReader(connection.transport, connection.protocol, on_head)
        return await super().start(connection)


class _Handler(ResponseHandler):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)  # The event loop has set TCP_NODELAY already.


class _Connector(aiohttp.BaseConnector):
    """Owns the idle connections. It has no resolver: the URL names the address, `server_hostname` the host."""

    def __init__(self, connect: Connect, **reuse: Any) -> None:
        super().__init__(limit=0, **reuse)
        self._connect = connect

    async def _create_connection(
        self, req: aiohttp.ClientRequest, traces: Any, timeout: Any
    ) -> ResponseHandler:
        endpoint = Endpoint(req.url.raw_host or "", req.url.port or 0, req.server_hostname or "", req.is_ssl())
        return await self._connect(endpoint, partial(_Handler, asyncio.get_running_loop()))


def session(connect: Connect, headers: dict[str, str], **reuse: Any) -> aiohttp.ClientSession:
    """One that keeps no cookie, inflates nothing and has no timeout. `hooks` must be set for each request."""
    return aiohttp.ClientSession(
        connector=_Connector(connect, **reuse),
        headers=headers,
        timeout=aiohttp.ClientTimeout(),
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
        middlewares=(_send_once,),
        response_class=_Response,
        read_bufsize=1 << 16,
    )
