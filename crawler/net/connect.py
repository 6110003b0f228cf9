"""A connection to the address that was leased, and what it means when there is none to be had."""

import asyncio
import errno
import os
import resource
import socket
import ssl
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from crawler.model import Failure, Outcome, Unreached
from crawler.net.proxy import Proxy
from crawler.net.tls import Tls

_SPARE_FILES = 100
_REFUSALS = (errno.ECONNREFUSED, errno.ECONNRESET)


P = TypeVar("P", bound=asyncio.Protocol)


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
    except (ValueError, OSError):  # Some systems have a ceiling below the one that they report.
        limit = soft
    return max(1, (limit - _SPARE_FILES) // 3)


async def connect(tls: Tls, proxy: Proxy | None, endpoint: Endpoint, make_protocol: Callable[[], P]) -> P:
    """Raises Unreached."""
    address, port, host, is_secure = endpoint
    context = tls.context(host) if is_secure else None
    secure: dict[str, Any] = {"ssl": context, "server_hostname": host} if context else {}
    way: dict[str, Any]
    if proxy is None:
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        way = {"host": address, "port": port, "family": family, "proto": socket.IPPROTO_TCP}
    else:
        way = {"sock": await (proxy.tunnel(address, port) if is_secure else proxy.connect())}
    try:
        transport, protocol = await asyncio.get_running_loop().create_connection(make_protocol, **way, **secure)
    except OSError as error:
        if context and isinstance(error, ssl.SSLError):
            raise Unreached(tls.explain(host, context, error)) from None
        failure = _failure(error)
        if context and isinstance(error, ConnectionResetError):  # Some decline an offer by hanging up.
            failure = failure._replace(our_offer=tls.offer_more(host))
        raise Unreached(failure) from None
    if context and (refusal := tls.accept(host, context)):
        transport.abort()
        raise Unreached(refusal)
    return protocol


def _failure(error: OSError) -> Failure:
    why = os.strerror(error.errno).lower() if error.errno else "closed during the handshake"
    silent = bool(error.errno) and error.errno not in _REFUSALS
    return Failure(Outcome.CONNECTION_FAILED, why, unreached=True, silent=silent)
