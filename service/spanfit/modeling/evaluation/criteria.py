"""The metric by which two versions are compared, and each row's part in it."""

from spanfit.learning.networks.base import Outputs
from spanfit.learning.problem import Matrix, Task
from spanfit.modeling.artifact.version import TrainedVersion
from spanfit.modeling.evaluation.metrics import losses, mistakes, row_costs
from spanfit.modeling.features.costs import Costs
from spanfit.modeling.features.labels import Labels, Truth


def metric_for(challenger: TrainedVersion, champion: TrainedVersion) -> str:
    """Costs aside."""
    if challenger.predictor.task is Task.REGRESSION:
        return "rmse" if len(challenger.spec.targets) == 1 else "scaled_rmse"
    abstains = challenger.spec.learner.abstains or champion.spec.learner.abstains
    return "error_rate" if abstains else "log_loss"


def row_losses(
    metric: str,
    costs: Costs | None,
    labels: Labels,
    outputs: Outputs,
    truth: Truth,
    weights: Matrix | None,
) -> Matrix:
    """Their mean is the metric, or its square if that is an RMSE."""
    if metric == "cost" and costs:
        return row_costs(labels, outputs, truth, weights, costs)
    if metric == "error_rate":
        return (1.0 if weights is None else weights) * mistakes(labels.task, outputs, truth)
    units = labels.spread[0] ** 2 if metric == "rmse" else 1.0
    scaled: Matrix = units * losses(labels, outputs, truth, weights)
    return scaled
