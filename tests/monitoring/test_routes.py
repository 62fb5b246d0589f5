import csv
import io
import subprocess
import zipfile
from contextlib import closing

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from qdvmd.monitoring import Monitor
from qdvmd.monitoring.record import FILE_NAME
from qdvmd_train.datasets.loading import load_dataset
from qdvmd_train.datasets.splitting import split_dataset
from qdvmd_train.recipe import make_recipe
from tests.monitoring.machines import BINARY, LEARN_S, POINT, RATE_HZ, Remote, Sensor, declaration, signal

SAMPLES = f"/points/{POINT}/samples"


def alarmed(plant, name, **point):
    pump = Remote(plant, name).declare(point)
    pump.run(LEARN_S)
    return pump, pump.run(3, "outer_race")["alarm"]


def test_the_file_declares_assets(plant):
    status = Remote(plant, "from-file").call("GET")
    assert (status["name"], status["state"]) == ("Feed pump", "waiting")
    assert status["declaration"]["points"]["drive-end"]["axes"] == ["x", "y"]


def test_json_and_binary_give_the_same_reading(plant):
    samples = np.stack([signal(1), signal(1, "inner_race")])
    options, point = {"time_s": 1e9, "sequence": 5, "rpm": 1770}, {"axes": ["x", "y"], "bearing": "6205"}
    as_json, as_binary = (Remote(plant, name).declare(point) for name in ("json", "binary"))
    receipt = as_json.call("POST", SAMPLES, json={"samples": samples.tolist(), **options})
    assert receipt == {"outcome": "joined", "frames": 1, "state": "learning", "alarm": None}
    assert as_binary.call("POST", SAMPLES, content=samples.tobytes(), params=options, headers=BINARY) == receipt
    first, second = (pump.call("GET")["points"][0]["reading"] for pump in (as_json, as_binary))
    assert first == second
    assert (first["envelope"]["fault"], first["envelope_axis"]) == ("inner_race", "y")


def test_gaps_and_repeats_are_counted(plant):
    pump = Remote(plant, "gappy").declare()
    chunks = ({"samples": [1, 2, 3], "sequence": number} for number in (1, 2, 2, 4))
    outcomes = [pump.call("POST", SAMPLES, json=chunk)["outcome"] for chunk in chunks]
    assert outcomes == ["joined", "joined", "repeat", "after_gap"]
    (point,) = pump.call("GET")["points"]
    assert (point["gaps"], point["repeats"]) == (1, 1)


