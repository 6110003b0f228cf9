"""Rows to bytes. The work is done a column at a time, which keeps most of it out of the interpreter."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from json.encoder import encode_basestring_ascii
from typing import Any, BinaryIO, get_args, get_type_hints
from xml.sax.saxutils import quoteattr

from crawler.export.graph import Edge, Node

Row = tuple[Any, ...]
Columns = dict[str, type]


class Time(str):
    """The type of a column of ISO 8601 times."""


_BATCH_ROWS = 1000
_BATCH_TEXT = 4_000_000
_ROW_GROUP_BYTES = 32_000_000
# What some reader refuses, or a terminal would obey.
_UNFIT = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_QUOTED = re.compile(r'[",;\t\r\n]')  # A reader that guesses the separator may take ";" or a tab.
_JSON: dict[type, Callable[[Any], str]] = {
    str: encode_basestring_ascii,
    Time: encode_basestring_ascii,
    bool: ("false", "true").__getitem__,
    int: str,
    float: repr,
}


def columns_of(record: type) -> Columns:
    hints = get_type_hints(record).items()
    return {name: Time if name.endswith("_at") else (get_args(hint) or [hint])[0] for name, hint in hints}


def fit(text: str) -> str:
    return _UNFIT.sub("\ufffd", text)


def _fit(values: Sequence[str | None]) -> Sequence[str | None]:
    whole = "".join(filter(None, set(values)))
    if whole.isprintable() or not _UNFIT.search(whole):
        return values
    return [value and fit(value) for value in values]


def _batches(columns: Columns, rows: Iterable[Row]) -> Iterator[list[Sequence[Any]]]:
    """Some rows at a time, as columns."""
    rows = iter(rows)
    long = list(columns).index("text") if "text" in columns else None
    while batch := list(islice(rows, _BATCH_ROWS) if long is None else _until_full(rows, long)):
        typed = zip(columns.values(), zip(*batch, strict=True), strict=True)
        yield [_fit(values) if kind is str else values for kind, values in typed]


def _until_full(rows: Iterator[Row], long: int) -> Iterator[Row]:
    size = 0
    for row in islice(rows, _BATCH_ROWS):
        yield row
        if (size := size + len(row[long])) > _BATCH_TEXT:
            return


def _mapped(change: Callable[[Any], object], values: Sequence[Any], null: object) -> Iterator[Any]:
    """Values repeat, so each is changed once."""
    changed = {value: null if value is None else change(value) for value in set(values)}
    return map(changed.__getitem__, values)


def jsonl(file: BinaryIO, columns: Columns, rows: Iterable[Row]) -> None:
    line = "{" + ", ".join(f'"{name}": %s' for name in columns) + "}\n"
    for batch in _batches(columns, rows):
        cells = [
            _mapped(_JSON[kind], values, "null") for kind, values in zip(columns.values(), batch, strict=True)
        ]
        file.write("".join(map(line.__mod__, zip(*cells, strict=True))).encode())


def _cell(text: str) -> str:
    """A spreadsheet takes a cell that begins with an apostrophe for text."""
    text = "'" + text if _FORMULA.match(text) else text
    return '"' + text.replace('"', '""') + '"' if _QUOTED.search(text) else text


def comma_separated(file: BinaryIO, columns: Columns, rows: Iterable[Row]) -> None:
    spell = _JSON | dict.fromkeys((str, Time), _cell)
    file.write((",".join(columns) + "\r\n").encode())
    for batch in _batches(columns, rows):
        cells = [_mapped(spell[kind], values, "") for kind, values in zip(columns.values(), batch, strict=True)]
        file.write(("\r\n".join(map(",".join, zip(*cells, strict=True))) + "\r\n").encode())


def parquet(file: BinaryIO, columns: Columns, rows: Iterable[Row]) -> None:
    import pyarrow as arrow
    from pyarrow.parquet import ParquetWriter

    types = {str: arrow.string(), bool: arrow.bool_(), int: arrow.int64(), float: arrow.float64()}
    given, schema = (
        arrow.schema((name, time if kind is Time else types[kind]) for name, kind in columns.items())
        for time in (arrow.string(), arrow.timestamp("ms", "UTC"))
    )
    group, size = [], 0
    with ParquetWriter(file, schema, compression="zstd") as writer:
        for batch in _batches(columns, rows):
            group.append(arrow.record_batch(batch, schema=given).cast(schema))
            if (size := size + group[-1].nbytes) > _ROW_GROUP_BYTES:
                writer.write_table(arrow.Table.from_batches(group))
                group, size = [], 0
        if group:
            writer.write_table(arrow.Table.from_batches(group))


def cdxj(file: BinaryIO, columns: Columns, rows: Iterable[Row]) -> None:
    file.writelines((" ".join(row) + "\n").encode() for row in rows)


def graphml(file: BinaryIO, nodes: Iterable[Node], edges: Iterable[Edge]) -> None:
    keys = {"node": Node._fields[1:], "edge": ("weight", "nofollow", "redirects")}

    def element(tag: str, row: Node | Edge, **names: str) -> bytes:
        named = " ".join(f"{key}={quoteattr(_UNFIT.sub('', name))}" for key, name in names.items())
        data = "".join(f'<data key="{key}">{str(getattr(row, key)).lower()}</data>' for key in keys[tag])
        return f"<{tag} {named}>{data}</{tag}>\n".encode()

    file.write(
        b'<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    )
    for tag, names in keys.items():
        for name in names:
            kind = "boolean" if name == "visited" else "long"
            file.write(f'<key id="{name}" for="{tag}" attr.name="{name}" attr.type="{kind}"/>\n'.encode())
    file.write(b'<graph edgedefault="directed">\n')
    file.writelines(element("node", node, id=node.name) for node in nodes)
    file.writelines(element("edge", edge, source=edge.source, target=edge.target) for edge in edges)
    file.write(b"</graph>\n</graphml>\n")
