"""The time by which gaps are kept."""

import time

MINUTE = 60.0
HOUR = 60 * MINUTE
DAY = 24 * HOUR

# Both of these go on counting while a laptop sleeps: the first on Linux, the second on macOS.
_STEADY = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
_OFFSET = time.time() - time.clock_gettime(_STEADY)


def now() -> float:
    """Unix time that never jumps: fit to store, and safe from a step of the wall clock."""
    return _OFFSET + time.clock_gettime(_STEADY)
