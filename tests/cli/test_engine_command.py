import shutil
import sys
from pathlib import Path

from tests.backends.boards import NANO, bearing, board, qdvmd

__all__ = ["bearing", "board"]


def test_a_built_engine_serves_an_identical_board_without_a_build(board, bearing, tmp_path):
    board.set(**NANO)
    built = qdvmd("engine", "build", bearing.folder)
    path = Path(built.stdout.strip())
    assert (built.exit_code, path.parent) == (0, bearing.folder / "tensorrt")
    assert path.name.endswith("-trt8.2.1.9-float16.engine")

    copy = shutil.copytree(bearing.folder, tmp_path / "another board" / "pump")
    assert qdvmd("doctor", "--backend", "tensorrt", "--engines", copy, "--state", tmp_path / "s").exit_code == 0
    assert board.events("build") == ["float16"]


def test_a_damaged_bundle_does_not_stop_the_rest(board, bearing):
    damaged = shutil.copytree(bearing.folder, bearing.folder.with_name("alpha"))
    (damaged / "model.onnx").write_bytes(b"")
    built = qdvmd("engine", "build", "--engines", bearing.folder.parent, "--precision", "float16")
    assert built.exit_code == 1
    assert "model.onnx: damaged" in built.stderr
    assert built.stdout.split() == [str(path) for path in bearing.folder.glob("tensorrt/*-float16.engine")] != []


def test_an_engine_that_fails_its_check_is_not_written(board, bearing):
    board.set(logit_errors={"int8": 50})
    built = qdvmd("engine", "build", "bearing", "--engines", bearing.folder.parent, "--precision", "int8")
    assert built.exit_code == 1
    assert "tensorrt at int8 is off by" in built.stderr
    assert not (bearing.folder / "tensorrt").exists()


def test_a_bundle_that_cannot_be_written_is_said(board, bearing):
    (bearing.folder / "tensorrt").touch()
    built = qdvmd("engine", "build", bearing.folder)
    assert (built.exit_code, built.stdout) == (1, "")
    assert "tensorrt: cannot be written" in built.stderr


def test_without_tensorrt_it_gives_the_cure(board, bearing):
    board.use_python(sys.executable, path=[])
    built = qdvmd("engine", "build", bearing.folder)
    assert built.exit_code == 1
    assert "has no module named tensorrt\nCure: " in built.stderr
