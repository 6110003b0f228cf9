"""What passes between the pool and its worker processes."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Mode(NamedTuple):
    """How a task is to read its document."""

    streaming: bool = False  # With no tree, which is slower for ordinary pages, but linear for all.
    largest: int | None = None  # A document that inflates to more is to raise TooLarge.


class TooLarge(Exception):
    """Raised by a task whose document is for a worker that has more room."""


class Task(NamedTuple):
    function: Callable[[bytes, Mode], Any]  # Pickled, and called in the worker with the body.
    body: Callable[[], bytes]  # Large bodies wait on disk.
    size: int
    origin: str  # What an origin's documents have cost decides where its next one goes.
    effort: float = 1.0  # The time that it needs, as a multiple of what finding a page's links takes.
    trusted: bool = False  # The user's own code, which has one attempt and as long as it likes.


class Reply(NamedTuple):
    value: Any
    seconds: float  # Of CPU time.
    too_large: bool = False
    traceback: str | None = None  # If the task raised.


class Exhausted(Exception):
    """The document took more time or memory than it was given."""


class TaskFailed(Exception):
    """The task raised an exception, which is a fault in its code. The argument is the traceback."""

    @property
    def summary(self) -> str:
        return str(self).strip().splitlines()[-1][:200]
