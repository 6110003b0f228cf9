"""Verified TLS at the least cost to both sides: resumed sessions, and the cheapest key exchange."""

import ssl
from typing import Any

from crawler.memo import Memo

_SESSIONS = 8000  # Each holds its server's parsed certificate.
_LEGACY_SERVER_CONNECT = 0x4  # `ssl` names it from Python 3.12 on.


class _Connection(ssl.SSLObject):
    def getpeercert(self, binary_form: bool = False) -> Any:
        """The event loop would decode the certificate after each handshake. OpenSSL has verified it."""


class _Context(ssl.SSLContext):
    """asyncio has no argument for a session, but it makes every connection through `wrap_bio`.

    A host has one request in flight, so its name is enough to find the connection again.
    """

    sslobject_class = _Connection

    def __init__(self, protocol: int) -> None:
        self.sessions: Memo[str, ssl.SSLSession] = Memo(_SESSIONS)
        self.opened: dict[str, ssl.SSLObject] = {}

    def wrap_bio(self, incoming: ssl.MemoryBIO, outgoing: ssl.MemoryBIO, *_: Any, **how: Any) -> ssl.SSLObject:
        host = how["server_hostname"]
        connection = super().wrap_bio(incoming, outgoing, False, host, self.sessions.get(host))
        self.opened[host] = connection
        return connection


def context(*, cheapest: bool = False) -> _Context:
    # Not create_default_context: its strict X.509 checks refuse certificates that browsers accept.
    made = _Context(ssl.PROTOCOL_TLS_CLIENT)
    made.load_default_certs()
    made.set_alpn_protocols(["http/1.1"])
    if cheapest:
        made.set_ecdh_curve("X25519")
    else:  # Python's own list leaves out the older suites, which are all that some servers have.
        made.set_ciphers("DEFAULT:!aNULL:!eNULL:!3DES")
        made.options |= _LEGACY_SERVER_CONNECT
    return made


class Tls:
    """Python can offer X25519 alone or OpenSSL's whole list, whose first choice costs half as much again.

    So each host is offered X25519 until a handshake with it fails, and the whole list from then on.
    """

    def __init__(self) -> None:
        self._contexts: dict[bool, _Context] = {}  # Loading the authorities is slow: only when needed.
        self._fussy: Memo[str, bool] = Memo(100_000)

    def context(self, host: str) -> _Context:
        fussy = bool(self._fussy.get(host))
        if fussy not in self._contexts:
            self._contexts[fussy] = context(cheapest=not fussy)
        return self._contexts[fussy]

    def offer_more(self, host: str) -> bool:
        """After a failed handshake. False if the host has been offered everything already."""
        return not self._fussy.get(host) and self._fussy.put(host, True)

    def finish(self, host: str, *, answered: bool) -> None:
        """Keep the session of the request that just ended. TLS 1.3 sends it after the handshake."""
        for each in self._contexts.values():
            if (connection := each.opened.pop(host, None)) is None:
                continue
            if answered and (session := connection.session) is not None:
                each.sessions.put(host, session)
            else:
                each.sessions.drop(host)
