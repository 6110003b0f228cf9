"""A crawl, open for reading. Its shards may be on other machines, so all that they give is plain values."""

import json
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from crawler.config.settings import Settings
from crawler.errors import Away
from crawler.policy import domains
from crawler.policy.exclusions import Exclusions
from crawler.store import archive, database, upgrade
from crawler.store.folder import Folder, Manifest
from crawler.store.records import Location, is_sound


class Disk(NamedTuple):
    state: int  # Bytes of database.
    free: int


class Shard(Protocol):
    def rows(self, query: str, *values: object) -> list[Any]:
        """One statement, in a transaction of its own. Keep it short: go through a large table in `steps`."""

    def members(self, locations: Sequence[Location]) -> list[bytes | None]:
        """Records, for `records.decode`. None for one whose file has been moved away."""

    def are_sound(self, records: Sequence[tuple[str, str, int, int]]) -> list[bool | None]:
        """For each URL and location: is its whole record there? None if the file has been moved away."""

    def is_valid_file(self, name: str) -> bool | None:
        """Is a finished archive whole gzip from end to end?

        None if it is unfinished, or has been moved away.
        """

    def absent(self, names: Sequence[str]) -> list[str]:
        """Those of these archives that are not in the crawl folder."""

    def disk(self) -> Disk: ...

    def now(self) -> float:
        """By the clock of its own machine, which its stored times are in."""


class LocalShard:
    """Owns a read-only connection to a shard on this machine."""

    def __init__(self, folder: Folder, manifest: Manifest, shard: int) -> None:
        self._root = folder.path
        self._path = database.own(folder, manifest, shard)
        if manifest.nodes:
            upgrade.shard(self._path)
        self._db = database.open_for_reading(self._path)

    def rows(self, query: str, *values: object) -> list[Any]:
        return self._db.execute(query, values).fetchall()

    def members(self, locations: Sequence[Location]) -> list[bytes | None]:
        return archive.members(self._root, locations)

    def are_sound(self, records: Sequence[tuple[str, str, int, int]]) -> list[bool | None]:
        members = archive.each_member(self._root, (Location(*record[1:]) for record in records))
        return [
            None if member is None else is_sound(member, record[0])
            for record, member in zip(records, members, strict=True)
        ]

    def is_valid_file(self, name: str) -> bool | None:
        if not (self._root / name).exists() or not self.rows(
            "SELECT 1 FROM archives WHERE name = ? AND closed", name
        ):
            return None
        return archive.is_valid(self._root / name)

    def absent(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if not (self._root / name).exists()]

    def disk(self) -> Disk:
        files = self._path.parent.glob(self._path.name + "*")
        return Disk(sum(map(_size, files)), shutil.disk_usage(self._root).free)

    def now(self) -> float:
        return time.time()

    def close(self) -> None:
        self._db.close()


def _size(path: Path) -> int:
    with suppress(FileNotFoundError):  # The write-ahead log goes when its writer does.
        return path.stat().st_size
    return 0


class View(NamedTuple):
    folder: Folder
    settings: Settings  # Those of the latest run.
    exclusions: Exclusions
    shards: Sequence[Shard]

    def within_reach(self) -> tuple[View, list[str]]:
        """Only the shards that answer, and the nodes of the rest. `shard_of` is no use on that view."""
        here, away = [], []
        for shard in self.shards:
            try:
                shard.now()
                here.append(shard)
            except Away as error:
                away.append(error.args[0])
        if not here:
            raise Away(away[0])
        return self._replace(shards=here), sorted({*away})

    def shard_of(self, host: str) -> Shard:
        """The one that holds a host's URLs and requests."""
        return self.shards[domains.owner(domains.registered(host), len(self.shards))]


def meta(shard: Shard, key: str, default: Any = None) -> Any:
    found = shard.rows("SELECT value FROM meta WHERE key = ?", key)
    return json.loads(found[0][0]) if found else default


def skew(shard: Shard) -> float:
    """How far its clock is ahead of ours."""
    return shard.now() - time.time()


def last_id(shard: Shard, table: str) -> int:
    return int(shard.rows(f"SELECT coalesce(max(id), 0) FROM {table}")[0][0])


def steps(shard: Shard, table: str, size: int = 5000) -> Iterator[tuple[int, int]]:
    """Bounds for `id > ? AND id <= ?` that cover a table as it is now."""
    last = last_id(shard, table)
    return ((after, min(after + size, last)) for after in range(0, last, size))
