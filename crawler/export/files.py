"""Writing an export, whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, TypeVar

from crawler import disk
from crawler.errors import UsageError, require
from crawler.export import formats, graph
from crawler.export.account import Account
from crawler.export.registry import EXPORTS
from crawler.store.reading import totals
from crawler.store.reading.selection import EVERYTHING, Selection
from crawler.store.reading.view import View

T = TypeVar("T")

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
    if what not in EXPORTS:
        raise UsageError(f"there is no export called {what}: choose from {', '.join(EXPORTS)}")
    if unique and what != "text":
        raise UsageError("only text can have its duplicates dropped")
    if level != "host" and (what, level) != ("graph", "domain"):
        raise UsageError("only graph has a level, which is host or domain")
    format = _format(
        what, format, Path(output).suffix[1:].lower() if isinstance(output, str | os.PathLike) else ""
    )
    account = account or Account()
    if selection.unreserved:
        account.unchecked_origins = sum(map(totals.without_tdmrep, view.shards))
    chosen = EXPORTS[what]
    choices = {
        name: value for name, value in {"unique": unique, "level": level}.items() if name in chosen.options
    }
    with disk.output(output) as file:
        if format == "graphml":
            with graph.built(view, selection, account, level=level) as (nodes, edges):
                formats.graphml(file, nodes, _counted((edge for edge in edges if edge.weight), account))
        else:
            with closing(chosen.rows(view, selection, account, **choices)) as rows:
                _WRITERS[format](file, formats.columns_of(chosen.record), _counted(rows, account))
    return account


def _format(what: str, format: str | None, suffix: str) -> str:
    offered = EXPORTS[what].formats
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
