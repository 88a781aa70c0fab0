from types import SimpleNamespace

import numpy as np
import orjson
import pytest

from spanfit.api.predict import writing
from spanfit.errors import InvalidError
from spanfit.modeling.artifact.predictor import Predictor
from spanfit.serving.prediction import Scorer
from spanfit.tables.prediction_input.batches import CellReader
from tests.modeling.generated import customers, document, train


def slices():
    for at in range(6):
        yield {"small": [at], "large": np.full((2, 50), at), "kept": {"id": [f"r{at}"]}}


@pytest.mark.parametrize(("spooled", "readings"), [(10**6, 0), (300, 1)])
def test_a_large_answer_is_made_again_as_it_is_sent(spooled, readings, monkeypatch):
    monkeypatch.setattr(writing, "SPOOLED_BYTES", spooled)
    calls = []
    reply = writing.as_json(slices(), dict, lambda: calls.append(1) or slices())
    assert not calls
    assert orjson.loads(b"".join(reply.body)) == {
        "small": [0, 1, 2, 3, 4, 5],
        "large": [[at // 2] * 50 for at in range(12)],
        "kept": {"id": [f"r{at}" for at in range(6)]},
    }
    assert len(calls) == readings


def test_a_late_bad_cell_is_an_error_before_anything_is_sent(monkeypatch):
    def failing():
        yield from slices()
        raise InvalidError("invalid_cell", "Line 7")

    monkeypatch.setattr(writing, "SPOOLED_BYTES", 1)
    with pytest.raises(InvalidError):
        writing.as_json(failing(), dict, failing)


def test_a_streamed_csv_is_the_spooled_one(monkeypatch):
    predictor = Predictor.load(train(customers(100)).artifact.weights)
    batch = CellReader(predictor.columns).read_document(document(customers(30)))
    monkeypatch.setattr("spanfit.serving.prediction.SLICE_OUTPUTS", 8)

    def answer():
        scorer = Scorer(SimpleNamespace(predictor=predictor, number=1))
        again = lambda: scorer.again().in_slices([batch])  # noqa: E731
        reply = writing.as_csv(scorer, scorer.in_slices([batch]), (), again)
        return b"".join(reply.body), "Content-Length" in dict(reply.headers), scorer.rows

    spooled, *facts = answer()
    assert [spooled.count(b"\n"), *facts] == [31, True, 30]
    monkeypatch.setattr(writing, "SPOOLED_BYTES", 1)
    assert answer() == (spooled, False, 30)
