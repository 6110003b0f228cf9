"""What the links of a sample of pages show: who links to whom, and who holds the broken ones."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from crawler.export import readings
from crawler.export.contents import Contents
from crawler.export.excluded import Excluded
from crawler.model import FAILURES, Outcome
from crawler.policy import urls
from crawler.report.sample import Request
from crawler.store.reading import survey
from crawler.store.reading.view import View

_MOST_PAGES = 5000
_MOST_BYTES = 250_000_000
_MOST_LINKS = 1_000_000
_CANDIDATES = 2000  # For each kind of failure.
_HOLDERS = 3


@dataclass(slots=True)
class Broken:
    url: str
    outcome: str
    detail: str | None
    holders: list[str] = field(default_factory=list)
    more: int = 0  # Other pages that were seen to hold it.

    def held_by(self, page: str) -> None:
        if page in self.holders:
            return
        if len(self.holders) < _HOLDERS:
            self.holders.append(page)
        else:
            self.more += 1


class Findings(NamedTuple):
    pages: int  # Whose links were read.
    edges: Counter[tuple[str, str]]  # Links from one host to another.
    broken: list[Broken]  # The most linked first.


def follow(view: View, excluded: Excluded, requests: Sequence[Request]) -> Findings:
    broken = {link.url: link for link in _broken(view, excluded)}
    edges: Counter[tuple[str, str]] = Counter()
    pages = links = 0
    with Contents(view) as contents:
        for page, found in contents.read(readings.links, _chosen(requests, excluded)):
            source = urls.host_of(page.url)
            targets = [link[0] for link in found]
            for host, count in Counter(map(urls.host_of, targets)).items():
                if host != source and not excluded.host(host):
                    edges[source, host] += count
            for url in broken.keys() & targets:
                broken[url].held_by(page.url)
            pages, links = pages + 1, links + len(found)
            if links >= _MOST_LINKS:
                break
    held = [link for link in broken.values() if link.holders]
    return Findings(pages, edges, sorted(held, key=lambda link: (-len(link.holders) - link.more, link.url)))


def _broken(view: View, excluded: Excluded) -> Iterator[Broken]:
    for shard in view.shards:
        for outcome in (*FAILURES - {Outcome.CHALLENGED}, Outcome.PARKED):
            for url, detail, via in survey.broken(shard, outcome, _CANDIDATES // len(view.shards)):
                if not excluded.url(url):
                    yield Broken(url, outcome, detail, [] if excluded.url(via) else [via])


def _chosen(requests: Sequence[Request], excluded: Excluded) -> list[Request]:
    """In no order, so that those read before any limit is met are a fair sample too."""
    pages = [each for each in requests if each.outcome == Outcome.FETCHED and not excluded.url(each.url)]
    pages = random.Random(0).sample(pages, min(len(pages), _MOST_PAGES))
    totals = accumulate(page.size or 0 for page in pages)
    return [page for page, total in zip(pages, totals, strict=True) if total <= _MOST_BYTES]
