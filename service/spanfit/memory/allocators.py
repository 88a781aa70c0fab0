"""Settings of the native libraries' threads and allocators, for processes that are forked."""

import ctypes
import gc
import os
import platform
import threading
import time

from spanfit.limits import MEGABYTE

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h
_DECAY_MS = 100  # for which jemalloc keeps freed memory
_DECAY_ALLOCATIONS, _UNCACHED_VALUES = 4_000, 8_192
_returning = threading.Lock()
_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def configure() -> None:
    """Before numpy and Polars are imported, since they read their variables then."""
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"  # a process per core
    # The thread by which Polars' jemalloc gives memory back does not survive a fork. Without it
    # only a thread that allocates gives back, and only from its own arena, so all share one.
    jemalloc = f"background_thread:false,narenas:1,dirty_decay_ms:{_DECAY_MS},muzzy_decay_ms:0"
    os.environ.setdefault("_RJEM_MALLOC_CONF", jemalloc)


def keep_freed_memory() -> None:
    """A batch's buffers would otherwise be given back, and faulted in again for the next."""
    if _glibc:
        _glibc.mallopt(_M_MMAP_THRESHOLD, 8 * MEGABYTE)
        _glibc.mallopt(_M_TRIM_THRESHOLD, 32 * MEGABYTE)
        _glibc.mallopt(_M_ARENA_MAX, 1)


def return_freed_memory() -> None:
    """What Python and numpy have freed. For a process that is about to fork."""
    gc.collect()
    if _glibc:
        _glibc.malloc_trim(0)


def return_all_soon() -> None:
    """What Polars has freed too. For a process that has fallen idle, or has ended heavy work."""
    if _returning.acquire(blocking=False):
        try:
            threading.Thread(target=_return_all, daemon=True).start()
        except RuntimeError:  # the system has no more threads to give
            _returning.release()


def _return_all() -> None:
    """Polars has no call that purges jemalloc, which looks at the clock only about once in a
    thousand large allocations. One look notes what is free, and a later one gives it back."""
    import polars as pl  # not before `configure`

    try:
        return_freed_memory()
        value = pl.Series([0])
        for _ in range(3):
            time.sleep(_DECAY_MS / 1000)
            for _ in range(_DECAY_ALLOCATIONS):
                value.new_from_index(0, _UNCACHED_VALUES)
    finally:
        _returning.release()
