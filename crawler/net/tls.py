"""Verified TLS that resumes sessions, which spares both sides the certificate and its signatures."""

import ssl
from typing import Any

from crawler.memo import Memo

_SESSIONS = 8000  # Each holds its server's parsed certificate.


class ResumingContext(ssl.SSLContext):
    """asyncio has no argument for a session, but it makes every connection through `wrap_bio`.

    A host has one request in flight, so its name is enough to find the connection again.
    """

    def __init__(self, protocol: int) -> None:
        self._sessions: Memo[str, ssl.SSLSession] = Memo(_SESSIONS)
        self._opened: dict[str, ssl.SSLObject] = {}

    def wrap_bio(self, incoming: ssl.MemoryBIO, outgoing: ssl.MemoryBIO, *_: Any, **how: Any) -> ssl.SSLObject:
        host = how["server_hostname"]
        connection = super().wrap_bio(incoming, outgoing, False, host, self._sessions.get(host))
        self._opened[host] = connection
        return connection

    def finish(self, host: str, *, answered: bool) -> None:
        """Keep the session of the request that just ended. TLS 1.3 sends it after the handshake."""
        if (connection := self._opened.pop(host, None)) is None:
            return
        if answered and (session := connection.session) is not None:
            self._sessions.put(host, session)
        else:
            self._sessions.drop(host)


def context() -> ResumingContext:
    # Not create_default_context: its strict X.509 checks refuse certificates that browsers accept.
    made = ResumingContext(ssl.PROTOCOL_TLS_CLIENT)
    made.load_default_certs()
    made.set_alpn_protocols(["http/1.1"])
    return made
