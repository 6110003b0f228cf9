"""Changing the number of shards.

The rows are copied into a new set of databases, which the manifest then switches to. Until it does
the old set is untouched, so a crash merely starts the copy again. Archives stay where they are.
"""

import json
import shutil
import sqlite3
from contextlib import closing

from crawler.disk import sync
from crawler.policy.domains import SLOTS
from crawler.store import database, outbox, outside
from crawler.store.folder import Folder, Manifest
from crawler.store.meta import Meta
from crawler.store.store import Store

_MINE = "slot * :shards / :slots = :shard"
_ORIGIN_IS_MINE = f"origin IN (SELECT id FROM old.origins WHERE {_MINE})"

# Each table: which rows to take, and which of its columns hold ids of which table. Ids are shifted
# past those that earlier shards brought.
_TABLES: dict[str, tuple[str, dict[str, str]]] = {
    "origins": (_MINE, {"id": "origins"}),
    "roots": (_MINE, {"origin": "origins"}),
    "fruitful": (_MINE, {}),
    "sites": (_MINE, {}),
    "referrers": (_MINE, {}),
    "hosts": (_MINE, {}),
    "cookie_domains": (_MINE, {}),
    "runs": ("1", {}),
    "adjustments": ("1", {}),
    "removed": ("1", {}),
    "readings": (_MINE, {}),
    "robots": (f"digest IN (SELECT digest FROM old.readings WHERE {_MINE})", {}),
    "variants": (_ORIGIN_IS_MINE, {"origin": "origins"}),
    "templates": (_ORIGIN_IS_MINE, {"origin": "origins"}),
    "shown": (_MINE, {}),
    "sources": (f"id IN (SELECT source FROM old.urls WHERE +{_ORIGIN_IS_MINE})", {"id": "sources"}),
    "urls": (
        "+" + _ORIGIN_IS_MINE,
        {"id": "urls", "origin": "origins", "source": "sources", "request": "requests"},
    ),
    "histories": (_ORIGIN_IS_MINE, {"url": "urls", "origin": "origins"}),
    "held_files": (_ORIGIN_IS_MINE, {"url": "urls", "origin": "origins"}),
    "archives": ("1", {}),
    "requests": (_MINE, {"id": "requests"}),
    "renderings": (_ORIGIN_IS_MINE, {"url": "urls", "origin": "origins", "request": "requests"}),
}
_NUMBERED = ("origins", "sources", "urls", "requests")


def reshard(folder: Folder, manifest: Manifest, shards: int) -> Manifest:
    """The caller holds the folder's lock."""
    for shard in range(manifest.shards):
        with Store.open(folder, shard, manifest.shards):
            pass  # Opening it mends whatever a crash left.
    discard_unused(folder, manifest)
    folder.state(shards).mkdir()
    for shard in range(shards):
        with closing(database.open_for_writing(folder.database(shard, shards))) as db:
            db.execute("PRAGMA journal_mode = OFF")  # Nothing here counts until the manifest says so.
            for old in range(manifest.shards):
                db.execute("ATTACH ? AS old", (str(folder.database(old, manifest.shards)),))
                db.execute("BEGIN")
                _copy(db, shard, shards)
                db.execute("COMMIT")
                db.execute("DETACH old")
            _recount(db)
            db.execute("PRAGMA journal_mode = WAL")
        sync(folder.database(shard, shards))
    sync(folder.state(shards))
    sync(folder.state(shards).parent)
    manifest = manifest._replace(shards=shards)
    folder.write(manifest)
    discard_unused(folder, manifest)
    return manifest


def discard_unused(folder: Folder, manifest: Manifest) -> None:
    for path in folder.state(manifest.shards).parent.glob("of-*"):
        if path != folder.state(manifest.shards):
            shutil.rmtree(path)


def _copy(db: sqlite3.Connection, shard: int, shards: int) -> None:
    values = {"shard": shard, "shards": shards, "slots": SLOTS}
    for table in _NUMBERED:
        values[table] = db.execute(f"SELECT coalesce(max(id), 0) FROM main.{table}").fetchone()[0]
    for table, (mine, ids) in _TABLES.items():
        columns = [row[1] for row in db.execute(f"PRAGMA main.table_info({table})")]
        picked = [f"{column} + :{ids[column]}" if column in ids else column for column in columns]
        if table == "archives":  # Several old shards may know one file, so files are matched by name.
            picked[0] = "NULL"
        elif "archive" in columns:
            picked[columns.index("archive")] = (
                "(SELECT b.id FROM old.archives a JOIN main.archives b USING (name) WHERE a.id = archive)"
            )
        db.execute(
            f"INSERT OR IGNORE INTO main.{table} SELECT {', '.join(picked)} FROM old.{table} WHERE {mine}",
            values,
        )
    if shard == 0:  # It passes on whatever is not its own.
        db.execute("INSERT INTO main.outbox (shard, links) SELECT 0, links FROM old.outbox")
        batches = ((outbox.pack(links),) for links in outside.all_outlinks(db, "old") if links)
        db.executemany("INSERT INTO main.outbox (shard, links) VALUES (0, ?)", batches)
    _merge_meta(db)


def _merge_meta(db: sqlite3.Connection) -> None:
    """Of any two values the later, or the true, one is the cautious one."""
    for key, value in db.execute("SELECT key, value FROM old.meta").fetchall():
        theirs = json.loads(value)
        ours = Meta(db).get(key)
        if ours is None or (isinstance(theirs, int | float) and theirs > ours):
            Meta(db).set(key, theirs)


def _recount(db: sqlite3.Connection) -> None:
    db.execute(
        """UPDATE tally SET urls = counted.urls FROM (
               SELECT outcome, sum(urls) AS urls FROM (
                   SELECT outcome, count(*) AS urls FROM urls WHERE outcome IS NOT NULL GROUP BY outcome
                   UNION ALL SELECT state, waiting FROM origins
               ) GROUP BY outcome
           ) AS counted WHERE counted.outcome = tally.outcome"""
    )
