"""Handing the amendments in the crawl folder to the shards of a running crawl."""

from collections.abc import Callable

from crawler.cache import Cache
from crawler.config import live
from crawler.config.settings import Settings, assignment
from crawler.store import amendments
from crawler.store.amendments import Amendment
from crawler.store.folder import Folder


class Feed:
    """Owns the settings in force, and how far the amendments have been seen and retired."""

    def __init__(self, folder: Folder, settings: Settings, log: Callable[[str], None]) -> None:
        self._folder, self._log = folder, log
        self._recent: Cache[int, Amendment] = Cache(2)
        self.settings = settings
        self.latest = self._retired = folder.require().amended
        self.page_limit_set_by = 0  # The number of the last amendment that changed it.

    def _read(self, number: int) -> Amendment | None:
        found = self._recent.get(number) or amendments.read(self._folder, number)
        return found and self._recent.put(number, found)

    def poll(self) -> None:
        if (amendment := self._read(self.latest + 1)) is None:
            return
        self.latest = amendment.number
        self.settings = live.changed(self.settings, amendment.live)
        if "limits.max_pages" in amendment.live:
            self.page_limit_set_by = amendment.number
        if amendment.add and amendment.is_last:
            self._log("Seeds were added.")
        if amendment.remove and amendment.is_last:
            self._log("Seeds were removed.")
        for key, value in amendment.live.items():
            self._log(f"Now {assignment(key, value)}")

    def after(self, number: int) -> Amendment | None:
        return self._read(number + 1) if number < self.latest else None

    def retire(self, through: int) -> None:
        """Every shard has committed this many."""
        while self._retired < through and (amendment := self.after(self._retired)):
            with self._folder.errors():
                amendments.retire(self._folder, amendment)
            self._retired += 1
