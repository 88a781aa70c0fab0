"""A bounded number of threads, which exist only while they have work."""

import threading
from collections import deque
from collections.abc import Callable

Task = Callable[[], None]


class DaemonThreads:
    """Unlike an executor's, they are daemons, so a stalled client cannot stop an exit."""

    def __init__(self, most: int) -> None:
        self._free = most
        self._queued = deque[Task]()
        self._lock = threading.Lock()

    def run(self, task: Task) -> None:
        """Returns at once. `task` must not raise."""
        with self._lock:
            if self._free:
                threading.Thread(target=self._work, daemon=True).start()
                self._free -= 1
            self._queued.append(task)

    def _work(self) -> None:
        while task := self._next():
            task()

    def _next(self) -> Task | None:
        with self._lock:
            if self._queued:
                return self._queued.popleft()
            self._free += 1
            return None
