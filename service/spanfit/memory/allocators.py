"""Settings of the native libraries' threads and allocators, for processes that are forked."""

import ctypes
import gc
import os
import platform

from spanfit.limits import MEGABYTE

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h
_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def configure() -> None:
    """Before numpy and Polars are imported, since they read their variables then."""
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"  # a process per core
    # The thread by which Polars' jemalloc gives memory back does not survive a fork. Without it
    # only a thread that allocates gives back, and only from its own arena, so all share one.
    jemalloc = "background_thread:false,narenas:1,dirty_decay_ms:100,muzzy_decay_ms:0"
    os.environ.setdefault("_RJEM_MALLOC_CONF", jemalloc)


def keep_freed_memory() -> None:
    """A batch's buffers would otherwise be given back, and faulted in again for the next."""
    if _glibc:
        _glibc.mallopt(_M_MMAP_THRESHOLD, 8 * MEGABYTE)
        _glibc.mallopt(_M_TRIM_THRESHOLD, 32 * MEGABYTE)
        _glibc.mallopt(_M_ARENA_MAX, 1)


def return_freed_memory() -> None:
    """For a process that has fallen idle, or is about to fork."""
    gc.collect()
    if _glibc:
        _glibc.malloc_trim(0)
