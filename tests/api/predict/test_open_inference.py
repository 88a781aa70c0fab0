import json

import numpy as np
import pytest
from tritonclient.http import InferenceServerClient, InferInput, InferRequestedOutput
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.served import ROWS, served
from tests.service import ok

COLUMNS = {
    "m": np.array([1.5, -0.5], np.float32),
    "a": np.array(["red", "blue"], object),
    "z": np.array([3, 40]),
}
MATRIX = {"name": "x", "datatype": "FP64", "shape": [2, 2], "data": [3, 1.5, 40, -0.5]}


@pytest.fixture
def service(sqlite_service):
    return sqlite_service


@pytest.fixture
def triton(service):
    with InferenceServerClient(f"127.0.0.1:{service.port}") as client:
        yield client


def inputs(arrays, **options):
    return [
        InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype)).set_data_from_numpy(
            array, **options
        )
        for name, array in arrays.items()
    ]


def test_health_and_metadata(service, triton):
    model = served(service, "words")
    assert triton.is_server_live()
    assert triton.is_server_ready()
    assert triton.is_model_ready(model)
    assert triton.is_model_ready(model, "champion")
    assert not triton.is_model_ready(model, "2")
    assert triton.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    described = triton.get_model_metadata(model, "latest")
    assert described["versions"] == ["1"]
    assert [tuple(each.values()) for each in described["inputs"] + described["outputs"]] == [
        ("z", "FP64", [-1]),
        ("a", "BYTES", [-1]),
        ("m", "FP64", [-1]),
        ("predict", "BYTES", [-1]),
        ("predict_proba", "FP32", [-1, 2]),
    ]


@pytest.mark.parametrize("kind", ["words", "digits", "amounts", "pairs", "flags"])
def test_tritonclient_on_its_defaults_gets_what_json_gets(service, triton, kind):
    expected = service.predict(served(service, kind), ROWS)
    result = triton.infer(served(service, kind), inputs(COLUMNS), request_id="42")
    labels = result.as_numpy("predict")
    if kind == "words":
        assert labels.astype(str).tolist() == expected["predictions"]
    else:
        assert labels == pytest.approx(np.array(expected["predictions"]))
    if "probabilities" in expected:
        assert result.as_numpy("predict_proba") == pytest.approx(
            np.array(expected["probabilities"])
        )
    assert result.get_response()["id"] == "42"


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize(
    ("kind", "arrays"),
    [
        ("words", {name: column[:, None] for name, column in COLUMNS.items()}),
        ("words", COLUMNS | {"m": np.array([np.nan, 0]), "extra": np.array([True, False])}),
        ("words", {"any": np.array([["3", "grün", "1.5"], ["40", "blue", ""]], object)}),
        ("numeric", {"any": np.array([[3, 1.5], [40, -0.5]], np.float16)}),
    ],
)
def test_each_layout_works_as_json_and_as_binary(service, triton, kind, arrays, binary):
    outputs = [InferRequestedOutput("predict", binary_data=binary)]
    result = triton.infer(served(service, kind), inputs(arrays, binary_data=binary), "1", outputs)
    assert result.as_numpy("predict").astype(str).tolist() == ["No", "Yes"]
    assert result.as_numpy("predict_proba") is None
    assert "parameters" not in result.get_response()


def test_a_request_may_be_gzipped(service, triton):
    model = served(service, "digits")
    result = triton.infer(model, inputs(COLUMNS), request_compression_algorithm="gzip")
    assert result.as_numpy("predict").tolist() == [0, 2]
    with pytest.raises(InferenceServerException, match="gzip"):
        triton.infer(model, inputs(COLUMNS), request_compression_algorithm="deflate")


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, ["No", "Yes"]),
        ({"data": [[3, 1.5], [40, None]]}, ["No", "Yes"]),
        ({"shape": [2], "data": [40, 0]}, ["Yes"]),
    ],
)
def test_plain_json_may_be_flat_nested_or_one_row(service, change, expected):
    model = served(service, "numeric")
    answer = ok(service.post(f"/v2/models/{model}/infer", json={"inputs": [MATRIX | change]}))
    assert (answer["model_name"], answer["model_version"]) == (model, "1")
    assert answer["outputs"][0]["data"] == expected
    assert len(answer["outputs"][1]["data"]) == 2 * len(expected)


