"""Whether a new version should replace the champion, and why."""

from math import hypot

import numpy as np
from msgspec.structs import replace

from spanfit.learning.problem import Task
from spanfit.modeling.artifact.predictor import Predictor
from spanfit.modeling.artifact.summary import Record, Summary
from spanfit.modeling.artifact.version import DamagedVersion, TrainedVersion
from spanfit.modeling.evaluation.paired import PairedLosses
from spanfit.modeling.features.selected_rows import alike
from spanfit.modeling.gate.comparison import Comparison
from spanfit.modeling.training.candidate import Candidate

SIGNIFICANT = 2.0  # standard errors
CERTAIN = 3.0
FAR_LOWER = 0.75  # of the constant guess's loss: beyond chance, whatever a few outliers do
SLIGHTLY_HIGHER = 1.02  # times the champion's loss; on enough rows, even a seed is significant
FEWEST_NEW_ROWS = 5
FEWEST_OF_A_CLASS = 10

_BREAKS_CALLERS = (
    "It would break the champion's callers: {}. Once they are ready, move the alias yourself."
)
_METRIC_NAMES = {
    "log_loss": "log loss",
    "error_rate": "error rate",
    "rmse": "RMSE",
    "scaled_rmse": "RMSE in standard deviations",
}


class Verdict(Record, frozen=True):
    """The gate's decision. The three scores are in `metric`, on `rows` rows; lower is better."""

    promoted: bool
    reason: str
    passed: bool  # on its merits, which `promote: always` and `never` overrule
    champion_version: int | None = None
    metric: str | None = None
    challenger: float | None = None
    champion: float | None = None
    baseline: float | None = None
    rows: int = 0
    new_rows: int | None = None  # labelled, since the champion was trained


def judge(candidate: Candidate, champion: TrainedVersion | DamagedVersion | None) -> Verdict:
    promote = candidate.version.spec.promote
    if champion is None:
        verdict = _verdict(True, "The model had no champion.")
    elif isinstance(champion, DamagedVersion):
        verdict = _against_damaged(candidate.version.summary, champion)
    else:
        verdict = _on_merits(candidate, champion, thorough=promote == "if_better")
    verdict = replace(verdict, champion_version=champion.number if champion else None)
    if promote == "if_better":
        return verdict
    reason = f"`promote` is `{promote}`. {verdict.reason}"
    return replace(verdict, promoted=promote == "always", reason=reason)


def after_erasure(verdict: Verdict, candidate: Candidate) -> Verdict:
    """For a full retraining of a champion that has learnt rows which were erased since."""
    if verdict.promoted or candidate.version.spec.promote == "never":
        return verdict
    reason = f"The champion holds erased rows, so it takes over regardless. {verdict.reason}"
    return replace(verdict, promoted=True, reason=reason)


def _verdict(passed: bool, reason: str) -> Verdict:
    return Verdict(passed, reason, passed)


def _against_damaged(own: Summary, champion: DamagedVersion) -> Verdict:
    reason = f"The champion, version {champion.number}, is damaged, so the two were not compared."
    if champion.can_predict and (breakage := _changed_interface(own, champion.summary)):
        return _verdict(False, f"{reason} It still predicts. {_BREAKS_CALLERS.format(breakage)}")
    return _verdict(True, reason)


def _on_merits(candidate: Candidate, champion: TrainedVersion, *, thorough: bool) -> Verdict:
    challenger = candidate.version
    breakage = _changed_interface(challenger.summary, champion.summary)
    if breakage := breakage or _changed_type(challenger.predictor, champion.predictor):
        return _verdict(False, _BREAKS_CALLERS.format(breakage))
    exact = challenger.summary.training.truth_table and challenger.summary.metrics.accuracy == 1
    memorise = challenger.spec.learner.memorises and champion.spec.learner.memorises
    if exact or (memorise and not challenger.spec.holdout):
        return _verdict(True, "It is a rebuild, which reproduces the rows as they are now.")
    comparison = Comparison.of(candidate, champion, thorough=thorough)
    if comparison is None:
        return _verdict(True, "Too few rows are held out to compare it with the champion.")
    objection = _broken_feature(comparison) or _broken_labels(comparison) or _no_skill(comparison)
    passed, reason = (False, objection) if objection else _against_champion(comparison)
    paired, alone = comparison.against_champion, comparison.against_constant
    if paired is not None:
        alone = alone.take(comparison.shared)
    return replace(
        _verdict(passed, reason + _rare_class(comparison)),
        metric=comparison.metric,
        challenger=comparison.score(alone.own),
        champion=None if paired is None else comparison.score(paired.other),
        baseline=comparison.score(alone.other),
        rows=len(alone),
        new_rows=len(comparison.new_rows),
    )


def _changed_interface(new: Summary, old: Summary) -> str | None:
    if new.targets != old.targets:
        return f"its target is {_listed(new.targets)}, not {_listed(old.targets)}"
    if new.task is not old.task:
        return f"its task is {new.task}, not {old.task}"
    sent = set(old.required)
    if needed := [name for name in new.required if name not in sent]:
        return f"it requires the new input {_listed(needed)}"
    return None


