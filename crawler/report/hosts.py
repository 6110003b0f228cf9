"""The largest hosts."""

from collections import defaultdict
from typing import NamedTuple

from crawler.export.excluded import Excluded
from crawler.store.reading import survey
from crawler.store.reading.view import View

_MOST_ORIGINS = 20_000


class Host(NamedTuple):
    name: str
    pages: int
    queued: int
    failed: int


def largest(view: View, excluded: Excluded, most: int) -> list[Host]:
    """Only sites have a running count, so these are the largest hosts of each shard's largest sites."""
    origins: defaultdict[str, list[tuple[int, int, int]]] = defaultdict(list)
    for shard in view.shards:
        for origin, host in survey.origins_of_largest_sites(shard, most, _MOST_ORIGINS):
            if not excluded.host(host):
                origins[host].append(survey.origin_counts(shard, origin))
    hosts = [Host(name, *map(sum, zip(*counts, strict=True))) for name, counts in origins.items()]
    return sorted(hosts, key=lambda host: (-host.pages, host.name))[:most]
