"""What serves, while engines build, fail, hang and are replaced."""

import dataclasses
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import numpy as np
import pytest

from qdvmd.backends import BackendError
from qdvmd.backends.onnx_runtime import OnnxBackend
from qdvmd.backends.runtime import Runtime
from qdvmd.backends.selection import select_backend
from qdvmd.backends.tensorrt import client, supervisor
from qdvmd.bundle import Checks
from qdvmd.errors import BundleError
from tests.backends.boards import check_inputs, is_running, retrained, wait_until

ALL_WRONG = {"int8": 50, "float16": 50, "float32": 50}


@pytest.fixture
def open_model(board, bearing, tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "FIRST_PAUSE_S", 0.05)
    with ExitStack() as stack:

        def open_model(choice="tensorrt", *, wait=True):
            runtime = stack.enter_context(closing(Runtime(choice, None, tmp_path / "state")))
            backend = runtime.open(bearing, check_inputs())
            if wait:
                wait_until(backend.settled.done)
            return runtime, backend

        yield open_model


def assert_answers(backend, bundle):
    tolerance = bundle.manifest.check_tolerances["int8"]
    np.testing.assert_allclose(backend.run(check_inputs()), bundle.checks.logits, atol=tolerance)


def test_onnx_starts_no_process(board, bearing, monkeypatch):
    monkeypatch.delattr(subprocess, "Popen")
    with closing(Runtime()) as runtime:
        assert runtime.open(bearing, check_inputs()).name == "onnx"
        assert (runtime.worker_restarts, runtime.is_falling_back) == (0, False)


def test_the_cpu_must_pass_its_checks_too(bearing, caplog):
    wrong = dataclasses.replace(bearing, checks=Checks(bearing.checks.windows, bearing.checks.logits + 50))
    with pytest.raises(BundleError, match="onnx at float32 is off by 50"):
        select_backend(wrong, check_inputs())
    broken_int8 = dataclasses.replace(bearing, networks={**bearing.networks, "int8": b"not a network"})
    assert select_backend(broken_int8, check_inputs()).precision == "float32"
    assert "model.int8.onnx: does not load" in caplog.text


def test_without_tensorrt_auto_takes_the_cpu_and_tensorrt_fails_at_once(board, bearing):
    board.use_python(sys.executable, path=[])
    with closing(Runtime("auto")) as runtime:
        assert isinstance(runtime.open(bearing, check_inputs()), OnnxBackend)
    with pytest.raises(BackendError, match="has no module named tensorrt\nCure: "):
        Runtime("tensorrt")


def test_the_cpu_serves_every_model_while_an_engine_builds(board, bearing, open_model):
    runtime, first = open_model()
    board.set(hold_builds=True)
    second = runtime.open(retrained(bearing), check_inputs())
    wait_until(lambda: len(board.events("build")) == 2)
    for backend in (first, second):
        assert backend.name == "onnx"
        assert_answers(backend, bearing)
    assert not runtime.is_falling_back

    board.set(hold_builds=False)
    wait_until(lambda: first.name == second.name == "tensorrt")
    board.forget()
    assert_answers(second, bearing)
    assert (second.precision, board.events("run")) == ("int8", [str(len(bearing.checks.logits))])


def test_closing_cuts_a_build_short(board, open_model):
    board.set(hold_builds=True)
    runtime, _ = open_model(wait=False)
    wait_until(lambda: board.events("build"))
    runtime.close()
    assert not is_running(board.worker_pid)
    assert len(board.events("start")) == 1


def test_auto_stops_a_worker_that_the_cpu_beats(board, open_model):
    _, backend = open_model("auto")
    wait_until(lambda: not is_running(board.worker_pid))
    assert (backend.name, board.events("build")) == ("onnx", ["int8"])


