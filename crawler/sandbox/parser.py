"""The parser process. A document that takes too much time or memory ends it, and nothing else."""

import os
import resource
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

from crawler import memory
from crawler.extract.documents import Document, Job, Reader, TooLarge
from crawler.extract.seen import Seen
from crawler.sandbox import frames


def _limit_memory(room: int) -> None:
    if sys.platform == "linux":  # Elsewhere the limit is not enforced, and only the timer binds.
        size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        with suppress(ValueError):  # Already lower.
            resource.setrlimit(resource.RLIMIT_AS, (size + room, hard))


def _read(reader: Reader, job: Job, body: bytes, streaming: bool, seconds: float) -> Document | None:
    signal.setitimer(signal.ITIMER_PROF, seconds)  # No handler: C code would never get to run one.
    try:
        return reader.read(job, body, streaming=streaming)
    except TooLarge:
        return None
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
        suppress(EOFError, OSError),
    ):
        options, largest, room, seen_bits = frames.read(inbox)
        reader = Reader(options, Seen(seen_bits), largest=largest)
        memory.tune()
        _limit_memory(room)
        parent.sendall(frames.pack("ready"))
        while True:
            documents = []
            for place, entry in enumerate(frames.read(inbox)):
                os.pwrite(1, place.to_bytes(4), 0)  # If we die, this says of what. It wakes nobody.
                documents.append(_read(reader, *entry))
            parent.sendall(frames.pack(documents))


if __name__ == "__main__":
    main()
