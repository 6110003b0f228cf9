"""Opening a shard's SQLite file."""

import sqlite3
from contextlib import closing
from functools import cache
from importlib.resources import files
from pathlib import Path

from crawler.errors import CrawlError, UsageError
from crawler.model import Outcome
from crawler.policy import reservations, urls
from crawler.store.folder import FORMAT, Folder, Manifest
from crawler.store.meta import Meta

_CACHE_BYTES = 64_000_000  # For the whole crawl, over all its shards.
_OLDEST_SQLITE = (3, 35)  # For RETURNING, and for upserts that name no constraint.


@cache
def require_sqlite() -> None:
    """Refuse a SQLite that lacks what our SQL uses, which would otherwise show as a syntax error."""
    with closing(sqlite3.connect(":memory:")) as db:
        try:
            has_json = bool(db.execute("SELECT json('1')").fetchone())
        except sqlite3.OperationalError:
            has_json = False
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE or not has_json:
        raise CrawlError(
            f"Amble needs SQLite {'.'.join(map(str, _OLDEST_SQLITE))} or later with its JSON functions, "
            f"and this Python has {sqlite3.sqlite_version}{'' if has_json else ' without them'}. "
            "Use a Python that has a newer one, such as conda-forge's or uv's."
        )


def open_for_writing(path: Path, *, shards: int = 1) -> sqlite3.Connection:
    """Transactions are explicit. The caller holds the shard's lock."""
    require_sqlite()
    db = sqlite3.connect(path, isolation_level=None, cached_statements=256)
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("PRAGMA synchronous = FULL")
    db.execute("PRAGMA fullfsync = ON")
    db.execute("PRAGMA wal_autocheckpoint = 16384")  # A hot page is then copied once, not at each commit.
    db.execute("PRAGMA journal_size_limit = 134217728")
    db.execute(f"PRAGMA cache_size = {-max(_CACHE_BYTES // shards, 32_000_000) // 1024}")
    if not db.execute("SELECT 1 FROM sqlite_schema").fetchone():
        _apply(db, "schema.sql", FORMAT)
    while (found := db.execute("PRAGMA user_version").fetchone()[0] or 1) < FORMAT:
        _apply(db, f"migrations/{found + 1}.sql", found + 1)
    return db


def _apply(db: sqlite3.Connection, script: str, version: int) -> None:
    db.executescript(f"BEGIN; PRAGMA user_version = {version};" + (files("crawler.store") / script).read_text())
    db.executemany("INSERT OR IGNORE INTO tally (outcome) VALUES (?)", [(outcome,) for outcome in Outcome])
    db.execute("COMMIT")


def open_for_reading(path: Path) -> sqlite3.Connection:
    """Each statement is its own transaction, so a reader that fetches all its rows holds up nobody."""
    require_sqlite()
    uri = path.resolve().as_uri() + "?mode=ro"
    db = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
    db.create_function("in_tdmrep", 2, _in_tdmrep, deterministic=True)
    db.create_function("url_key", 1, _url_key, deterministic=True)
    return db


def _url_key(target: str | None) -> int | None:
    return None if target is None else urls.url_key(target)


def _in_tdmrep(file: bytes | None, target: str) -> bool:
    return file is not None and reservations.in_tdmrep(file, target)


def own(folder: Folder, manifest: Manifest, shard: int) -> Path:
    """The path of a shard's file, which must be this crawl's.

    A node may come back with an empty disk, or with that of another crawl.
    """
    path = folder.existing(shard, manifest.shards)
    with closing(open_for_reading(path)) as db:
        if Meta(db).get("crawl", manifest.id) != manifest.id:
            raise UsageError(f"{path} is part of another crawl: restore this one's, or use another --dir")
    return path
