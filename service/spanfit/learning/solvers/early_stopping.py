"""Keep the checkpoint with the least validation loss, and stop once gains have ceased."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from math import inf
from typing import Generic, TypeVar

Checkpoint = TypeVar("Checkpoint")


@dataclass
class EarlyStopping(Generic[Checkpoint]):
    """Patience ends `grace` checks after `stretch` times the checks that the last gain took."""

    grace: int = 1
    stretch: int = 1
    least_gain: float = 0.0  # a gain is this share of the loss, plus `negligible`
    negligible: float = 0.0
    best: Checkpoint | None = None
    best_loss: float = inf
    checks: int = 0
    last_gain: int = 0
    _to_beat: dict[Hashable, float] = field(default_factory=dict)

    def offer(self, loss: float, checkpoint: Checkpoint, series: Hashable = None) -> None:
        """For the check in progress. Each series of losses makes its gains apart."""
        if self.best is None or loss < self.best_loss:
            self.best, self.best_loss = checkpoint, loss
        if loss < self._to_beat.get(series, inf):
            self._to_beat[series] = loss * (1 - self.least_gain) - self.negligible
            self.last_gain = self.checks + 1

    def end_check(self) -> None:
        self.checks += 1

    @property
    def perfect(self) -> bool:
        return min(self._to_beat.values(), default=inf) < 0

    @property
    def exhausted(self) -> bool:
        return self.checks >= self.stretch * self.last_gain + self.grace
