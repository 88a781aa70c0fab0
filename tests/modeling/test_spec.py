import subprocess
import sys

import pytest
from marshmallow import ValidationError

from spanfit.errors import InvalidError
from spanfit.modeling.spec import Retrain, RetrainSchema, Spec, SpecRequestSchema
from spanfit.tables.table import Column, ColumnType
from tests.modeling.generated import customers, train

COLUMNS = [
    Column("age", ColumnType.NUMBER),
    Column("city", ColumnType.TEXT),
    Column("joined", ColumnType.DATETIME),
    Column("churn", ColumnType.BOOLEAN),
]
BASE = {"dataset": "people", "target": "churn"}


def test_only_what_was_asked_for_is_loaded():
    assert SpecRequestSchema().load(BASE) == BASE
    assert SpecRequestSchema().load(BASE | {"options": {}}) == BASE | {"options": {}}
    assert RetrainSchema().load({}) == {}


@pytest.mark.parametrize(
    ("fields", "at_fault"),
    [
        ({"tagret": "x"}, "tagret"),
        ({"target": []}, "target"),
        ({"target": 3}, "target"),
        ({"options": {"hidden": [4]}}, "options"),
        ({"algorithm": "cc4", "options": {"bins": 1}}, "options"),
        ({"algorithm": "forest"}, "algorithm"),
        ({"features": ["age"], "ignore": ["city"]}, "ignore"),
        ({"holdout": 1}, "holdout"),
        ({"window": 2.5}, "window"),
        ({"seed": -1}, "seed"),
        ({"time_limit": 0}, "time_limit"),
        ({"tags": {"team": 1}}, "tags"),
    ],
)
def test_a_bad_field_is_named(fields, at_fault):
    with pytest.raises(ValidationError) as caught:
        SpecRequestSchema().load(BASE | fields)
    assert list(caught.value.messages) == [at_fault]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"target": "Churn"}, "Did you mean 'churn'"),
        ({"ignore": ["zzz"]}, "Its columns are 'age', 'city'"),
        ({"features": ["age", "age"]}, "'age' twice"),
        ({"features": ["age", "churn"]}, "'churn' is the target"),
        ({"ignore": ["age", "city", "joined"]}, "No column is left"),
        ({"order_by": "city"}, "holds text"),
        ({"target": "joined"}, "holds times"),
        ({"target": ["city", "age"]}, "'city' holds text"),
        ({"target": "city", "task": "regression"}, "Use classification"),
        ({"target": "age", "task": "regression", "algorithm": "cc2"}, "cc4"),
    ],
)
def test_what_the_columns_rule_out_fails_at_submission(fields, message):
    with pytest.raises(InvalidError, match=message):
        Spec.of(BASE | fields).check(COLUMNS, 100)


def test_size_is_judged_by_the_window():
    spec = BASE | {"algorithm": "cc1"}
    Spec.of(spec | {"window": 500}).check(COLUMNS, 1_000_000)
    with pytest.raises(InvalidError, match="cc2"):
        Spec.of(spec).check(COLUMNS, 1_000_000)


def test_a_retraining_keeps_the_task_but_not_the_revision_or_the_promotion():
    summary = train(
        customers(60), revision=3, promote="always", window=50
    ).candidate.version.summary
    inherited = {"dataset": "data", "target": "y", "task": "classification"}
    assert summary.repeated(Retrain()) == inherited | {"window": 50}
    assert summary.repeated(Retrain("full", window=None)) == inherited


def test_a_window_by_time_needs_every_row():
    assert Spec.of(BASE | {"window": 50}).rows_needed == 50
    assert Spec.of(BASE | {"window": 50, "order_by": "joined"}).rows_needed is None


def test_what_web_processes_import_leaves_scipy_out():
    modules = ", ".join(f"spanfit.modeling.{name}" for name in ("spec", "drift.report"))
    code = f"import sys, {modules}; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
