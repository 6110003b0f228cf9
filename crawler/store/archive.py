"""The archive's files, and keeping them in step with the state.

A file is named in a commit before it exists, and its length in a commit only after its bytes are on
disk. So after any crash the state knows every file, and how much of it to keep.
"""

import logging
import os
import secrets
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path, PurePath
from typing import NamedTuple

from isal import igzip, isal_zlib

from crawler import __version__
from crawler.config.settings import Settings
from crawler.disk import replacing, sync
from crawler.errors import CrawlError
from crawler.store import warc
from crawler.store.records import Location

_BUFFER = 500_000
_log = logging.getLogger("crawler")


class Position(NamedTuple):
    """A record's location as the state keeps it."""

    archive: int
    offset: int
    length: int


class Archive:
    """Owns the file that is being written."""

    def __init__(self, db: sqlite3.Connection, root: Path, shard: int) -> None:
        self._db = db
        self._root = root
        self._shard = shard
        self._id: int | None = None
        self._path = root
        self._about: dict[str, str] = {}
        self._file: int | None = None
        self._unwritten: list[bytes] = []
        self._was_changed = False  # By somebody else, while it was open.
        self.length = self._written = self._synced = self._committed = 0

    def reserve(self, settings: Settings) -> None:
        """Name the next file. It must be committed before anything is appended."""
        stamp = time.strftime("%Y%m%d%H%M%S", time.gmtime())
        name = f"warc/{self._shard:02}/amble-{stamp}-{secrets.token_hex(4)}.warc.gz"
        self._id = self._db.execute("INSERT INTO archives (name) VALUES (?)", (name,)).lastrowid
        self._path = self._root / name
        self._about = {
            "software": f"Amble/{__version__}",
            "format": "WARC File Format 1.1",
            "robots": "obey",
            "http-header-user-agent": settings.agent.headers["User-Agent"],
        } | ({"operator": settings.agent.contact} if settings.agent.contact else {})

    def append(self, *records: bytes) -> Position:
        """Returns the position of the last record."""
        assert self._id is not None
        if self._file is None:
            self._make_folder()
            self._file = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o666)
            for folder in self._path.parents[:3]:
                sync(folder)
            records = (warc.warcinfo(self._path.name, time.time(), self._about), *records)
        self._unwritten += records
        self.length += sum(map(len, records))
        if self.length - self._written > _BUFFER:
            self.flush()
        return Position(self._id, self.length - len(records[-1]), len(records[-1]))

    def flush(self) -> None:
        data = memoryview(b"".join(self._unwritten))
        self._unwritten.clear()
        while data and self._file is not None:
            data = data[os.write(self._file, data) :]
        self._written = self.length

    def read(self, location: Location) -> bytes | None:
        """A record's gzip member, however recent. None if its file has been moved away."""
        if self._root / location.file == self._path and self._file is not None:
            self.flush()
            return os.pread(self._file, location.length, location.offset)
        return members(self._root, [location])[0]

    def sync(self) -> None:
        """Safe in another thread, as long as the file is not closed meanwhile."""
        if self._file is not None and (written := self._written) > self._synced:
            os.fsync(self._file)
            self._synced = written
            # It is seldom read back, so it should not push the state out of the kernel's cache.
            if hasattr(os, "posix_fadvise"):
                os.posix_fadvise(self._file, 0, written, os.POSIX_FADV_DONTNEED)

    def before_commit(self) -> None:
        if self.length > self._committed:
            self.flush()
            self.sync()
            self._rescue()
            self._db.execute("UPDATE archives SET length = ? WHERE id = ?", (self.length, self._id))
            self._committed = self.length

    @property
    def has_moved(self) -> bool:
        """The file in hand is no longer at its path. It is then to be finished, before it is taken further."""
        try:
            return self._file is not None and not os.path.samestat(os.fstat(self._file), self._path.stat())
        except FileNotFoundError, NotADirectoryError:
            return True

    def _rescue(self) -> None:
        """A move to another disk copies what is there so far, and deletes the file.

        Only we still have the rest.
        """
        if self._file is None:
            return
        status = os.fstat(self._file)
        if status.st_size != self._written:
            self._was_changed = True
            raise CrawlError(f"{self._path} was changed while it was being written: run the same command again")
        if status.st_nlink:
            return
        self._make_folder()
        with replacing(self._path) as whole:
            for offset in range(0, self._written, _BUFFER):
                whole.write(os.pread(self._file, _BUFFER, offset))
        os.close(self._file)
        self._file = os.open(self._path, os.O_RDWR | os.O_APPEND)
        _log.warning(
            f"{self._path} was moved or deleted while it was being written, and has been put back whole. "
            "Discard any copy of it, and leave the newest file of each folder in place while a crawl runs."
        )

    def _make_folder(self) -> None:
        for folder in (self._path.parents[1], self._path.parent):  # But never a crawl folder that has gone.
            folder.mkdir(exist_ok=True)

    def close(self) -> None:
        """Finish the file in hand. The next commit makes that final."""
        if self._id is None:
            return
        self.before_commit()
        self._rescue()
        if self._file is None:
            self._db.execute("DELETE FROM archives WHERE id = ?", (self._id,))
        else:
            self._db.execute("UPDATE archives SET closed = 1 WHERE id = ?", (self._id,))
        self._forget()

    def _forget(self) -> None:
        if self._file is not None:
            os.close(self._file)
        self._id = self._file = None
        self._unwritten.clear()
        self.length = self._written = self._synced = self._committed = 0

    def abandon(self) -> None:
        """After a failure and its rollback: leave the file valid and finished, so that it may be moved away."""
        path, length, was_open = (
            self._path,
            self._committed_length(),
            self._file is not None and not self._was_changed,
        )
        self._forget()
        with suppress(OSError, sqlite3.Error):
            if was_open and length is not None and path.stat().st_size >= length:
                cut(path, length)
                seal(self._root, path.name).touch()  # The disk may be too full for a commit, but not for this.

    def _committed_length(self) -> int | None:
        with suppress(sqlite3.Error):
            for (length,) in self._db.execute("SELECT length FROM archives WHERE id = ?", (self._id,)):
                return int(length)
        return None


def seal(root: Path, name: str) -> Path:
    """An empty file, which says that an archive was finished though the state does not."""
    return root / "state" / f"{PurePath(name).name}.finished"


def cut(path: Path, length: int) -> None:
    if length == 0:
        path.unlink(missing_ok=True)
    elif path.exists() and path.stat().st_size > length:
        os.truncate(path, length)
        sync(path)


def members(root: Path, locations: Sequence[Location]) -> list[bytes | None]:
    """The gzip members of some records. None for one whose file has been moved away."""
    return list(each_member(root, locations))


def each_member(root: Path, locations: Iterable[Location]) -> Iterator[bytes | None]:
    """As `members`, for more of them than memory would hold."""
    for name, group in groupby(locations, key=lambda location: location[0]):
        spans = list(group)
        try:
            with (root / name).open("rb", buffering=0) as file:
                yield from (os.pread(file.fileno(), length, offset) for _, offset, length in spans)
        except FileNotFoundError:
            yield from [None] * len(spans)


def is_valid(path: Path) -> bool:
    """Does the whole of a file inflate?"""
    try:
        with igzip.IGzipFile(path) as file:  # type: ignore[no-untyped-call]
            while file.read(_BUFFER):
                pass
    except igzip.BadGzipFile, EOFError, isal_zlib.error:  # type: ignore[misc]
        return False
    return True
