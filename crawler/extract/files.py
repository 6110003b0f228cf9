"""The text of a file that a user names."""

import bz2
import gzip
import io
import lzma
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import PurePosixPath
from typing import Any, TextIO

from w3lib.encoding import read_bom

from crawler.errors import UsageError

LARGEST = 10_000_000  # For a file that is read whole.
_ZIP = b"PK\x03\x04"
_COMPRESSED: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zX": lzma.open,
}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def title(name: str) -> str:
    return "standard input" if name == "-" else name


@contextmanager
def opened(name: str) -> Iterator[TextIO]:
    """Open a text file that may be compressed, or alone in a zip file. `-` is standard input."""
    try:
        with ExitStack() as stack:
            file = stack.enter_context(open(0 if name == "-" else name, "rb", closefd=name != "-"))
            source = _unpacked(file, title(name), stack)
            encoding, mark = read_bom(source.peek(4))
            source.read(len(mark or b""))
            yield io.TextIOWrapper(source, encoding or "utf-8", "replace")
    except _DAMAGE as error:
        raise UsageError(f"cannot read {title(name)}: {getattr(error, 'strerror', None) or error}") from None


def _unpacked(file: Any, name: str, stack: ExitStack) -> Any:
    start = file.peek(4)
    if not start.startswith(_ZIP):
        return next((unpack(file) for magic, unpack in _COMPRESSED.items() if start.startswith(magic)), file)
    if not file.seekable():  # A zip file has its index at the end.
        pipe, file = file, stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(pipe, file)
    try:
        archive = zipfile.ZipFile(file)
    except zipfile.BadZipFile:
        raise UsageError(
            f"{name} is a damaged zip file or workbook: fetch it again, or save its seeds as CSV"
        ) from None
    if {"[Content_Types].xml", "mimetype"} & {*archive.namelist()}:
        raise UsageError(f"{name} is a workbook: save its seeds as CSV")
    # macOS adds hidden files of its own to whatever it zips.
    members = [
        member.filename
        for member in archive.infolist()
        if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
    ]
    if len(members) != 1:
        raise UsageError(f"{name} holds {len(members)} files: unpack it, and name the one that you mean")
    try:
        return archive.open(members[0])
    except RuntimeError as error:  # It has a password, or a compression that Python lacks.
        raise UsageError(f"cannot read {name}: {error}") from None


def read(name: str) -> str:
    with opened(name) as file:
        text = file.read(LARGEST + 1)
    if len(text) > LARGEST:
        raise UsageError(f"{title(name)}: longer than {LARGEST:,} characters")
    return text
