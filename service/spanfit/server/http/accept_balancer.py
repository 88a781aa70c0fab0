"""Spreads connections over the web processes.

They share one listening socket, and the process that wakes first would accept a whole burst. So
each publishes how many connections it holds, and lets a process with fewer go first.
"""

import mmap
from dataclasses import dataclass

_SEATS = 64
_NOT_ACCEPTING = 2**31 - 1


@dataclass(frozen=True, slots=True)
class Seat:
    """One process's place in the shared counts."""

    counts: memoryview
    index: int
    taken: set[int]

    def publish(self, connections: int) -> None:
        self.counts[self.index] = connections

    def has_fewest(self) -> bool:
        return self.counts[self.index] <= min(self.counts)

    def withdraw(self) -> None:
        self.publish(_NOT_ACCEPTING)

    def leave(self) -> None:
        self.withdraw()
        self.taken.discard(self.index)


class Turns:
    """Made in the master, before it forks."""

    def __init__(self) -> None:
        self._counts = memoryview(mmap.mmap(-1, 4 * _SEATS)).cast("i")
        self._taken: set[int] = set()
        for index in range(_SEATS):
            self._counts[index] = _NOT_ACCEPTING

    def join(self) -> Seat:
        index = min(set(range(_SEATS)) - self._taken)
        self._taken.add(index)
        return Seat(self._counts, index, self._taken)
