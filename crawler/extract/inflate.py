"""Content codings, undone piece by piece so that a bomb costs no more than the cap."""

from collections.abc import Callable, Iterator
from compression import zstd
from functools import partial
from typing import NamedTuple

import brotli
from isal import isal_zlib

GZIP_MAGIC = b"\x1f\x8b"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_ZSTD_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 23}  # 8 MiB, as in RFC 9659.
_PIECE = 1 << 19
_FEED = 1 << 16
_MOST_LAYERS = 3
_ENDS_EARLY = "the compressed body ends early"

# Yields each inflated piece, with the number of coded bytes that have been used so far.
_Decoder = Callable[[bytes], Iterator[tuple[bytes, int]]]


class CodingError(Exception):
    """The body is not what its Content-Encoding says, or that is a coding which we cannot undo."""


class Inflated(NamedTuple):
    data: bytes
    capped_at: int | None = None  # If it was cut at the cap: how much of the coded body that took.


def _zlib(wbits: int, data: bytes) -> Iterator[tuple[bytes, int]]:
    view = memoryview(data)
    used = 0
    inflater = isal_zlib.decompressobj(wbits)
    while True:
        feed = view[used : used + _FEED]
        try:
            piece = inflater.decompress(feed, _PIECE)
        except isal_zlib.error as error:  # type: ignore[misc]
            raise CodingError(f"damaged compression: {error}") from None
        used += len(feed) - len(inflater.unused_data if inflater.eof else inflater.unconsumed_tail)
        yield piece, used
        if inflater.eof:
            if not data.startswith(GZIP_MAGIC, used):
                return  # Whatever follows the last member is ignored, as browsers ignore it.
            inflater = isal_zlib.decompressobj(wbits)
        elif not feed and not piece:
            raise CodingError(_ENDS_EARLY)


_gzip = partial(_zlib, 31)


def _brotli(data: bytes) -> Iterator[tuple[bytes, int]]:
    decoder, used = brotli.Decompressor(), 0
    while not decoder.is_finished():
        feed = data[used : used + _FEED] if decoder.can_accept_more_data() else b""
        try:
            piece = decoder.process(feed, output_buffer_limit=_PIECE)
        except brotli.error as error:
            if data[-1:].isspace() and not used:  # The library refuses whatever follows the stream.
                yield from _brotli(data.rstrip())
                return
            raise CodingError(f"damaged compression: {error}") from None
        used += len(feed)
        if not (feed or piece or decoder.is_finished()) and used == len(data):
            raise CodingError(_ENDS_EARLY)
        yield piece, used


def _zstd(data: bytes) -> Iterator[tuple[bytes, int]]:
    used = 0
    while data.startswith(_ZSTD_MAGIC, used):
        decoder = zstd.ZstdDecompressor(options=_ZSTD_WINDOW)
        while not decoder.eof:
            feed = data[used : used + _FEED] if decoder.needs_input else b""
            if decoder.needs_input and not feed:
                raise CodingError(_ENDS_EARLY)
            try:
                piece = decoder.decompress(feed, _PIECE)
            except zstd.ZstdError as error:
                raise CodingError(f"damaged compression: {error}") from None
            used += len(feed) - len(decoder.unused_data)
            yield piece, used


def _decoder(data: bytes, coding: str) -> _Decoder | None:
    """What undoes a coding, or None if the body is not compressed at all. Servers mislabel both ways."""
    if not data:
        return None
    if data.startswith(GZIP_MAGIC) and coding in ("gzip", "x-gzip", "deflate", "br", "zstd"):
        return _gzip
    if coding == "deflate":
        if len(data) > 1 and data[0] & 0x0F == 8 and int.from_bytes(data[:2]) % 31 == 0:
            return partial(_zlib, 15)
        return None if data.lstrip()[:1] in (b"", b"<") else partial(_zlib, -15)
    if coding == "br":
        return None if data.lstrip()[:5].lower() in (b"<!doc", b"<html", b"<?xml") else _brotli
    if coding == "zstd" and data.startswith(_ZSTD_MAGIC):
        return _zstd
    if coding in ("compress", "x-compress", "dcb", "dcz"):
        raise CodingError(f"Content-Encoding {coding} was not asked for")
    return None


def _codings(content_encoding: str) -> list[str]:
    """In the order in which they are to be undone."""
    return content_encoding.lower().replace(",", " ").split()[::-1][:_MOST_LAYERS]


def inflate(body: bytes, content_encoding: str, cap: int, *, partial: bool = False) -> Inflated:
    """Undo `content_encoding`. A `partial` body is known to be cut short, and gives what it can."""
    data, capped_at = body, None
    for coding in _codings(content_encoding):
        if (decode := _decoder(data, coding)) is None:
            continue
        pieces: list[bytes] = []
        size = 0
        try:
            for piece, used in decode(data):
                pieces.append(piece)
                if (size := size + len(piece)) > cap:
                    capped_at = capped_at or (used if data is body else len(body))
                    break
        except CodingError:
            if not (partial or capped_at) or not size:
                raise
        data = b"".join(pieces)[:cap]
    return Inflated(data, capped_at)


def stream(body: bytes, content_encoding: str) -> Iterator[bytes]:
    """A file that may be gzipped, on top of any content coding, in pieces. The reader sets the cap."""
    coding = next(iter(_codings(content_encoding)), "")
    decode = _decoder(body, coding)
    if decode and next(decode(body))[0].startswith(GZIP_MAGIC):
        # Packed twice. The outer layer gains nothing, so an honest one stays near the body's size.
        body, decode = inflate(body, coding, 2 * len(body) + _PIECE, partial=True).data, None
    if decode is None and not body.startswith(GZIP_MAGIC):
        return (body[start : start + _PIECE] for start in range(0, len(body), _PIECE))
    return (piece for piece, _ in (decode or _gzip)(body))
