"""Exclusion files: the crawl folder's own, and one that many crawls may share."""

import json
import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from crawler import clock
from crawler.config.settings import Settings
from crawler.config.units import spell_duration
from crawler.disk import replace
from crawler.errors import CrawlError, UsageError
from crawler.extract import files
from crawler.extract.exclusions import parse
from crawler.policy.exclusions import Entry, Exclusions, Pause
from crawler.store.folder import Folder, lock
from crawler.store.warc import timestamp

_AT_REST = 2.0  # An editor may empty a file before it fills it again.
_log = logging.getLogger("crawler")


def paths_of(folder: Folder, settings: Settings) -> list[Path]:
    shared = settings.politeness.exclusions
    own = next((path for path in (folder.exclusions, folder.last_exclusions) if path.exists()), None)
    return [path for path in (own, shared and Path(shared)) if path]


def safeguard(folder: Folder) -> None:
    """Keep a copy of the crawl's own file, or put the file back from that copy if it has been deleted."""
    if folder.exclusions.exists():
        source, target = folder.exclusions, folder.last_exclusions
    elif folder.last_exclusions.exists():
        source, target = folder.last_exclusions, folder.exclusions
        _log.warning(
            f"{target} had been deleted, and is put back. To lift an entry, use `crawl exclude --remove`."
        )
    else:
        return
    text = files.read(str(source))
    if not target.exists() or files.read(str(target)) != text:
        replace(target, text)


@contextmanager
def editing(folder: Folder, shared: str | os.PathLike[str] | None) -> Iterator[Path]:
    """The file to change: a shared one if that is named, or else the crawl's own."""
    if shared:
        yield Path(shared)
        return
    with folder.errors():
        safeguard(folder)
        yield folder.exclusions
        safeguard(folder)


def read(paths: Iterable[Path]) -> tuple[list[Entry], list[str]]:
    """The entries that can be read, and what is wrong with the rest."""
    entries, problems = [], []
    for path in paths:
        try:
            lines = files.read(str(path)).splitlines()
        except UsageError as error:
            problems.append(f"exclusions: {error}")
            continue
        for number, line in enumerate(lines, 1):
            try:
                if entry := parse(line):
                    entries.append(entry)
            except ValueError as error:
                problems.append(f"{path}, line {number}: {line.strip()[:100]!r}: {error}")
    return entries, problems


def check(paths: Iterable[Path]) -> list[Entry]:
    entries, problems = read(paths)
    if problems:
        raise UsageError(problems[0])
    return entries


def add(path: Path, entries: Sequence[Entry]) -> None:
    """In place of any of the same name and kind. One that is there already keeps its time and its comment."""
    _edit(path, entries, entries)


def remove(path: Path, entries: Sequence[Entry], shared: str | None) -> list[Entry]:
    """Those of the same name and kind. All must be there."""
    there = {_key(entry) for entry in read([path])[0]}
    for entry in entries:
        if _key(entry) not in there:
            hint = f"; to change the shared list, add --file {shared}" if shared else ""
            raise UsageError(
                f"{entry.name} is not {'excluded' if entry.gap is None else 'slowed'} in {path}{hint}"
            )
    return _edit(path, entries, ())


def _key(entry: Entry) -> tuple[str, bool]:
    return entry.key, entry.gap is None


def _edit(path: Path, drop: Iterable[Entry], add: Iterable[Entry]) -> list[Entry]:
    """Every other line stays as it was written. Returns the entries that were dropped."""
    unwanted = set(map(_key, drop))
    new = {(entry.key, entry.gap): entry for entry in add}
    path = path.resolve()
    kept, dropped = [], []
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with lock(path.with_name(f".{path.name}.lock"), f"{path} is being changed by another", patience=10):
            for line in files.read(str(path)).splitlines() if path.exists() else ():
                with suppress(ValueError):
                    entry = parse(line)
                    if entry and _key(entry) in unwanted and not new.pop((entry.key, entry.gap), None):
                        dropped.append(entry)
                        continue
                kept.append(line)
            for name, gap, since in new.values():
                words = name if gap is None else f"{name} {spell_duration(gap)}"
                kept.append(f"{words}  # added {timestamp(since)}")
            replace(path, "".join(line + "\n" for line in kept))
    except OSError as error:
        raise CrawlError(f"cannot change the exclusion file {path}: {error.strerror}") from None
    return dropped


def pauses(folder: Folder) -> list[Pause]:
    with suppress(FileNotFoundError):
        return [Pause(*pause) for pause in json.loads(folder.pauses.read_bytes())]
    return []


def pause(folder: Folder, new: Pause) -> None:
    """The caller holds the folder's lock for inspecting."""
    others = [old for old in pauses(folder) if old.host != new.host and old.until > clock.now()]
    replace(folder.pauses, json.dumps([*others, new]))


class Watch:
    """Owns the exclusions in force while a crawl runs. Only a file that is sound and at rest lifts an entry."""

    def __init__(self, folder: Folder, log: Callable[[str], None]) -> None:
        self._folder = folder
        self._log = log
        self._stamps: list[object] = []
        self._sound: tuple[float, list[Entry]] | None = None  # What is to be in force alone, and from when.
        self._current = Exclusions()

    def __call__(self, settings: Settings) -> Exclusions:
        """The same object for as long as nothing changes."""
        paths = paths_of(self._folder, settings)
        stamps = [_stamp(path) for path in (*paths, self._folder.pauses)]
        if stamps != self._stamps:
            self._stamps = stamps
            entries, problems = read(paths)
            self._sound = None if problems else (time.monotonic() + _AT_REST, entries)
            self._current = Exclusions([*self._current.entries, *entries], pauses(self._folder))
            if problems:
                self._log(f"{problems[0]}. No exclusion is lifted until that is mended.")
        elif self._sound and time.monotonic() > self._sound[0]:
            if {*self._sound[1]} != {*self._current.entries}:
                self._current = Exclusions(self._sound[1], pauses(self._folder))
            self._sound = None
            with suppress(OSError, UsageError):
                safeguard(self._folder)
        return self._current


def _stamp(path: Path) -> object:
    with suppress(OSError):
        status = path.stat()
        return status.st_ino, status.st_ctime_ns, status.st_size
    return None
