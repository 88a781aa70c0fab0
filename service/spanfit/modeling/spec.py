"""What a user may ask of a training, and what is wrong with it before any row is read."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self, get_args

import msgspec
from marshmallow import ValidationError, fields, validate, validates_schema
from msgspec import UNSET, Struct, UnsetType, structs

from spanfit.errors import InvalidError, near_miss
from spanfit.learning.problem import Task
from spanfit.modeling.algorithms.base import Algorithm
from spanfit.modeling.algorithms.catalog import ALGORITHMS
from spanfit.modeling.features.costs import Costs
from spanfit.modeling.features.inputs import Kind
from spanfit.modeling.features.labels import described
from spanfit.modeling.features.schema import USUAL_KINDS
from spanfit.modeling.features.tasks import possible_tasks
from spanfit.schema_fields import COMPONENTS, choice, real, schema_of, whole
from spanfit.tables.table import Column, ColumnType

Request = Mapping[str, Any]  # only what was asked for, so that a retraining settles the rest afresh
Promote = Literal["if_better", "always", "never"]
Mode = Literal["auto", "refresh", "full"]

DEFAULT_HOLDOUT = 0.1
LONGEST_TIME_LIMIT = 7 * 24 * 3600

_PROMOTE = choice(
    "When the new version becomes the champion. `if_better` is when the gate agrees.",
    get_args(Promote),
)
_OPTIONS = {
    "description": "The algorithm's own.",
    "anyOf": [{"$ref": f"{COMPONENTS}{a.options.__name__}"} for a in ALGORITHMS.values()],
}


def _one_of(kind: Any, description: str, hint: str) -> fields.Raw:
    def check(value: object) -> None:
        try:
            msgspec.convert(value, kind)
        except msgspec.ValidationError:
            raise ValidationError(hint) from None

    return fields.Raw(
        validate=check, metadata={"description": description, **msgspec.json.schema(kind)}
    )


def _column(description: str) -> fields.String:
    return fields.String(metadata={"description": description})


def _columns(description: str, **settings: Any) -> fields.List[str]:
    return fields.List(fields.String(), metadata={"description": description}, **settings)


class CostsRequestSchema(schema_of(Costs)):  # type: ignore[misc]
    pass


class Spec(Struct, frozen=True, kw_only=True):
    """A request with its defaults. The rows then settle `task`, `features` and `holdout`."""

    dataset: Annotated[str, fields.String(metadata={"description": "The dataset to learn from."})]
    revision: Annotated[int | UnsetType, whole("Of the dataset. By default the newest.", 1)] = UNSET
    target: Annotated[
        str | list[str],
        _one_of(
            str | Annotated[list[str], msgspec.Meta(min_length=1)],
            "The column to predict, or a list: several numbers, or a binary vector.",
            "Give the name of a column, or a list of names.",
        ),
    ]
    task: Annotated[
        Task | None, choice("By default inferred from the target.", [task.value for task in Task])
    ] = None
    positive: Annotated[
        str | int | float | bool | UnsetType,
        _one_of(
            str | float | bool,
            "The class of interest among two. By default the true, yes or 1 class, or the rarer.",
            "Give one of the target's values.",
        ),
    ] = UNSET
    costs: Annotated[
        Costs | UnsetType,
        fields.Nested(
            CostsRequestSchema,
            metadata={"description": "Of two classes' mistakes. They set the version's threshold."},
        ),
    ] = UNSET
    features: Annotated[
        list[str] | None,
        _columns(
            "The inputs. By default all but identifiers and constants.",
            validate=validate.Length(min=1),
        ),
    ] = None
    ignore: Annotated[list[str] | UnsetType, _columns("Columns to leave out.")] = UNSET
    types: Annotated[
        dict[str, Kind] | UnsetType,
        fields.Dict(
            fields.String(),
            choice("How to learn from the column.", [kind.value for kind in Kind]),
            metadata={"description": "By column, in place of what would be inferred."},
        ),
    ] = UNSET
    weight: Annotated[
        str | UnsetType, _column("A column of row weights, for training, metrics and the gate.")
    ] = UNSET
    algorithm: Annotated[str, choice("How to learn.", list(ALGORITHMS))] = "auto"
    options: Annotated[
        Any,  # the algorithm's own record
        fields.Dict(keys=fields.String(), metadata=_OPTIONS),
        msgspec.Meta(extra_json_schema=_OPTIONS),
    ] = msgspec.field(default_factory=dict)
    holdout: Annotated[
        float | None,
        real(
            f"The share of rows kept back for metrics and the gate. By default {DEFAULT_HOLDOUT}, "
            "or 0 for `cc1`, `cc2` and tables too small to spare rows.",
            validate.Range(0, 0.9),
        ),
    ] = None
    window: Annotated[int | None, whole("Use only this many of the newest rows.", 2)] = None
    order_by: Annotated[
        str | None, _column("A time column. It defines the newest rows, which are held out.")
    ] = None
    key: Annotated[
        str | None, _column("An entity column. Its rows stay on one side of the holdout.")
    ] = None
    promote: Annotated[Promote, _PROMOTE] = "if_better"
    seed: Annotated[int, whole("The same data, spec and seed give the same weights.", 0)] = 0
    time_limit: Annotated[
        float,
        real(
            "Seconds until the job fails.",
            validate.Range(0, LONGEST_TIME_LIMIT, min_inclusive=False),
        ),
    ] = 600
    tags: Annotated[
        dict[str, str] | UnsetType,
        fields.Dict(fields.String(), fields.String(), metadata={"description": "For the version."}),
    ] = UNSET

    def __post_init__(self) -> None:
        if isinstance(self.options, dict):
            record: Any = self.learner.options
            checked = schema_of(record)().load(self.options)
            structs.force_setattr(self, "options", msgspec.convert(checked, record))

    @classmethod
    def of(cls, request: Request) -> Self:
        return msgspec.convert(request, cls)

    @property
    def learner(self) -> Algorithm[Any]:
        return ALGORITHMS[self.algorithm]

    @property
    def targets(self) -> list[str]:
        return [self.target] if isinstance(self.target, str) else self.target

    @property
    def role_columns(self) -> set[str]:
        """Those that it names for something other than a feature."""
        return {*self.targets, *(name for name in (self.order_by, self.key, self.weight) if name)}

    @property
    def rows_needed(self) -> int | None:
        """How many of the last uploaded rows a training reads, or None for all."""
        return self.window if self.order_by is None else None

    def check(self, columns: Sequence[Column], rows: int) -> None:
        """Raises for whatever can be known from the dataset's description."""
        by_name = {column.name: column for column in columns}
        self._check_names(by_name)
        self._check_types(by_name)
        self._check_weight(by_name)
        if self.order_by is not None and by_name[self.order_by].type is ColumnType.TEXT:
            raise InvalidError(
                "invalid_order_by",
                f"`order_by` needs a column of times or numbers, and {self.order_by!r} holds text. "
                "If those are dates, upload the table again with ?date_format=.",
            )
        inputs = self.features or by_name.keys() - {
            *self.targets,
            *(self.ignore or ()),
            self.weight,
        }
        if not inputs:
            raise InvalidError("no_features", "No column is left to learn from besides the target.")
        if rows < 2:
            detail = f"Training needs 2 rows or more, and there are {rows}."
            raise InvalidError("too_few_rows", detail)
        self.settled_task([by_name[name] for name in self.targets])
        if excess := self.learner.excess(min(rows, self.window or rows), len(inputs), self.options):
            raise InvalidError("too_large_for_algorithm", excess)

    def settled_task(self, targets: Sequence[Column]) -> Task | None:
        """The task, if the spec and the targets' types leave just one. Raises if none fits."""
        possible = possible_tasks(targets)
        of_two_classes = [
            name for name in ("positive", "costs") if getattr(self, name) is not UNSET
        ]
        if self.task is not None:
            if self.task not in possible:
                raise InvalidError(
                    "wrong_task",
                    f"The task '{self.task}' does not fit the target {described(targets)}. "
                    f"Use {' or '.join(sorted(possible))}, or leave `task` out.",
                )
            possible = {self.task}
        elif of_two_classes and len(targets) == 1:
            possible = {Task.CLASSIFICATION}
        elif all(column.type is ColumnType.BOOLEAN for column in targets):
            possible -= {Task.REGRESSION}
        if of_two_classes and Task.CLASSIFICATION not in possible:
            detail = f"`{of_two_classes[0]}` is about two classes, and this task has no classes."
            raise InvalidError(f"invalid_{of_two_classes[0]}", detail)
        if not (learnable := possible & self.learner.tasks):
            raise InvalidError(
                "wrong_task",
                f"{self.algorithm} cannot do {min(possible)}. Use the algorithm 'auto', or 'cc4' "
                "for a corner network.",
            )
        if len(targets) == 1 and self.task is None:
            learnable -= {Task.MULTILABEL}
        return learnable.pop() if len(learnable) == 1 else None

    def _check_types(self, columns: Mapping[str, Column]) -> None:
        for name, kind in (self.types or {}).items():
            column = columns[name]
            possible = {USUAL_KINDS[column.type], Kind.NUMBER, Kind.CATEGORY}
            if column.type is ColumnType.TEXT:
                possible |= (
                    {Kind.TIME_OF_DAY, Kind.TEXT} if self.learner.wide else {Kind.TIME_OF_DAY}
                )
            if kind not in possible:
                raise InvalidError(
                    "invalid_types",
                    f"{self.algorithm} cannot read {described([column])} as {kind}. "
                    f"Use {' or '.join(sorted(possible))}.",
                )

    def _check_weight(self, columns: Mapping[str, Column]) -> None:
        if self.weight is UNSET:
            return
        if columns[self.weight].type is not ColumnType.NUMBER:
            detail = f"`weight` needs a column of numbers, not {described([columns[self.weight]])}."
        elif self.weight in (self.features or ()):
            detail = f"{self.weight!r} is the `weight`, so `features` cannot name it too."
        elif not self.learner.wide:
            detail = f"{self.algorithm} does not weigh its rows. Use the algorithm 'auto'."
        else:
            return
        raise InvalidError("invalid_weight", detail)

    def _check_names(self, columns: Mapping[str, Column]) -> None:
        for field in ("target", "features", "ignore", "order_by", "key", "weight", "types"):
            named, seen = getattr(self, field), set()
            for name in [named] if isinstance(named, str) else named or ():
                if name not in columns:
                    raise InvalidError(
                        "unknown_column",
                        f"`{field}` names {name!r}, which is not a column of the dataset."
                        + (near_miss(name, columns) or _some_names(list(columns))),
                    )
                if name in seen:
                    raise InvalidError("repeated_column", f"`{field}` names {name!r} twice.")
                if field != "target" and name in self.targets:
                    detail = f"{name!r} is the target, so `{field}` cannot name it too."
                    raise InvalidError("target_reused", detail)
                seen.add(name)


