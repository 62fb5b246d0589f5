"""The real worker, on each version's API."""

import dataclasses

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qdvmd.backends import BackendError
from qdvmd.backends.onnx_runtime import OnnxBackend
from qdvmd.backends.tensorrt import own_worker
from qdvmd.backends.tensorrt.client import EngineError
from qdvmd.backends.tensorrt.engines import Engines
from qdvmd.bundle import Checks
from tests.backends.boards import NANO, ORIN, TOOLS, WORKSTATION, XAVIER, check_inputs, is_running, on_cpu

PYTHON_36 = TOOLS / "python3.6" / "bin" / "python"


@pytest.mark.parametrize(
    ("kind", "python", "precisions"),
    [
        pytest.param(NANO, None, ["float16", "float32"], id="nano"),
        pytest.param(NANO, PYTHON_36, ["float16", "float32"], id="nano-3.6", marks=pytest.mark.tools),
        pytest.param(XAVIER, None, ["int8", "float16", "float32"], id="xavier"),
        pytest.param(ORIN, None, ["int8", "float16", "float32"], id="orin"),
        pytest.param(WORKSTATION, None, ["int8", "float32"], id="workstation"),
    ],
)
def test_every_precision_builds_and_gives_the_checks_logits(board, bearing, kind, python, precisions):
    board.set(**kind)
    if python:
        board.use_python(python)
    with own_worker() as worker:
        gpu = worker.start()
        assert (gpu.name, gpu.tensorrt, gpu.precisions) == (kind["name"], kind["tensorrt"], precisions)
        assert gpu.python.startswith("3.6.") == bool(python)
        for precision in precisions:
            engine = Engines(worker, bearing, precision).open(check_inputs())
            expected = np.resize(bearing.checks.logits, (150, bearing.checks.logits.shape[1]))
            tolerance = bearing.manifest.check_tolerances[precision]
            np.testing.assert_allclose(engine.run(check_inputs(150)), expected, atol=tolerance)
    assert board.events("build") == precisions
    assert len(board.events("unload")) == len(precisions)
    assert len(board.events("pop")) == 1
    assert not is_running(board.worker_pid)


def test_any_batch_matches_the_cpu_and_allocates_nothing(board, bearing):
    with own_worker() as worker:
        engine = Engines(worker, bearing, "float32").open(check_inputs())
        allocations = len(board.events("allocate"))

        @settings(max_examples=12)
        @given(st.integers(1, 200))
        def matches(rows):
            random = np.random.default_rng(rows)
            inputs = {
                name: np.asfortranarray(random.standard_normal(values.shape, np.float32))
                for name, values in check_inputs(rows).items()
            }
            np.testing.assert_allclose(engine.run(inputs), on_cpu().backend.run(inputs), atol=2e-3)

        matches()
    assert len(board.events("allocate")) == allocations > 0


def test_a_table_of_16384_rows_goes_in_a_few_batches(board, bearing):
    network = onnx.parser.parse_model(
        """<ir_version: 7, opset_import: ["" : 13]>
        table (float[batch, 3] features) => (float[batch, 2] logits)
        <float[3, 2] weights = {1, 2, 3, 4, 5, 6}>
        { logits = MatMul(features, weights) }"""
    ).SerializeToString()
    rows = {"features": np.random.default_rng(0).standard_normal((16384, 3), np.float32)}
    logits = OnnxBackend(network, "float32").run(rows)
    checks = Checks(rows["features"][:8, :, None], logits[:8])
    table = dataclasses.replace(bearing, networks={"float32": network}, checks=checks)
    with own_worker() as worker:
        engine = Engines(worker, table, "float32").open({"features": rows["features"][:8]})
        board.forget()
        np.testing.assert_allclose(engine.run(rows), logits, atol=1e-5)
    assert board.events("run") == ["4096"] * 4


def test_the_parsers_reason_reaches_the_user_and_the_worker_lives_on(board, bearing):
    board.set(unparsable=True)
    with (
        own_worker() as worker,
        pytest.raises(BackendError, match="No importer registered for op: HardSwish"),
    ):
        Engines(worker, bearing).open(check_inputs())
    assert len(board.events("start")) == 1


def test_a_failed_run_ends_the_worker_with_its_context_in_order(board, bearing):
    with own_worker() as worker:
        engine = Engines(worker, bearing).open(check_inputs())
        board.set(failing_runs=True)
        with pytest.raises(EngineError):
            engine.run(check_inputs())
        assert not engine.is_loaded
        assert "unspecified launch failure" in worker.stop()
    assert len(board.events("pop")) == 1


def test_a_precision_that_the_gpu_lacks_is_refused(board, bearing):
    board.set(**NANO)
    with own_worker() as worker, pytest.raises(BackendError, match="Tegra X1 has no int8, only float16 and"):
        Engines(worker, bearing, "int8").open(check_inputs())
