"""From a table and a spec to a version, and the gate's verdict on it."""

from dataclasses import dataclass
from time import perf_counter

from spanfit.learning.problem import Progress, Report
from spanfit.modeling.algorithms import MEMORISERS
from spanfit.modeling.artifact import Artifact
from spanfit.modeling.examples import Examples, prepare
from spanfit.modeling.fitting import fit, solve_again
from spanfit.modeling.gate import Verdict, judge_opened
from spanfit.modeling.layout import Layout
from spanfit.modeling.predictor import Predictor
from spanfit.modeling.record import Run, record
from spanfit.modeling.spec import Spec, check_spec
from spanfit.modeling.trained import Trained
from spanfit.tables.table import Table


@dataclass(frozen=True, slots=True)
class Outcome:
    artifact: Artifact
    verdict: Verdict


def train(table: Table, spec: Spec, champion: Artifact | None, progress: Progress) -> Outcome:
    started = perf_counter()
    check_spec(spec, table.columns, table.frame.height)
    holder = Trained.open(champion) if champion else None
    examples = prepare(table, spec, holder, retrain=False)
    run = run_in_full(examples, progress, started)
    challenger = record(examples, run, "full", "It was trained from the start, as `train` does.")
    promote = examples.spec["promote"]
    del examples  # the gate reads the table again, and a large one should not be held twice
    return Outcome(challenger.close(), judge_opened(table, challenger, holder, promote))


def run_in_full(examples: Examples, progress: Progress, started: float) -> Run:
    """With `order_by`, twice. Solving only the output layer again left bike sharing 15% worse."""
    share = 0.5 if examples.learns_holdout else 1.0
    trial, report = _fit_first(examples.trained, examples, lambda done: progress(share * done))
    final = trial
    if examples.learns_holdout:
        rows = len(examples.truth)
        final, report = _fit_first(rows, examples, lambda done: progress((1 + done) / 2))
    return Run(trial, final, report, examples.truth, perf_counter() - started)


def run_refresh(examples: Examples, champion: Trained, started: float) -> Run:
    """The trial starts from the champion's own, whose hidden layers have not seen the holdout."""
    rows, truth = slice(examples.trained), champion.predictor.labels.truth(examples.targets)
    layers = champion.trial if examples.learns_holdout else champion.predictor
    trial, report = solve_again(layers, examples.features.take(rows), truth[rows])
    final = trial
    if examples.learns_holdout:
        final, report = solve_again(champion.predictor, examples.features, truth)
    return Run(trial, final, report, truth, perf_counter() - started)


def _fit_first(rows: int, examples: Examples, progress: Progress) -> tuple[Predictor, Report]:
    choice, spec, cells = examples.choice, examples.spec, examples.features.take(slice(rows))
    every_level = spec["algorithm"] in MEMORISERS
    truth = examples.truth[:rows]
    targets = examples.labels.targets(truth)
    layout = Layout.learn(
        examples.columns, cells, targets, choice.optional, choice.idle, every_level=every_level
    )
    return fit(
        layout, examples.labels, cells, truth, spec, progress, truth_table=examples.truth_table
    )