class SpecRequestSchema(schema_of(Spec)):  # type: ignore[misc]
    @validates_schema
    def _check_together(self, request: Request, **_: Any) -> None:
        if "features" in request and "ignore" in request:
            raise ValidationError("Give either `features` or `ignore`, not both.", "ignore")
        try:
            Spec.of(request)
        except ValidationError as error:
            raise ValidationError({"options": error.messages}) from error


class Retrain(Struct, frozen=True):
    mode: Annotated[
        Mode,
        choice(
            "`refresh` keeps the hidden layers and solves the output layer again; `full` trains "
            "from the start; `auto` refreshes unless that would not do.",
            get_args(Mode),
        ),
    ] = "auto"
    window: Annotated[
        int | UnsetType | None,
        whole(
            "Use only this many of the newest rows; null for all. By default as before.",
            2,
            allow_none=True,
        ),
    ] = UNSET
    promote: Annotated[Promote | UnsetType, _PROMOTE] = UNSET
    let_in: Annotated[
        bool,
        fields.Boolean(
            metadata={"description": "Learn from rows that look like noise, or were set aside."}
        ),
    ] = False

    @classmethod
    def of(cls, request: Request) -> Self:
        return msgspec.convert(request, cls)


class RetrainSchema(schema_of(Retrain)):  # type: ignore[misc]
    pass


def _some_names(names: Sequence[str]) -> str:
    more = f" and {len(names) - 12:,} more" if len(names) > 12 else ""
    return f" Its columns are {', '.join(map(repr, names[:12]))}{more}."
