"""The crawl folder: its layout, its manifest and its locks."""

import errno
import fcntl
import json
import socket
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from crawler.config import layers
from crawler.config.settings import Settings
from crawler.disk import replace
from crawler.errors import CrawlError, UsageError

FORMAT = 2


class Manifest(NamedTuple):
    shards: int
    settings: dict[str, Any]  # Those that are not defaults.
    format: int = FORMAT
    id: str = ""  # Each shard has it too, so that one left over from another crawl is not taken for ours.
    nodes: Sequence[str] = ()  # In a cluster: the one that holds each shard.

    def in_force(self) -> Settings:
        return layers.combine(layers.from_stored(self.settings))


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.exclusions = path / "exclusions.txt"
        self.pauses = path / "pauses.json"
        self._manifest = path / "crawl.json"

    def state(self, shards: int) -> Path:
        """Each number of shards has its own folder, so that changing it never edits what is in use."""
        return self.path / "state" / f"of-{shards}"

    def database(self, shard: int, shards: int) -> Path:
        return self.state(shards) / f"shard-{shard}.sqlite"

    def existing(self, shard: int, shards: int) -> Path:
        if not (path := self.database(shard, shards)).exists():
            raise UsageError(f"{path} is missing on {socket.gethostname()}: restore it, or use another --dir")
        return path

    def clear_false_start(self, shard: int, shards: int) -> None:
        """State with no manifest is what a first call leaves if it is cut off while it loads its seeds."""
        if (self.path / "warc").exists():
            raise UsageError(
                f"{self.path} on {socket.gethostname()} holds a crawl whose crawl.json is missing: "
                "restore that, or use another --dir"
            )
        for path in self.state(shards).glob(f"shard-{shard}.sqlite*"):
            path.unlink()

    def read(self) -> Manifest | None:
        try:
            stored = json.loads(self._manifest.read_bytes())
            if stored["format"] > FORMAT:
                raise CrawlError(f"{self.path} was written by a newer Amble (format {stored['format']})")
            return Manifest(**stored)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, KeyError, TypeError):
            raise CrawlError(f"{self._manifest} is damaged, or is not Amble's") from None

    def require(self) -> Manifest:
        if (manifest := self.read()) is None:
            raise UsageError(f"there is no crawl in {self.path}: name its folder with --dir")
        return manifest

    def write(self, manifest: Manifest) -> None:
        replace(self._manifest, json.dumps(manifest._asdict(), indent=2) + "\n")

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            (self.path / "lock").touch()
        except OSError as error:
            why = "it is a file" if isinstance(error, FileExistsError) else error.strerror
            raise CrawlError(f"cannot write to the crawl folder {self.path}: {why}") from None
        with lock(self.path / "lock", f"{self.path} is in use by another crawl", patience=0.5):
            yield

    def in_use(self) -> bool:
        try:
            with (self.path / "lock").open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Turn the disk's failures into messages."""
        try:
            yield
        except BrokenPipeError:
            raise
        except (OSError, sqlite3.OperationalError) as error:
            full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            if full or getattr(error, "sqlite_errorname", "") in _FULL:
                raise CrawlError(
                    f"cannot write to {self.path}: the disk is full or failing ({error}). "
                    "Nothing is lost: make room, and run the same command to resume."
                ) from None
            raise CrawlError(f"cannot use the crawl folder {self.path}: {error}") from None
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:
                raise  # Our own mistake, not the file's.
            raise CrawlError(f"the state in {self.path} is damaged: {error}") from None


_FULL = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE", "SQLITE_IOERR_FSYNC")


@contextmanager
def lock(path: Path, refusal: str, *, patience: float) -> Iterator[None]:
    """A lock that dies with its process. `patience` outlasts a reader's glance, or a dying worker."""
    with path.open("ab") as file:
        deadline = time.monotonic() + patience
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise CrawlError(refusal) from None
                time.sleep(0.05)
        yield
