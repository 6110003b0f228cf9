"""The operator's score function: finding it by name, and getting it to the workers.

The crawl folder keeps only its name, to refuse a run that lacks it. Nothing in the folder is ever imported.
"""

import inspect
import os
import pickle
import re
import sys
import traceback
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from crawler.errors import UsageError
from crawler.policy.scores import Score
from crawler.sandbox import functions

NONE = "none"


class Scoring(NamedTuple):
    name: str
    function: Score | None
    is_by_name: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker imports a function that was named. Any other goes whole, since it may be a lambda."""
        if self.is_by_name or self.function is None:
            return scoring_of, (self.name,)
        return _unpacked, (self.name, _packed(self.function))


def scoring_of(given: Score | str | None) -> Scoring | None:
    """None if the call says nothing of scoring."""
    if given is None:
        return None
    if inspect.iscoroutinefunction(given):
        raise UsageError("the score function must not be async")
    if callable(given):
        name = getattr(given, "__qualname__", type(given).__qualname__)
        return Scoring(f"{getattr(given, '__module__', '')}:{name}", given)
    name = str(given).strip()
    return Scoring(NONE, None) if name.lower() == NONE else Scoring(name, _imported(name), is_by_name=True)


def name_in_force(scoring: Scoring | None, stored: str | None) -> str | None:
    if scoring is None and stored is not None:
        raise UsageError(
            f"this crawl's links are scored by {stored!r}, and no code is ever loaded from a crawl folder. "
            "Give the function again with --score (score= in Python), or go on without it: --score none"
        )
    return scoring.name if scoring and scoring.function else None


def _imported(name: str) -> Score:
    if not (parts := re.fullmatch(r"([\w./-]+?)(?:\.py)?:([\w.]+)", name)):
        raise UsageError(f"--score {name}: expected module:function, such as focus:score for focus.py, or none")
    folder, module = os.path.split(parts[1])
    sys.path.append(str(Path(folder).absolute()))  # Last, so that no file there can stand in for a library.
    try:
        function = reduce(getattr, parts[2].split("."), import_module(module))
    except (ModuleNotFoundError, AttributeError) as error:
        raise UsageError(f"--score {name}: {error}") from None
    except Exception:
        raise UsageError(f"--score {name}: importing it failed.\n{traceback.format_exc(-3).rstrip()}") from None
    if not callable(function) or inspect.iscoroutinefunction(function):
        raise UsageError(f"--score {name}: expected a function, and one that is not async")
    return function


def _packed(function: Score) -> bytes:
    try:
        return functions.packed(function)
    except Exception as error:
        raise UsageError(
            f"the score function cannot be sent to the workers ({error}): give it by name, as 'module:function'"
        ) from None


def _unpacked(name: str, packed: bytes) -> Scoring:
    return Scoring(name, pickle.loads(packed))
