import dataclasses
import os
import signal
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qdvmd.backends import BackendError
from qdvmd.backends.tensorrt import own_worker, prebuild
from qdvmd.backends.tensorrt.client import Gpu
from qdvmd.backends.tensorrt.engines import Engines
from qdvmd.backends.tensorrt.plans import plan_name, read_plan, write_plan
from qdvmd.bundle import load_bundle
from tests.backends.boards import NANO, ORIN, WORKSTATION, check_inputs, retrained

KILLED_WHILE_WRITING = """
import os, pathlib, sys
from qdvmd.backends.tensorrt.plans import write_plan
os.fsync = lambda file: (os.ftruncate(file, 100), os.kill(os.getpid(), 9))
write_plan(pathlib.Path(sys.argv[1]), bytes(1000))
"""


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def worker(board):
    with own_worker() as worker:
        yield worker


@pytest.fixture
def start(board, worker, bearing, state):
    """Opens the model as a start does. Returns the precision that would serve, and those that were built."""

    def start(precision=None):
        earlier = len(board.events("build"))
        engine = Engines(worker, bearing, precision).open(check_inputs(), state)
        return engine.precision, board.events("build")[earlier:]

    return start


def files_in(folder):
    return sorted((folder / "tensorrt").iterdir())


def test_an_engine_is_built_once_and_again_whenever_its_file_is_damaged(start, bearing, state, caplog):
    assert start() == ("int8", ["int8"])
    assert start() == ("int8", [])
    [path] = files_in(state)
    assert path.name == f"{bearing.hash}-orin-sm8.7x8-{os.uname().machine}-trt10.3.0-int8.engine"
    whole = path.read_bytes()
    for damaged in (whole[: len(whole) // 2], b"", whole[:-1] + b"?", bytes(len(whole))):
        caplog.clear()
        path.write_bytes(damaged)
        assert start() == ("int8", ["int8"])
        assert f"{path} is damaged" in caplog.text
        assert path.read_bytes() == whole


def test_a_write_that_is_killed_leaves_the_old_engine_or_none(start, state):
    start()
    [path] = files_in(state)
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, path], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert len(files_in(state)) == 2
    assert start() == ("int8", [])
    path.unlink()
    assert start() == ("int8", ["int8"])
    assert files_in(state) == [path]


def test_a_foreign_engine_is_rebuilt_under_any_name(board, worker, start, bearing, state, caplog):
    board.set(**WORKSTATION)
    [foreign] = prebuild(bearing.folder)
    board.set(**ORIN)
    assert start() == ("int8", ["int8"])

    [own] = files_in(state)
    own.write_bytes(foreign.read_bytes())
    assert start() == ("int8", ["int8"])

    write_plan(own, read_plan(foreign))  # a good checksum, so only TensorRT can tell
    assert start() == ("int8", ["int8"])
    assert "TensorRT refused the engine" in caplog.text


def test_each_thing_that_an_engine_depends_on_changes_its_name(bearing):
    gpu = Gpu("Orin", "8.7", 8, [], "aarch64", "10.3.0", "12.6", "3.10.12")
    changes = {"name": "../Xavier", "capability": "7.2", "multiprocessors": 16, "architecture": "x86_64"}
    others = [dataclasses.replace(gpu, **{key: value}) for key, value in (changes | {"tensorrt": "10.7"}).items()]
    names = [plan_name(bearing, each, "int8") for each in (gpu, *others)]
    names += [plan_name(bearing, gpu, "float16"), plan_name(retrained(bearing), gpu, "int8")]
    assert len(set(names)) == len(names)
    assert not any("/" in name for name in names)


@given(st.binary(min_size=1), st.data())
def test_no_shortened_or_altered_file_is_read(tmp_path_factory, plan, data):
    path = tmp_path_factory.mktemp("plans") / "a.engine"
    write_plan(path, plan)
    assert read_plan(path) == plan
    content = bytearray(path.read_bytes())
    at = data.draw(st.integers(0, len(content) - 1))
    path.write_bytes(content[:at])
    assert read_plan(path) is None
    content[at] ^= data.draw(st.integers(1, 255))
    path.write_bytes(content)
    assert read_plan(path) is None


@pytest.mark.parametrize(
    "fault",
    [
        {"failing_builds": ["int8"]},
        {"crashing_builds": ["int8"]},
        {"ruinous_builds": ["int8"]},
        {"logit_errors": {"int8": 50}},
        {"logit_errors": {"int8": float("nan")}},
    ],
    ids=["fails", "crashes", "ruins the context", "is wrong", "is not a number"],
)
def test_a_bad_int8_gives_way_to_float16_and_is_not_tried_again(board, start, state, fault):
    board.set(**fault)
    assert start() == ("float16", ["int8", "float16"])
    assert start() == ("float16", [])
    assert len(files_in(state)) == 1


def test_a_stored_engine_is_checked_too_and_every_failure_is_named(board, start):
    start()
    board.set(logit_errors={"int8": 50, "float16": 50}, failing_builds=["float32"])
    reasons = "int8: tensorrt at int8 is off by .*; float16: .* is off by .*; float32: TensorRT built no engine"
    with pytest.raises(BackendError, match=f"bearing: no TensorRT engine passes. {reasons}"):
        start()


def test_float32_asked_for_once_does_not_become_the_default(start):
    assert start("float32") == ("float32", ["float32"])
    assert start() == ("int8", ["int8"])


def test_a_state_folder_that_cannot_be_written_costs_only_the_cache(start, state, caplog):
    state.write_text("a file in its place")
    assert start() == ("int8", ["int8"])
    assert "each start will build" in caplog.text


def test_prebuilt_engines_spare_the_build_and_leave_the_bundle_valid(board, start, bearing, state):
    paths = prebuild(bearing.folder)
    assert sorted(paths) == files_in(bearing.folder)
    assert load_bundle(bearing.folder).hash == bearing.hash
    assert start() == ("int8", [])
    board.set(logit_errors={"int8": 50})
    assert start() == ("float16", [])
    assert not state.exists()


def test_prebuilding_drops_an_earlier_trainings_engines_but_not_another_boards(board, bearing):
    board.set(**NANO)
    prebuild(bearing.folder)
    retrained(bearing)
    notes = bearing.folder / "tensorrt" / "mine.engine"
    notes.touch()
    for_nano = prebuild(bearing.folder)
    board.set(**WORKSTATION)
    assert sorted([notes, *for_nano, *prebuild(bearing.folder)]) == files_in(bearing.folder)


def test_prebuilding_without_tensorrt_or_without_a_gpu_writes_nothing(board, bearing):
    board.set(no_device=True)
    assert prebuild(bearing.folder) == []
    board.use_python(sys.executable, path=[])
    assert prebuild(bearing.folder) == []
    assert not (bearing.folder / "tensorrt").exists()
