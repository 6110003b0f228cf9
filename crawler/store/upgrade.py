"""Bringing a folder of an earlier format up to date. Each shard changes in one transaction."""

import time
from contextlib import closing
from pathlib import Path

from crawler.extract.exclusions import name_of
from crawler.policy.exclusions import Entry
from crawler.store import database, exclusions
from crawler.store.folder import FORMAT, Folder, Manifest, lock

_PATIENCE = 10
_AS_IT_WAS_BEGUN = {"scope.order": "breadth", "scope.skip_low_yield": False}


def current(folder: Folder) -> Manifest:
    """The manifest of a crawl that is in today's format. The caller does not hold the folder's lock."""
    if folder.require().format < FORMAT:
        with folder.locked():
            manifest = folder.require()
            for number in () if manifest.nodes else range(manifest.shards):  # A node migrates its own.
                shard(folder.existing(number, manifest.shards))
            _keep_hosts_excluded(folder)
            folder.write(manifest._replace(format=FORMAT, settings=_AS_IT_WAS_BEGUN | manifest.settings))
    return folder.require()


def shard(path: Path) -> None:
    with closing(database.open_for_reading(path)) as db:
        is_old = db.execute("PRAGMA user_version").fetchone()[0] < FORMAT
    if is_old:
        # A worker of the earlier version may have outlived its parent, and with it the folder's lock.
        with lock(path.with_suffix(".lock"), f"{path} is in use by another process", patience=_PATIENCE):
            database.open_for_writing(path).close()  # Opening it migrates it.


def _keep_hosts_excluded(folder: Folder) -> None:
    """Up to format 2, a URL that was typed into exclusions.txt stood for its whole host. That promise holds."""
    with exclusions.editing(folder, None) as path:
        typed = [entry for entry in exclusions.read([path])[0] if entry.is_page and not entry.since]
        if typed:
            exclusions.add(path, [Entry(name_of(entry.name), None, time.time()) for entry in typed])
