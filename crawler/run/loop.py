"""The event loop of a process that does nothing but crawl."""

import gc
from collections.abc import Coroutine
from typing import Any, TypeVar

import uvloop

T = TypeVar("T")


def run(main: Coroutine[Any, Any, T]) -> T:
    # The collector would otherwise walk every module, and every active host, many times a second.
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
    return uvloop.run(main)
