"""What `crawl check --repair` changes."""

from collections.abc import Mapping, Sequence

from crawler.frontier.changes import LostRecords
from crawler.run.setup import Setup
from crawler.run.shards import at_each, manifest_from_state
from crawler.store import upgrade
from crawler.store.folder import DamagedManifest, Folder, LostManifest


def restore_manifest(folder: Folder) -> bool:
    """Write crawl.json again from the state, if it is lost or damaged. True if it was."""
    with folder.errors():
        try:
            folder.read()
        except LostManifest, DamagedManifest:
            with folder.locked():
                if (manifest := manifest_from_state(folder)) is None:
                    raise
                folder.write(manifest)
            return True
    return False


def forget(folder: Folder, lost: Mapping[str, Sequence[int]]) -> int:
    """Give up the records at these offsets of these files, and count the URLs that are queued again for it."""
    with folder.errors():
        manifest = upgrade.current(folder)
        with folder.locked(), at_each(folder, manifest, Setup) as setups:
            return sum(setup.apply(LostRecords(lost)) for setup in setups)
