"""Memory settings for a process that does nothing but crawl or parse."""

import ctypes
import gc

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MB = 1 << 20
_libc = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_libc, "mallopt")


def tune() -> None:
    # The collector would otherwise walk every module, and every active host, many times a second.
    gc.freeze()
    gc.set_threshold(100_000, 20, 20)
    # Parsers and TLS free megabytes after each page. Left to itself, glibc returns them to the kernel
    # and faults them in again for the next, which doubles the cost of a parse; and it never returns
    # the largest bodies at all.
    _set(keep_free=16 * _MB, map_from=2 * _MB)


def tune_for_shard() -> None:
    """Each TLS connection has a buffer of 256 KiB, which it hardly uses, and leaves a small session behind.

    If the heap grew for those buffers, half of it would soon be holes between sessions. So it is given room for
    some two hundred of them, once, and any more are mapped apart.
    """
    tune()
    if _IS_GLIBC:
        _set(keep_free=64 * _MB, map_from=32 * _MB)
        _libc.malloc.restype = ctypes.c_void_p
        for block in [_libc.malloc(25 * _MB) for _ in range(2)]:
            _libc.free(ctypes.c_void_p(block))
        _set(keep_free=64 * _MB, map_from=250 << 10)


def _set(*, keep_free: int, map_from: int) -> None:
    if _IS_GLIBC:
        _libc.mallopt(_M_TRIM_THRESHOLD, keep_free)
        _libc.mallopt(_M_MMAP_THRESHOLD, map_from)
