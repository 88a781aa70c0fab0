"""What a user may ask of a training, and what is wrong with it before any row is read."""

from collections.abc import Mapping, Sequence
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from spanfit.errors import InvalidError, near_miss
from spanfit.learning.problem import Task
from spanfit.modeling.algorithms import ALGORITHMS, MEMORISERS
from spanfit.modeling.described import choice, real, whole
from spanfit.modeling.tasks import settled_task
from spanfit.tables.table import Column, ColumnType

Spec = Mapping[str, Any]

DEFAULT_TIME_LIMIT = 600
DEFAULT_HOLDOUT = 0.1
LONGEST_TIME_LIMIT = 7 * 24 * 3600


def _promote() -> fields.String:
    return choice(
        "When the new version becomes the champion. By default `if_better`: when the gate agrees.",
        ["if_better", "always", "never"],
    )


def _check_target(target: object) -> None:
    names = target if isinstance(target, list) else [target]
    if not names or not all(isinstance(name, str) for name in names):
        raise ValidationError("Give the name of a column, or a list of names.")


def _check_label(label: object) -> None:
    if not isinstance(label, str | int | float):
        raise ValidationError("Give one of the target's values.")


class SpecSchema(Schema):
    """Loads only what was asked for, so that a retraining can settle the rest afresh."""

    dataset = fields.String(required=True, metadata={"description": "The dataset to learn from."})
    revision = whole("A revision of the dataset. By default the newest.", 1)
    target = fields.Raw(
        required=True,
        validate=_check_target,
        metadata={
            "description": "The column to predict, or a list: several numbers, or a binary vector.",
            "oneOf": [
                {"type": "string"},
                {"type": "array", "items": {"type": "string"}, "minItems": 1},
            ],
        },
    )
    task = choice("By default inferred from the target.", [task.value for task in Task])
    positive = fields.Raw(
        validate=_check_label,
        metadata={
            "description": "The class of interest among two. By default the true, yes or 1 class, "
            "or else the rarer.",
            "type": ["string", "number", "boolean"],
        },
    )
    features = fields.List(
        fields.String(),
        validate=validate.Length(min=1),
        metadata={"description": "The inputs. By default all but identifiers and constants."},
    )
    ignore = fields.List(fields.String(), metadata={"description": "Columns to leave out."})
    algorithm = choice("By default `auto`.", list(ALGORITHMS))
    options = fields.Dict(keys=fields.String(), metadata={"description": "The algorithm's own."})
    holdout = real(
        f"The share of rows kept back for metrics and the gate. By default "
        f"{DEFAULT_HOLDOUT}, or 0 for `cc1`, `cc2` and tables too small to spare rows.",
        validate.Range(0, 0.9),
    )
    window = whole("Use only this many of the newest rows.", 2)
    order_by = fields.String(
        metadata={"description": "A time column. It defines the newest rows, which are held out."}
    )
    key = fields.String(
        metadata={"description": "An entity column. Its rows stay on one side of the holdout."}
    )
    promote = _promote()
    seed = whole("The same data, spec and seed give the same weights. By default 0.", 0)
    time_limit = real(
        f"Seconds until the job fails. By default {DEFAULT_TIME_LIMIT}.",
        validate.Range(0, LONGEST_TIME_LIMIT, min_inclusive=False),
    )
    tags = fields.Dict(
        keys=fields.String(),
        values=fields.String(),
        metadata={"description": "Labels of your own for the version."},
    )

    @validates_schema
    def _check_together(self, spec: Spec, **_: Any) -> None:
        if "features" in spec and "ignore" in spec:
            raise ValidationError("Give either `features` or `ignore`, not both.", "ignore")
        try:
            _options(spec)
        except ValidationError as error:
            raise ValidationError({"options": error.messages}) from error


class RetrainSchema(Schema):
    mode = choice(
        "`refresh` keeps the hidden layers and solves the output layer again; `full` trains from "
        "the start; `auto`, the default, refreshes unless that would not do.",
        ["auto", "refresh", "full"],
    )
    window = whole(
        "Use only this many of the newest rows; null for all. By default as the champion did.",
        2,
        allow_none=True,
    )
    promote = _promote()