def test_an_alarm_from_raising_to_ending(plant):
    pump, alarm = alarmed(plant, "worn", unit="g", bearing="6205")
    assert plant.get("/v1/assets").json()["assets"][0]["alarm_level"]
    values = {
        (sample.name, sample.labels.get("state")): sample.value
        for family in text_string_to_metric_families(plant.get("/metrics").text)
        for sample in family.samples
        if sample.labels.get("asset") == "worn"
    }
    status = pump.call("GET")
    reading = status["points"][0]["reading"]
    assert values["qdvmd_asset_state", status["state"]] == 1
    assert values["qdvmd_asset_alarm_level", None] == {"warning": 1, "danger": 2}[status["state"]]
    assert values["qdvmd_asset_unacknowledged_alarms", None] == 1
    assert values["qdvmd_point_anomaly_ratio", None] == reading["anomaly"]["ratio"]
    velocity_m_s = values["qdvmd_point_velocity_rms_meters_per_second", None]
    assert 1000 * velocity_m_s == pytest.approx(reading["severity"]["velocity_rms_mm_s"])

    kept = pump.call("GET", f"/alarms/{alarm}/signal")
    verdict = plant.post("/v1/diagnose", json={**kept, "rpm": 1770, "bearing": "6205"}).json()
    assert verdict["envelope"]["fault"] == "outer_race"
    assert pump.call("POST", f"/alarms/{alarm}/acknowledge")["acknowledged_s"]
    assert pump.call("POST", f"/alarms/{alarm}/add-to-normal")["cleared_s"]
    assert pump.run(3, "outer_race")["state"] == "normal"
    assert [row["frames"] for row in pump.call("GET", f"/points/{POINT}/trend")["rows"]] == [LEARN_S + 6]
    assert pump.call("POST", "/learn", json={"mode": "restart"})["state"] == "learning"
    pump.call("DELETE")
    assert plant.get(pump.path).status_code == 404
    assert 'asset="worn"' not in plant.get("/metrics").text


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "complaint"),
    [
        ("PUT", "bad name", declaration(), 422, "letters, digits"),
        ("PUT", "other", declaration({"model": "missing"}), 404, "missing"),
        ("PUT", "other", declaration({"bearing": "9999"}), 422, "9999"),
        ("PUT", "other", {"points": {}}, 422, "points"),
        ("POST", f"nobody{SAMPLES}", {"samples": [1]}, 404, "declare it first"),
        ("POST", "strict/points/far/samples", {"samples": [1]}, 404, f"one of {POINT}"),
        ("POST", f"strict{SAMPLES}", {"samples": [[1], [2]]}, 422, "each axis"),
        ("POST", f"strict{SAMPLES}", {"samples": [1], "time_s": 1.8e12}, 422, "time_s"),
        ("POST", f"strict{SAMPLES}", {"samples": [1], "sample_rate_hz": 48000}, 422, "own 12000 Hz"),
        ("POST", f"strict{SAMPLES}?rpm=1", {"samples": [1], "rpm": 2}, 422, "differ"),
        ("POST", "strict/alarms/none/acknowledge", {}, 404, "none"),
        ("PUT", "strict/alarms/none/label", {"label": "../"}, 422, "a letter or a digit"),
        ("GET", "strict/export", None, 409, "no healthy or labelled signal"),
    ],
)
def test_a_bad_request_is_told_its_cause(plant, method, path, body, status, complaint):
    Remote(plant, "strict").declare()
    reply = plant.request(method, f"/v1/assets/{path}", json=body)
    assert (reply.status_code, complaint in reply.json()["detail"]) == (status, True), reply.text


def test_the_trainer_takes_the_export(plant, tmp_path):
    pump, sent_s = Remote(plant, "exported").declare({"axes": ["x", "y"]}, persistence_s=3), 0

    def run(seconds, fault):
        nonlocal sent_s
        samples = np.stack([signal(seconds, fault, start_s=sent_s + late_s) for late_s in (0, 20)])
        sent_s += seconds
        options = {"time_s": 3600 * sent_s}
        return pump.call("POST", SAMPLES, content=samples.tobytes(), params=options, headers=BINARY)

    for _ in range(LEARN_S):
        run(1, "normal")
    alarm = run(3, "outer_race")["alarm"]
    pump.call("PUT", f"/alarms/{alarm}/label", json={"label": "=../Outer race"})
    zipfile.ZipFile(io.BytesIO(plant.get(f"{pump.path}/export").content)).extractall(tmp_path / "data")

    rows = list(csv.DictReader((tmp_path / "data/manifest.csv").read_text().splitlines()))
    assert [row["label"] for row in rows] == ["normal"] * LEARN_S + ["outer_race"] * 3
    assert len({row["group"] for row in rows}) == LEARN_S + 1
    # All of `fit` that depends on the folder; the rest would take most of a minute.
    recipe = make_recipe(tmp_path / "data", {})
    dataset = load_dataset(recipe.data)
    assert list(dataset.classes) == ["normal", "outer_race"]
    kinds = {(tuple(record.channel_names), record.sample_rate_hz) for record in dataset.records}
    assert kinds == {(("x", "y"), RATE_HZ)}
    split = split_dataset(dataset, recipe.split, 512)
    assert split.by == "group"


@pytest.mark.tools
def test_a_backup_of_a_running_service_restores(plant, plant_state, tmp_path):
    pump, alarm = alarmed(plant, "backed-up")
    acknowledged = pump.call("POST", f"/alarms/{alarm}/acknowledge", json={"note": "ordered a bearing"})
    subprocess.run(
        ["sqlite3", "-cmd", ".timeout 5000", plant_state / FILE_NAME, f".backup {tmp_path / FILE_NAME}"],
        check=True,
    )
    pump.call("DELETE")
    with closing(Monitor(tmp_path)) as restored:
        asset = restored["backed-up"]
        assert [alarm.model_dump(mode="json") for alarm in asset.alarms()] == [acknowledged]
        assert asset.signal(alarm)
        assert Sensor(asset).run(20) == "normal"
