"""What a version says about itself. It is stored as JSON, so fields are never renamed."""

from enum import StrEnum
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from spanfit.learning.problem import Check, StoppedBy, Task
from spanfit.modeling.features.inputs import Kind
from spanfit.modeling.spec import Retrain, Spec
from spanfit.schema_fields import COMPONENTS

Label = str | int | float | bool
_REQUEST = {
    "description": "What a retraining repeats.",
    "allOf": [{"$ref": f"{COMPONENTS}SpecRequest"}],
}


class Record(Struct, frozen=True, kw_only=True):
    """A field that is UNSET does not apply, and is left out of the JSON."""


class ClassMetrics(Record, frozen=True, kw_only=True, rename={"label": "class"}):
    """Of one class, or of one yes/no target. A score is null where no row bears on it."""

    label: Label
    rows: int
    precision: float | None
    recall: float | None
    f1: float | None
    roc_auc: float | None
    average_precision: float | None


class TargetMetrics(Record, frozen=True):
    """Of one of several numbers."""

    target: str
    rmse: float
    mae: float
    r2: float | None


class PlottedRows(Record, frozen=True):
    """Some rows of the first target."""

    actual: list[float]
    predicted: list[float]


class PrecisionRecallCurve(Record, frozen=True):
    """Of the positive class, at each of some values of `?threshold=`."""

    threshold: list[float]
    precision: list[float]
    recall: list[float]


class CalibrationCurve(Record, frozen=True):
    """For each group of rows: the positive class's mean probability, and its true share."""

    predicted: list[float]
    observed: list[float]
    rows: list[int]


class Coverage(Record, frozen=True):
    """Of the central range that should hold the `nominal` share of rows, and its mean width."""

    nominal: float
    observed: float
    width: float


class Scores(Record, frozen=True, kw_only=True):
    """Classes and yes/no targets have the first group of fields, and numbers the second."""

    accuracy: float | UnsetType = UNSET
    label_accuracy: float | UnsetType = UNSET
    log_loss: float | UnsetType = UNSET
    positive: Label | UnsetType | None = UNSET
    precision: float | UnsetType | None = UNSET
    recall: float | UnsetType | None = UNSET
    cost: Annotated[float | UnsetType, Meta(description="For each row, by `costs`.")] = UNSET
    roc_auc: float | UnsetType | None = UNSET
    average_precision: float | UnsetType | None = UNSET
    confusion: list[list[int]] | UnsetType | None = UNSET
    per_class: list[ClassMetrics] | UnsetType = UNSET
    unknown_labels: int | UnsetType = UNSET

    rmse: float | UnsetType = UNSET
    mae: float | UnsetType = UNSET
    r2: float | UnsetType | None = UNSET
    per_target: list[TargetMetrics] | UnsetType = UNSET

    @property
    def error(self) -> float:
        """The squared error for numbers, and otherwise the share of wrong rows."""
        return 1 - (self.accuracy or 0) if self.rmse is UNSET else self.rmse**2

    @property
    def loss(self) -> float:
        return self.rmse or self.log_loss or 0


class Metrics(Scores, frozen=True, kw_only=True):
    """A version's scores on some rows, and under `baseline` those of a constant guess."""

    on: Literal["holdout", "training"] | UnsetType = UNSET
    rows: int
    unlabelled_rows: int | UnsetType = UNSET
    threshold: float | UnsetType = UNSET
    baseline: Scores
    precision_recall: PrecisionRecallCurve | UnsetType = UNSET
    calibration: CalibrationCurve | UnsetType = UNSET
    coverage: list[Coverage] | UnsetType = UNSET
    sample: PlottedRows | UnsetType = UNSET


class Exclusion(StrEnum):
    """Why a column is no feature."""

    CONSTANT = "constant"
    IDENTIFIER = "identifier"
    ROW_NUMBER = "row_number"
    KEY = "key"
    ID = "id"
    WEIGHT = "weight"
    IGNORED = "ignored"
    NEW_COLUMN = "new_column"


class IgnoredColumn(Record, frozen=True):
    """`code` is stable, for programs, and `reason` is for people."""

    name: str
    code: Exclusion
    reason: str


class StoredRange(Record, frozen=True):
    """Where some rows are stored, and a hash by which to find them in a later upload."""

    generation: int
    start: int
    stop: int
    digest: str


class SetAside(Record, frozen=True):
    """Rows whose labels look like noise, and the first and last revision that brought them."""

    rows: int
    revisions: tuple[int, int]
    stored: StoredRange


class Training(Record, frozen=True, kw_only=True):
    """How the run went. Only corner networks have the last four fields."""

    seconds: float
    rows: int
    unlabelled_rows: int
    truth_table: bool
    epochs: int
    steps: int
    hidden_units: int
    stopped_by: StoppedBy
    history: list[Check]
    bits: int | UnsetType = UNSET
    bins: int | UnsetType = UNSET
    radius: int | UnsetType = UNSET
    unseen_coverage: float | UnsetType = UNSET


class Summary(Record, frozen=True, kw_only=True):
    algorithm: str
    task: Task
    mode: Literal["full", "refresh"]
    mode_reason: str
    spec: Spec
    requested_spec: Annotated[dict[str, Any], Meta(extra_json_schema=_REQUEST)]
    targets: list[str]
    features: list[str]
    optional: Annotated[list[str], Meta(description="Features that a request may leave out.")]
    types: Annotated[
        dict[str, Kind] | None,
        Meta(description="How each feature was learnt from. Null if release 0.1.0 trained it."),
    ]
    ignored: list[IgnoredColumn]
    classes: list[Label] | None
    positive: Annotated[Label | None, Meta(description="Of two classes, the one in `metrics`.")]
    threshold: Annotated[
        float | None,
        Meta(description="With `costs`: the probability from which the second class is chosen."),
    ] = None
    metrics: Metrics
    training: Training
    warnings: list[str]
    libraries: dict[str, str]
    set_aside: Annotated[list[SetAside], Meta(description="Rows that it has not learnt.")] = []

    @property
    def required(self) -> list[str]:
        """The features that every caller sends."""
        return [name for name in self.features if name not in self.optional]

    def repeated(self, asked: Retrain) -> dict[str, Any]:
        """The request of a retraining."""
        request = self.requested_spec | {"task": self.task.value, "revision": None}
        request["promote"] = asked.promote or None
        if asked.window is not UNSET:
            request["window"] = asked.window
        return {name: value for name, value in request.items() if value is not None}

    def repeated_on_same_features(self, asked: Retrain) -> dict[str, Any]:
        request = self.repeated(asked) | {"features": self.features}
        request.pop("ignore", None)
        return request
