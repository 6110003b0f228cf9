"""WARC 1.1 records, each a gzip member of its own."""

import os
import struct
import time
from itertools import product
from typing import NamedTuple

from isal import isal_zlib

from crawler.model import Fetch, Response, digest

LINKS_TYPE = "application/x-ndjson"  # Each line is [target, anchor, nofollow].
_RESPONSE = "application/http; msgtype=response"
_FIELDS = "application/warc-fields"  # Replay tools leave a record of this type out of their indexes.
_RENDERED = "text/html; charset=utf-8"
_GZIP = 31
_SMALL = 2000  # Up to here, level 0 does nearly as well as level 1, without setting up its tables.
_BASE32_PAIRS = ["".join(pair) for pair in product("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", repeat=2)]


def label(digest: bytes) -> str:
    """Base 32, ten bits at a time: three digests a page make the standard library's loop show."""
    bits = int.from_bytes(digest)
    return "sha1:" + "".join([_BASE32_PAIRS[bits >> shift & 1023] for shift in range(150, -1, -10)])


def timestamp(at: float) -> str:
    return f"{time.strftime('%Y-%m-%dT%H:%M:%S', time.gmtime(at))}.{int(at % 1 * 1000):03}Z"


def _new_id() -> str:
    bits = os.urandom(16).hex()
    return f"<urn:uuid:{bits[:8]}-{bits[8:12]}-4{bits[13:16]}-8{bits[17:20]}-{bits[20:]}>"


def _record(
    kind: str, record_id: str, fields: str, content_type: str, block: bytes, *, packed: bool = False
) -> bytes:
    head = (
        f"WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Record-ID: {record_id}\r\n{fields}"
        f"WARC-Block-Digest: {label(digest(block))}\r\n"
        f"Content-Type: {content_type}\r\nContent-Length: {len(block)}\r\n\r\n"
    )
    record = b"".join((head.encode(), block, b"\r\n\r\n"))
    return _stored(record) if packed else isal_zlib.compress(record, int(len(record) > _SMALL), _GZIP)


def _stored(data: bytes) -> bytes:
    """A gzip member that does not deflate (RFC 1951, 3.2.4), for data that would not shrink again."""
    parts: list[bytes | memoryview] = [b"\x1f\x8b\x08\0\0\0\0\0\0\xff"]
    for start in range(0, len(data), 0xFFFF):
        block = memoryview(data)[start : start + 0xFFFF]
        parts += (struct.pack("<?HH", start + 0xFFFF >= len(data), len(block), len(block) ^ 0xFFFF), block)
    return b"".join((*parts, struct.pack("<II", isal_zlib.crc32(data), len(data) & 0xFFFFFFFF)))


def warcinfo(filename: str, at: float, about: dict[str, str]) -> bytes:
    block = "".join(f"{name}: {value}\r\n" for name, value in about.items()).encode()
    fields = f"WARC-Date: {timestamp(at)}\r\nWARC-Filename: {filename}\r\n"
    return _record("warcinfo", _new_id(), fields, _FIELDS, block)


def _about(fetch: Fetch) -> str:
    return (
        f"WARC-Date: {timestamp(fetch.started)}\r\nWARC-Target-URI: {fetch.url}\r\n"
        f"WARC-IP-Address: {fetch.address}\r\n"
    )


class Original(NamedTuple):
    """The response record that a revisit stands in for."""

    record_id: str | None
    url: str
    started: float
    digest: bytes


def _request(about: str, response: Response, answer_id: str) -> bytes:
    concurrent = f"{about}WARC-Concurrent-To: {answer_id}\r\n"
    return _record("request", _new_id(), concurrent, "application/http; msgtype=request", response.request)


def _http(response: Response, body: bytes) -> bytes:
    lines = [*response.lines, b"", body]
    if b"transfer-encoding" in response.fields:
        # The chunks are already joined, and a reader that believed this header would look for them.
        lines[1:-2] = [
            b"X-Crawler-" + line if line.lower().startswith(b"transfer-encoding") else line
            for line in lines[1:-2]
        ]
    return b"\r\n".join(lines)


def pair(fetch: Fetch, response: Response, body: bytes, payload_digest: bytes) -> tuple[bytes, bytes]:
    """The request record and the response record."""
    about, record_id = _about(fetch), _new_id()
    fields = f"{about}WARC-Payload-Digest: {label(payload_digest)}\r\n"
    if response.truncated:
        fields += f"WARC-Truncated: {response.truncated}\r\n"
    packed = len(body) > 4096 and body.startswith(b"\x1f\x8b")
    answer = _record("response", record_id, fields, _RESPONSE, _http(response, body), packed=packed)
    return _request(about, response, record_id), answer


def revisit(fetch: Fetch, response: Response, original: Original) -> tuple[bytes, bytes]:
    """The request record, and a revisit record with the answer's headers alone (WARC 1.1, 6.7).

    Replay tools serve a revisit under its own headers if it has any, so a 304 would show as a blank page.
    The headers of a 304 therefore go into a metadata record, which follows the request.
    """
    about, record_id = _about(fetch), _new_id()
    profile = "server-not-modified" if response.status == 304 else "identical-payload-digest"
    fields = (
        f"{about}WARC-Profile: http://netpreserve.org/warc/1.1/revisit/{profile}\r\n"
        f"WARC-Refers-To-Target-URI: {original.url}\r\nWARC-Refers-To-Date: {timestamp(original.started)}\r\n"
        f"WARC-Payload-Digest: {label(original.digest)}\r\n"
    )
    if original.record_id:
        fields += f"WARC-Refers-To: {original.record_id}\r\n"
    request, headers = _request(about, response, record_id), _http(response, b"")
    if response.status == 304:
        concurrent = f"{about}WARC-Concurrent-To: {record_id}\r\n"
        block = b"Status-Line: " + headers
        request, headers = request + _record("metadata", _new_id(), concurrent, _FIELDS, block), b""
    return request, _record("revisit", record_id, fields, _RESPONSE, headers)


def links(fetch: Fetch, graph: bytes) -> bytes:
    """A metadata record, for a page whose body is not kept."""
    return _record("metadata", _new_id(), _about(fetch), LINKS_TYPE, graph)


def rendered_links(url: str, at: float, graph: bytes) -> bytes:
    fields = f"WARC-Date: {timestamp(at)}\r\nWARC-Target-URI: {url}\r\n"
    return _record("metadata", _new_id(), fields, LINKS_TYPE, graph)


def converted(directives: str, moved_to: str | None) -> Response:
    """The headers that rendered HTML is read with: the original's directives, and where its scripts led."""
    lines = ["HTTP/1.1 200", f"Content-Type: {_RENDERED}"]
    if directives:
        lines.append(f"X-Robots-Tag: {directives}")
    if moved_to:
        lines.append(f"Refresh: 60; url={moved_to}")  # Slow enough to count as a mere link.
    return Response.parse("\r\n".join(lines).encode())


def conversion(url: str, at: float, original: str | None, html: bytes, headers: Response) -> bytes:
    """Rendered HTML. `headers` are from `converted`, and become the record's own."""
    fields = f"WARC-Date: {timestamp(at)}\r\nWARC-Target-URI: {url}\r\n"
    if original:
        fields += f"WARC-Refers-To: {original}\r\n"
    fields += "".join(f"{line.decode()}\r\n" for line in headers.lines[2:])
    return _record("conversion", _new_id(), fields, _RENDERED, html)
