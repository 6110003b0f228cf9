"""Records that a crash or damage has taken from the archive. Their URLs are queued again."""

import json
import logging
import sqlite3
from collections.abc import Sequence
from pathlib import Path

from crawler.model import Outcome
from crawler.store import archive, records
from crawler.store.archive import Archive
from crawler.store.records import Location
from crawler.store.sites import Sites
from crawler.store.urls import Urls

_POSITIONS = """SELECT archive, offset, length FROM requests
                UNION ALL SELECT archive, offset, length FROM renderings"""
_log = logging.getLogger("crawler")


class Losses:
    """Keeps the state from relying on a record that is not there. It holds nothing of its own."""

    def __init__(self, db: sqlite3.Connection, root: Path, files: Archive, urls: Urls, sites: Sites) -> None:
        self._db, self._root, self._archive, self._urls, self._sites = db, root, files, urls, sites

    def read(self, location: Location) -> bytes | None:
        """A record's gzip member. None if its file is away, or if it is damaged, and so has been given up."""
        member = self._archive.read(location)
        if member is None or records.is_sound(member):
            return member
        self.give_up(location.file, [location.offset])
        _log.warning(f"A record in {location.file} is damaged, and will be fetched again. See `crawl check`.")
        return None

    def is_away(self, name: str) -> bool:
        return not (self._root / name).exists()

    def recover(self) -> None:
        """Bring the files that a crash left open back to what the state says. No other file is touched."""
        closed = self._db.execute("SELECT name FROM archives WHERE closed ORDER BY id DESC LIMIT 9").fetchall()
        for (name,) in closed:
            archive.seal(self._root, name).unlink(missing_ok=True)
        unclosed = self._db.execute("SELECT id, name, length FROM archives WHERE NOT closed").fetchall()
        for number, name, length in unclosed:
            if not archive.seal(self._root, name).exists():
                length = self._mend(number, name, length)
            self._db.execute("UPDATE archives SET length = ?, closed = 1 WHERE id = ?", (length, number))
            if not length:
                self._db.execute("DELETE FROM archives WHERE id = ?", (number,))
                archive.seal(self._root, name).unlink(missing_ok=True)

    def _mend(self, number: int, name: str, length: int) -> int:
        """Cut an unfinished file back to its last committed record that is whole, and return its length."""
        path = self._root / name
        query = f"SELECT offset, length FROM ({_POSITIONS}) WHERE archive = ? ORDER BY offset DESC"
        lost, whole_length = [], 0
        for offset, size in self._db.execute(query, (number,)).fetchall():
            if records.is_sound(self._archive.read(Location(name, offset, size)) or b""):
                whole_length = offset + size
                break
            lost.append(offset)
        if lost:
            requeued = self.give_up(name, lost)
            _log.warning(
                f"{name} was unfinished, and is cut short or gone: {requeued:,} URLs are queued again."
            )
            if not whole_length and path.exists() and path.stat().st_size and archive.is_valid(path):
                return path.stat().st_size  # It may have been recompressed, and is not ours to destroy.
            length = whole_length
        archive.cut(path, length)
        return length

    def give_up(self, name: str, offsets: Sequence[int]) -> int:
        """Forget these records of a file. Queue again the URLs that they stood for, and count those."""
        within = """archive = (SELECT id FROM archives WHERE name = ?)
                    AND offset IN (SELECT value FROM json_each(?))"""
        values = (name, json.dumps(offsets))
        update = "UPDATE requests SET archive = NULL, offset = NULL, length = NULL WHERE {} RETURNING id, url"
        lost = self._db.execute(update.format(within), values).fetchall()
        requeued = sum(self._requeue(request, url) for request, url in lost)
        update = f"UPDATE renderings SET pending = 1, request = NULL, archive = NULL WHERE {within}"
        requeued += self._db.execute(update, values).rowcount
        if self.is_away(name):
            self._db.execute("UPDATE archives SET length = 0 WHERE name = ?", (name,))
        return requeued

    def _requeue(self, request: int, url: str) -> bool:
        found = self._urls.find(url)
        if found is None or found.outcome is None or found.request != request:
            return False
        self._urls.requeue_one(found.id)
        if found.outcome == Outcome.FETCHED:
            self._sites.uncount_page(found.site)
            release = "UPDATE origins SET state = 'queued' WHERE id = ? AND state = 'site_page_limit'"
            self._db.execute(release, (found.origin,))
        return True
