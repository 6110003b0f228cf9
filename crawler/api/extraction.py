"""Running a user's function over stored pages, on every core."""

import inspect
import pickle
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cache, partial
from itertools import batched
from typing import Any

from crawler.api.page import Page
from crawler.errors import CrawlError, UsageError
from crawler.sandbox import functions
from crawler.sandbox.blocking import BlockingPool, Ending
from crawler.sandbox.tasks import Exhausted, Mode, Task, TaskFailed

_BATCH = 8  # Few, so that a slow function's first results come soon.
_packed_function = b""  # In a child. It is sent once, for it may hold a large model.


def results[T](function: Callable[[Page], T], pages: Iterable[Page]) -> Iterator[T]:
    """In the order of the pages. Raises CrawlError at the first page that the function fails on."""
    tasks = ((page.url, _task(page)) for page in pages)
    with closing(BlockingPool(partial(_keep, _packed(function)), memory=None)) as pool:
        for url, ending in pool.run(batched(tasks, _BATCH)):
            yield _result(url, ending)


def _packed(function: Callable[[Page], object]) -> bytes:
    if not callable(function) or inspect.iscoroutinefunction(function):
        raise UsageError("extract takes a function of a page, and one that is not async")
    try:
        return functions.packed(function)
    except Exception as error:
        raise UsageError(
            f"the function cannot be sent to other processes ({error}): open files and connections inside it"
        ) from None


def _task(page: Page) -> Task:
    return Task(_call, partial(pickle.dumps, page), len(page.body or b""), page.host, trusted=True)


def _result(url: str, ending: Ending) -> Any:
    if isinstance(ending, Exhausted):
        raise CrawlError(f"your function ended its process on {url}: it crashed, or ran out of memory")
    result = ending if isinstance(ending, TaskFailed) else ending.value
    if isinstance(result, TaskFailed):
        raise CrawlError(f"your function failed on {url}:\n{result}")
    return pickle.loads(result)


def _keep(packed: bytes) -> None:
    global _packed_function
    _packed_function = packed


@cache
def _function() -> Any:
    """Loaded by the first task, so that a failure to load is reported like any other."""
    return pickle.loads(_packed_function)


def _call(page: bytes, mode: Mode) -> bytes | TaskFailed:
    """The result is pickled here, where one that cannot be is the fault of its own page."""
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(_function()(pickle.loads(page))))
    except BaseException as error:  # `sys.exit` too.
        theirs = error.__traceback__ and error.__traceback__.tb_next
        return TaskFailed("".join(traceback.format_exception(type(error), error, theirs)).rstrip())
