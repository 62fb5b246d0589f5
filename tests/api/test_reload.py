import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import httpx

from qdvmd import simulate_bearing
from qdvmd.bundle import find_bundle, load_bundle, save_bundle
from tests.serving import running_service

REQUEST = {"samples": simulate_bearing("outer_race")[:2048].tolist()}


def test_an_update_a_bad_one_and_a_rollback_drop_no_request(tmp_path):
    folder = shutil.copytree(find_bundle("simulated"), tmp_path / "pump")
    old, new = load_bundle(folder), replace(load_bundle(find_bundle("bearing")), folder=folder)
    done = threading.Event()
    with (
        running_service("--engines", tmp_path) as service,
        httpx.Client(base_url=service.url, trust_env=False, timeout=120) as client,
    ):

        def served_hash():
            return client.post("/v1/diagnose", json=REQUEST).raise_for_status().json()["model_hash"]

        def keep_asking():
            while not done.is_set():
                served_hash()

        with ThreadPoolExecutor(2) as pool:
            askers = [pool.submit(keep_asking) for _ in range(2)]
            try:
                assert served_hash() == old.hash
                save_bundle(new)
                assert client.post("/v1/models/reload").is_success
                updated_hash = served_hash()
                assert updated_hash == load_bundle(folder).hash != old.hash

                (folder / "model.onnx").write_bytes(b"torn")
                assert "model.onnx" in client.post("/v1/models/reload").json()["detail"]
                assert served_hash() == updated_hash
                assert "qdvmd_model_reload_failures_total 1.0" in client.get("/metrics").text

                save_bundle(old)
                service.process.send_signal(signal.SIGHUP)
                deadline_s = time.monotonic() + 60
                while served_hash() == updated_hash and time.monotonic() < deadline_s:
                    time.sleep(0.05)
                assert served_hash() == load_bundle(folder).hash
            finally:
                done.set()
            for asker in askers:
                asker.result()
