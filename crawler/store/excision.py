"""Copying an archive without a purge's records. The file is read through, since the state knows only some."""

import os
from collections.abc import Iterator
from hashlib import blake2b
from pathlib import Path, PurePosixPath
from typing import BinaryIO, NamedTuple

from isal import isal_zlib

from crawler.disk import replacing
from crawler.store import records
from crawler.store.purges import Purge

_GZIP = 31
_STEP = 16_384  # It inflates to 16 MB at most.
_COPY = 1_000_000


class Excision(NamedTuple):
    old: str
    new: str
    cuts: list[tuple[int, int]]  # Where each record that was left out began and ended in the old file.


def excise(root: Path, name: str, purge: Purge) -> Excision | None:
    """Write the copy, unless there is nothing to leave out. Raises `records.Damaged`.

    The same purge always writes the same bytes under the same name, so it may be begun again at any point.
    """
    with (root / name).open("rb") as old:
        cuts = [(start, end) for start, end, url in _records(old) if purge.covers(url)]
        if not cuts:
            return None
        size, successor = old.seek(0, os.SEEK_END), _successor(name, purge)
        with replacing(root / successor) as new:
            kept_from = 0
            for start, end in [*cuts, (size, size)]:
                for offset in range(kept_from, start, _COPY):
                    new.write(os.pread(old.fileno(), min(_COPY, start - offset), offset))
                kept_from = end
    return Excision(name, successor, cuts)


def _successor(name: str, purge: Purge) -> str:
    path = PurePosixPath(name)
    mark = blake2b(f"{name} {purge.name}".encode(), digest_size=4).hexdigest()
    return str(path.with_name(f"{path.name.rpartition('-')[0]}-{mark}.warc.gz"))


def _records(file: BinaryIO) -> Iterator[tuple[int, int, str | None]]:
    """Where each begins and ends, and its URL."""
    start, size = 0, file.seek(0, os.SEEK_END)
    while start < size:
        file.seek(start)
        end, opening, length = _member(file)
        head = opening.partition(b"\r\n\r\n")[0]
        try:
            fields = records.fields_of(head)
            is_one_record = length == len(head) + int(fields["Content-Length"]) + 2 * len(b"\r\n\r\n")
        except ValueError, KeyError:
            is_one_record = False
        if not is_one_record:  # Such as a file that has been compressed again, as a whole.
            raise records.Damaged
        yield start, end, fields.get("WARC-Target-URI")
        start = end


def _member(file: BinaryIO) -> tuple[int, bytes, int]:
    """Read one gzip member: where it ends, how its content opens, and how long that is."""
    inflater, opening, length = isal_zlib.decompressobj(_GZIP), b"", 0
    while not inflater.eof:
        if not (packed := file.read(_STEP)):
            raise records.Damaged
        try:
            data = inflater.decompress(packed)
        except isal_zlib.error:  # type: ignore[misc]
            raise records.Damaged from None
        opening += data[: records.LONGEST_HEAD - len(opening)]
        length += len(data)
    return file.tell() - len(inflater.unused_data), opening, length
