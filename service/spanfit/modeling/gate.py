"""Whether a new version should replace the champion, and why."""

from dataclasses import asdict, dataclass, replace
from math import hypot
from typing import Any

import numpy as np

from spanfit.learning.problem import Task
from spanfit.modeling.algorithms import MEMORISERS
from spanfit.modeling.artifact import Artifact
from spanfit.modeling.contest import Contest, Pair
from spanfit.modeling.sheet import alike
from spanfit.modeling.trained import Trained
from spanfit.tables.table import Table

SIGNIFICANT = 2.0  # standard errors
CERTAIN = 3.0
FAR_LOWER = 0.75  # of the constant guess's loss: beyond chance, whatever a few outliers do
SLIGHTLY_HIGHER = 1.02  # times the champion's loss; on enough rows, even a seed is significant
FEWEST_NEW_ROWS = 5
FEWEST_OF_A_CLASS = 10

_METRIC_NAMES = {
    "log_loss": "log loss",
    "error_rate": "error rate",
    "rmse": "RMSE",
    "scaled_rmse": "RMSE in standard deviations",
}


@dataclass(frozen=True, slots=True)
class Verdict:
    promoted: bool
    reason: str
    passed: bool  # on its merits, which `promote: always` and `never` overrule
    champion_version: int | None = None
    metric: str | None = None  # lower is better
    challenger: float | None = None
    champion: float | None = None
    baseline: float | None = None
    rows: int = 0  # that those three scores were measured on
    new_rows: int | None = None  # labelled, since the champion was trained

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def judge(table: Table, challenger: Artifact, champion: Artifact | None, promote: str) -> Verdict:
    """`table` is the one that the challenger was trained on."""
    holder = Trained.open(champion) if champion else None
    return judge_opened(table, Trained.open(challenger), holder, promote)


def judge_opened(
    table: Table, challenger: Trained, champion: Trained | None, promote: str
) -> Verdict:
    if champion is None:
        verdict = _verdict(True, "The model had no champion.")
    else:
        verdict = _on_merits(table, challenger, champion, thorough=promote == "if_better")
        verdict = replace(verdict, champion_version=champion.version)
    if promote == "if_better":
        return verdict
    reason = f"`promote` is `{promote}`. {verdict.reason}"
    return replace(verdict, promoted=promote == "always", reason=reason)


def _verdict(passed: bool, reason: str) -> Verdict:
    return Verdict(passed, reason, passed)


def _on_merits(table: Table, challenger: Trained, champion: Trained, *, thorough: bool) -> Verdict:
    if breakage := _breakage(challenger, champion):
        return _verdict(
            False,
            f"It would break the champion's callers: {breakage}. Once they are ready, move the "
            "alias yourself.",
        )
    algorithms = {challenger.spec["algorithm"], champion.spec["algorithm"]}
    summary = challenger.summary
    exact = summary["training"]["truth_table"] and summary["metrics"]["accuracy"] == 1
    if exact or (algorithms <= MEMORISERS and not challenger.spec["holdout"]):
        return _verdict(True, "It is a rebuild, which reproduces the rows as they are now.")
    contest = Contest.hold(table, challenger, champion, thorough=thorough)
    if contest is None:
        return _verdict(True, "Too few rows are held out to compare it with the champion.")
    objection = _broken_feature(contest) or _broken_labels(contest) or _no_skill(contest)
    passed, reason = (False, objection) if objection else _duel(contest)
    duel, alone = contest.against_champion, contest.against_constant
    if duel is not None:
        alone = alone.take(contest.shared)
    return replace(
        _verdict(passed, reason + _rare_class(contest)),
        metric=contest.metric,
        challenger=contest.score(alone.own),
        champion=None if duel is None else contest.score(duel.other),
        baseline=contest.score(alone.other),
        rows=len(alone),
        new_rows=len(contest.new_rows),
    )


def _breakage(challenger: Trained, champion: Trained) -> str | None:
    new, old = challenger.predictor, champion.predictor
    if challenger.targets != champion.targets:
        return f"its target is {_listed(challenger.targets)}, not {_listed(champion.targets)}"
    if new.task is not old.task:
        return f"its task is {new.task}, not {old.task}"
    before = {column.name: column for column in (*old.columns, *old.targets)}
    for column in (*new.columns, *new.targets):
        if column.name in before and not alike(column, before[column.name]):
            return f"{column.name!r} is of type {column.type}, not {before[column.name].type}"
    sent = set(old.layout.names) - set(old.optional)
    if needed := [n for n in new.layout.names if n not in sent and n not in new.optional]:
        return f"it requires the new input {_listed(needed)}"
    return None


