"""The parser process. A document that takes too much time or memory ends it, and nothing else."""

import os
import resource
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from selectolax.lexbor import SelectolaxError

from crawler import memory
from crawler.sandbox import frames
from crawler.sandbox.tasks import Mode, Reply, TooLarge


def _limit_memory(room: int | None) -> None:
    if room is not None and sys.platform == "linux":  # Elsewhere it is not enforced, and only the timer binds.
        size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        with suppress(ValueError):  # Already lower.
            resource.setrlimit(resource.RLIMIT_AS, (size + room, hard))


def _run(function: Callable[[bytes, Mode], object], body: bytes, mode: Mode, seconds: float) -> Reply:
    began = time.process_time()
    signal.setitimer(signal.ITIMER_PROF, seconds)  # No handler: C code would never get to run one.
    try:
        return Reply(function(body, mode), time.process_time() - began)
    except TooLarge:
        return Reply(None, 0, too_large=True)
    except MemoryError, SelectolaxError:  # That is how the tree parser runs out of memory.
        os._exit(1)  # The heap may be huge.
    except Exception:
        return Reply(None, 0, traceback=traceback.format_exc())
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _take_streams() -> tuple[int, int]:
    """Return the parent's socket and the position file, moved to where no `input` or `print` can reach them."""
    taken = os.dup(0), os.dup(1)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr  # Which is flushed at each line, as it must be in a process that ends by a kill.
    return taken


def main() -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Service managers signal everyone; we end with the parent.
    connection, position_file = _take_streams()
    with (
        socket.socket(fileno=connection) as parent,
        parent.makefile("rb") as inbox,
        suppress(EOFError, OSError, MemoryError),
    ):
        prepare, room, niceness = frames.read(inbox)
        prepare()
        os.nice(niceness)
        memory.tune()
        _limit_memory(room)
        parent.sendall(frames.pack("ready"))
        while True:
            replies = []
            for position, (function, size, mode, seconds) in enumerate(frames.read(inbox)):
                # If we die, this says of what. It wakes nobody.
                os.pwrite(position_file, position.to_bytes(4), 0)
                if len(body := inbox.read(size)) < size:
                    return  # The parent has gone.
                replies.append(_run(function, body, mode, seconds))
            parent.sendall(frames.pack(replies))


if __name__ == "__main__":
    main()
