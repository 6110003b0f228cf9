"""Where the command starts."""

import atexit
import gc

from crawler import memory


def main() -> None:
    """A short command is mostly imports, in which the collector finds nothing, either then or at the exit."""
    memory.tune()
    atexit.register(gc.freeze)
    from crawler.cli import main as command_line

    command_line.main()


if __name__ == "__main__":
    main()
