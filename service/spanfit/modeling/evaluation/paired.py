"""Two models' losses on the same rows, and how far apart they are."""

from dataclasses import dataclass

import numpy as np

from spanfit.learning.problem import Mask, Matrix

STRETCHES = 10  # of time
Z_95 = 1.96


@dataclass(frozen=True, slots=True)
class PairedLosses:
    own: Matrix
    other: Matrix

    def __len__(self) -> int:
        return len(self.own)

    def take(self, rows: Mask) -> "PairedLosses":
        return PairedLosses(self.own[rows], self.other[rows])

    def in_stretches(self) -> "PairedLosses":
        """Errors of neighbours in time are correlated, so each stretch counts as one sample."""
        starts = np.arange(STRETCHES) * len(self) // STRETCHES
        return PairedLosses(np.add.reduceat(self.own, starts), np.add.reduceat(self.other, starts))

    @property
    def gain(self) -> float:
        """By how much `own` is the lower, on average."""
        return float((self.other - self.own).mean())

    @property
    def is_tie(self) -> bool:
        """Equal, but for rounding."""
        return abs(self.gain) <= 1e-6 * abs(float(self.other.mean()))

    @property
    def standard_error(self) -> float:
        return float((self.other - self.own).std() / max(len(self) - 1, 1) ** 0.5)

    @property
    def t_statistic(self) -> float:
        return self.gain / max(self.standard_error, 1e-12)

    def interval(self) -> tuple[float, float]:
        """Bounds the gain at 95%."""
        return self.gain - Z_95 * self.standard_error, self.gain + Z_95 * self.standard_error
