"""A connection to the address that was leased, and what it means when there is none to be had."""

import asyncio
import errno
import os
import resource
import socket
import ssl
from typing import Any, cast

import aiohttp
from aiohttp.client_proto import ResponseHandler

from crawler.model import Failure, Outcome, Unreached
from crawler.net.proxy import Proxy
from crawler.net.tls import Tls

_SPARE_FILES = 100
_REFUSALS = (errno.ECONNREFUSED, errno.ECONNRESET)


def socket_allowance(wanted: int) -> int:
    """How many requests fit under the open-file limit, once that is raised as far as it goes.

    Each may have a file of spilt body too, and there may be half as many idle connections again.
    """
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = 3 * wanted + _SPARE_FILES
    if soft == resource.RLIM_INFINITY or soft >= needed:
        return wanted
    limit = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
    try:
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
    except (ValueError, OSError):  # Some systems have a ceiling below the one that they report.
        limit = soft
    return max(1, (limit - _SPARE_FILES) // 3)


class _Handler(ResponseHandler):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)  # The event loop has set TCP_NODELAY already.


class Connector(aiohttp.BaseConnector):
    """aiohttp's pool, less its resolver: a request's URL names the address, and `server_hostname` the host."""

    def __init__(self, tls: Tls, proxy: Proxy | None, **reuse: Any) -> None:
        super().__init__(limit=0, **reuse)
        self._tls = tls
        self._proxy = proxy

    async def _create_connection(
        self, req: aiohttp.ClientRequest, traces: Any, timeout: Any
    ) -> ResponseHandler:
        loop = asyncio.get_running_loop()
        address, port, host = req.url.raw_host or "", req.url.port or 0, req.server_hostname or ""
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        context = self._tls.context(host) if req.is_ssl() else None
        secure: dict[str, Any] = {"ssl": context, "server_hostname": host} if context else {}
        way: dict[str, Any] = {"host": address, "port": port, "family": family, "proto": socket.IPPROTO_TCP}
        if self._proxy is not None:
            way = {"sock": await (self._proxy.tunnel(address, port) if secure else self._proxy.connect())}
        try:
            transport, protocol = await loop.create_connection(lambda: _Handler(loop), **way, **secure)
        except OSError as error:
            if context and isinstance(error, ssl.SSLError):
                raise Unreached(self._tls.explain(host, context, error)) from None
            failure = _failure(error)
            if context and isinstance(error, ConnectionResetError):  # Some decline an offer by hanging up.
                failure = failure._replace(our_offer=self._tls.offer_more(host))
            raise Unreached(failure) from None
        if context and (refusal := self._tls.accept(host, context)):
            transport.abort()
            raise Unreached(refusal)
        return protocol


def _failure(error: OSError) -> Failure:
    why = os.strerror(error.errno).lower() if error.errno else "closed during the handshake"
    silent = bool(error.errno) and error.errno not in _REFUSALS
    return Failure(Outcome.CONNECTION_FAILED, why, unreached=True, silent=silent)
