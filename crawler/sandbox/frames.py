"""Messages between our own processes: pickles, each behind its length."""

import pickle
from typing import TYPE_CHECKING, Any, BinaryIO

if TYPE_CHECKING:
    import asyncio  # A parser process has no event loop, and starts sooner without it.

_HEADER = 8


def pack(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(data).to_bytes(_HEADER) + data


async def receive(reader: asyncio.StreamReader) -> Any:
    """Raises EOFError when the other process has gone."""
    try:
        size = int.from_bytes(await reader.readexactly(_HEADER))
        return pickle.loads(await reader.readexactly(size))
    except ConnectionError:
        raise EOFError from None


def read(file: BinaryIO) -> Any:
    """`receive`, for a process with no event loop."""
    if len(file.read(_HEADER)) < _HEADER:
        raise EOFError
    try:
        return pickle.load(file)
    except pickle.UnpicklingError:
        raise EOFError from None
