"""Tasks on idle cores. Results come in order, so nothing depends on how many cores there are."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

MOST_HELPERS = 3  # one thread takes the network's steps, and so many keep it supplied

_helpers: ThreadPoolExecutor | None = None


def use_cores(count: int, on_start: Callable[[], object] | None = None) -> None:
    """For this process. Each helper thread starts when it is first needed, with `on_start`."""
    global _helpers
    threads = min(count - 1, MOST_HELPERS)
    _helpers = ThreadPoolExecutor(threads, "helper", on_start) if threads else None


def in_order(tasks: Iterable[Callable[[], T]], ahead: int) -> Iterator[T]:
    """Each task's result, while helpers work on up to `ahead` later ones.

    Rather than wait, the caller does whatever no helper has begun. So on a machine that has no
    core to spare, it does nearly all.
    """
    tasks, helpers = iter(tasks), _helpers
    if helpers is None or ahead < 1:
        yield from (task() for task in tasks)
        return
    pending = deque[tuple[Callable[[], T], Future[T]]]()
    try:
        while True:
            added = islice(tasks, ahead + 1 - len(pending))
            pending.extend((task, helpers.submit(task)) for task in added)
            if not pending:
                return
            for at in range(len(pending)):
                if not pending[0][1].done() and pending[at][1].cancel():
                    pending[at] = pending[at][0], _done_here(pending[at][0])
            yield pending.popleft()[1].result()
    finally:
        for _, future in pending:
            future.cancel()


def _done_here(task: Callable[[], T]) -> Future[T]:
    future = Future[T]()
    future.set_result(task())
    return future
