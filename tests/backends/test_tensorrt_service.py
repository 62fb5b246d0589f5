"""`qdvmd serve --backend tensorrt`, as a process."""

import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.backends.boards import NANO, is_running, on_cpu, wait_until
from tests.serving import QDVMD, START_TIMEOUT_S, free_port, running_service


def test_a_worker_killed_under_load_fails_no_request_and_shows_everywhere(board, bearing):
    board.set(**NANO)
    window = bearing.checks.windows[-1, 0]  # one that the model is sure of
    bodies = [window.tobytes(), window.tobytes() * 100]
    faults, finished = [], False
    arguments = ("--engines", bearing.folder, "--backend", "tensorrt")
    with (
        running_service(*arguments, env={"QDVMD_TENSORRT_PYTHON": board.python}) as service,
        httpx.Client(base_url=service.url, trust_env=False, timeout=60) as http,
        ThreadPoolExecutor(4) as pool,
    ):

        def serving():
            [model] = http.get("/v1/models").json()["models"]
            return model["backend"], model["precision"]

        def metrics():
            families = text_string_to_metric_families(http.get("/metrics").text)
            return {sample.name: sample for family in families for sample in family.samples}

        def health():
            samples = metrics()
            return [samples[f"qdvmd_tensorrt_{name}"].value for name in ("worker_restarts_total", "fallback")]

        def call(body):
            while not finished:
                reply = http.post("/v1/diagnose", content=body, headers={"content-type": "application/octet-stream"})
                faults.append((body, reply.raise_for_status().json()["fault"]))

        wait_until(lambda: serving() == ("tensorrt", "float16"))
        assert health() == [0, 0]
        assert metrics()["qdvmd_model_info"].labels["backend"] == "tensorrt"
        assert f"bearing ({bearing.hash}): tensorrt, float16" in service.log

        callers = [pool.submit(call, body) for body in bodies * 2]
        try:
            wait_until(lambda: len(faults) > 20)
            board.set(no_device=True)
            os.kill(board.worker_pid, signal.SIGKILL)
            wait_until(lambda: min(health()) == 1 and serving()[0] == "onnx")
            board.set(no_device=False)
            wait_until(lambda: serving()[0] == "tensorrt" and health()[1] == 0)
        finally:
            finished = True
        assert [caller.exception() for caller in callers] == [None] * 4

    expected = {(body, on_cpu().diagnose(memoryview(body).cast("f")).fault) for body in bodies}
    assert set(faults) == expected
    assert service.process.returncode == 0
    assert not is_running(board.worker_pid)


def test_it_ends_with_the_reasons_when_no_engine_passes(board, bearing, tmp_path):
    board.set(**NANO, logit_errors={"float16": 50}, failing_builds=["float32"])
    options = ["--backend", "tensorrt", "--engines", bearing.folder, "--state", tmp_path / "state"]
    command = [QDVMD, "serve", "--port", str(free_port()), *options]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=START_TIMEOUT_S, check=False)
    assert ended.returncode == 1
    assert ended.stderr.splitlines()[-1].startswith("Error: bearing: no TensorRT engine passes. float16: ")
    assert "Could not find any implementation" in ended.stderr
    assert "Traceback" not in ended.stderr
