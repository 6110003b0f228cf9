"""Writing an export, whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO, Unpack

from crawler import disk
from crawler.errors import UsageError
from crawler.export import folder, formats, graph, wacz
from crawler.export.account import Account
from crawler.export.registry import EXPORTS
from crawler.export.text import TextOptions
from crawler.extras import require
from crawler.store.reading import totals
from crawler.store.reading.selection import EVERYTHING, Selection
from crawler.store.reading.view import View

_WRITERS = {
    "jsonl": formats.jsonl,
    "csv": formats.comma_separated,
    "parquet": formats.parquet,
    "cdxj": formats.cdxj,
}
_SUFFIXES = {name: name for name in (*_WRITERS, "graphml", "wacz")} | {"pq": "parquet"}
_NOT_WRITTEN = """gz zst bz2 xz zip tar tgz 7z tsv xlsx xls ods txt html htm xml pdf doc docx yaml yml toml
                  db sqlite sqlite3 duckdb sql arrow feather avro orc pkl warc dot gexf gml png svg""".split()


def export(
    view: View,
    what: str,
    output: str | os.PathLike[str] | BinaryIO,
    *,
    format: str | None = None,
    selection: Selection = EVERYTHING,
    level: graph.Level = "host",
    account: Account | None = None,
    **options: Unpack[TextOptions],
) -> Account:
    """Write to a path or a binary file. With no `format`, the path chooses, or else JSON Lines."""
    if what not in EXPORTS:
        raise UsageError(f"there is no export called {what}: choose from {', '.join(EXPORTS)}")
    chosen, choices = EXPORTS[what], _choices(what, level, options)
    path = os.fspath(output) if isinstance(output, str | os.PathLike) else ""
    format = _format(what, format, path, options.get("markdown", False))
    account = account or Account()
    if selection.unreserved:
        account.unchecked_origins = sum(map(totals.without_tdmrep, view.shards))
    if format == "graphml":
        with disk.output(output) as file, graph.built(view, selection, account, level=level) as (nodes, edges):
            formats.graphml(file, nodes, _counted((edge for edge in edges if edge.weight), account))
        return account
    if chosen.rows is None:
        with disk.output(output) as file:
            wacz.write(file, view, selection, account)
        return account
    columns = formats.columns_of(chosen.record) | dict.fromkeys(choices.get("fields", ()), str)
    with closing(chosen.rows(view, selection, account, **choices)) as rows:
        if format == "folder":
            folder.write(Path(path).expanduser(), columns, _counted(rows, account))
        else:
            with disk.output(output) as file:
                _WRITERS[format](file, columns, _counted(rows, account))
    return account


def _choices(what: str, level: graph.Level, options: TextOptions) -> dict[str, Any]:
    """The keywords for an export's `rows`."""
    if level != "host" and (what, level) != ("graph", "domain"):
        raise UsageError("only graph has a level, which is host or domain")
    given = {name: value for name, value in options.items() if value}
    if given and what != "text":
        raise UsageError(f"only text takes --{next(iter(given)).removesuffix('s')}")
    return given if level == "host" else {"level": level}


def _format(what: str, format: str | None, path: str, markdown: bool) -> str:
    if path.endswith(os.sep) or (path and os.path.isdir(Path(path).expanduser())):  # noqa: PTH112  # Never raises.
        if format or not markdown:
            raise UsageError(f"cannot write {path}: only text --markdown, with no --format, goes into a folder")
        return "folder"
    offered, suffix = EXPORTS[what].formats, Path(path).suffix[1:].lower()
    if format is None and suffix in ("md", "markdown"):
        raise UsageError(
            f"cannot write a .{suffix} file: for a file of Markdown for each page, export text with "
            f"--markdown -o FOLDER/. In one file, {what} comes as {', '.join(offered)}"
        )
    if format is None and suffix in _NOT_WRITTEN:
        raise UsageError(
            f"cannot write a .{suffix} file: {what} comes as {', '.join(offered)}. "
            "With --format, any name will do"
        )
    format = format or _SUFFIXES.get(suffix, offered[0])
    if format not in offered:
        raise UsageError(f"{what} cannot be written as {format}: it comes as {', '.join(offered)}")
    if format == "parquet":
        require("pyarrow", "Parquet")
    return format


def _counted[T](rows: Iterable[T], account: Account) -> Iterator[T]:
    for row in rows:
        account.rows += 1
        yield row
