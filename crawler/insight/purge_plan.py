"""What a purge would remove."""

from typing import NamedTuple

from crawler.store.purges import Purge
from crawler.store.reading import listing
from crawler.store.reading.view import View, steps


class PurgePlan(NamedTuple):
    name: str
    is_page: bool  # Otherwise it is a host, with its subdomains.
    requests: int  # Those that have records.
    files: list[str]
    left: str | None = None  # A stored page that was probably meant, and that this purge would leave.


def plan(view: View, purge: Purge) -> PurgePlan:
    requests, files = 0, set()
    for shard in view.shards:
        for bounds in steps(shard, "requests"):
            likely = listing.archived_requests(shard, bounds, purge.host)
            found = [name for url, name, *_ in likely if purge.covers(url)]
            requests += len(found)
            files.update(found)
    return PurgePlan(purge.name, purge.entry.is_page, requests, sorted(files))
