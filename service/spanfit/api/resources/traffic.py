"""Capturing requests, taking their outcomes, and what those tell."""

from typing import Any

from marshmallow import Schema, fields, validate

from spanfit.api.http import context, schemas
from spanfit.api.http.context import db, service
from spanfit.api.http.routing import Blueprint
from spanfit.api.http.schemas import A_TIME, METRICS, PageQuery, like
from spanfit.modeling.artifact.summary import Metrics
from spanfit.monitoring import captured, comparison, performance, traffic
from spanfit.registry.access.keys import Scope
from spanfit.registry.db.database import Document
from spanfit.registry.db.paging import Page
from spanfit.registry.live import captures
from spanfit.schema_fields import choice, real
from spanfit.tables.options import ReadOptions
from spanfit.tables.options_schema import ReadOptionsSchema

routes = Blueprint(
    "traffic",
    __name__,
    url_prefix="/v1/models/<name:name>",
    description="Served predictions, and how they turned out.",
)
_REF = "[A-Za-z0-9][A-Za-z0-9._-]{0,63}"


class CaptureSettingsSchema(Schema):
    id = fields.String(
        required=True,
        validate=validate.Regexp(r"[^\x00]{1,1000}\Z", error="Must be a column's name."),
        metadata={"description": "The column of requests by which outcomes will name them."},
    )
    keep = fields.String(
        load_default="90d", metadata={"description": "How long rows stay: `30m`, `6h` or `90d`."}
    )
    sample = real(
        "The share of ids to capture.", validate.Range(0, 1, min_inclusive=False), load_default=1.0
    )
    learn = fields.Boolean(
        load_default=True,
        metadata={"description": "Whether rows join the champion's dataset with their outcome."},
    )


class CaptureSchema(Schema):
    model = like("churn")
    id = like("customer")
    keep = like("90d")
    sample = like(1.0)
    learn = like(True)
    rows = like(120_400, "Captured predictions.")
    waiting_outcomes = like(12, "Those whose id has had no prediction.")
    bytes = like(4_810_220)


class StopQuery(Schema):
    forget = fields.Boolean(
        load_default=False, metadata={"description": "Also delete the rows and their outcomes."}
    )


class CapturedRowsQuery(Schema):
    limit = schemas.count_field("This many of the newest.", 10_000, load_default=100)


def _any(example: object, description: str) -> Any:
    metadata = {"example": example, "description": description}
    return fields.Raw(required=True, allow_none=True, metadata=metadata)


class CapturedRowSchema(Schema):
    id = like("7590-VHVEG")
    at = like(A_TIME)
    version = like(3)
    row = like({"tenure": 3, "contract": "monthly"})
    prediction = _any("Yes", "As it was served.")
    probabilities = like([0.2], null=True)
    outcome = _any("No", "Null until it is known.")


class CapturedRowsSchema(Schema):
    rows = like([CapturedRowSchema])


class JoinedSchema(Schema):
    model = like("churn")
    matched = like(980, "Rows whose id has a captured prediction.")
    unmatched = like(20, "The others, which wait for one.")
    learnt = like(975, "Rows that this added to the dataset, or corrected in it.")
    warnings = like(["3 rows have no target, and were left out."])


class PerformanceQuery(PageQuery):
    by = choice(
        "Each version has its own line in each period.", performance.PERIODS, load_default="day"
    )


class PerformanceSchema(Schema):
    period = like("2027-01-04", "The day, or the week's Monday, in UTC.", null=True)
    version = like(3)
    predictions = like(1200)
    outcomes = like(704, "Predictions that have one.")
    metrics = schemas.record_field(Metrics, METRICS, "Of those, as they were served.", null=True)


class ComparisonQuery(ReadOptionsSchema):
    versions = fields.String(
        required=True,
        validate=validate.Regexp(f"^{_REF},{_REF}$", error="Name two, as in ?versions=3,4."),
        metadata={"description": "Two refs, separated by a comma.", "example": "champion,latest"},
    )


class ComparisonSchema(Schema):
    model = like("churn")
    versions = like([3])
    metric = like("log_loss", "Or `cost`, `error_rate`, `rmse` or `scaled_rmse`. Lower is better.")
    rows = like(2400)
    scores = like({"3": 0.431, "4": 0.412}, "By version.")
    difference = like(-0.019, "The second version's score less the first's.")
    low = like(-0.027, "With `high`, it bounds the difference at 95%.")
    high = like(-0.011)
    better = like(4, "Null unless the difference is clear.", null=True)
    warnings = like(["Repeated column names got _2, _3 and so on."])


def bring_up_to_date(name: str) -> None:
    traffic.bring_up_to_date(db(), name, service().versions.captured.settle)


@routes.operation(
    "PUT",
    "/capture",
    body=CaptureSettingsSchema,
    example={"id": "customer"},
    returns={200: CaptureSchema},
)
def start_capture(name: str, body: dict[str, Any]) -> Document:
    """Capture a model's requests

    Each predicted row that has the id is stored with its time, its version and its answer.
    """
    return captures.put(db(), name, captures.CaptureSettings(**body))


@routes.operation("GET", "/capture", returns={200: CaptureSchema})
def describe_capture(name: str) -> Document:
    """Describe a model's capture"""
    bring_up_to_date(name)
    return captures.describe(db(), name)


@routes.operation("DELETE", "/capture", query=StopQuery, returns={204: None})
def stop_capture(name: str, forget: bool) -> None:
    """Stop capturing

    The rows stay until they expire, and still take outcomes.
    """
    (captures.forget if forget else captures.stop)(db(), name)


@routes.operation(
    "GET", "/capture/rows", query=CapturedRowsQuery, returns={200: CapturedRowsSchema}
)
def read_captured_rows(name: str, limit: int) -> Document:
    """Read the newest captured rows"""
    bring_up_to_date(name)
    return captured.newest_rows(db(), name, limit)


@routes.operation(
    "POST",
    "/outcomes",
    query=ReadOptionsSchema,
    returns={200: JoinedSchema},
    errors=[409],
    requestBody=schemas.TABLE_BODY,
)
def post_outcomes(name: str, **options: Any) -> Document:
    """Tell how predictions turned out

    The table has the capture's id and the target. Sending an outcome again changes nothing, and
    sending another corrects it.
    """
    body, charset = context.uploaded_file()
    settle = service().versions.captured.settle
    return traffic.receive(db(), name, body, ReadOptions.from_query(options, charset), settle)


@routes.operation(
    "GET", "/performance", query=PerformanceQuery, returns={200: schemas.page_of(PerformanceSchema)}
)
def measure_performance(name: str, by: str, limit: int, cursor: int | None) -> Document:
    """Score served predictions against their outcomes"""
    bring_up_to_date(name)
    return performance.report(db(), name, by, Page(limit, cursor))


@routes.operation(
    "POST",
    "/compare",
    scope=Scope.READ,
    query=ComparisonQuery,
    returns={200: ComparisonSchema},
    errors=[409],
    requestBody=schemas.TABLE_BODY | {"required": False},
)
def compare_versions(name: str, versions: str, **options: Any) -> Document:
    """Compare two versions on the same rows

    On a labelled table, or without one on the captured rows that neither has learnt.
    """
    body, charset = context.uploaded_file()
    if not len(body):
        bring_up_to_date(name)
    read_as = ReadOptions.from_query(options, charset)
    return comparison.compare(db(), name, versions.split(","), body, read_as)
