"""Every size and rate of an `auto` run, from the table's shape and the effort alone.

Each is a value for a table of 4,000 rows and two classes, times a power of how much larger the
table is.
"""

from dataclasses import dataclass
from typing import Self

from spanfit.learning.auto.hyperparameters import Effort, Hyperparameters

USUAL_ROWS = 4000
FEWEST_ROWS = 200  # smaller tables get this one's plan
MOST_OUTPUTS = 64
MOST_UNITS = 800  # in a layer of all members together, whose weights grow with its square


@dataclass(frozen=True, slots=True)
class Plan:
    tuned: Hyperparameters
    members: int
    units: int
    steps: int
    batch: int
    peak_rate: float
    decay: float
    bins: int
    checks: tuple[int, ...]  # the steps after which the monitor looks
    reserved: int  # rows that the trainer does not see until the last check is passed

    @classmethod
    def of(
        cls, tuned: Hyperparameters, effort: Effort, rows: int, numbers: int, outputs: int
    ) -> Self:
        size = max(rows, FEWEST_ROWS) / USUAL_ROWS
        variety = min(max(outputs, 2), MOST_OUTPUTS) / 2
        batch = int(effort.batch * size**tuned.batch_growth)
        steps = int(effort.steps * size**tuned.steps_growth * variety**tuned.steps_by_outputs)
        steps = max(steps, effort.epochs * rows // batch)
        ramps = int(tuned.fully_binned * effort.bins * max(size, 1) ** tuned.ramps_growth)
        reserved = min(int(tuned.reserved_share * rows), tuned.most_reserved)
        checks = (
            _checks(tuned, 2 * rows // batch, steps) if reserved >= tuned.fewest_reserved else ()
        )
        # With its bias, a layer then fills whole vector registers.
        units = effort.units * size**tuned.units_growth * variety**tuned.units_by_outputs
        units = 8 * round(units / 8) - 1
        return cls(
            tuned,
            members=max(1, min(effort.members, MOST_UNITS // units)),
            units=units,
            steps=steps,
            batch=batch,
            peak_rate=effort.rate,
            decay=effort.decay / size**tuned.decay_decline,
            bins=max(1, min(int(effort.bins * size**tuned.bins_growth), ramps // max(numbers, 1))),
            checks=checks,
            reserved=reserved if checks else 0,
        )

    def rate(self, step: int) -> float:
        """Up quickly, then down to nothing in a straight line."""
        done, warm_up = (step - 0.5) / self.steps, self.tuned.warm_up
        return self.peak_rate * min(done / warm_up, (1 - done) / (1 - warm_up))

    def batch_end(self, start: int, rows: int) -> int:
        """Divides what is left of an epoch evenly, so that no batch is small."""
        batches = round((rows - start) / self.batch)
        return rows if batches < 2 else start + 16 * round((rows - start) / batches / 16)


def _checks(tuned: Hyperparameters, second_epoch: int, steps: int) -> tuple[int, ...]:
    """None where the budget allows too few passes over the rows to learn their noise."""
    checks, step = [], max(tuned.first_check, second_epoch)
    while step <= tuned.last_check * steps:
        checks.append(step)
        step = round(step * tuned.check_growth)
    return tuple(checks) if len(checks) > 1 else ()
