"""Amendments: what `crawl add`, `remove` and `set` have accepted, and the shards have yet to commit.

Each is a numbered file in the crawl folder. The manifest says up to which number they have been taken up.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from crawler.config import layers
from crawler.config.settings import DEFAULTS
from crawler.disk import replace, sync
from crawler.errors import CrawlError
from crawler.extract.seeds import Seed
from crawler.store.folder import Folder, Manifest, lock

_PATIENCE = 300  # A run that is starting holds the lock while it loads its seeds.


class Amendment(NamedTuple):
    """One step, small enough for a shard to take without holding up its requests."""

    add: Sequence[Seed] = ()
    remove: Sequence[str] = ()
    settings: Mapping[str, Any] = {}  # Spelt as stored settings are.
    live: Mapping[str, Any] = {}  # Those of them that a running crawl takes up.
    is_last: bool = True  # Of the steps of one command.
    number: int = 0


def locked(folder: Folder) -> AbstractContextManager[None]:
    """Held from the check of a change until it is written, so that no other change can make it unsafe."""
    refusal = f"{folder.path} is being changed by another command"
    return lock(folder.path / "amendments.lock", refusal, patience=_PATIENCE)


def _path(folder: Folder, number: int) -> Path:
    return folder.amendments / f"{number}.json"


def read(folder: Folder, number: int) -> Amendment | None:
    try:
        found = Amendment(**json.loads(_path(folder, number).read_bytes()), number=number)
        return found._replace(add=[Seed(*seed) for seed in found.add])
    except FileNotFoundError:
        return None
    except ValueError, TypeError:
        raise CrawlError(
            f"{_path(folder, number)} is damaged. Delete its folder, and make the last changes again."
        ) from None


def pending(folder: Folder, manifest: Manifest) -> Iterator[Amendment]:
    for number in count(manifest.amended + 1):
        if (amendment := read(folder, number)) is None:
            return
        yield amendment


def has_pending(folder: Folder, manifest: Manifest) -> bool:
    return _path(folder, manifest.amended + 1).exists()


def foreseen(folder: Folder) -> Manifest | None:
    """The manifest as it will be once all that is pending has been taken up."""
    while manifest := folder.read():
        ahead = manifest
        for amendment in pending(folder, manifest):
            ahead = _with(ahead, amendment)
        if folder.read() == manifest:  # Or else a running crawl has deleted some files under us.
            return ahead
    return None


def _with(manifest: Manifest, amendment: Amendment) -> Manifest:
    settings = layers.combine(layers.from_stored({**manifest.settings, **amendment.settings}))
    return manifest._replace(settings=settings.differences(DEFAULTS), amended=amendment.number)


def write(folder: Folder, after: int, steps: Iterable[Amendment]) -> int:
    """All of the steps or none, and durably. Returns the number of the last. The caller holds the lock.

    They are read in order, so none counts until the first is there, which is written last.
    """
    folder.amendments.mkdir(exist_ok=True)
    sync(folder.path)
    _discard_after(folder, after)
    first, number = None, after
    try:
        for number, step in enumerate(steps, after + 1):
            text = json.dumps({name: value for name, value in step._asdict().items() if name != "number"})
            if first is None:
                first = text
            else:
                replace(_path(folder, number), text)
    except BaseException:
        _discard_after(folder, after)
        raise
    if first is not None:
        replace(_path(folder, after + 1), first)
    return number


def _discard_after(folder: Folder, number: int) -> None:
    """Delete what a command that was cut off has left."""
    for path in folder.amendments.glob("*.json"):
        with suppress(ValueError):
            if int(path.stem) > number:
                path.unlink()


def retire(folder: Folder, amendment: Amendment) -> None:
    """Every shard has committed it. The caller holds the folder's lock."""
    folder.write(_with(folder.require(), amendment))
    _path(folder, amendment.number).unlink()
