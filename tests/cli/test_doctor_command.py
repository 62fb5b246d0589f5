import sys

import pytest

from tests.backends.boards import DOUBLE, NANO, bearing, board, qdvmd, table_in

__all__ = ["bearing", "board"]


@pytest.fixture
def doctor(board, bearing, tmp_path):
    return lambda *options: qdvmd("doctor", "--engines", bearing.folder, "--state", tmp_path / "state", *options)


def checks_in(report):
    return [(row["back end"], row["precision"], row["check"]) for row in table_in(report.stdout)]


def test_a_sound_board_passes_with_its_versions_and_latencies(board, doctor):
    board.set(**NANO)
    report = doctor("--backend", "tensorrt")
    assert report.exit_code == 0
    assert "NVIDIA Tegra X1, compute capability 5.3, runs float16, float32" in report.stdout
    assert "TensorRT: 8.2.1.9, CUDA 10.2" in report.stdout
    assert checks_in(report) == [
        ("onnx", "float32", "pass"),
        ("onnx", "int8", "pass"),
        ("tensorrt", "float16", "pass"),
    ]
    assert all(row["network, one window"].endswith(" us") for row in table_in(report.stdout))
    assert report.stdout.endswith("--backend tensorrt works.\n")


@pytest.mark.parametrize(("backend", "status"), [("onnx", 0), ("auto", 0), ("tensorrt", 1)])
def test_the_status_is_that_of_the_backend_asked_for(board, doctor, backend, status):
    board.set(no_device=True)
    report = doctor("--backend", backend)
    assert report.exit_code == status
    assert ("no CUDA-capable device is detected\nCure: " in report.stdout) == (backend != "onnx")
    assert len(board.events("start")) == (backend != "onnx")


def test_wrong_logits_fail(board, doctor):
    board.set(logit_errors={"float32": 50})
    report = doctor("--backend", "tensorrt", "--precision", "float32")
    assert (report.exit_code, report.stderr.splitlines()[-1]) == (
        1,
        "Error: --backend tensorrt does not work for bearing.",
    )
    assert checks_in(report) == [("onnx", "float32", "pass"), ("tensorrt", "float32", "FAIL")]
    assert "tensorrt at float32 is off by 50" in report.stdout


def test_a_missing_pycuda_is_named(board, doctor):
    board.use_python(sys.executable, path=[DOUBLE / "bindings"])
    report = doctor("--backend", "tensorrt")
    assert report.exit_code == 1
    assert "No module named 'pycuda'" in report.stdout


def test_a_damaged_bundle_fails_on_any_backend(bearing, doctor):
    (bearing.folder / "checks.npz").write_bytes(b"")
    report = doctor("--backend", "onnx")
    assert (report.exit_code, checks_in(report)) == (1, [("onnx", "-", "FAIL")])
    assert "checks.npz: damaged" in report.stdout
