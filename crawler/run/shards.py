"""Opening something at each of a crawl's shards, on whichever machine that is."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import Protocol, cast

from crawler.config import layers
from crawler.config.settings import DEFAULTS
from crawler.policy.exclusions import Entry, Exclusions
from crawler.run.ray import nodes
from crawler.store import database, exclusions, upgrade
from crawler.store.folder import Folder, Manifest
from crawler.store.meta import Meta
from crawler.store.reading.view import LocalShard, View, meta


class Closable(Protocol):
    def close(self) -> None: ...


_KEPT_IN_STATE = ("amended", "stated", "login_hosts")  # Fields of the manifest.


def manifest_from_state(folder: Folder) -> Manifest | None:
    """The manifest that the state on this machine implies, if every shard of it is here."""
    used = folder.used_databases()
    for shards in {int(path.parent.name.removeprefix("of-")) for path in used}:
        if used != sorted(folder.database(shard, shards) for shard in range(shards)):
            return None  # Some are missing, or a change of their number was under way.
        with closing(database.open_for_reading(used[0])) as db:
            stored = Meta(db).get("settings", {})
            settings = layers.combine(layers.from_stored(stored)).differences(DEFAULTS)
            version = db.execute("PRAGMA user_version").fetchone()[0] or 1
            kept = {name: Meta(db).get(name, Manifest._field_defaults[name]) for name in _KEPT_IN_STATE}
            return Manifest(shards, settings, version, Meta(db).get("crawl", ""), **kept)
    return None


@contextmanager
def at_each[T: Closable](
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


@contextmanager
def opened(folder: Folder) -> Iterator[View]:
    """A crawl, for reading."""
    with folder.errors(), ExitStack() as stack:
        manifest = upgrade.current(folder)
        settings = manifest.in_force()
        shards = stack.enter_context(at_each(folder, manifest, LocalShard, restartable=True))
        entries, problems = exclusions.read(exclusions.paths_of(folder, settings))
        if problems:  # What the crawl last went by still holds.
            entries += [Entry(*entry) for entry in meta(shards[0], "exclusions", ())]
        yield View(folder, settings, Exclusions(entries), shards)
