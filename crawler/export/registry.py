"""Every export. To add one, write a module like `links.py`, and give it a line here.

The command, its help and `Crawl.export` all follow from this table.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from crawler.export import cdxj, changes, graph, links, log, pages, seeds, text

_TABLE = ("jsonl", "csv", "parquet")


class Export(NamedTuple):
    summary: str  # For `crawl export --help`.
    record: type  # A NamedTuple. Its fields are the columns.
    rows: Callable[..., Any] | None  # Gives a generator, from a view, a selection and an account. Tables only.
    options: tuple[str, ...] = ()  # The keywords that it takes besides.
    formats: tuple[str, ...] = _TABLE  # The first is the default.


EXPORTS = {
    "pages": Export("the record of each URL", pages.PageRecord, pages.pages),
    "text": Export(
        "the main text of each page", text.TextRecord, text.text, tuple(text.TextOptions.__annotations__)
    ),
    "seeds": Export("where each seed led, what it gave, and why not", seeds.SeedRecord, seeds.seeds),
    "links": Export("each link, with its anchor", links.LinkRecord, links.links),
    "graph": Export(
        "which hosts or domains link to which", graph.Edge, graph.graph, ("level",), (*_TABLE, "graphml")
    ),
    "changes": Export(
        "what is new, changed or gone, in the latest run or --since a date", changes.Change, changes.changes
    ),
    "log": Export("every request", log.RequestRecord, log.log),
    "cdxj": Export("an index of the archive, for replay tools", cdxj.IndexEntry, cdxj.cdxj, formats=("cdxj",)),
    "wacz": Export("one file for ReplayWeb.page", tuple, None, formats=("wacz",)),
}
