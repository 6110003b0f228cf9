"""The crawl folder: its layout, its manifest and its locks."""

import errno
import fcntl
import json
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from crawler.config import layers
from crawler.config.settings import Settings
from crawler.disk import replace
from crawler.errors import CrawlError, InUse, UsageError

FORMAT = 3


class Manifest(NamedTuple):
    shards: int
    settings: dict[str, Any]  # Those that are not defaults.
    format: int = FORMAT
    id: str = ""  # Each shard has it too, so that one left over from another crawl is not taken for ours.
    nodes: Sequence[str] = ()  # In a cluster: the one that holds each shard.
    score: str | None = None  # The name of the function that scores its links. It is never imported from here.
    amended: int = 0  # The number of the last amendment that every shard has committed.
    stated: Mapping[str, Any] = {}  # The value that a run was last given for each setting.
    login_hosts: Sequence[str] = ()  # Those that had secrets in the last run. No more is kept of those.

    def in_force(self) -> Settings:
        return layers.combine(layers.from_stored(self.settings))


class LostManifest(UsageError):
    """There is a crawl's state, but no crawl.json."""


class DamagedManifest(CrawlError):
    """crawl.json cannot be read."""


class Folder:
    """Owns the manifest and the lock, and holds the path of everything else in a crawl folder."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.exclusions = path / "exclusions.txt"
        self.last_exclusions = path / ".exclusions.last"  # A copy, which stands in if that file is deleted.
        self.pauses = path / "pauses.json"
        self.purges = path / "purges.json"
        self.amendments = path / "amendments"
        self.stop_request = path / "stop"  # A run that finds this file ends.
        self._manifest = path / "crawl.json"

    def state(self, shards: int) -> Path:
        """Each number of shards has its own folder, so that changing it never edits what is in use."""
        return self.path / "state" / f"of-{shards}"

    def database(self, shard: int, shards: int) -> Path:
        return self.state(shards) / f"shard-{shard}.sqlite"

    def existing(self, shard: int, shards: int) -> Path:
        if not (path := self.database(shard, shards)).exists():
            raise UsageError(f"{path} is missing: restore it, or use another --dir")
        return path

    def clear_false_start(self, shard: int, shards: int) -> None:
        """State with no manifest is what a first call leaves if it is cut off while it loads its seeds."""
        if (self.path / "warc").exists() or self.used_databases():
            raise self._lost_manifest()
        for path in self.state(shards).glob(f"shard-{shard}.sqlite*"):
            path.unlink()

    def used_databases(self) -> list[Path]:
        """Those that a crawl has run on, whatever the manifest says."""
        return [path for path in sorted(self.path.glob("state/of-*/shard-*.sqlite")) if _has_run(path)]

    def _lost_manifest(self) -> LostManifest:
        return LostManifest(
            f"{self.path} holds a crawl whose crawl.json is missing: "
            + ("have `crawl check --repair` write it again" if self.used_databases() else "restore that")
            + ", or use another --dir"
        )

    def read(self) -> Manifest | None:
        try:
            stored = json.loads(self._manifest.read_bytes())
            if stored["format"] > FORMAT:
                raise CrawlError(f"{self.path} was written by a newer Amble (format {stored['format']})")
            return Manifest(**stored)
        except FileNotFoundError, NotADirectoryError:
            if self.used_databases() and not self._manifest.exists():
                raise self._lost_manifest() from None
            return None
        except ValueError, KeyError, TypeError:
            raise DamagedManifest(
                f"{self._manifest} is damaged, or is not Amble's. If it was, "
                "`crawl check --repair` writes it again."
            ) from None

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

    def moved(self) -> CrawlError:
        return CrawlError(
            f"the crawl folder is no longer at {self.path}. To resume, name its new place with --dir."
        )

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Turn the disk's failures into messages."""
        try:
            yield
        except BrokenPipeError:
            raise
        except (OSError, sqlite3.OperationalError) as error:
            if isinstance(error, FileNotFoundError) and not self.path.exists():
                raise self.moved() from None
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


def _has_run(database: Path) -> bool:
    with closing(sqlite3.connect(database.resolve().as_uri() + "?mode=ro", uri=True)) as db:
        has_schema = db.execute("SELECT 1 FROM sqlite_master WHERE name = 'meta'").fetchone()
        return bool(has_schema and db.execute("SELECT 1 FROM meta WHERE key = 'running'").fetchone())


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
                    raise InUse(refusal) from None
                time.sleep(0.05)
        yield
