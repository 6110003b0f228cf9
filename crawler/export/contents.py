"""Reading pages again, from the archive and in the sandbox."""

import logging
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple, Protocol, Self

from crawler.config.settings import DEFAULTS
from crawler.export import readings
from crawler.export.account import Account
from crawler.export.readings import Lack, Reader
from crawler.extract.options import Options
from crawler.policy import urls
from crawler.sandbox.blocking import BATCH_BYTES, BlockingPool
from crawler.sandbox.tasks import Exhausted, Task, TaskFailed
from crawler.store.reading.view import View
from crawler.store.records import Archived, location_of

_MOST_IN_BATCH = 200
_THOROUGH = 3  # Times as long as the finding of links may take.
_log = logging.getLogger("crawler")


class StoredPage(Archived, Protocol):
    """Such as a `PageRecord`."""

    @property
    def url(self) -> str: ...
    @property
    def size(self) -> int | None: ...


class Located(NamedTuple):
    """The least that a `StoredPage` needs."""

    url: str
    size: int | None
    warc_file: str | None
    warc_offset: int | None
    warc_length: int | None


class Contents:
    """Owns a pool of parsers. Keep one open for many pages: its children take a moment to start."""

    def __init__(
        self, view: View, account: Account | None = None, prepare: Callable[[], None] = readings.prepare
    ) -> None:
        self._view = view
        self._account = account or Account()
        settings = view.settings
        # An earlier run may have had a larger cap than the latest.
        cap = max(settings.fetch.max_size, DEFAULTS.fetch.max_size)
        self._options = Options(settings.agent.tokens, settings.fetch.types, cap, True, True)
        self._pool = BlockingPool(prepare, memory=25 * cap)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.close()

    def read[P: StoredPage, T](self, reader: Reader[T], pages: Iterable[P]) -> Iterator[tuple[P, T]]:
        """Lazily, and in order. A page that cannot be read is left out, and goes into the account."""
        tasks = (
            [(page, self._task(reader, page, member)) for page, member in batch]
            for batch in self._stored(pages, self._account)
        )
        return self._run(tasks, self._account)

    def read_each[P: StoredPage, T](
        self, reader_of: Callable[[P], Reader[T]], pages: Iterable[P], account: Account
    ) -> Iterator[tuple[P, T]]:
        """As `read`, with a reader for each page, more time, and no page blamed for its origin's others."""

        def task(page: P, member: bytes) -> Task:
            usual = self._task(reader_of(page), page, member)
            return usual._replace(origin=page.url, effort=_THOROUGH * usual.effort)

        tasks = (
            [(page, task(page, member)) for page, member in batch] for batch in self._stored(pages, account)
        )
        return self._run(tasks, account)

    def _run[P: StoredPage](
        self, batches: Iterable[list[tuple[P, Task]]], account: Account
    ) -> Iterator[tuple[P, Any]]:
        for page, ending in self._pool.run(batches):
            if isinstance(ending, TaskFailed):
                _log.warning("Amble failed on %s, which is a fault in Amble:\n%s", page.url, ending)
            if isinstance(ending, Exhausted | TaskFailed) or ending.value is None:
                account.unreadable += 1
            elif ending.value is Lack.BODY:
                account.bodiless += 1
            elif ending.value is Lack.PDF_READER:
                account.unread_pdfs += 1
            else:
                # A PDF has only one parser, so its last attempt differs only in having more time.
                account.streamed += ending.streamed and getattr(page, "content_type", "") != "application/pdf"
                yield page, ending.value

    def _stored[P: StoredPage](self, pages: Iterable[P], account: Account) -> Iterator[list[tuple[P, bytes]]]:
        return (list(self._members(batch, account)) for batch in _batches(pages))

    def _members[P: StoredPage](self, pages: list[P], account: Account) -> Iterator[tuple[P, bytes]]:
        located = [(page, location) for page in pages if (location := location_of(page))]
        account.unreadable += len(pages) - len(located)
        for host, group in groupby(located, key=lambda each: urls.host_of(each[0].url)):
            its_pages, locations = zip(*group, strict=True)
            for page, member in zip(its_pages, self._view.shard_of(host).members(locations), strict=True):
                if member is None:
                    account.moved_away += 1
                else:
                    yield page, member

    def _task[T](self, reader: Reader[T], page: StoredPage, member: bytes) -> Task:
        size = page.size or 0
        options = self._options._replace(max_size=size) if size > self._options.max_size else self._options
        function = partial(readings.read, reader, options, page.url)
        return Task(function, partial(bytes, member), size, urls.split(page.url)[0], 0.5 + size / 2e6)


def _batches[P: StoredPage](pages: Iterable[P]) -> Iterator[list[P]]:
    batch: list[P] = []
    size = 0
    for page in pages:
        if batch and (size + (page.size or 0) >= BATCH_BYTES or len(batch) == _MOST_IN_BATCH):
            yield batch
            batch, size = [], 0
        batch.append(page)
        size += page.size or 0
    if batch:
        yield batch
