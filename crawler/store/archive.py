"""The archive's files, and keeping them in step with the state.

A file is named in a commit before it exists, and its length in a commit only after its bytes are on
disk. So after any crash the state knows every file, and how much of it to keep.
"""

import os
import secrets
import sqlite3
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from crawler import __version__
from crawler.config.settings import Settings
from crawler.disk import sync
from crawler.policy import urls
from crawler.store import warc

_BUFFER = 500_000


class Place(NamedTuple):
    archive: int
    offset: int
    length: int


class Archive:
    def __init__(self, db: sqlite3.Connection, root: Path, shard: int) -> None:
        self._db = db
        self._root = root
        self._shard = shard
        self._id: int | None = None
        self._path = root
        self._about: dict[str, str] = {}
        self._file: int | None = None
        self._unwritten: list[bytes] = []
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

    def append(self, *records: bytes) -> Place:
        """Returns the place of the last record."""
        assert self._id is not None
        if self._file is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._file = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o666)
            for folder in self._path.parents[:3]:
                sync(folder)
            records = (warc.warcinfo(self._path.name, time.time(), self._about), *records)
        self._unwritten += records
        self.length += sum(map(len, records))
        if self.length - self._written > _BUFFER:
            self.flush()
        return Place(self._id, self.length - len(records[-1]), len(records[-1]))

    def flush(self) -> None:
        data = memoryview(b"".join(self._unwritten))
        self._unwritten.clear()
        while data and self._file is not None:
            data = data[os.write(self._file, data) :]
        self._written = self.length

    def member(self, name: str | None, offset: int, length: int) -> bytes | None:
        """A record, however recent. None if it was not kept, or its file has been moved away."""
        if name is None:
            return None
        if self._root / name == self._path and offset + length > self._written:
            self.flush()
        return members(self._root, [(name, offset, length)])[0]

    def sync(self) -> None:
        """Safe in another thread, as long as the file is not closed meanwhile."""
        if self._file is not None and (written := self._written) > self._synced:
            os.fsync(self._file)
            self._synced = written

    def before_commit(self) -> None:
        if self.length > self._committed:
            self.flush()
            self.sync()
            self._db.execute("UPDATE archives SET length = ? WHERE id = ?", (self.length, self._id))
            self._committed = self.length

    def close(self) -> None:
        """Finish the file in hand. The next commit makes that final."""
        if self._id is None:
            return
        self.before_commit()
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
        """After a failure and its rollback: leave the file valid now, rather than at the next run."""
        self._forget()
        with suppress(OSError, sqlite3.Error):
            for name, length in self._db.execute(
                "SELECT name, length FROM archives WHERE NOT closed"
            ).fetchall():
                _cut(self._root / name, length)

    def recover(self) -> None:
        """Bring the files that a crash may have touched back to what the state says."""
        suspects = self._db.execute(
            """SELECT id, name, length, closed FROM archives
               WHERE NOT closed OR id = (SELECT max(id) FROM archives)"""
        )
        for archive, name, length, closed in suspects.fetchall():
            path = self._root / name
            if closed and not path.exists():
                continue  # The operator has moved it away, as finished files may be.
            size = path.stat().st_size if path.exists() else 0
            if size < length:
                length = self._forget_past(archive, size)
            _cut(path, length)
            self._db.execute("UPDATE archives SET length = ?, closed = 1 WHERE id = ?", (length, archive))
            self._db.execute("DELETE FROM archives WHERE id = ? AND length = 0", (archive,))

    def _forget_past(self, archive: int, size: int) -> int:
        """The disk lost bytes that it had promised to keep. Queue their URLs again; say what is left."""
        db = self._db
        lost = db.execute(
            """UPDATE requests SET archive = NULL, offset = NULL, length = NULL
               WHERE archive = ? AND offset + length > ? RETURNING id, url, outcome""",
            (archive, size),
        )
        for request, url, outcome in lost.fetchall():
            origin, target = urls.split(url)
            requeued = db.execute(
                """UPDATE urls SET outcome = NULL, request = NULL, tries = 0
                   WHERE origin = (SELECT id FROM origins WHERE url = ?) AND key = ? AND request = ?""",
                (origin, urls.fingerprint(target), request),
            )
            if requeued.rowcount and outcome == "fetched":
                site = "(SELECT site FROM origins WHERE url = ?)"
                db.execute(f"UPDATE sites SET pages = pages - 1 WHERE name = {site}", (origin,))
        db.execute(
            """UPDATE renderings SET pending = 1, request = NULL, archive = NULL
               WHERE archive = ? AND offset + length > ?""",
            (archive, size),
        )
        query = """SELECT coalesce(max(offset + length), 0) FROM (
                       SELECT archive, offset, length FROM requests
                       UNION ALL SELECT archive, offset, length FROM renderings) WHERE archive = ?"""
        return int(db.execute(query, (archive,)).fetchone()[0])


def _cut(path: Path, length: int) -> None:
    if length == 0:
        path.unlink(missing_ok=True)
    elif path.stat().st_size > length:
        os.truncate(path, length)
        sync(path)


def members(root: Path, places: Sequence[tuple[str, int, int]]) -> list[bytes | None]:
    """Records by file, offset and length. None for one whose file has been moved away."""
    found: list[bytes | None] = []
    for name, group in groupby(places, key=lambda place: place[0]):
        spans = list(group)
        try:
            with (root / name).open("rb", buffering=0) as file:
                found += [os.pread(file.fileno(), length, offset) for _, offset, length in spans]
        except FileNotFoundError:
            found += [None] * len(spans)
    return found
