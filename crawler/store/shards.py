"""Opening something at each of a crawl's shards, on whichever machine that is."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar, cast

from crawler.config import layers
from crawler.config.settings import DEFAULTS
from crawler.errors import UsageError
from crawler.store import database, nodes
from crawler.store.folder import Folder, Manifest


class Closable(Protocol):
    def close(self) -> None: ...


T = TypeVar("T", bound=Closable)


def own_database(folder: Folder, manifest: Manifest, shard: int) -> Path:
    """A node may come back with an empty disk, or with that of another crawl."""
    path = folder.existing(shard, manifest.shards)
    with closing(database.open_for_reading(path)) as db:
        if database.get_meta(db, "crawl", manifest.id) != manifest.id:
            raise UsageError(f"{path} is part of another crawl: restore this one's, or use another --dir")
    return path


def manifest_from_state(folder: Folder) -> Manifest | None:
    """The manifest that the state on this machine implies, if every shard of it is here."""
    used = folder.used_databases()
    for shards in {int(path.parent.name.removeprefix("of-")) for path in used}:
        if used != sorted(folder.database(shard, shards) for shard in range(shards)):
            return None  # Some are missing, or a change of their number was under way.
        with closing(database.open_for_reading(used[0])) as db:
            stored = database.get_meta(db, "settings", {})
            settings = layers.combine(layers.from_stored(stored)).differences(DEFAULTS)
            version = db.execute("PRAGMA user_version").fetchone()[0] or 1
            return Manifest(shards, settings, version, database.get_meta(db, "crawl", ""))
    return None


@contextmanager
def at_each(
    folder: Folder, manifest: Manifest, make: Callable[[Folder, Manifest, int], T], *, restartable: bool = False
) -> Iterator[list[T]]:
    """Only the methods of what `make` returns may be used, and only with plain values."""
    with ExitStack() as stack:

        def one(shard: int) -> T:
            if not manifest.nodes:
                return make(folder, manifest, shard)
            ray, there = nodes.connect(manifest.settings["run.cluster"]), Folder(folder.path.absolute())
            opening = partial(make, there, manifest, shard)
            return cast(T, nodes.Remote(ray, manifest.nodes[shard], there, opening, restartable=restartable))

        yield [stack.enter_context(closing(one(shard))) for shard in range(manifest.shards)]
