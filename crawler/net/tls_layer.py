"""TLS between a TCP connection and aiohttp's protocol.

The event loop's own layer cannot resume a session, and gives each connection a buffer of 256 KiB. A crawl has
thousands of connections open, each for one small exchange, so this layer keeps no buffer of its own.
"""

import asyncio
import ssl
from contextlib import suppress
from typing import cast

_RECORD = 1 << 14  # The most that one TLS record holds.


class TlsLayer(asyncio.Protocol, asyncio.Transport):
    """Owns one TLS connection. It is the TCP transport's protocol, and the transport of the one above it."""

    _tcp: asyncio.Transport

    def __init__(self, context: ssl.SSLContext, host: str, session: ssl.SSLSession | None) -> None:
        asyncio.Transport.__init__(self)
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self.connection = context.wrap_bio(self._incoming, self._outgoing, False, host, session)
        # It gives None, or the error that ended the handshake.
        self.handshake: asyncio.Future[OSError | None] = asyncio.get_running_loop().create_future()
        self._above: asyncio.Protocol | None = None
        self._unsent = b""
        self._is_mid_record = False
        self._error: OSError | None = None

    # As the protocol of the TCP transport.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._tcp = cast(asyncio.Transport, transport)
        self.data_received(b"")

    def data_received(self, data: bytes) -> None:
        self._incoming.write(data)
        pieces, has_ended = [], False
        try:
            if not self.handshake.done():
                self.connection.do_handshake()
                self.handshake.set_result(None)
                return  # Our last word goes out in one packet with the request.
            while self._incoming.pending and not has_ended:
                self._is_mid_record = True
                pieces.append(self.connection.read(_RECORD))
                self._is_mid_record, has_ended = False, not pieces[-1]
        except ssl.SSLWantReadError:
            pass
        except ssl.SSLError as error:
            self._error, has_ended = error.with_traceback(None), True
        if self._above is not None and (text := b"".join(pieces)):
            self._above.data_received(text)
        if has_ended:
            self.close()
        else:
            self._send()

    def connection_lost(self, exc: Exception | None) -> None:
        """Many servers hang up with no `close_notify`. As in a browser, that is an ordinary end."""
        if exc is None and self._is_mid_record:
            exc = ConnectionResetError()
        error, above, self._above = self._error or exc, self._above, None
        if not self.handshake.done():
            self.handshake.set_result(error if isinstance(error, OSError) else ConnectionResetError())
        if above is not None:
            above.connection_lost(error)

    # As the transport of the protocol above.

    def set_protocol(self, protocol: asyncio.BaseProtocol) -> None:
        self._above = cast(asyncio.Protocol, protocol)

    def write(self, data: bytes | bytearray | memoryview) -> None:
        self._unsent += data
        self._send()
        if self._incoming.pending:  # It came with the end of the handshake, when nobody was listening yet.
            asyncio.get_running_loop().call_soon(self.data_received, b"")

    def _send(self) -> None:
        if self._unsent:
            try:
                self.connection.write(self._unsent)
                self._unsent = b""
            except ssl.SSLWantReadError:
                pass  # The server is renegotiating, and its next word brings us back here.
            except ssl.SSLError as error:
                self._error = error.with_traceback(None)
                self.abort()
        self._flush()

    def _flush(self) -> None:
        if self._outgoing.pending and not self._tcp.is_closing():
            self._tcp.write(self._outgoing.read())

    def close(self) -> None:
        """Say goodbye, without which OpenSSL would not resume the session, but wait for no answer."""
        if not self._tcp.is_closing():
            if self._error is None:
                with suppress(ssl.SSLError):
                    self.connection.unwrap()
            self._flush()
            self._tcp.close()

    def abort(self) -> None:
        self._tcp.abort()

    def is_closing(self) -> bool:
        return self._tcp.is_closing()

    def pause_reading(self) -> None:
        self._tcp.pause_reading()

    def resume_reading(self) -> None:
        self._tcp.resume_reading()

    def get_write_buffer_size(self) -> int:
        return self._tcp.get_write_buffer_size()
