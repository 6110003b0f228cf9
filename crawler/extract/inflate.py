"""Content codings, undone piece by piece so that a bomb costs no more than the cap."""

from collections.abc import Iterator
from typing import NamedTuple

from isal import isal_zlib

GZIP_MAGIC = b"\x1f\x8b"
_PIECE = 1 << 19
_FEED = 1 << 16
_MOST_LAYERS = 3


class CodingError(Exception):
    """The body is not what its Content-Encoding says, or that is a coding which we never asked for."""


class Inflated(NamedTuple):
    data: bytes
    capped_at: int | None = None  # If it was cut at the cap: how much of the coded body that took.


def _pieces(data: bytes, wbits: int) -> Iterator[tuple[bytes, int]]:
    """Each inflated piece, with the number of bytes of `data` used so far."""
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
            raise CodingError("the compressed body ends early")


def _wbits(data: bytes, coding: str) -> int | None:
    """How a body is wrapped, or None if it is not compressed at all. Servers mislabel both ways."""
    if data.startswith(GZIP_MAGIC) and coding in ("gzip", "x-gzip", "deflate"):
        return 31
    if coding == "deflate":
        wrapped = len(data) > 1 and data[0] & 0x0F == 8 and int.from_bytes(data[:2]) % 31 == 0
        return 15 if wrapped else None if data.lstrip()[:1] in (b"", b"<") else -15
    if coding in ("br", "zstd", "compress") and data:
        raise CodingError(f"Content-Encoding {coding} was not asked for")
    return None


def inflate(body: bytes, content_encoding: str, cap: int, *, partial: bool = False) -> Inflated:
    """Undo `content_encoding`. A `partial` body is known to be cut short, and gives what it can."""
    codings = content_encoding.lower().replace(",", " ").split()[::-1][:_MOST_LAYERS]
    data, capped_at = body, None
    for coding in codings:
        if (wbits := _wbits(data, coding)) is None:
            continue
        pieces: list[bytes] = []
        size = 0
        try:
            for piece, used in _pieces(data, wbits):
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
    codings = content_encoding.lower().replace(",", " ").split()
    wbits = _wbits(body, codings[-1]) if codings else None
    if wbits is not None and next(_pieces(body, wbits))[0].startswith(GZIP_MAGIC):
        # Packed twice. The outer layer gains nothing, so an honest one stays near the body's size.
        body, wbits = inflate(body, codings[-1], 2 * len(body) + _PIECE, partial=True).data, None
    if wbits is None and not body.startswith(GZIP_MAGIC):
        return (body[start : start + _PIECE] for start in range(0, len(body), _PIECE))
    return (piece for piece, _ in _pieces(body, wbits or 31))
