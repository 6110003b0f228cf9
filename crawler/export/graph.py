"""Which hosts, or registered domains, link to which."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Literal, NamedTuple

from crawler.export.account import Account
from crawler.export.excluded import Excluded
from crawler.export.links import by_page
from crawler.export.pages import pages
from crawler.model import Outcome
from crawler.policy import domains, urls
from crawler.store.reading.selection import EVERYTHING, Selection
from crawler.store.reading.view import View
from crawler.store.scratch import Graph

Level = Literal["host", "domain"]


class Node(NamedTuple):
    name: str
    visited: bool  # A page or a redirect of its was read, so the graph has its edges out.
    pages: int


class Edge(NamedTuple):
    source: str
    target: str
    weight: int  # Links and redirects. 0 only in the loop that stands for a visited node with no edge out.
    nofollow: int  # How many of them are nofollow,
    redirects: int  # and how many are redirects.
    target_visited: bool
    target_pages: int


def graph(
    view: View, selection: Selection = EVERYTHING, account: Account | None = None, *, level: Level = "host"
) -> Iterator[Edge]:
    with built(view, selection, account, level=level) as (_, edges):
        yield from edges


@contextmanager
def built(
    view: View, selection: Selection = EVERYTHING, account: Account | None = None, *, level: Level = "host"
) -> Iterator[tuple[Iterator[Node], Iterator[Edge]]]:
    excluded = Excluded.of(view)
    name: Callable[[str], str] = lru_cache(50_000)(domains.registered) if level == "domain" else str
    with Graph() as store:
        for page, found in by_page(view, selection, account, excluded=excluded):
            source = name(page.host)
            targets = [name(urls.host_of(link[0])) for link in found]
            barred = Counter(target for target, link in zip(targets, found, strict=True) if link[2])
            weights = Counter(targets)
            del weights[source]
            store.add(source, 1, [(target, weight, barred[target], 0) for target, weight in weights.items()])
        for page in pages(view, selection, outcomes=[Outcome.REDIRECTED], excluded=excluded):
            source = name(page.host)
            target = name(urls.host_of(page.detail)) if page.detail else source
            store.add(source, 0, [(target, 1, 0, 1)] if target != source else ())
        yield _nodes(store), _edges(store)


def _nodes(store: Graph) -> Iterator[Node]:
    for name, read in store.nodes():
        yield Node(name, read is not None, read or 0)


def _edges(store: Graph) -> Iterator[Edge]:
    for *edge, read in store.edges():
        yield Edge._make((*edge, read is not None, read or 0))
