"""Settings of the interpreter and the C library that suit a web process."""

import gc
import resource
import sys

from threadpoolctl import threadpool_limits

from spanfit.jobs import children
from spanfit.memory import allocators


def tune_process(open_files: int) -> None:
    children.set_name("web")
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(max(soft, open_files), hard), hard))
    # There is a web process per core already.
    threadpool_limits(1)
    # After each system call, the loop may wait this long for the GIL. The default is 5 ms.
    sys.setswitchinterval(0.0005)
    # Collections would walk the preloaded modules, and a parsed batch several times over.
    gc.freeze()
    gc.set_threshold(20_000, 2, 2)
    allocators.keep_freed_memory()