def _changed_type(new: Predictor, old: Predictor) -> str | None:
    before = {column.name: column for column in (*old.columns, *old.targets)}
    for column in (*new.columns, *new.targets):
        if column.name in before and not alike(column, before[column.name]):
            return f"{column.name!r} is of type {column.type}, not {before[column.name].type}"
    return None


def _broken_feature(comparison: Comparison) -> str | None:
    """A blanked column lowers both scores here, though callers still send it to the champion."""
    now = comparison.challenger.version.fingerprint.score
    before = comparison.champion.version.fingerprint.score if comparison.champion else None
    if now is None or before is None or not (stuck := comparison.stuck_features()):
        return None
    if now.relative - before.relative < SIGNIFICANT * hypot(
        now.relative_error, before.relative_error
    ):
        return None
    return (
        f"The values of {_listed(stuck)} are now all the same, or all missing, and without them it "
        "scores clearly below what the champion did. Check the data."
    )


def _broken_labels(comparison: Comparison) -> str | None:
    """On noise, a model that knows nothing beats a good and confident one.

    So when the champion fails on the new rows, and its outputs no longer even rise and fall with
    their labels, the challenger must show that those labels can be learnt.
    """
    if (trials := comparison.champion_on_new_rows()) is None:
        return None
    champion, association = trials
    if champion.t_statistic > -SIGNIFICANT or association.t_statistic > CERTAIN:
        return None
    # Both, because a relabelled row is new only if its label changed, which is a biased sample.
    tests = [comparison.challenger_on_new_rows(), comparison.against_constant]
    failed = [pair for pair in tests if len(pair) >= FEWEST_NEW_ROWS and not _clearly_lower(pair)]
    if not failed:
        return None
    return (
        f"The labels of the {len(comparison.new_rows):,} new rows look like noise. The champion "
        f"does worse on them than a constant guess ({_scores(comparison, champion)}), and the new "
        f"version does not do clearly better than that guess ({_scores(comparison, failed[0])})."
    )


def _clearly_lower(pair: PairedLosses) -> bool:
    return pair.t_statistic > SIGNIFICANT or bool(pair.own.mean() < FAR_LOWER * pair.other.mean())


def _no_skill(comparison: Comparison) -> str | None:
    pair = comparison.against_constant
    if pair.t_statistic > 0 or comparison.errs_less_than_constant():
        return None
    # The newest rows may have a new level, which the served network has learnt since.
    if (
        comparison.ordered
        and comparison.against_shuffled(
            comparison.rows, comparison.outputs, comparison.truth
        ).t_statistic
        > CERTAIN
    ):
        return None
    return f"It is no better than a constant guess ({_scores(comparison, pair, _how(comparison))})."


def _against_champion(comparison: Comparison) -> tuple[bool, str]:
    pair = comparison.against_champion
    if pair is None:
        obstacle = (
            "The champion cannot read this table"
            if comparison.champion is None
            else "Too few rows are new to both versions to compare them"
        )
        pair = comparison.against_constant
        skill = (
            "beats" if pair.t_statistic > 0 else "follows the labels, though it scores worse than"
        )
        scores = _scores(comparison, pair, _how(comparison))
        return True, f"{obstacle}, and it {skill} a constant guess ({scores})."
    scores = _scores(comparison, pair, "that neither trained on")
    if pair.t_statistic > 0:
        return True, f"It beats the champion ({scores})."
    if not len(comparison.new_rows):
        return False, f"It has no newer rows than the champion, and does not beat it ({scores})."
    t_statistic = (pair.in_stretches() if comparison.ordered else pair).t_statistic
    if t_statistic > -SIGNIFICANT or pair.own.mean() < SLIGHTLY_HIGHER * pair.other.mean():
        return True, f"It has newer rows, and is not significantly worse ({scores})."
    constant = comparison.against_constant.take(comparison.shared).other
    if comparison.ordered and pair.other.mean() > constant.mean():
        return True, f"Neither version foresaw the newest rows ({scores}), and it has learnt them."
    return False, f"It is significantly worse than the champion ({scores})."


def _rare_class(comparison: Comparison) -> str:
    labels = comparison.challenger.version.predictor.labels
    if labels.task is not Task.CLASSIFICATION or not labels.classes:
        return ""
    truth = comparison.truth[comparison.shared] if comparison.against_champion else comparison.truth
    counts = np.bincount(truth, minlength=labels.outputs)
    if counts.min() >= FEWEST_OF_A_CLASS:
        return ""
    return (
        f" The class {labels.classes[counts.argmin()]!r} has only {counts.min()} of the compared "
        "rows, too few to judge by."
    )


def _scores(comparison: Comparison, pair: PairedLosses, which: str = "") -> str:
    own, other = comparison.score(pair.own), comparison.score(pair.other)
    name, style = _METRIC_NAMES[comparison.metric], ",.0f" if 1e3 <= own < 1e12 else ".4g"
    return f"{name} {own:{style}} against {other:{style}}, on {len(pair):,} rows {which}".rstrip()


def _how(comparison: Comparison) -> str:
    return "by cross-validation" if comparison.cross_validated else "held out"


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    return ", ".join(map(repr, names[:3])) + more
