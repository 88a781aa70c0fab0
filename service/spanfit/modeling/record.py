"""What is kept of a run: its metrics, its warnings, and what it remembers of its rows."""

import platform
from dataclasses import asdict, dataclass
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

import spanfit
from spanfit.learning.problem import Report, Task
from spanfit.modeling.algorithms import MEMORISERS
from spanfit.modeling.examples import Examples
from spanfit.modeling.features import REASONS
from spanfit.modeling.labels import Truth
from spanfit.modeling.memory import Memory, Origin, Score, Sketch
from spanfit.modeling.metrics import Metrics, constant_outputs, losses, measure
from spanfit.modeling.predictor import Outputs, Predictor
from spanfit.modeling.profile import Profile
from spanfit.modeling.sheet import spread_out
from spanfit.modeling.trained import Trained, scored_rows

PROFILED_ROWS = 5_000
PLOTTED_ROWS = 200
NEAR_PERFECT = 0.005  # of the constant guess's error
FEWEST_ROWS_TO_SUSPECT = 20


@dataclass(frozen=True, slots=True)
class Run:
    trial: Predictor  # has not seen the holdout
    final: Predictor  # is served: the same, unless it went on to learn from the holdout
    report: Report
    truth: Truth  # of the examples, in this network's classes
    seconds: float


def record(examples: Examples, run: Run, mode: str, reason: str) -> Trained:
    rows = np.arange(examples.trained if examples.held else 0, len(run.truth))
    rows = scored_rows(run.trial, rows)
    labels, truth = run.trial.labels, run.truth[rows]
    outputs = run.trial.outputs(examples.features.take(rows))
    metrics = {"on": "holdout" if examples.held else "training"} | measure(labels, outputs, truth)
    if labels.task is Task.REGRESSION:
        metrics["sample"] = _sample(outputs, truth)
    summary = {
        "algorithm": examples.spec["algorithm"],
        "task": labels.task.value,
        "mode": mode,
        "mode_reason": reason,
        "spec": examples.spec,
        "requested_spec": dict(examples.requested),
        "targets": [column.name for column in labels.columns],
        "features": run.final.layout.names,
        "optional": list(run.final.optional),
        "ignored": [
            {"name": name, "code": code.value, "reason": REASONS[code]}
            for name, code in examples.choice.ignored.items()
        ],
        "classes": labels.classes,
        "positive": labels.positive_class,
        "metrics": metrics,
        "training": _training(examples, run),
        "warnings": [*examples.warnings, *_warnings(examples, metrics), *run.report.warnings],
        "libraries": _libraries(),
    }
    score = _score(run.trial, outputs, truth) if examples.held else None
    origin = Origin(len(run.truth), score.relative if score else None)
    return Trained(None, summary, run.final, _remember(examples, run, score, origin))


def _remember(examples: Examples, run: Run, score: Score | None, origin: Origin) -> Memory:
    identity, places = examples.identity, examples.places
    sides = identity.sides(ordered=examples.spec["order_by"] is not None)
    profiled = examples.features.take(spread_out(np.arange(len(places)), PROFILED_ROWS))
    return Memory(
        identity.hashed,
        len(identity.contents),
        int(identity.contents.sum()),
        Sketch.of(identity.rows),
        Sketch.of(sides[places[: examples.trained]]),
        b"" if run.final is run.trial else run.trial.dump(),
        Profile.of(profiled),
        score,
        origin,
    )


def _score(predictor: Predictor, outputs: Outputs, truth: Truth) -> Score:
    labels = predictor.labels
    own = losses(labels.task, outputs, truth, labels.spread)
    constant = losses(labels.task, constant_outputs(labels, len(truth)), truth, labels.spread)
    mean, error = float(own.mean()), float(own.std() / len(own) ** 0.5)
    return Score(mean, error, relative=mean / max(float(constant.mean()), 1e-12))


def _sample(outputs: Outputs, truth: Truth) -> dict[str, list[float]]:
    """Some rows of the first target, to plot."""
    rows = spread_out(np.arange(len(truth)), PLOTTED_ROWS)
    return {"actual": truth[rows, 0].tolist(), "predicted": outputs.values[rows, 0].tolist()}


def _training(examples: Examples, run: Run) -> dict[str, Any]:
    report = run.report
    return {
        "seconds": run.seconds,
        "rows": examples.trained if run.final is run.trial else len(run.truth),
        "unlabelled_rows": len(examples.identity.contents) - len(run.truth),
        "truth_table": examples.truth_table,
        "epochs": report.epochs,
        "steps": report.steps,
        "hidden_units": report.hidden_units,
        "stopped_by": report.stopped_by,
        "history": [asdict(check) for check in report.history],
        **report.details,
    }


def _warnings(examples: Examples, metrics: Metrics) -> list[str]:
    if not examples.held:
        if examples.truth_table and (wrong := round(_error(metrics) * metrics["rows"])):
            return [
                f"The table is a complete truth table, and this version gets {wrong:,} of its rows "
                "wrong. 'cc2' fits any such table exactly."
            ]
        exact = examples.truth_table or examples.spec["algorithm"] in MEMORISERS
        if exact or examples.requested.get("holdout") == 0:
            return []
        return [
            "The table has too few distinct rows to hold some out. The metrics are measured on "
            "the training rows, and flatter the model."
        ]
    own, constant = _error(metrics), _error(metrics["baseline"])
    if own <= NEAR_PERFECT * constant and constant and metrics["rows"] >= FEWEST_ROWS_TO_SUSPECT:
        return [
            "The holdout score is nearly perfect. Check that no feature leaks the target: one that "
            "is computed from it, or known only afterwards. The version's feature importance "
            "shows which it relies on, and `ignore` leaves one out."
        ]
    name = "rmse" if "rmse" in metrics else "log_loss"
    if own >= constant and metrics[name] >= metrics["baseline"][name]:
        return ["On the holdout this version is no better than a constant guess."]
    return []


def _error(metrics: Metrics) -> float:
    error: float = metrics["rmse"] ** 2 if "rmse" in metrics else 1 - metrics["accuracy"]
    return error


@cache
def _libraries() -> dict[str, str]:
    own = {"spanfit": spanfit.__version__, "python": platform.python_version()}
    return own | {name: version(name) for name in ("numpy", "scipy", "polars", "safetensors")}