def test_auto_keeps_an_engine_that_beats_the_cpu(board, open_model, monkeypatch):
    run = OnnxBackend.run
    monkeypatch.setattr(OnnxBackend, "run", lambda *arguments: time.sleep(0.01) or run(*arguments))
    _, backend = open_model("auto")
    assert backend.name == "tensorrt"


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"no_device": True}, "no CUDA-capable device"),
        ({"logit_errors": ALL_WRONG}, "no TensorRT engine passes"),
    ],
)
def test_auto_says_why_it_stays_on_the_cpu(board, bearing, open_model, caplog, fault, reason):
    board.set(**fault)
    runtime, backend = open_model("auto")
    wait_until(lambda: "The CPU goes on serving" in caplog.text and not is_running(board.worker_pid))
    assert reason in caplog.text
    assert (backend.name, runtime.is_falling_back) == ("onnx", False)
    assert_answers(backend, bearing)


def test_a_worker_killed_under_load_fails_no_call(board, bearing, open_model):
    runtime, backend = open_model()
    names, finished = set(), False

    def call():
        while not finished:
            names.add(backend.name)
            assert_answers(backend, bearing)
            time.sleep(0.002)

    with ThreadPoolExecutor(4) as pool:
        callers = [pool.submit(call) for _ in range(4)]
        try:
            for restarts in (1, 2):
                wait_until(lambda: len(board.events("run")) > 20)
                pid = board.worker_pid
                board.forget()
                os.kill(pid, signal.SIGKILL)
                wait_until(lambda: runtime.worker_restarts == restarts and backend.name == "tensorrt")  # noqa: B023
        finally:
            finished = True
    assert [caller.exception() for caller in callers] == [None] * 4
    assert names == {"onnx", "tensorrt"}
    assert board.events("build") == []


def test_a_hung_worker_costs_one_timeout_and_is_replaced(board, bearing, open_model, monkeypatch, caplog):
    monkeypatch.setattr(client, "RUN_TIMEOUT_S", 0.3)
    runtime, backend = open_model()
    hung = board.worker_pid
    os.kill(hung, signal.SIGSTOP)
    board.set(no_device=True)
    with ThreadPoolExecutor(4) as pool:
        assert all(len(logits) == 500 for logits in pool.map(backend.run, [check_inputs(500)] * 4))
    assert (backend.name, runtime.is_falling_back) == ("onnx", True)

    wait_until(lambda: "still down" in caplog.text)
    assert caplog.text.count("gave no answer in 0.3 s") == 1
    assert not is_running(hung)
    assert runtime.is_falling_back
    board.set(no_device=False)
    wait_until(lambda: backend.name == "tensorrt")
    assert not runtime.is_falling_back
    assert runtime.worker_restarts >= 2


def test_an_idle_workers_death_is_noticed_and_its_successor_is_checked(board, bearing, open_model, caplog):
    runtime, backend = open_model()
    board.set(logit_errors=ALL_WRONG)
    os.kill(board.worker_pid, signal.SIGKILL)
    wait_until(lambda: "still down: tensorrt at int8 is off by" in caplog.text)
    assert "The TensorRT worker died of Killed" in caplog.text
    assert (backend.name, runtime.is_falling_back) == ("onnx", True)
    assert_answers(backend, bearing)


def test_logits_that_overflow_on_the_gpu_come_from_the_cpu(board, bearing, open_model):
    runtime, backend = open_model()
    board.set(logit_errors={"int8": float("inf")})
    assert_answers(backend, bearing)
    assert (backend.name, runtime.worker_restarts) == ("tensorrt", 0)


def test_an_update_waits_for_its_engine_and_a_bad_one_leaves_the_old_serving(board, bearing, open_model):
    runtime, old = open_model()
    update = retrained(bearing)
    with ThreadPoolExecutor(1) as pool:
        board.set(failing_builds=list(ALL_WRONG))
        with pytest.raises(BackendError, match="no TensorRT engine passes"):
            pool.submit(runtime.open, update, check_inputs()).result()
        assert old.name == "tensorrt"
        board.set(failing_builds=[])
        new = pool.submit(runtime.open, update, check_inputs()).result()
    assert new.name == "tensorrt"

    runtime.release(old)
    wait_until(lambda: board.events("unload") and new.name == "tensorrt")
    assert_answers(old, bearing)
    assert (old.name, runtime.is_falling_back, runtime.worker_restarts) == ("onnx", False, 0)
