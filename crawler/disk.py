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
def drafting(path: Path) -> Iterator[Path]:
    """A name beside `path`, under which nothing is left behind."""
    draft = path.with_name(f".{path.name[:50]}.{secrets.token_hex(4)}.draft")
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A reader, or a power cut, finds either the old file or the new."""
    path = path.resolve()
    with drafting(path) as draft:
        with draft.open("xb") as file:
            yield file
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        sync(draft)
        draft.replace(path)
        sync(path.parent)


def replace(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode(errors="replace"))


@contextmanager
def output(target: str | os.PathLike[str] | BinaryIO) -> Iterator[BinaryIO]:
    """Where a user asked for something to go: a path, which may be a device or a pipe, or an open file."""
    if isinstance(target, str | os.PathLike):
        path = Path(target).expanduser()
        with (
            writing(path),
            path.open("wb") if path.exists() and not path.is_file() else replacing(path) as file,
        ):
            yield file
    else:
        with writing("the output"):
            yield target
            target.flush()


@contextmanager
def writing(name: object) -> Iterator[None]:
    """Turn the system's refusal into an error for the user."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CrawlError(f"cannot write {name}: {error.strerror or error}") from None
