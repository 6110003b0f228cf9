"""Bringing a folder of an earlier format up to date. Each shard changes in one transaction."""

from contextlib import closing

from crawler.store import database
from crawler.store.folder import FORMAT, Folder, Manifest


def current(folder: Folder) -> Manifest:
    """The manifest of a crawl that is in today's format. The caller does not hold the folder's lock."""
    if folder.require().format < FORMAT:
        with folder.locked():
            manifest = folder.require()
            for shard in range(manifest.shards):
                with closing(database.open_for_writing(folder.existing(shard, manifest.shards))):
                    pass  # Opening it migrates it.
            folder.write(manifest._replace(format=FORMAT))
    return folder.require()
