"""The chunked transfer coding, read as leniently as a browser reads it."""

import re

_LONGEST_LINE = 16_384
_SIZE = re.compile(rb"[ \t]*([0-9A-Fa-f]{1,15})[ \t]*(?:;.*)?\r?", re.S)


class Dechunker:
    """Owns the position within one chunked body. Lines may end in a bare LF, and sizes may be padded."""

    def __init__(self) -> None:
        self._line = b""  # The start of a line whose end has yet to come.
        self._left = 0  # Bytes of the present chunk.
        self._in_trailer = False
        self.ended = False
        self.malformed = False

    def feed(self, data: bytes) -> bytes:
        """Return the content among these bytes."""
        pieces, at = [], 0
        while at < len(data) and not (self.ended or self.malformed):
            if self._left:
                piece = data[at : at + self._left]
                pieces.append(piece)
                self._left -= len(piece)
                at += len(piece)
            elif (end := data.find(b"\n", at)) >= 0:
                line, self._line, at = self._line + data[at:end], b"", end + 1
                self._take(line)
            else:
                self._line, at = self._line + data[at:], len(data)
                self.malformed = len(self._line) > _LONGEST_LINE
        return b"".join(pieces)

    @property
    def is_whole(self) -> bool:
        """The last chunk has come, if not the empty line after it."""
        return self._in_trailer

    def _take(self, line: bytes) -> None:
        is_empty = not line.strip()
        if self._in_trailer:
            self.ended = is_empty
        elif size := _SIZE.fullmatch(line):
            self._left = int(size[1], 16)
            self._in_trailer = self._left == 0
        elif not is_empty:  # An empty one ends each chunk's data.
            self.malformed = True
