"""Memory settings for a process that does nothing but crawl or parse."""

import ctypes
import gc

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MB = 1 << 20


def tune() -> None:
    # The collector would otherwise walk every module, and every active host, many times a second.
    gc.freeze()
    gc.set_threshold(100_000, 20, 20)
    # Parsers and TLS free megabytes after each page. Left to itself, glibc returns them to the kernel
    # and faults them in again for the next, which doubles the cost of a parse; and it never returns
    # the largest bodies at all.
    if hasattr(libc := ctypes.CDLL(None), "mallopt"):
        libc.mallopt(_M_TRIM_THRESHOLD, 16 * _MB)
        libc.mallopt(_M_MMAP_THRESHOLD, 2 * _MB)
