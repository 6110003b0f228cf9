"""Carrying out a purge, so that a kill at any moment leaves a sound crawl.

The purge is noted, and the state forgets its records. Then each archive is copied without them, every shard
commits the new offsets, and only then is the old file deleted. Last, the databases are rebuilt.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

from crawler.disk import sync
from crawler.errors import CrawlError
from crawler.run.shards import at_each
from crawler.store import database, exclusions, purges, reshard, upgrade
from crawler.store.excision import Excision, excise
from crawler.store.folder import Folder, Manifest
from crawler.store.purges import Purge
from crawler.store.records import Damaged
from crawler.store.store import Store


class Purged(NamedTuple):
    name: str
    records: int  # Removed by this call.
    moved_away: list[str]  # Archives that could not be searched, being out of the crawl folder.
    damaged: list[str]  # Those that could not be read to their end, and are left as they were.

    @property
    def complete(self) -> bool:
        return not (self.moved_away or self.damaged)


class _Shard:
    """Owns a shard's store while it is purged, on the machine that holds it."""

    def __init__(self, folder: Folder, manifest: Manifest, shard: int) -> None:
        database.own(folder, manifest, shard)
        self._folder, self._manifest, self._root = folder, manifest, folder.path
        self._stack = ExitStack()
        self._store = self._stack.enter_context(Store.open(folder, shard, manifest.shards))

    def forget(self, purge: Purge) -> None:
        self._store.erasure.forget(purge)
        self._store.commit()
        reshard.discard_unused(self._folder, self._manifest)
        for draft in self._root.glob("warc/*/.*.draft"):
            draft.unlink()

    def files(self) -> list[str]:
        """Those on its disk. After a kill, the state may no longer know one that is yet to be deleted."""
        return sorted(path.relative_to(self._root).as_posix() for path in self._root.glob("warc/*/*.warc.gz"))

    def absent(self) -> list[str]:
        return [name for name in self._store.erasure.archives() if self._store.losses.is_away(name)]

    def excise(self, name: str, purge: Purge) -> Excision | Damaged | None:
        try:
            return excise(self._root, name, purge)
        except Damaged as damage:
            return damage

    def follow(self, excision: Excision) -> None:
        self._store.erasure.follow(excision)
        self._store.commit()

    def delete(self, name: str) -> None:
        (self._root / name).unlink()
        sync((self._root / name).parent)

    def compact(self) -> None:
        self._store.compact()

    def close(self) -> None:
        self._stack.close()


def begin(folder: Folder, purge: Purge, log: Callable[[str], None]) -> Purged:
    with folder.errors():
        upgrade.current(folder)
        _exclude(folder, purge)
        if folder.in_use():
            raise CrawlError(
                f"{purge.name} is now excluded, but nothing is removed while the crawl runs: "
                "stop it, and run this command again"
            )
        with folder.locked():
            finish_interrupted(folder, log)
            purges.note(folder, purge)
            return _carry_out(folder, purge)


def finish_interrupted(folder: Folder, log: Callable[[str], None]) -> None:
    """The caller holds the folder's lock."""
    for purge in purges.read(folder):
        if not purge.is_finished:
            log(f"Finishing the purge of {purge.name}, which was interrupted.")
            if not _carry_out(folder, purge).complete:
                log(f"Some archives could not be searched: `crawl purge {purge.name}` names them.")


def _exclude(folder: Folder, purge: Purge) -> None:
    with exclusions.editing(folder, None) as path:
        exclusions.add(path, [purge.entry])


def _carry_out(folder: Folder, purge: Purge) -> Purged:
    with at_each(folder, folder.require(), _Shard) as shards:
        for shard in shards:
            shard.forget(purge)
        records, damaged = _rewrite(shards, purge)
        for shard in shards:
            shard.compact()
        absent = sorted({name for shard in shards for name in shard.absent()})
    purges.note(folder, replace(purge, is_finished=True))
    return Purged(purge.name, records, absent, damaged)


def _rewrite(shards: Sequence[_Shard], purge: Purge) -> tuple[int, list[str]]:
    """Count the records that are removed, and name the files that are damaged."""
    records, damaged = 0, []
    for name, holder in {name: shard for shard in shards for name in shard.files()}.items():
        excision = holder.excise(name, purge)
        if isinstance(excision, Damaged):
            damaged.append(name)
        elif excision:
            for shard in shards:  # After a change of workers, several know one file.
                shard.follow(excision)
            holder.delete(name)
            records += len(excision.cuts)
    return records, damaged
