import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import pytest
import uvicorn

from qdvmd.api.app import create_app
from qdvmd.api.broker import Broker
from qdvmd.api.models import Models
from qdvmd.api.plant import PlantSettings
from qdvmd.errors import InputError
from qdvmd.monitoring import Monitor
from qdvmd.monitoring.monitor import warm_up
from qdvmd.monitoring.record import FILE_NAME
from tests.monitoring.machines import LEARN_S, ONE_MODEL, POINT, Remote, declaration, signal
from tests.monitoring.mosquitto import PASSWORD, PREFIX, USER, Mosquitto, eventually, make_certificate
from tests.serving import QDVMD, free_port, running, running_service

SAMPLES = f"assets/pump/points/{POINT}/samples"


@pytest.fixture(scope="module")
def models():
    warm_up()  # so that no wait for the service is a wait for the compiler
    return Models(ONE_MODEL[1])


@contextmanager
def in_process(models, mosquitto, **changes):
    """It starts much sooner than a process would."""
    settings = {"username": USER, "password": PASSWORD, "ca_file": mosquitto.certificate} | changes
    broker = Broker(f"mqtts://127.0.0.1:{mosquitto.port}", PREFIX, **settings)
    app = create_app(models, plant_settings=PlantSettings(broker=broker))
    server = uvicorn.Server(uvicorn.Config(app, port=free_port(), ws="none", log_config=None))
    with ThreadPoolExecutor(1) as pool:
        serving = pool.submit(server.run)
        try:
            eventually(lambda: server.started or serving.done())
            with httpx.Client(base_url=f"http://127.0.0.1:{server.config.port}", trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True
        serving.result()


def client_of(service):
    return httpx.Client(base_url=service.url, trust_env=False, timeout=120)


def await_state(listener, state):
    eventually(lambda: [status["state"] for status in listener.reports("assets/pump/state")][-1:] == [state])


@pytest.mark.tools
def test_samples_in_and_state_and_alarms_out(models, tmp_path):
    with Mosquitto(tmp_path) as broker, broker.listener() as listener:
        listener.publish(SAMPLES, json.dumps({"samples": signal(1).tolist(), "sequence": 99}), retain=True)
        with in_process(models, broker) as client:
            listener.await_status("online")
            pump = Remote(client, "pump").declare()
            healthy = json.dumps({"samples": signal(LEARN_S).tolist(), "sequence": 1})
            for _ in range(2):
                listener.publish(SAMPLES, healthy)
            await_state(listener, "normal")
            listener.publish(f"{SAMPLES}/float32", b"sequence=2&rpm=1770\n" + (3 * signal(2)).tobytes())
            await_state(listener, "warning")
            assert listener.reports("assets/pump/alarms") == pump.alarms()
            (point,) = pump.call("GET")["points"]
            assert (point["gaps"], point["repeats"]) == (0, 1)

            pump.call("POST", f"/alarms/{point['alarm']['id']}/acknowledge")
            eventually(lambda: listener.reports("assets/pump/alarms")[-1]["acknowledged_s"])
            with broker.listener("latecomer") as latecomer:
                await_state(latecomer, "warning")
                latecomer.await_status("online")
                assert all(message.retain for message in latecomer.messages[:2])

            listener.publish(SAMPLES, b'{"samples": [1]}')
            listener.publish(f"{SAMPLES}/float32", b"sequence=3\nabc")
            listener.publish(f"{SAMPLES}/int16", b"")
            listener.await_judged()
            assert [error["field"] for error in listener.reports("errors")] == [
                "sequence",
                "samples",
                "topic",
                "asset",
            ]
            pump.call("DELETE")
            eventually(lambda: listener.payloads("assets/pump/state")[-1] == b"")
        listener.await_status("offline")


@pytest.mark.tools
def test_an_alarm_outlasts_the_brokers_absence_and_a_kill_and_the_will_tells_of_the_kill(tmp_path):
    with Mosquitto(tmp_path) as broker, broker.listener() as listener:
        options = (*ONE_MODEL, "--state", tmp_path / "state", *broker.options)

        def raise_unheard(name):
            broker.stop()
            eventually(lambda: "qdvmd_mqtt_connected 0.0" in client.get("/metrics").text)
            pump = Remote(client, name).declare()
            pump.run(LEARN_S)
            return pump.run(2, gain=3)["alarm"]

        with running_service(*options) as service, client_of(service) as client:
            listener.await_status("online")
            first = raise_unheard("first")
            broker.start()
            assert eventually(lambda: listener.reports("assets/first/alarms"))[0]["id"] == first
            second = raise_unheard("second")
            service.process.kill()
        broker.start()
        listener.messages.clear()
        with running_service(*options) as service:
            assert eventually(lambda: listener.reports("assets/second/alarms"))[0]["id"] == second
            listener.await_status("online")
            service.process.kill()
            listener.await_status("offline")
            assert PASSWORD not in service.log


@pytest.mark.tools
# paho leaves the socket of a failed handshake to the collector.
@pytest.mark.filterwarnings("ignore:unclosed <ssl.SSLSocket:ResourceWarning")
@pytest.mark.parametrize("fault", ["password", "authority"])
def test_a_wrong_password_or_authority_is_logged_and_stops_nothing_else(models, tmp_path, caplog, fault):
    change, complaint = {
        "password": ({"password": "stale"}, "refused the connection: Not authorized"),
        "authority": ({"ca_file": make_certificate(tmp_path, "other")}, "certificate verify failed"),
    }[fault]
    with Mosquitto(tmp_path) as broker, in_process(models, broker, **change) as client:
        eventually(lambda: complaint in caplog.text)
        assert "qdvmd_mqtt_connected 0.0" in client.get("/metrics").text
        assert Remote(client, "pump").declare().run(LEARN_S)["state"] == "normal"


@pytest.mark.tools
def test_a_client_certificate(models, tmp_path):
    certificate, key = make_certificate(tmp_path, "edge"), tmp_path / "edge.key"
    with (
        Mosquitto(tmp_path, "require_certificate true", f"cafile {certificate}") as broker,
        in_process(models, broker, cert_file=certificate, key_file=key) as client,
    ):
        eventually(lambda: "qdvmd_mqtt_connected 1.0" in client.get("/metrics").text)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"url": "http://127.0.0.1"}, "expected mqtt://"),
        ({"url": "mqtt://edge:secret@127.0.0.1"}, "no credentials in it"),
        ({"url": "mqtt://127.0.0.1", "prefix": "plant/#"}, "no wildcard"),
        ({"url": "mqtt://127.0.0.1", "password": "secret"}, "a name to go with"),
        ({"url": "mqtt://127.0.0.1", "ca_file": "ca.crt"}, "expected mqtts://"),
        ({"url": "mqtts://127.0.0.1", "ca_file": "missing.crt"}, "cannot be read"),
    ],
)
def test_bad_broker_settings_are_refused_before_any_connection(settings, complaint):
    with pytest.raises(InputError, match=complaint) as refusal:
        Broker(**settings).client()
    assert "secret" not in str(refusal.value)


