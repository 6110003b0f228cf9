"""The parser process. A document that takes too much time or memory ends it, and nothing else."""

import os
import resource
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from crawler import memory
from crawler.sandbox import frames


def _limit_memory(room: int) -> None:
    if sys.platform == "linux":  # Elsewhere the limit is not enforced, and only the timer binds.
        size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        with suppress(ValueError):  # Already lower.
            resource.setrlimit(resource.RLIMIT_AS, (size + room, hard))


def _bounded(read: Callable[..., object], job: object, body: bytes, streaming: bool, seconds: float) -> object:
    signal.setitimer(signal.ITIMER_PROF, seconds)  # No handler: C code would never get to run one.
    try:
        return read(job, body, streaming=streaming)
    except BaseException:
        # The seen table may hold links that will never be reported, and the heap may be huge.
        os._exit(1)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Service managers signal everyone; we end with the parent.
    with (
        socket.socket(fileno=0) as parent,
        parent.makefile("rb") as inbox,
        suppress(EOFError, OSError, MemoryError),
    ):
        make, room = frames.read(inbox)
        read = make()
        memory.tune()
        _limit_memory(room)
        parent.sendall(frames.pack("ready"))
        while True:
            documents = []
            for place, entry in enumerate(frames.read(inbox)):
                os.pwrite(1, place.to_bytes(4), 0)  # If we die, this says of what. It wakes nobody.
                documents.append(_bounded(read, *entry))
            parent.sendall(frames.pack(documents))


if __name__ == "__main__":
    main()
