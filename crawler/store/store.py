"""One shard's store, open for writing. Everything done between two commits is one transaction."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from crawler import clock
from crawler.config.settings import DEFAULTS, Settings
from crawler.errors import CrawlError
from crawler.store import database, times
from crawler.store.archive import Archive
from crawler.store.erasure import Erasure
from crawler.store.folder import Folder, lock
from crawler.store.histories import Histories
from crawler.store.log import RequestLog
from crawler.store.losses import Losses
from crawler.store.meta import Meta
from crawler.store.origins import Origins
from crawler.store.outbox import Outbox
from crawler.store.outside import OutsideLinks
from crawler.store.renderings import Renderings
from crawler.store.roots import Roots
from crawler.store.sites import Sites
from crawler.store.subresources import Subresources
from crawler.store.templates import Templates
from crawler.store.urls import Urls


class Store:
    """Owns the connection and the commit. Its tables are handed, one by one, to whoever needs them."""

    def __init__(self, db: sqlite3.Connection, folder: Folder, shard: int, shards: int) -> None:
        self._db = db
        self.folder, self.shard, self.shards = folder, shard, shards
        self.meta = Meta(db)
        self.origins = Origins(db)
        self.sites = Sites(db)
        self.urls = Urls(db)
        self.templates = Templates(db)
        self.roots = Roots(db, self.urls)
        self.outside = OutsideLinks(db)
        self.outbox = Outbox(db)
        self.archive = Archive(db, folder.path, shard)
        self.losses = Losses(db, folder.path, self.archive, self.urls, self.sites)
        self.histories = Histories(db, self.meta, self.archive, self.urls)
        self.log = RequestLog(db, self.archive, self.meta.get("clock_step"))
        self.subresources = Subresources(db)
        self.renderings = Renderings(db, self.archive, self.losses)
        self.erasure = Erasure(db)
        self._buffered = (self.urls, self.outside, self.outbox, self.sites)
        self._changes = db.total_changes

    @classmethod
    @contextmanager
    def open(cls, folder: Folder, shard: int = 0, shards: int = 1) -> Iterator[Store]:
        """Whatever has not been committed on the way out is undone, in the state and in the archive."""
        path = folder.database(shard, shards)
        path.parent.mkdir(parents=True, exist_ok=True)
        with (
            lock(path.with_suffix(".lock"), f"{path} is in use by another process", patience=10),
            closing(database.open_for_writing(path, shards=shards)) as db,
        ):
            db.execute("BEGIN")
            times.follow_clock(db)
            store = cls(db, folder, shard, shards)
            store.losses.recover()
            store.origins.deactivate_all()
            store.meta.set("opened", time.time())  # Any earlier heartbeat is that of a run which is over.
            store.commit()
            try:
                yield store
            finally:
                db.rollback()
                store.archive.abandon()

    @property
    def is_dirty(self) -> bool:
        return self._db.total_changes != self._changes or any(table.has_unwritten for table in self._buffered)

    def commit(self) -> None:
        self.meta.set("committed", clock.now())
        for table in self._buffered:
            table.flush()
        self.archive.before_commit()
        self._db.execute("COMMIT")
        self._db.execute("BEGIN")
        self._changes = self._db.total_changes

    def compact(self) -> None:
        """Commit, and leave no deleted row in the file's free space or in its write-ahead log."""
        self._db.execute("COMMIT")
        self._db.execute("VACUUM")
        is_busy = self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        self._db.execute("BEGIN")
        if is_busy:
            raise CrawlError(
                f"another program is reading the state in {self.folder.path}: end it, and try again"
            )

    def rotate(self, settings: Settings) -> None:
        """Close the archive file in hand, if any, and make ready for another."""
        self.archive.close()
        self.archive.reserve(settings)
        self.commit()

    def begin_run(self, settings: Settings, now: float) -> None:
        self.meta.set("incarnations", 0)
        self._note_settings("runs", settings, now)

    def note_adjustment(self, settings: Settings, now: float) -> None:
        """An audit judges each request by the settings of its time."""
        self._note_settings("adjustments", settings, now)

    def _note_settings(self, table: str, settings: Settings, now: float) -> None:
        self._db.execute(
            f"REPLACE INTO {table} VALUES (?, ?)", (now, json.dumps(settings.differences(DEFAULTS)))
        )

    def tally(self) -> dict[str, int]:
        """URLs by outcome."""
        return dict(self._db.execute("SELECT outcome, urls FROM tally WHERE urls > 0").fetchall())
