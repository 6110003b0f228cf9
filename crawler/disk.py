"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from crawler.errors import CrawlError


def sync(path: Path) -> None:
    """Make a file's bytes, or a folder's entries, outlast a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A reader, or a power cut, finds either the old file or the new."""
    path = path.resolve()
    draft = path.with_name(f".{path.name[:50]}.{secrets.token_hex(4)}.draft")
    try:
        with draft.open("xb") as file:
            yield file
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        sync(draft)
        draft.replace(path)
        sync(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def replace(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode(errors="replace"))


@contextmanager
def output(target: str | os.PathLike[str] | BinaryIO) -> Iterator[BinaryIO]:
    """Where a user asked for something to go: a path, which may be a device or a pipe, or an open file."""
    name: object = "the output"
    try:
        if isinstance(target, str | os.PathLike):
            name = path = Path(target).expanduser()
            with path.open("wb") if path.exists() and not path.is_file() else replacing(path) as file:
                yield file
        else:
            yield target
            target.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CrawlError(f"cannot write {name}: {error.strerror or error}") from None
