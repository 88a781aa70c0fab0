"""Every size and rate of an `auto` run, from the table's shape and the effort alone.

Each is a value for a table of 4,000 rows and two classes, times a power of how much larger the
table is.
"""

from dataclasses import dataclass
from typing import Self

from spanfit.learning.auto.hyperparameters import Effort, Hyperparameters
from spanfit.learning.problem import Targets, Task

USUAL_ROWS = 4000
FEWEST_ROWS = 200  # smaller tables get this one's plan
FEWEST_STEPS = 20
FEWEST_FOLDED = 16  # a smaller table, such as a handful of examples, is simply fitted
FEW_OUTPUTS = 10
FOLDED_SCORES = 2**24  # rows x outputs x folds; a larger table loses little by fewer folds
MOST_OUTPUTS = 64
MOST_UNITS = 800  # in a layer of all members together, whose weights grow with its square


@dataclass(frozen=True, slots=True)
class Plan:
    tuned: Hyperparameters
    effort: Effort
    members: int
    units: int
    steps: int
    batch: int
    decay: float
    bins: int
    crosses: int
    folds: int
    checks: tuple[int, ...]  # the steps after which the monitor looks
    reserved: int  # rows that the trainer does not see until the last check is passed
    cross_validates: bool  # instead of reserving rows: see small_tables.py

    @classmethod
    def of(
        cls,
        tuned: Hyperparameters,
        effort: Effort,
        numbers: int,
        targets: Targets,
        noise: float | None = None,
        more_rows: int = 0,
    ) -> Self:
        """`noise` is the share of the targets' variance that a wide model leaves, if any.

        The targets may be a sample's, with `more_rows` to train on besides.
        """
        rows, members = targets.trained + more_rows, effort.members
        size = max(rows, FEWEST_ROWS) / USUAL_ROWS
        variety = min(max(targets.outputs, 2), MOST_OUTPUTS) / 2
        batch = int(effort.batch * size**tuned.batch_growth)
        work = size**tuned.steps_growth * variety**tuned.steps_by_outputs
        if noise is not None:
            work *= min(tuned.noisy_steps / noise**tuned.noise_power, tuned.clean_steps)
        steps = max(int(effort.steps * work), effort.epochs * rows // batch, FEWEST_STEPS)
        ramps = int(tuned.fully_binned * effort.bins * max(size, 1) ** tuned.ramps_growth)
        reserved = min(int(tuned.reserved_share * targets.trained), tuned.most_reserved)
        checks = (
            _checks(tuned, max(tuned.first_check, 2 * rows // batch), steps)
            if reserved >= tuned.fewest_reserved
            else ()
        )
        reserved = reserved if checks else 0
        small = targets.task is not Task.REGRESSION and FEWEST_FOLDED <= rows < tuned.small_rows
        if small := small and not targets.truth_table:
            members, steps = max(members, tuned.small_members), int(steps * tuned.small_steps)
            checks = _checks(tuned, tuned.small_first_check, steps)
        # With its bias, a layer then fills whole vector registers.
        units = effort.units * size**tuned.units_growth * variety**tuned.units_by_outputs
        units = 8 * round(units / 8) - 1
        return cls(
            tuned,
            effort,
            members=max(1, min(members, MOST_UNITS // units)),
            units=units,
            steps=steps,
            batch=batch,
            decay=effort.decay / size**tuned.decay_decline,
            bins=max(1, min(int(effort.bins * size**tuned.bins_growth), ramps // max(numbers, 1))),
            # With many classes, a cell has too few rows of each to beat the network's own crosses.
            crosses=effort.crosses if targets.outputs <= FEW_OUTPUTS else 0,
            folds=min(max(FOLDED_SCORES // (rows * targets.outputs), 2), effort.folds),
            checks=checks,
            reserved=reserved,
            cross_validates=small,
        )

    def last_rates(self) -> list[float]:
        """Of the steps that learn the holdout."""
        steps = int(self.tuned.last_steps * self.steps)
        return [self.effort.rate * self.tuned.last_rate * (1 - at / steps) for at in range(steps)]

    def rate(self, step: int) -> float:
        """Up quickly, then down to nothing in a straight line."""
        done, warm_up = (step - 0.5) / self.steps, self.tuned.warm_up
        return self.effort.rate * min(done / warm_up, (1 - done) / (1 - warm_up))

    def batch_end(self, start: int, rows: int) -> int:
        """Divides what is left of an epoch evenly, so that no batch is small."""
        batches = round((rows - start) / self.batch)
        return rows if batches < 2 else start + 16 * round((rows - start) / batches / 16)


def _checks(tuned: Hyperparameters, step: int, steps: int) -> tuple[int, ...]:
    """None where the budget allows too few passes over the rows to learn their noise."""
    checks = []
    while step <= tuned.last_check * steps:
        checks.append(step)
        step = round(step * tuned.check_growth)
    return tuple(checks) if len(checks) > 1 else ()
