"""Training on a small table, which can neither spare rows for good nor do without weight decay.

It first trains on two thirds of the rows while a decay fades, so that the best epoch also names
the best decay. From that epoch's network, it then goes on with every row.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from spanfit.learning.monitored.backprop import Layers
from spanfit.learning.monitored.step_rules import StepRule, diverged
from spanfit.learning.monitored.stopping import Learner, TrainerResult
from spanfit.learning.monitored.validation import FEWEST_ROWS, Validation
from spanfit.learning.networks.base import SolvableNetwork
from spanfit.learning.problem import Matrix

MOST_ROWS = 1000
FIRST_DECAY = 12.0
DECAY_PER_VARIANCE = 0.6  # few or faint inputs need large weights, which more would crush
DECAY_PER_ROW = 0.07  # more could make the steps unstable
HALF_LIFE = 20  # epochs
FADED = 6 * HALF_LIFE  # until this epoch, a plateau may be the decay's doing
LEAD = 15  # epochs: more rows need a little less decay
FINAL_EPOCHS = 100


class DecaySearch(Validation):
    one_row_in = 3
    least_reviews = FADED
    _best_epoch: int
    _best_weights: Matrix

    @staticmethod
    def suits(rows: int, max_epochs: int) -> bool:
        return FEWEST_ROWS <= rows <= MOST_ROWS and max_epochs >= FADED + FINAL_EPOCHS

    def review(self, learner: Learner, epoch: int, *, solve: bool) -> bool:
        best, settled = self._stopping.best, super().review(learner, epoch, solve=solve)
        if self._best is not best:
            assert isinstance(learner, Layers)
            self._best_epoch, self._best_weights = epoch, learner.weights.copy()
        return settled

    def decay(self, epoch: int) -> float:
        return float(self._first_decay * 0.5 ** (epoch / HALF_LIFE))

    @cached_property
    def _first_decay(self) -> float:
        variance = float(self.inputs.var(axis=0).sum())
        return min(FIRST_DECAY, DECAY_PER_VARIANCE * variance, DECAY_PER_ROW * len(self.inputs))

    @np.errstate(over="ignore", invalid="ignore")  # a run that overflows is caught below
    def finish(
        self,
        searched: TrainerResult,
        layers: Layers,
        step: StepRule,
        rng: np.random.Generator,
        batches: int,
    ) -> TrainerResult:
        """`layers` holds every row. Having seen the validation rows, it must do better on them."""
        layers.decay = self.decay(self._best_epoch + LEAD)
        # Strong decay leaves units dead or alike, and some of the random start revives them.
        layers.weights *= min(layers.decay, 1)
        layers.weights += self._best_weights
        for _ in range(FINAL_EPOCHS):
            layers.run_epoch(step, batches, rng)
        if diverged(layers.weights):
            return searched
        network: SolvableNetwork = layers.network()
        if self._best.solved:
            network = self._solve(network, *self._all)
        if self._loss(network.predict(self._held_inputs)) < self._stopping.best_loss:
            return replace(searched, network=network)
        return searched