@pytest.mark.tools
def test_on_a_full_disk_writes_get_507_and_alarms_are_published_and_saved_later(tmp_path):
    """The disk is a small tmpfs in the service's own mount namespace."""
    disk, port = tmp_path / "disk", free_port()
    disk.mkdir()
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=4m none "$0" && exec "$@"', disk]
    with Mosquitto(tmp_path) as broker, broker.listener() as listener:
        serve = [QDVMD, "serve", "--port", port, *ONE_MODEL, "--state", disk, *broker.options]
        with running([*mounted, *serve], port) as service, client_of(service) as client:
            inside = Path(f"/proc/{service.process.pid}/root{disk}")
            pump = Remote(client, "pump").declare()
            pump.run(LEARN_S)
            with pytest.raises(OSError, match="No space left"):
                (inside / "filler").write_bytes(bytes(5 * 2**20))

            alarm = pump.run(2, gain=3)["alarm"]
            assert eventually(lambda: listener.reports("assets/pump/alarms"))[0]["id"] == alarm
            refused = [
                client.put("/v1/assets/other", json=declaration()),
                client.post(f"{pump.path}/alarms/{alarm}/acknowledge"),
                client.put(f"{pump.path}/alarms/{alarm}/label", json={"label": "loose"}),
                client.post(f"{pump.path}/alarms/{alarm}/add-to-normal"),
                client.post(f"{pump.path}/learn", json={"mode": "restart"}),
                client.delete(pump.path),
            ]
            assert [reply.status_code for reply in refused] == [507] * len(refused)
            assert pump.alarms() == listener.reports("assets/pump/alarms")[:1]
            assert client.post("/v1/diagnose", json={"samples": signal(1).tolist()}).status_code == 200
            assert "qdvmd_record_unsaved_writes 0.0" not in client.get("/metrics").text

            (inside / "filler").unlink()
            eventually(lambda: "qdvmd_record_unsaved_writes 0.0" in client.get("/metrics").text)
            shutil.copy(inside / FILE_NAME, tmp_path)
            assert pump.call("POST", f"/alarms/{alarm}/acknowledge")["acknowledged_s"]
    with closing(Monitor(tmp_path)) as saved:
        assert [each.id for each in saved["pump"].alarms()] == [alarm]
        assert len(saved["pump"].signal(alarm)) == 2
