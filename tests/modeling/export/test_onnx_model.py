import numpy as np
import onnx
import onnxruntime
import pytest

from spanfit.errors import InvalidError
from spanfit.modeling import pipeline
from spanfit.modeling.artifact.predictor import Predictor
from spanfit.modeling.export.onnx_model import to_onnx
from spanfit.tables.options import ReadOptions
from spanfit.tables.reading import read_table
from tests.modeling.business import SCRIPTS, daily_sales, loads, reviews, visits
from tests.modeling.generated import XOR, customers, joined, predict, retrain, sales, taken, train


def awkward(rows, seed):
    """Every type of column, with gaps, under names that could clash with the graph's own."""
    rng, base = np.random.default_rng(seed), sales(rows, seed)
    seconds = rng.integers(-(10**8), 10**8, rows)
    columns = {
        'a"b': base["a"],
        "prix €": np.exp(3 * base["b"]),
        "predictions": base["plan"],
        "v1": rng.choice(["Yes", "No"], rows),
        "<b>": rng.random(rows) < 0.5,
        "=1+1": seconds.astype("datetime64[s]").astype(str),
    }
    columns = {
        name: np.where(rng.random(rows) < 0.1, None, cells) for name, cells in columns.items()
    }
    return columns | {
        "y": base["y"],
        "z": base["b"],
        "label": np.array(["low", "mid", "høy"])[np.digitize(base["a"], [-0.5, 0.5])],
        "grade": np.digitize(base["a"], [0]) * 7,
        "on": base["a"] > 0,
        "off": (base["b"] > 0).astype(int),
    }


def run(artifact, columns):
    model = to_onnx(Predictor.load(artifact.weights), artifact.summary["algorithm"])
    onnx.checker.check_model(model, full_check=True)
    session = onnxruntime.InferenceSession(model)
    assert [entry.name for entry in session.get_inputs()] == artifact.summary["features"]
    feed = {entry.name: tensor(columns[entry.name], entry.type) for entry in session.get_inputs()}
    return session.run(None, feed)


def tensor(cells, onnx_type):
    if onnx_type == "tensor(string)":
        return np.array([[cell or ""] for cell in cells], object)
    seconds = [np.datetime64(c, "s").astype(int) if isinstance(c, str) else c for c in cells]
    return np.array(seconds, float)[:, None]


def assert_same(artifact, columns):
    expected, outputs = predict(artifact, columns), run(artifact, columns)
    if expected.probabilities is None:
        np.testing.assert_allclose(outputs[0], expected.predictions, rtol=1e-3, atol=1e-2)
    else:
        assert outputs[0].tolist() == expected.predictions
        np.testing.assert_allclose(outputs[1], expected.probabilities, atol=1e-3)


def test_the_graph_chooses_by_the_stored_threshold():
    costs, fresh = {"false_positive": 1, "false_negative": 9}, customers(200, 1, noise=2)
    artifact = train(customers(500, noise=2), costs=costs).artifact
    assert predict(artifact, fresh).predictions != predict(artifact, fresh, 0.5).predictions
    assert_same(artifact, fresh)