def _broken_feature(contest: Contest) -> str | None:
    """An export that blanks a column hobbles both versions here, but not the champion in use."""
    now = contest.challenger.version.memory.score
    before = contest.champion.version.memory.score if contest.champion else None
    if now is None or before is None or not (stuck := contest.stuck_features()):
        return None
    if now.relative - before.relative < SIGNIFICANT * hypot(
        now.relative_error, before.relative_error
    ):
        return None
    return (
        f"The values of {_listed(stuck)} are now all the same, or all missing, and without them it "
        "scores clearly below what the champion did. Check the data."
    )


def _broken_labels(contest: Contest) -> str | None:
    """On noise, a model that knows nothing beats a good and confident one.

    So when the champion fails on the new rows, and its outputs no longer even rise and fall with
    their labels, the challenger must show that those labels can be learnt.
    """
    if (trials := contest.champion_on_new_rows()) is None:
        return None
    champion, association = trials
    if champion.lead > -SIGNIFICANT or association.lead > CERTAIN:
        return None
    # Both, because a relabelled row is new only if its label changed, which is a biased sample.
    tests = [contest.challenger_on_new_rows(), contest.against_constant]
    failed = [pair for pair in tests if len(pair) >= FEWEST_NEW_ROWS and not _clearly_lower(pair)]
    if not failed:
        return None
    return (
        f"The labels of the {len(contest.new_rows):,} new rows look like noise. The champion does "
        f"worse on them than a constant guess ({_scores(contest, champion)}), and the new version "
        f"does not do clearly better than that guess ({_scores(contest, failed[0])})."
    )


def _clearly_lower(pair: Pair) -> bool:
    return pair.lead > SIGNIFICANT or bool(pair.own.mean() < FAR_LOWER * pair.other.mean())


def _no_skill(contest: Contest) -> str | None:
    pair = contest.against_constant
    if pair.lead > 0 or contest.errs_less_than_constant():
        return None
    # The newest stretch can sit at a level that no model foresaw. The served one has learnt it.
    if contest.ordered and contest.against_shuffled(contest.outputs, contest.truth).lead > CERTAIN:
        return None
    return f"It is no better than a constant guess ({_scores(contest, pair, _how(contest))})."


def _duel(contest: Contest) -> tuple[bool, str]:
    pair = contest.against_champion
    if pair is None:
        obstacle = (
            "The champion cannot read this table"
            if contest.champion is None
            else "Too few rows are new to both versions to compare them"
        )
        pair = contest.against_constant
        skill = "beats" if pair.lead > 0 else "follows the labels, though it scores worse than"
        scores = _scores(contest, pair, _how(contest))
        return True, f"{obstacle}, and it {skill} a constant guess ({scores})."
    scores = _scores(contest, pair, "that neither trained on")
    if pair.lead > 0:
        return True, f"It beats the champion ({scores})."
    if not len(contest.new_rows):
        return False, f"It has no newer rows than the champion, and does not beat it ({scores})."
    lead = (pair.in_stretches() if contest.ordered else pair).lead
    if lead > -SIGNIFICANT or pair.own.mean() < SLIGHTLY_HIGHER * pair.other.mean():
        return True, f"It has newer rows, and is not significantly worse ({scores})."
    return False, f"It is significantly worse than the champion ({scores})."


def _rare_class(contest: Contest) -> str:
    labels = contest.challenger.version.predictor.labels
    if labels.task is not Task.CLASSIFICATION or not labels.classes:
        return ""
    truth = contest.truth[contest.shared] if contest.against_champion else contest.truth
    counts = np.bincount(truth, minlength=labels.outputs)
    if counts.min() >= FEWEST_OF_A_CLASS:
        return ""
    return (
        f" The class {labels.classes[counts.argmin()]!r} has only {counts.min()} of the compared "
        "rows, too few to judge by."
    )


def _scores(contest: Contest, pair: Pair, which: str = "") -> str:
    own, other = contest.score(pair.own), contest.score(pair.other)
    name, style = _METRIC_NAMES[contest.metric], ",.0f" if 1e3 <= own < 1e12 else ".4g"
    return f"{name} {own:{style}} against {other:{style}}, on {len(pair):,} rows {which}".rstrip()


def _how(contest: Contest) -> str:
    return "by cross-validation" if contest.cross_validated else "held out"


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    return ", ".join(map(repr, names[:3])) + more
