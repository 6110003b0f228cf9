"""Writing an export, whole or not at all."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from crawler import disk
from crawler.errors import UsageError, require
from crawler.export import cdxj, changes, formats, graph, links, log, pages, seeds, text
from crawler.export.account import Account
from crawler.store.reading import standing
from crawler.store.reading.selection import EVERYTHING, Selection
from crawler.store.reading.view import View

T = TypeVar("T")

_TABLES: dict[str, tuple[type, Callable[..., Any]]] = {
    "pages": (pages.PageRecord, pages.pages),
    "text": (text.TextRecord, text.text),
    "seeds": (seeds.SeedRecord, seeds.seeds),
    "links": (links.LinkRecord, links.links),
    "graph": (graph.Edge, graph.graph),
    "changes": (changes.Change, changes.changes),
    "log": (log.RequestRecord, log.log),
    "cdxj": (cdxj.IndexEntry, cdxj.cdxj),
}
_WRITERS = {
    "jsonl": formats.jsonl,
    "csv": formats.comma_separated,
    "parquet": formats.parquet,
    "cdxj": formats.cdxj,
}
_SUFFIXES = {name: name for name in (*_WRITERS, "graphml")} | {"pq": "parquet"}
_NOT_WRITTEN = ("gz", "zst", "bz2", "xz", "zip", "tsv", "xlsx", "xls")


def export(
    view: View,
    what: str,
    output: str | os.PathLike[str] | BinaryIO,
    *,
    format: str | None = None,
    selection: Selection = EVERYTHING,
    unique: bool = False,
    level: graph.Level = "host",
    account: Account | None = None,
) -> Account:
    """Write to a path or a binary file. With no `format`, the path's suffix chooses, or else JSON Lines."""
    if what not in _TABLES:
        raise UsageError(f"there is no export called {what}: choose from {', '.join(_TABLES)}")
    if unique and what != "text":
        raise UsageError("only text can have its duplicates dropped")
    if level != "host" and (what, level) != ("graph", "domain"):
        raise UsageError("only graph has a level, which is host or domain")
    format = _format(
        what, format, Path(output).suffix[1:].lower() if isinstance(output, str | os.PathLike) else ""
    )
    account = account or Account()
    if selection.unreserved:
        account.unchecked_origins = sum(map(standing.without_tdmrep, view.shards))
    record, table = _TABLES[what]
    choices = {"unique": unique} if what == "text" else {"level": level} if what == "graph" else {}
    with disk.output(output) as file:
        if format == "graphml":
            with graph.built(view, selection, account, level=level) as (nodes, edges):
                formats.graphml(file, nodes, _counted((edge for edge in edges if edge.weight), account))
        else:
            with closing(table(view, selection, account, **choices)) as rows:
                _WRITERS[format](file, formats.columns_of(record), _counted(rows, account))
    return account


def _format(what: str, format: str | None, suffix: str) -> str:
    offered = ["cdxj"] if what == "cdxj" else ["jsonl", "csv", "parquet", *["graphml"] * (what == "graph")]
    if format is None and suffix in _NOT_WRITTEN:
        raise UsageError(f"cannot write a .{suffix} file: {what} comes as {', '.join(offered)}")
    format = format or _SUFFIXES.get(suffix, offered[0])
    if format not in offered:
        raise UsageError(f"{what} cannot be written as {format}: it comes as {', '.join(offered)}")
    if format == "parquet":
        require("pyarrow", "export", "Parquet")
    return format


def _counted(rows: Iterable[T], account: Account) -> Iterator[T]:
    for row in rows:
        account.rows += 1
        yield row