def business(rows, seed):
    """With every kind of input that the wide model reads, and gaps in each."""
    rng = np.random.default_rng(seed)
    parts = (
        visits(rows, seed, 60),
        loads(rows, seed, "{:%I:%M %p}"),
        taken(daily_sales(800, seed, 3), rng.integers(2400, size=rows)),
    )
    texts = [
        rng.choice([reviews(1, seed * rows + n, script)["review"][0].title() for script in SCRIPTS])
        for n in range(rows)
    ]
    columns = {
        "review": texts,
        "zip": 16_777_216 + rng.integers(30, size=rows),
        "grade": rng.choice(["1.5", "2", "x"], rows),
    }
    y = sum(np.array(part.pop("y"), float) for part in parts) + 5 * (columns["zip"] % 3)
    columns = {
        name: np.where(rng.random(rows) < 0.03, None, np.array(cells, object))
        for part in (*parts, columns)
        for name, cells in part.items()
    }
    return columns | {
        "y": y,
        "size": np.exp(y / 15) / 1e8,
        "count": np.floor(np.exp((y - np.median(y)) / 15)),
        "label": (y // 25).astype(int).astype(str).astype(object) + "x",
    }


@pytest.mark.parametrize("target", ["y", "size", "count", "label"])
def test_the_export_reads_text_ids_and_calendars_as_the_service_does(target):
    data, rows = business(1500, 0), business(200, 1)
    spec = {"target": target, "features": list(data)[:7], "types": {"zip": "category"}}
    artifact = train(data, **spec).artifact
    assert len(Predictor.load(artifact.weights).encoder.terms.ridges) or target == "label"
    rows["review"][:2], rows["time"][:3] = (
        ["ReFuNd, BROKEN!", "?"],
        ["12:05 am", "23:59:59", "7:00"],
    )
    assert_same(artifact, rows)
    assert_same(artifact, taken(rows, [1]))
    assert_same(retrain(joined(data, business(300, 2)), artifact, mode="refresh").artifact, rows)


def test_the_export_folds_turkish_and_greek_capitals_as_the_service_does():
    artifact = train(reviews(600, angry_words="iptal οδός")).artifact
    rows = {"review": ["İPTAL my order", "IPTAL it", "ΟΔΌΣ today"]}
    assert predict(artifact, rows).predictions == ["angry"] * 3
    assert_same(artifact, rows)


def test_the_export_predicts_nothing_negative_where_the_service_does_not():
    data, rows = sales(400), sales(500, seed=1)
    artifact = train(data | {"y": (data["y"] - 550).clip(0) ** 2}).artifact
    assert run(artifact, rows)[0].min() == 0
    assert_same(artifact, rows)


@pytest.mark.parametrize("algorithm", ["auto", "backprop", "quickprop", "cascade"])
@pytest.mark.parametrize("target", ["y", ["y", "z"], "label", "grade", "on", ["on", "off"]])
def test_onnxruntime_gives_the_services_predictions(algorithm, target):
    data, rows = awkward(150, seed=0), awkward(60, seed=1)
    rows["predictions"][:3], rows["v1"][:3] = ["unseen", "PRO", "Plus"], ["YES", "n", "true"]
    rows['a"b'][3] = 1e300
    assert_same(
        train(data, target=target, features=list(data)[:6], algorithm=algorithm).artifact, rows
    )


@pytest.mark.parametrize(
    "spec",
    [
        {"features": ["plan"]},
        {"features": ["a"], "options": {"effort": "best"}},
        {"features": ["a", "plan"], "options": {"effort": "fast"}},
        {"features": ["steady", "plan"]},
        {"features": ["name", "a"]},
        {
            "features": ["a", "b"],
            "algorithm": "backprop",
            "options": {"hidden": [], "scale": False},
        },
    ],
)
def test_any_mix_of_columns_and_options_exports(spec):
    data = customers(100) | {"steady": [1] * 100, "name": [f"n{row}" for row in range(100)]}
    assert_same(train(data, **spec).artifact, data)
    assert_same(train(data, **spec).artifact, taken(data, [0]))


def test_a_cascade_keeps_its_lateral_weights():
    points = np.random.default_rng(0).uniform(-1, 1, (2, 300))
    data = {"a": points[0], "b": points[1], "y": np.sin(5 * points[0]) * points[1]}
    artifact = train(data, algorithm="cascade", options={"max_hidden": 5}).artifact
    assert artifact.summary["training"]["hidden_units"] > 1
    assert_same(artifact, data)


def test_a_number_that_stands_for_missing_still_does():
    lines = ["x,y", *(f"{x if x % 7 else -200},{3.5 * x}" for x in range(100))]
    table = read_table("\n".join(lines).encode(), ReadOptions(missing=("-200", "broken")))
    artifact = pipeline.train(
        table, {"dataset": "d", "target": "y"}, None, lambda done: None
    ).candidate.version.dump()
    assert_same(artifact, {"x": [-200, None, 50]})


def test_a_corner_network_is_refused_with_the_other_formats_named():
    with pytest.raises(InvalidError, match="format=json"):
        run(train(XOR, algorithm="cc2").artifact, XOR)