def test_rows_that_a_corner_network_skips_are_nan(service, triton):
    far = COLUMNS | {"m": np.array([100, -100]), "a": np.array(["", ""], object)}
    result = triton.infer(served(service, "corners"), inputs(far))
    assert np.isnan(result.as_numpy("predict")).all()
    assert not result.as_numpy("matched").any()
    assert "cc4" in result.get_response()["parameters"]["warnings"]


def test_tritonclient_shows_the_reason_for_a_refusal(service, triton):
    with pytest.raises(InferenceServerException, match="no model named 'absent'"):
        triton.infer("absent", inputs(COLUMNS))
    with pytest.raises(InferenceServerException, match="'m'"):
        triton.infer(served(service, "words"), inputs(COLUMNS | {"m": np.array([np.inf, 0])}))


@pytest.mark.parametrize(
    ("request_", "named"),
    [
        ([], "inputs"),
        ({"inputs": []}, "inputs"),
        ({"inputs": [3]}, "object"),
        ({"inputs": [MATRIX | {"datatype": "FLOAT"}]}, "FP32"),
        ({"inputs": [MATRIX | {"shape": [-2, -2]}]}, "shape"),
        ({"inputs": [MATRIX | {"shape": [1, 2, 2]}]}, "shape"),
        ({"inputs": [MATRIX | {"shape": [3, 2]}]}, "4 values"),
        ({"inputs": [MATRIX | {"shape": [1, 4]}]}, "2 columns"),
        ({"inputs": [MATRIX | {"data": [[1], [2, 3, 4]]}]}, "each row"),
        ({"inputs": [MATRIX | {"data": None}]}, "data"),
        ({"inputs": [MATRIX, MATRIX]}, "same name"),
        ({"inputs": [MATRIX | {"name": "z"}, MATRIX | {"name": "m"}]}, "[2, 1]"),
        ({"inputs": [MATRIX], "outputs": [{"name": "scores"}]}, "predict_proba"),
    ],
)
def test_a_wrong_request_is_explained(service, request_, named):
    response = service.post(f"/v2/models/{served(service, 'numeric')}/infer", json=request_)
    assert (response.status_code, list(response.json())) == (422, ["error"])
    assert named in response.json()["error"]


@pytest.mark.parametrize(
    ("datatype", "size", "data", "overstated"),
    [
        ("FP64", 32, bytes(31), 0),
        ("FP64", 31, bytes(31), 0),
        ("FP64", 32, bytes(32), 100),
        ("BYTES", 16, b"\xff" * 16, 0),
        ("BYTES", 12, bytes(12), 0),
    ],
)
def test_broken_binary_data_is_a_400(service, datatype, size, data, overstated):
    tensor = MATRIX | {"datatype": datatype, "parameters": {"binary_data_size": size}}
    head = json.dumps({"inputs": [tensor]}).encode()
    headers = {"Inference-Header-Content-Length": str(len(head) + overstated)}
    path = f"/v2/models/{served(service, 'numeric')}/infer"
    assert service.post(path, content=head + data, headers=headers).status_code == 400


def test_an_unknown_route_has_the_protocols_error_too(service):
    assert list(service.get("/v2/nothing").json()) == ["error"]


def test_hints_and_content_types_are_accepted(service, triton):
    model = served(service, "words")
    result = triton.infer(model, inputs(COLUMNS), priority=1, timeout=10**6)
    assert result.as_numpy("predict").tolist() == [b"No", b"Yes"]
    request = {
        "parameters": {"content_type": "np", "headers": None},
        "inputs": [MATRIX | {"parameters": {"content_type": "np"}}],
    }
    answer = ok(service.post(f"/v2/models/{served(service, 'numeric')}/infer", json=request))
    assert answer["outputs"][0]["data"] == ["No", "Yes"]


@pytest.mark.parametrize(
    ("asked", "named"),
    [
        ({"parameters": {"temperature": 0.2}}, "temperature"),
        ({"parameters": {"threshold": 2}}, "threshold is 2"),
        ({"sequence_id": 7}, "sequence_id"),
        ({"outputs": [InferRequestedOutput("predict_proba", class_count=1)]}, "classification"),
    ],
)
def test_a_parameter_that_is_not_honoured_is_refused(service, triton, asked, named):
    with pytest.raises(InferenceServerException, match=named):
        triton.infer(served(service, "words"), inputs(COLUMNS), **asked)


def test_an_input_in_an_encoding_that_is_not_read_is_refused(service):
    request = {"inputs": [MATRIX | {"parameters": {"content_type": "base64"}}]}
    response = service.post(f"/v2/models/{served(service, 'numeric')}/infer", json=request)
    assert response.status_code == 422
    assert "base64" in response.json()["error"]
