"""Whether a new version should replace the champion, and why."""

from math import hypot

import numpy as np
from msgspec.structs import replace

from spanfit.learning.problem import Task
from spanfit.modeling.artifact.summary import Record, Summary
from spanfit.modeling.artifact.version import DamagedVersion, TrainedVersion
from spanfit.modeling.drift.report import NewRows
from spanfit.modeling.evaluation.paired import PairedLosses
from spanfit.modeling.evaluation.version_on_data import VersionOnData
from spanfit.modeling.evaluation.wording import distinct_figures, listed
from spanfit.modeling.gate import noise
from spanfit.modeling.gate.comparison import Comparison
from spanfit.modeling.gate.interface import added_input, changed_target, changed_type
from spanfit.modeling.training.candidate import Candidate

SIGNIFICANT = 2.0  # standard errors
CERTAIN = 3.0
# The share of the champion's skill that a retraining may lack on the same rows: what another seed
# may cost, and more the more is new, because those rows then say less of the rows to come.
TOLERANCE = 0.05
RELABELLED_SHARE = 0.05
FEWEST_OF_A_CLASS = 10

_BREAKS_CALLERS = (
    "It would break the champion's callers: {}. Once they are ready, move the alias yourself."
)
_FAIR = "that neither trained on"
_METRIC_NAMES = {
    "log_loss": "log loss",
    "error_rate": "error rate",
    "cost": "cost",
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
    breakage = changed_target(own, champion.summary) or added_input(own, champion.summary)
    if champion.can_predict and breakage:
        return _verdict(False, f"{reason} It still predicts. {_BREAKS_CALLERS.format(breakage)}")
    return _verdict(True, reason)


def _on_merits(candidate: Candidate, champion: TrainedVersion, *, thorough: bool) -> Verdict:
    challenger = candidate.version
    breakage = changed_target(challenger.summary, champion.summary)
    if breakage := breakage or changed_type(challenger.predictor, champion.predictor):
        return _verdict(False, _BREAKS_CALLERS.format(breakage))
    verdict = _compared(candidate, champion, thorough=thorough)
    if breakage := added_input(challenger.summary, champion.summary):
        reason = f"{_BREAKS_CALLERS.format(breakage)} {verdict.reason}"
        return replace(verdict, promoted=False, passed=False, reason=reason)
    return verdict


def _compared(candidate: Candidate, champion: TrainedVersion, *, thorough: bool) -> Verdict:
    challenger = candidate.version
    exact = challenger.summary.training.truth_table and challenger.summary.metrics.accuracy == 1
    memorise = challenger.spec.learner.memorises and champion.spec.learner.memorises
    if exact or (memorise and not challenger.spec.holdout):
        return _verdict(True, "It is a rebuild, which reproduces the rows as they are now.")
    comparison = Comparison.of(candidate, champion, thorough=thorough)
    if comparison is None:
        return _verdict(True, "Too few rows are held out to compare it with the champion.")
    objection = _bad_data(comparison) or _no_skill(comparison) or _worse(comparison)
    # Costs decide where they differ, but they are too noisy to excuse a clearly worse loss.
    by_cost = None if objection else comparison.by_cost()
    if by_cost and (costs := by_cost.against_champion) and not costs.is_tie:
        comparison, objection = by_cost, _worse(by_cost)
    passed, reason = (False, objection) if objection else _standing(comparison)
    paired = comparison.against_champion
    alone = comparison.against_constant.take(comparison.shared)
    return replace(
        _verdict(passed, reason + _rare_class(comparison)),
        metric=comparison.metric,
        challenger=comparison.score(alone.own),
        champion=None if paired is None else comparison.score(paired.other),
        baseline=comparison.score(alone.other),
        rows=len(alone),
        new_rows=comparison.new_rows,
    )


def _bad_data(comparison: Comparison) -> str | None:
    champion = comparison.champion
    if champion is None or champion.version.let_in:
        return None
    return _noisy_labels(comparison, champion) or _damaged_rows(comparison, champion)


def _noisy_labels(comparison: Comparison, champion: VersionOnData) -> str | None:
    """Labels on which the champion has no skill are a real change only if they can be learnt."""
    rows = NewRows(champion).labelled
    if count := champion.version.suspect_rows:
        rows = rows[champion.data.stored_last(count)[rows]]
    is_suspect = noise.suspicion(champion, rows) > noise.BROKEN
    if not is_suspect or comparison.on_more_rows().association(rows) > CERTAIN:
        return None
    return (
        f"The labels of {champion.data.count(rows):,} new rows look like noise: neither it nor "
        "the champion predicts them better than a constant guess. They will be set aside once "
        'sound rows follow. If they are right, retrain with {"let_in": true}.'
    )


def _damaged_rows(comparison: Comparison, champion: VersionOnData) -> str | None:
    """Damage to the old rows lowers both scores here, though callers are served as well as ever."""
    has_lost = has_lost_skill(comparison.challenger.version, champion.version)
    if has_lost and (stuck := comparison.stuck_features()):
        return (
            f"The values of {listed(stuck)} are now all the same, or all missing, and without them "
            "it scores clearly below what the champion did. Check the data."
        )
    relabelled = champion.data.count(champion.corrected)
    if relabelled >= RELABELLED_SHARE * champion.data.total and (
        has_lost or comparison.association(comparison.rows) < CERTAIN
    ):
        return (
            f"The labels of {relabelled:,} rows have changed, and look like noise: it is much "
            "nearer to a constant guess than the champion was. Check the data."
        )
    return None


def has_lost_skill(challenger: TrainedVersion, champion: TrainedVersion) -> bool:
    """Each on the holdout that it had when it was trained."""
    now, before = challenger.fingerprint.score, champion.fingerprint.score
    if now is None or before is None:
        return False
    chance = SIGNIFICANT * hypot(now.relative_error, before.relative_error)
    return now.relative - before.relative > max(chance, TOLERANCE * (1 - before.relative))


def _no_skill(comparison: Comparison) -> str | None:
    """Predictions that follow the labels have skill, even if the rows have moved to a new level."""
    pair = comparison.against_constant
    # On a small holdout a weak model often fails to show it, and a few new rows do not change that.
    is_much_the_same = comparison.is_retraining and 0 < comparison.new_share < 0.5
    if pair.t_statistic > -CERTAIN * is_much_the_same:
        return None
    if comparison.association(comparison.rows) > SIGNIFICANT:
        return None
    return f"It is no better than a constant guess ({_scores(comparison, pair, _how(comparison))})."


def _worse(comparison: Comparison) -> str | None:
    if (pair := comparison.against_champion) is None:
        return None
    alone = comparison.against_constant.take(comparison.shared)
    skill = alone.gain - pair.gain  # the champion's
    tolerated = skill * (TOLERANCE + (1 - TOLERANCE) * comparison.new_share)
    t_statistic = (pair.in_stretches() if comparison.ordered else pair).t_statistic
    if t_statistic > -CERTAIN or -pair.gain <= tolerated:
        return None
    # The network that was scored had to foresee the newest rows, and may have missed a turn that
    # the served one has learnt since. So there it only has to be no disaster.
    is_own_fit = comparison.challenger.version.summary.mode == "full"
    may_miss = is_own_fit and comparison.new_rows >= len(pair)
    is_tolerable = may_miss and alone.in_stretches().t_statistic > -CERTAIN
    if comparison.ordered and (skill <= 0 or is_tolerable):
        return None
    return f"It is significantly worse than the champion ({_scores(comparison, pair, _FAIR)})."


def _standing(comparison: Comparison) -> tuple[bool, str]:
    """Of a challenger that is not clearly worse."""
    champion, pair = comparison.champion, comparison.against_champion
    if champion is None or pair is None:
        obstacle = (
            "The champion cannot read this table"
            if champion is None
            else "Too few rows are new to both versions to compare them"
        )
        pair = comparison.against_constant
        skill = "beats" if pair.gain > 0 else "is not clearly worse than"
        scores = _scores(comparison, pair, _how(comparison))
        return True, f"{obstacle}, and it {skill} a constant guess ({scores})."
    scores = _scores(comparison, pair, _FAIR)
    if pair.gain > 0 and not pair.is_tie:
        return True, f"It beats the champion ({scores})."
    standing = "ties with" if pair.is_tie else "does not beat"
    if not comparison.is_retraining:
        return False, f"A changed spec has to win, and it {standing} the champion ({scores})."
    if comparison.new_rows:
        return True, f"It has newer rows, and is not significantly worse ({scores})."
    if comparison.labels.positive_class != champion.version.summary.positive:
        return True, f"It has another positive class, and is not significantly worse ({scores})."
    return False, f"It has no newer rows than the champion, and {standing} it ({scores})."


def _rare_class(comparison: Comparison) -> str:
    labels = comparison.challenger.version.predictor.labels
    if labels.task is not Task.CLASSIFICATION or not labels.classes:
        return ""
    counts = np.bincount(comparison.truth[comparison.shared], minlength=labels.outputs)
    if counts.min() >= FEWEST_OF_A_CLASS:
        return ""
    return (
        f" The class {labels.classes[counts.argmin()]!r} has only {counts.min()} of the compared "
        "rows, too few to judge by."
    )


def _scores(comparison: Comparison, pair: PairedLosses, which: str = "") -> str:
    own, other = comparison.score(pair.own), comparison.score(pair.other)
    figures = " against ".join(distinct_figures(own, own if pair.is_tie else other))
    return f"{_METRIC_NAMES[comparison.metric]} {figures}, on {len(pair):,} rows {which}".rstrip()


def _how(comparison: Comparison) -> str:
    return "by cross-validation" if comparison.cross_validated else "held out"
