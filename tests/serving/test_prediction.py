import pytest

from spanfit import limits
from spanfit.errors import TooLargeError
from spanfit.registry.db.database import Database
from spanfit.serving import prediction
from spanfit.serving.loaded import LoadedVersions
from spanfit.serving.prediction import Scorer
from tests.served import served, table


@pytest.fixture
def version(sqlite_service):
    model = served(sqlite_service, "digits")
    return LoadedVersions(Database(sqlite_service.database)).get(model, "champion")


def test_a_batch_with_many_outputs_is_scored_in_slices(version, monkeypatch):
    monkeypatch.setattr(prediction, "SLICE_OUTPUTS", 12)
    rows = table(10)
    batch = version.reader.read_document(rows, keep=["z"])
    batch.warnings += ["Line 2 is odd.", "Line 9 is odd."]
    scorer = Scorer(version)
    parts, answers = zip(*scorer.in_slices([batch]), strict=True)

    assert [len(part.cells) for part in parts] == [4, 4, 2]
    assert [z for part in parts for z in part.kept["z"]] == [row["z"] for row in rows]
    labels = [label for answer in answers for label in answer.outputs["predictions"]]
    assert labels == Scorer(version).at_once(batch).outputs["predictions"]
    assert scorer.warnings == batch.warnings


def test_a_warning_from_one_slice_says_which_rows_it_counts(version):
    colours = (["red", "blue"], ["teal", "red"], ["plum", "lime"])
    batches = (version.reader.read_document([[1, a, 0] for a in each]) for each in colours)
    scorer = Scorer(version)
    list(scorer.in_slices(batches))
    [warning] = scorer.warnings
    assert "'teal'" in warning
    assert "rows 3 to 4" in warning


def test_too_many_outputs_at_once_are_refused(version, monkeypatch):
    monkeypatch.setattr(limits, "PREDICTED_VALUES", 29)
    with pytest.raises(TooLargeError, match="10 rows with 3 outputs"):
        Scorer(version).at_once(version.reader.read_document(table(10)))
