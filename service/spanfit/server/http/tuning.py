"""Settings of the interpreter and the C library that suit a web process."""

import ctypes
import gc
import platform
import resource
import sys

from threadpoolctl import threadpool_limits

from spanfit.limits import MEGABYTE

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h


def tune_process(open_files: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(max(soft, open_files), hard), hard))
    # There is a web process per core already.
    threadpool_limits(1)
    # After each system call, the loop may wait this long for the GIL. The default is 5 ms.
    sys.setswitchinterval(0.0005)
    # Collections would walk the preloaded modules, and a parsed batch several times over.
    gc.freeze()
    gc.set_threshold(20_000, 2, 2)
    keep_freed_memory()


def keep_freed_memory() -> None:
    """A batch's buffers would otherwise be given back, and faulted in again for the next."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 8 * MEGABYTE)
        mallopt(_M_TRIM_THRESHOLD, 32 * MEGABYTE)
        mallopt(_M_ARENA_MAX, 1)
