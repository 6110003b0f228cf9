"""The text of a file that a user names."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from w3lib.encoding import read_bom

from crawler.errors import UsageError
from crawler.extract.inflate import GZIP_MAGIC

LARGEST = 10_000_000  # For a file that is read whole.


def title(name: str) -> str:
    return "standard input" if name == "-" else name


@contextmanager
def opened(name: str) -> Iterator[TextIO]:
    """Plain or gzipped. `-` is standard input."""
    try:
        with open(0 if name == "-" else name, "rb", closefd=name != "-") as file:
            source = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP_MAGIC) else file
            encoding, mark = read_bom(source.peek(4))
            source.read(len(mark or b""))
            yield io.TextIOWrapper(source, encoding or "utf-8", "replace")
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(f"cannot read {title(name)}: {getattr(error, 'strerror', None) or error}") from None


def read(name: str) -> str:
    with opened(name) as file:
        text = file.read(LARGEST + 1)
    if len(text) > LARGEST:
        raise UsageError(f"{title(name)}: longer than {LARGEST:,} characters")
    return text
