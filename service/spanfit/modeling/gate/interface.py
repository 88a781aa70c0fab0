"""Whether the champion's callers could use another version as they are."""

from spanfit.modeling.artifact.predictor import Predictor
from spanfit.modeling.artifact.summary import Summary
from spanfit.modeling.evaluation.wording import listed
from spanfit.modeling.features.selected_rows import alike


def changed_target(new: Summary, old: Summary) -> str | None:
    if new.targets != old.targets:
        return f"its target is {listed(new.targets)}, not {listed(old.targets)}"
    if new.task is not old.task:
        return f"its task is {new.task}, not {old.task}"
    return None


def added_input(new: Summary, old: Summary) -> str | None:
    sent = set(old.required)
    needed = [name for name in new.required if name not in sent]
    return f"it requires the new input {listed(needed)}" if needed else None


def changed_type(new: Predictor, old: Predictor) -> str | None:
    before = {column.name: column for column in (*old.columns, *old.targets)}
    for column in (*new.columns, *new.targets):
        if column.name in before and not alike(column, before[column.name]):
            return f"{column.name!r} is of type {column.type}, not {before[column.name].type}"
    return None
