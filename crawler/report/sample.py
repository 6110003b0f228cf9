"""An even sample of the request log. In a small crawl it is the whole log."""

import random
from itertools import batched
from math import ceil
from typing import NamedTuple

from crawler.store.reading import survey
from crawler.store.reading.view import View

_STATEMENT = 2000


class Request(NamedTuple):
    ended: float
    outcome: str
    url: str
    size: int | None
    warc_file: str | None
    warc_offset: int | None
    warc_length: int | None


class Sample(NamedTuple):
    requests: list[Request]
    one_in: int


def take(view: View, most: int) -> Sample:
    lasts = [survey.last_request(shard) for shard in view.shards]
    one_in = max(ceil(sum(lasts) / most), 1)
    chance = random.Random(0)  # A fixed stride could fall in step with the round of the hosts.
    requests: list[Request] = []
    for shard, last in zip(view.shards, lasts, strict=True):
        ids = (first + chance.randrange(one_in) for first in range(1, last + 1, one_in))
        for batch in batched(ids, _STATEMENT):
            requests += map(Request._make, survey.requests(shard, batch))
    return Sample(requests, one_in)