def target_names(spec: Spec) -> list[str]:
    target = spec["target"]
    return [target] if isinstance(target, str) else list(target)


def with_defaults(spec: Spec) -> dict[str, Any]:
    """The spec with every default that does not depend on the data."""
    algorithm = spec.get("algorithm", "auto")
    return {
        "holdout": 0.0 if algorithm in MEMORISERS else DEFAULT_HOLDOUT,
        "window": None,
        "order_by": None,
        "key": None,
        "promote": "if_better",
        "seed": 0,
        "time_limit": DEFAULT_TIME_LIMIT,
        **spec,
        "algorithm": algorithm,
        "options": _options(spec),
    }


def retrain_spec(champion: Mapping[str, Any], request: Mapping[str, Any]) -> dict[str, Any]:
    """What a retraining asks for, given the champion's summary and the request's own fields."""
    spec = {**champion["requested_spec"], "task": champion["task"]}
    spec |= {"revision": None, "promote": request.get("promote")}
    if "window" in request:
        spec["window"] = request["window"]
    return {name: value for name, value in spec.items() if value is not None}


def rows_needed(spec: Spec) -> int | None:
    """How many of the last uploaded rows a training reads, or None for all."""
    return None if spec.get("order_by") is not None else spec.get("window")


def check_spec(spec: Spec, columns: Sequence[Column], rows: int) -> None:
    """Raise for whatever can be known from the dataset's description."""
    by_name = {column.name: column for column in columns}
    _check_names(spec, by_name)
    targets = target_names(spec)
    if (order_by := spec.get("order_by")) is not None and by_name[order_by].type == ColumnType.TEXT:
        raise InvalidError(
            "invalid_order_by",
            f"`order_by` needs a column of times or numbers, and {order_by!r} holds text. If those "
            "are dates, upload the table again with ?date_format=.",
        )
    inputs = spec.get("features") or by_name.keys() - {*targets, *spec.get("ignore", ())}
    if not inputs:
        raise InvalidError("no_features", "No column is left to learn from besides the target.")
    if rows < 2:
        raise InvalidError("too_few_rows", f"Training needs 2 rows or more, and there are {rows}.")
    settled_task([by_name[name] for name in targets], spec)
    used_rows = min(rows, spec.get("window") or rows)
    ALGORITHMS[spec.get("algorithm", "auto")].check_size(used_rows, len(inputs), _options(spec))


def _options(spec: Spec) -> dict[str, Any]:
    schema = _OPTION_SCHEMAS[spec.get("algorithm", "auto")]
    options: dict[str, Any] = schema.load(spec.get("options", {}))
    return options


def _check_names(spec: Spec, columns: Mapping[str, Column]) -> None:
    targets = target_names(spec)
    named = {"target": targets, "features": spec.get("features", [])}
    named |= {"ignore": spec.get("ignore", [])}
    named |= {field: [spec[field]] for field in ("order_by", "key") if field in spec}
    for field, names in named.items():
        seen = set()
        for name in names:
            if name not in columns:
                raise InvalidError(
                    "unknown_column",
                    f"`{field}` names {name!r}, which is not a column of the dataset."
                    + (near_miss(name, columns) or _some_names(list(columns))),
                )
            if name in seen:
                raise InvalidError("repeated_column", f"`{field}` names {name!r} twice.")
            if field != "target" and name in targets:
                raise InvalidError(
                    "target_reused", f"{name!r} is the target, so `{field}` cannot name it too."
                )
            seen.add(name)


def _some_names(names: Sequence[str]) -> str:
    more = f" and {len(names) - 12:,} more" if len(names) > 12 else ""
    return f" Its columns are {', '.join(map(repr, names[:12]))}{more}."


_OPTION_SCHEMAS = {name: algorithm.options() for name, algorithm in ALGORITHMS.items()}
