import json
import subprocess
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from qdvmd import InputError, simulate_bearing
from qdvmd.api.v2.tensors import LENGTH_HEADER, decode
from qdvmd.dsp.simulate import FAULTS

CLIENTS_PYTHON = Path(__file__).parents[2] / ".venv/tools/clients/bin/python"
BATCH = np.array([simulate_bearing(fault) for fault in FAULTS], np.float32)


def binary_request(tensor, **changes):
    described = {"name": "samples", "datatype": "FP32", "shape": tensor.shape}
    head = json.dumps({"inputs": [described | {"parameters": {"binary_data_size": tensor.nbytes}} | changes]})
    return head.encode() + tensor.tobytes(), str(len(head))


def infer(client, model, tensor, **request):
    inputs = [{"name": "samples", "datatype": "FP32", "shape": tensor.shape, "data": tensor.ravel().tolist()}]
    reply = client.post(f"/v2/models/{model}/infer", json={"inputs": inputs} | request).raise_for_status()
    return {output["name"]: output["data"] for output in reply.json()["outputs"]}


@pytest.mark.tools
@pytest.mark.parametrize("library", ["tritonclient", "kserve"])
def test_the_real_clients_get_each_fault(shipped_service, tmp_path, library):
    np.save(tmp_path / "batch.npy", BATCH)
    command = [
        CLIENTS_PYTHON,
        Path(__file__).with_name("v2_clients.py"),
        library,
        str(shipped_service.port),
        tmp_path / "batch.npy",
    ]
    results = json.loads(subprocess.check_output(command, timeout=120))
    assert len(results) >= 2
    for result in results:
        assert result["fault"] == list(FAULTS)
        assert np.argmax(result["probabilities"], axis=1).tolist() == [0, 1, 2, 3, 4]


def test_every_model_answers_its_declared_shape_as_v1_does(client):
    for model in client.get("/v1/models").json()["models"]:
        metadata = client.get(f"/v2/models/{model['name']}/versions/{model['hash']}").json()
        batch = np.random.default_rng(0).random((3, *metadata["inputs"][0]["shape"][1:]), np.float32)
        outputs = infer(client, model["name"], batch)
        verdicts = [
            client.post("/v1/diagnose", json={"model": model["name"], "samples": s.tolist()}).json() for s in batch
        ]
        assert outputs["fault"] == [verdict["fault"] for verdict in verdicts]
        expected = [verdict["probabilities"][name] for verdict in verdicts for name in metadata["classes"]]
        assert outputs["probabilities"] == pytest.approx(expected, abs=1e-3)


def test_a_rate_is_a_parameter(client):
    batch = np.array([simulate_bearing(fault, sample_rate_hz=25600) for fault in FAULTS], np.float32)
    assert infer(client, "simulated", batch, parameters={"sample_rate_hz": 25600})["fault"] == list(FAULTS)


@pytest.mark.parametrize(
    ("tensor", "changes", "expected"),
    [
        (BATCH, {"datatype": "FP64"}, "FP32"),
        (BATCH, {"shape": [2**62, 2**62]}, "shape"),
        (BATCH, {"shape": [-1, 12000]}, "shape"),
        (BATCH, {"parameters": {"binary_data_size": 8}}, "binary_data_size"),
        (BATCH, {"data": [1.0]}, "either"),
        (BATCH[:, :100], {}, "at least 512"),
        (BATCH[None], {}, "[-1, 512]"),
        (np.full((2, 512), np.inf, np.float32), {}, "finite"),
    ],
)
def test_a_bad_tensor_gets_the_protocols_error(client, tensor, changes, expected):
    body, length = binary_request(tensor, **changes)
    reply = client.post("/v2/models/simulated/infer", content=body, headers={LENGTH_HEADER: length})
    assert (reply.status_code, reply.headers["content-type"]) == (400, "application/json")
    assert expected in reply.json()["error"]


@given(arrays(np.float32, array_shapes(max_dims=3, max_side=9)))
def test_any_tensor_survives_the_parser(tensor):
    body, length = binary_request(tensor)
    np.testing.assert_array_equal(decode(body, length.encode(), 1)[1], tensor)


@settings(max_examples=400)
@given(
    st.integers(0, 160),
    st.integers(0, 8),
    st.binary(max_size=8),
    st.none() | st.binary(max_size=4) | st.integers(0, 200),
)
def test_a_damaged_body_is_refused_or_read_whole(at, removed, inserted, header):
    body, length = binary_request(np.ones((2, 4), np.float32))
    header = header if isinstance(header, bytes) else str(length if header is None else header).encode()
    with suppress(InputError):
        request, tensor = decode(body[:at] + inserted + body[at + removed :], header, 1)
        assert list(tensor.shape) == request.inputs[0].shape
        assert tensor.nbytes == request.inputs[0].parameter("binary_data_size")
