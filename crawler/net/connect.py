"""A connection to the address that was leased, and what it means when there is none to be had."""

import asyncio
import errno
import os
import resource
import socket
import ssl
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from crawler.model import Failure, Outcome, Unreached
from crawler.net.proxy import Proxy
from crawler.net.tls import Tls

_SPARE_FILES = 100
_REFUSALS = (errno.ECONNREFUSED, errno.ECONNRESET)


class Endpoint(NamedTuple):
    address: str
    port: int
    host: str
    is_secure: bool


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
    except ValueError, OSError:  # Some systems have a ceiling below the one that they report.
        limit = soft
    return max(1, (limit - _SPARE_FILES) // 3)


async def connect[P: asyncio.Protocol](
    tls: Tls, proxy: Proxy | None, endpoint: Endpoint, make_protocol: Callable[[], P]
) -> P:
    """Raises Unreached."""
    address, port, host, is_secure = endpoint
    context = tls.context(host) if is_secure else None
    way: dict[str, Any]
    if proxy is None:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        way = {"host": address, "port": port, "family": family, "proto": socket.IPPROTO_TCP}
    else:
        way = {"sock": await (proxy.tunnel(address, port) if is_secure else proxy.connect())}
    loop = asyncio.get_running_loop()
    try:
        if context is None:
            return (await loop.create_connection(make_protocol, **way))[1]
        layer = (await loop.create_connection(partial(context.open, host), **way))[1]
    except OSError as error:
        raise Unreached(_failure(error)) from None
    try:
        if (ended := await layer.handshake) is None:
            failure = tls.accept(host, context)
        elif isinstance(ended, ssl.SSLError):
            failure = tls.explain(host, context, ended)
        else:
            failure = _failure(ended)
            if isinstance(ended, ConnectionResetError):  # Some decline an offer by hanging up.
                failure = failure._replace(our_offer=tls.offer_more(host))
        if failure is not None:
            raise Unreached(failure)
    except BaseException:
        layer.abort()
        raise
    protocol = make_protocol()
    protocol.connection_made(layer)
    layer.set_protocol(protocol)
    return protocol


def _failure(error: OSError) -> Failure:
    why = os.strerror(error.errno).lower() if error.errno else "closed during the handshake"
    silent = bool(error.errno) and error.errno not in _REFUSALS
    return Failure(Outcome.CONNECTION_FAILED, why, unreached=True, silent=silent)
