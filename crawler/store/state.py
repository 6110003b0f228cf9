"""One shard's store, open for writing. Everything done between two commits is one transaction."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from crawler import clock
from crawler.config.settings import DEFAULTS, Settings
from crawler.store import database, times
from crawler.store.archive import Archive
from crawler.store.folder import Folder, lock
from crawler.store.histories import Histories
from crawler.store.log import Log
from crawler.store.origins import Origins
from crawler.store.outbox import Outbox
from crawler.store.renderings import Renderings
from crawler.store.resources import Resources
from crawler.store.roots import Roots
from crawler.store.sites import Sites
from crawler.store.urls import Urls


class State:
    def __init__(self, db: sqlite3.Connection, folder: Folder, shard: int, shards: int) -> None:
        self._db = db
        self.folder = folder
        self.shard = shard
        self.shards = shards
        self.urls = Urls(db)
        self.histories = Histories(db)
        self.origins = Origins(db)
        self.roots = Roots(db)
        self.sites = Sites(db)
        self.outbox = Outbox(db)
        self.archive = Archive(db, folder.path, shard, self.sites)
        self.log = Log(db, self.archive)
        self.resources = Resources(db)
        self.renderings = Renderings(db, self.archive)
        self._changes = db.total_changes

    @classmethod
    @contextmanager
    def open(cls, folder: Folder, shard: int = 0, shards: int = 1) -> Iterator["State"]:
        """Whatever has not been committed on the way out is undone, in the state and in the archive."""
        path = folder.database(shard, shards)
        path.parent.mkdir(parents=True, exist_ok=True)
        with (
            lock(path.with_suffix(".lock"), f"{path} is in use by another process", patience=10),
            closing(database.open_for_writing(path, shards=shards)) as db,
        ):
            db.execute("BEGIN")
            times.follow_clock(db)
            state = cls(db, folder, shard, shards)
            state.archive.recover()
            state.origins.deactivate_all()
            state.set("opened", time.time())  # Any earlier pulse is that of a run which is over.
            state.commit()
            try:
                yield state
            finally:
                db.rollback()
                state.archive.abandon()

    @property
    def dirty(self) -> bool:
        return self._db.total_changes != self._changes or self.sites.unwritten

    def commit(self) -> None:
        self.set("committed", clock.now())
        self.outbox.seal()
        self.sites.before_commit()
        self.archive.before_commit()
        self._db.execute("COMMIT")
        self._db.execute("BEGIN")
        self._changes = self._db.total_changes

    def rotate(self, settings: Settings) -> None:
        """Close the archive file in hand, if any, and make ready for another."""
        self.archive.close()
        self.archive.reserve(settings)
        self.commit()

    def begin_run(self, settings: Settings, now: float) -> None:
        self.set("lives", 0)
        self._db.execute("REPLACE INTO runs VALUES (?, ?)", (now, json.dumps(settings.differences(DEFAULTS))))

    def get(self, key: str, default: Any = None) -> Any:
        return database.get_meta(self._db, key, default)

    def set(self, key: str, value: object) -> None:
        database.set_meta(self._db, key, value)

    def tally(self) -> dict[str, int]:
        return database.tally(self._db)
