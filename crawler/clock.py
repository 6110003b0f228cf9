"""The time by which gaps are kept."""

import time
from pathlib import Path
from typing import NamedTuple

MINUTE = 60.0
HOUR = 60 * MINUTE
DAY = 24 * HOUR

# Both of these go on counting while a laptop sleeps: the first on Linux, the second on macOS.
_STEADY = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
_OFFSET = time.time() - time.clock_gettime(_STEADY)


def now() -> float:
    """Unix time that never jumps: fit to store, and safe from a step of the wall clock."""
    return _OFFSET + time.clock_gettime(_STEADY)


class Boot(NamedTuple):
    id: str | None  # None where the system does not say.
    at: float  # By `now`. Within one boot, this moves only if the wall clock is stepped.


def boot() -> Boot:
    """When this machine was started."""
    try:
        name = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        uptime = float(Path("/proc/uptime").read_text().split()[0])
    except OSError:
        name, uptime = None, time.clock_gettime(_STEADY)
    return Boot(name, now() - uptime)
