"""Packing a user's function for another process. It goes whole, since it may be a lambda."""

import io
import marshal
import sys
from annotationlib import Format, ForwardRef, get_annotations
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any


def packed(function: Callable[..., object]) -> bytes:
    """For `pickle.loads`. Raises whatever the pickling of something that the function refers to raises."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: object) -> Any:
            # cloudpickle drops the name of the code's file, without which a traceback shows no source.
            if isinstance(value, CodeType):
                return marshal.loads, (marshal.dumps(value),)
            # It also evaluates a function's annotations, which may name what only a type checker imports.
            if isinstance(value, FunctionType):
                try:
                    return super().reducer_override(value)
                except NameError:
                    value.__annotations__ = get_annotations(value, format=Format.STRING)
            if isinstance(value, ForwardRef):  # Such a name in a class would bring all of its module along.
                return ForwardRef, (value.__forward_arg__,)
            return super().reducer_override(value)

    module = sys.modules.get(getattr(function, "__module__", ""))
    is_users_own = module is not None and "site-packages" not in (
        getattr(module, "__file__", None) or "site-packages"
    )
    if is_users_own:
        cloudpickle.register_pickle_by_value(module)
    try:
        Pickler(file := io.BytesIO()).dump(function)
        return file.getvalue()
    finally:
        if is_users_own:
            cloudpickle.unregister_pickle_by_value(module)
