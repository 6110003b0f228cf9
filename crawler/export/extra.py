"""The libraries that only some exports need."""

from importlib.util import find_spec

from crawler.errors import UsageError


def require(library: str, purpose: str) -> None:
    if find_spec(library) is None:
        raise UsageError(f"{purpose} needs {library}: in your clone of Amble, run `pip install '.[export]'`")
