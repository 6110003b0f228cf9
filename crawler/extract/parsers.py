"""Reading a crawl's documents in the sandbox."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path

from crawler.extract import parser_process
from crawler.extract.options import Job, Options
from crawler.model import Document, Form
from crawler.policy import urls
from crawler.sandbox.pool import Pool
from crawler.sandbox.tasks import Exhausted, Task, TaskFailed
from crawler.sandbox.worker import Plan

_MOST_TRACEBACKS = 3
_log = logging.getLogger("crawler")


class Parsers:
    """Owns a shard's pool: a quick worker for ordinary pages, and a roomy one at a lower priority.

    A parser reports each of an origin's links only once, so every document's outlinks must be queued.
    """

    def __init__(self, options: Options, folder: Path, hidden: frozenset[str] = frozenset()) -> None:
        """`hidden` are environment variables that the parsers are not given."""
        quick = Plan(
            partial(parser_process.prepare, options, 22),
            64_000_000,
            batch_bytes=1_000_000,
            wary=True,
            hidden=hidden,
        )
        room = max(160_000_000, 10 * options.max_size)
        roomy = Plan(
            partial(parser_process.prepare, options, 18),
            room,
            batch_bytes=0,
            niceness=5,
            wary=True,
            hidden=hidden,
        )
        self._pool = Pool([roomy], quick, folder)
        self._tracebacks = 0

    @property
    def backlog(self) -> int:
        return self._pool.backlog

    @property
    def load(self) -> int:
        return self._pool.load

    async def read(self, job: Job, size: int, body: Callable[[], bytes]) -> Document:
        effort = 15 if job.reading.as_sitemap else 20 if job.compare or job.reading.as_requisite else 1
        task = Task(partial(parser_process.read, job), body, size, urls.split(job.url)[0], effort)
        try:
            document: Document = (await self._pool.run(task)).value
        except Exhausted:
            return Document(Form.UNREAD, "it took too much time or memory to parse")
        except TaskFailed as failure:
            self._tracebacks += 1
            if self._tracebacks <= _MOST_TRACEBACKS:
                _log.warning("Amble failed on %s, by its own fault. The crawl goes on.\n%s", job.url, failure)
            return Document(Form.UNREAD, f"the parser failed with {failure.summary}")
        return document

    def close(self) -> None:
        self._pool.close()
