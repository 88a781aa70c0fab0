"""Template filters: values as people read them."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from math import floor, log10
from typing import Any

import orjson
from markupsafe import Markup

METRICS = {  # in the order of their importance
    "cost": "Cost per row",  # a version that has costs gives up accuracy for it
    "accuracy": "Accuracy",
    "label_accuracy": "Accuracy per label",
    "roc_auc": "ROC AUC",
    "average_precision": "Average precision",
    "log_loss": "Log loss",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
}
SHARES = ("accuracy", "label_accuracy")
IN_USERS_UNITS = ("cost", "rmse", "mae")
USES = {  # how a column is learnt from, or why it is not
    "number": "learnt as a quantity",
    "category": "learnt as categories",
    "text": "learnt as free text, if its words tell of the target",
    "boolean": "learnt as yes or no",
    "datetime": "learnt as a point in time",
    "time_of_day": "learnt as a time of day",
    "constant": "left out: it never varies",
    "identifier": "left out: nearly every row has its own value",
    "row_number": "left out: it seems to number the rows",
    "id": "left out: it is the id",
}
NOTHING = "\N{EN DASH}"


def metrics_of(metrics: Mapping[str, Any]) -> list[str]:
    return [name for name in METRICS if metrics.get(name) is not None]


def headline(metrics: Mapping[str, Any] | None) -> str | None:
    return next(iter(metrics_of(metrics or {})), None)


def score(value: float | None, metric: str) -> str:
    if metric in SHARES:
        return share(value)
    return number(value) if value is None or metric in IN_USERS_UNITS else f"{value:z,.3f}"


def share(value: float | None) -> str:
    """Never rounds to all or to none what is not."""
    if value is None:
        return NOTHING
    if 0 < value < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < value < 1 else f"{value:.1%}"


def number(value: object, digits: int = 4) -> str:
    match value:
        case None:
            return NOTHING
        case int():
            return f"{value:,}"
        case float():
            is_long = 10 ** (digits - 1) <= abs(value) < 1e12
            return f"{value:,.0f}" if is_long else f"{value:,.{digits}g}"
    return str(value)


def spread(values: Sequence[object]) -> list[str]:
    """A column's least, middle and greatest value. A whole number may be a year or a code."""
    numbers = [value for value in values if isinstance(value, int | float)] or [0]
    size, reach = max(map(abs, numbers)), max(numbers) / 2 - min(numbers) / 2
    digits = min(4 + floor(log10(size / reach)), 15) if reach else 15
    return [number(value, digits) if isinstance(value, float) else label(value) for value in values]


def changes(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count) or "no change"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.{1 if seconds < 0.01 else 0}f} ms"
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"


def label(value: object) -> str:
    """As the API spells it, without the quotes."""
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def moment(at: datetime) -> Markup:
    """The page's script keeps its text relative to now."""
    markup = Markup('<time datetime="{0:%FT%T.%fZ}" title="{0:%F %T} UTC">{0:%F %R} UTC</time>')
    return markup.format(at)


def breakable(name: str) -> Markup:
    """Lets a long snake_case name wrap between its words."""
    return Markup("_<wbr>").join(name.split("_"))


def to_field(text: str) -> str:
    """A browser would drop or change a line break, so such text is shown as JSON writes it."""
    is_plain = text.isprintable() and text == text.strip() and from_field(text) == text
    return text if is_plain else orjson.dumps(text).decode()


def from_field(text: str) -> str:
    with suppress(orjson.JSONDecodeError):
        return str(orjson.loads(text)) if text.startswith('"') else text
    return text


FILTERS = {
    "metric_name": METRICS.get,
    "use": USES.get,
    "shell_quoted": shlex.quote,
    **{f.__name__: f for f in (metrics_of, headline, score, share, number, counted)},
    **{f.__name__: f for f in (spread, changes, duration, label, moment, breakable, to_field)},
}
