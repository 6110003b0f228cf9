"""Memory settings for a process that does nothing but crawl or parse."""

import ctypes
import gc

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune() -> None:
    # The collector would otherwise walk every module, and every active host, many times a second.
    gc.freeze()
    gc.set_threshold(100_000, 20, 20)
    # Parsers and TLS free megabytes after each page. Left to itself, glibc returns them to the kernel
    # and faults them in again for the next, which doubles the cost of a parse; and it never returns
    # the largest bodies at all.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_TRIM_THRESHOLD, 16 << 20)
        mallopt(_M_MMAP_THRESHOLD, 2 << 20)


def release() -> None:
    """Return the free pages in the middle of the heap to the kernel. glibc does so only for those at its top.

    Small TLS sessions outlive the large buffers of their connections, and in a wide crawl half of the heap is
    soon the holes between them.
    """
    if malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        malloc_trim(0)
