"""Response bodies, which share one memory budget and spill to disk past it."""

import tempfile
from pathlib import Path
from typing import IO


class Budget:
    """Owns the count of the bytes that bodies may still take in memory."""

    def __init__(self, size: int, folder: Path) -> None:
        self.free = size
        self.folder = folder  # The crawl's own: the system's temporary folder may be memory too.


class Body:
    """Owns one response's bytes, in memory or in a temporary file."""

    __slots__ = ("_budget", "_file", "_pieces", "size")

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._pieces: list[bytes] = []
        self._file: IO[bytes] | None = None
        self.size = 0

    def write(self, piece: bytes) -> None:
        if self._file is None and len(piece) > self._budget.free:
            self._file = tempfile.TemporaryFile(dir=self._budget.folder, buffering=0)  # noqa: SIM115
            self._spill(self._file, b"".join(self._pieces))
            self._release()
        if self._file is None:
            self._budget.free -= len(piece)
            self._pieces.append(piece)
        else:
            self._spill(self._file, piece)
        self.size += len(piece)

    @staticmethod
    def _spill(file: IO[bytes], data: bytes) -> None:
        while data:  # A short write comes just before the error that says why.
            data = data[file.write(data) :]

    def read(self) -> bytes:
        if self._file is not None:
            self._file.seek(0)
            return self._file.read()
        if len(self._pieces) != 1:
            self._pieces = [b"".join(self._pieces)]
        return self._pieces[0]

    def _release(self) -> None:
        self._budget.free += sum(map(len, self._pieces))
        self._pieces = []

    def close(self) -> None:
        self._release()
        if self._file is not None:
            self._file.close()
            self._file = None
