"""The folder's note of each purge. It is written before anything is removed, so that a kill loses no purge."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cached_property

from crawler.disk import replace
from crawler.policy import domains, urls
from crawler.policy.exclusions import Entry, page_key
from crawler.store.folder import Folder


@dataclass(frozen=True)
class Purge:
    name: str  # A domain, which covers its subdomains; an address; or the URL of one page.
    at: float
    is_finished: bool = False

    @cached_property
    def entry(self) -> Entry:
        return Entry(self.name, None, self.at)

    @cached_property
    def host(self) -> str:
        """Every URL that it covers has this in it."""
        return urls.host_of(self.name).removeprefix("www.") if self.entry.is_page else self.name

    def covers(self, url: str | None) -> bool:
        if url is None or self.host not in url:
            return False
        if self.entry.is_page:
            return page_key(url) == self.entry.key
        return domains.is_within(urls.host_of(url), self.name)


def read(folder: Folder) -> list[Purge]:
    with suppress(FileNotFoundError):
        return [Purge(**purge) for purge in json.loads(folder.purges.read_bytes())]
    return []


def note(folder: Folder, purge: Purge) -> None:
    """The caller holds the folder's lock."""
    purges = [*(other for other in read(folder) if other.name != purge.name), purge]
    replace(folder.purges, json.dumps([asdict(each) for each in purges], indent=2) + "\n")
