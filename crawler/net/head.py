"""Reading a response's head as leniently as a browser does.

aiohttp refuses a whole response for one malformed header, a repeated Content-Length, or bytes past the
end of the body. So we take the head off the connection ourselves, keep it as it came, and hand aiohttp a
clean one that says only how the body is framed. Chunks are likewise taken apart and framed afresh.
"""

import asyncio
import re
from collections.abc import Callable

from crawler.model import Response
from crawler.net.chunks import Dechunker

LARGEST = 256 * 1024  # Chromium's limit.
_END = re.compile(rb"\n\r?\n")
_BODILESS = (204, 304)
_LAST_CHUNK = b"0\r\n\r\n"
_NOT_HTTP = b"not HTTP\r\n\r\n"  # aiohttp then fails the request as it would any other garbage.


def is_chunked(response: Response) -> bool:
    return b"chunked" in response.fields.get(b"transfer-encoding", b"").lower()


def stated_length(response: Response) -> int | None:
    length = response.fields.get(b"content-length", b"")
    if not length.isdigit() and len(lengths := set(length.replace(b",", b" ").split())) == 1:
        length = lengths.pop()
    return int(length) if length.isdigit() and len(length) < 19 and not is_chunked(response) else None


def framing(response: Response) -> bytes:
    """The head that aiohttp is given. A body of no stated length goes to it in chunks."""
    fields = response.fields
    close = b"close" in fields.get(b"connection", b"").lower() or not response.lines[0].startswith(b"HTTP/1.1")
    if (length := stated_length(response)) is not None:
        body = b"Content-Length: %d\r\n" % length
    else:
        body = b"Transfer-Encoding: chunked\r\n"
    status = response.status if response.status in _BODILESS else 200
    return b"HTTP/1.1 %d OK\r\n%s%s\r\n" % (status, body, b"Connection: close\r\n" if close else b"")


class HeadReader(asyncio.Protocol):
    """Owns one response's head until it is whole. It stands between the connection and aiohttp's protocol."""

    def __init__(
        self, transport: asyncio.Transport, theirs: asyncio.Protocol, on_head: Callable[[Response], None]
    ) -> None:
        self._transport = transport
        self._theirs = theirs
        self._on_head = on_head
        self._chunks: Dechunker | None = None
        self._runs_to_the_end = False  # Of the connection. aiohttp would take even a broken one for that end.
        self._pending: bytearray | None = bytearray()  # None once the head has been passed on.
        self._room = LARGEST
        transport.set_protocol(self)

    def data_received(self, data: bytes) -> None:
        if self._pending is not None:
            data = self._take_head(self._pending, data)
        if self._chunks is not None:
            self._take_chunks(self._chunks, data)
        elif self._runs_to_the_end:
            self._pass_chunk(data)
        elif data:  # Apart from the head, so that whatever follows the body costs only the connection.
            self._theirs.data_received(data)

    def _take_chunks(self, chunks: Dechunker, data: bytes) -> None:
        self._pass_chunk(chunks.feed(data))
        if chunks.ended:
            self._chunks = None
            self._theirs.data_received(_LAST_CHUNK)
        elif chunks.malformed:
            self._transport.abort()

    def _pass_chunk(self, content: bytes) -> None:
        if content:
            self._theirs.data_received(b"%x\r\n%s\r\n" % (len(content), content))

    def _take_head(self, pending: bytearray, data: bytes) -> bytes:
        """Returns whatever follows the head."""
        searched = max(len(pending) - 2, 0)
        pending += data if pending else data.lstrip(b" \r\n\xef\xbb\xbf")
        while end := _END.search(pending, searched, self._room):
            try:
                response = Response.parse(bytes(pending[: end.start()]))
            except ValueError:
                break
            if response.status >= 200:
                self._pending = None
                if stated_length(response) is None and response.status not in _BODILESS:
                    self._runs_to_the_end = not is_chunked(response)
                    self._chunks = None if self._runs_to_the_end else Dechunker()
                self._on_head(response)
                self._theirs.data_received(framing(response))
                return bytes(pending[end.end() :])
            del pending[: end.end()]  # An interim response, such as Early Hints.
            self._room -= end.end()
            searched = 0
        if end or len(pending) > self._room or not b"HTTP/".startswith(pending[:5].upper()):
            self._pending = None
            return _NOT_HTTP
        return b""

    def connection_lost(self, exc: Exception | None) -> None:
        if (self._chunks is not None and self._chunks.is_whole) or (self._runs_to_the_end and exc is None):
            self._theirs.data_received(_LAST_CHUNK)
        self._theirs.connection_lost(exc)
