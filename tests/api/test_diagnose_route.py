import gzip
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from qdvmd import Diagnoser, simulate_bearing
from qdvmd.dsp.simulate import FAULTS
from tests.serving import QDVMD

BINARY = {"content-type": "application/octet-stream"}
SIGNAL = simulate_bearing("outer_race").astype("<f4")
WINDOW = SIGNAL[:512].tolist()


def metric(client, name, **labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def with_first_sample(text):
    return json.dumps({"samples": ["here", *WINDOW]}).replace('"here"', text)


def test_the_readmes_first_request(shipped_service):
    pipeline = (
        f"{QDVMD} simulate --fault inner_race | curl -s --noproxy '*' --json @- {shipped_service.url}/v1/diagnose"
    )
    assert json.loads(subprocess.check_output(pipeline, shell=True))["fault"] == "inner_race"


def test_a_real_record_is_named_and_counted(client, shared_data):
    labels = {"model": "bearing", "fault": "inner_race_007"}
    before = metric(client, "qdvmd_verdicts_total", **labels)
    body = subprocess.check_output([QDVMD, "to-json", shared_data / "cwru/105.npz", "--channel=DE", "--rate=12000"])
    assert client.post("/v1/diagnose", content=body).json()["fault"] == "inner_race_007"
    assert metric(client, "qdvmd_verdicts_total", **labels) == before + 1


@pytest.mark.parametrize("length", [512, 12000])
def test_json_binary_gzip_and_python_agree(client, length):
    samples, options = SIGNAL[:length], {"model": "simulated", "sample_rate_hz": 12000}
    precision = next(m["precision"] for m in client.get("/v1/models").json()["models"] if m["name"] == "simulated")
    expected = asdict(Diagnoser.load("simulated", precision=precision).diagnose(samples, 12000))
    zipped = BINARY | {"content-encoding": "gzip"}
    for reply in (
        client.post("/v1/diagnose", json=options | {"samples": samples.tolist()}),
        client.post("/v1/diagnose", json=options | {"samples": [samples.tolist()]}),
        client.post("/v1/diagnose", params=options, content=samples.tobytes(), headers=BINARY),
        client.post("/v1/diagnose", params=options, content=gzip.compress(samples.tobytes()), headers=zipped),
    ):
        close = {name: pytest.approx(expected[name], abs=1e-4) for name in ("probabilities", "confidence")}
        assert reply.json() == expected | close


def test_explain_gives_the_modes(client):
    explanation = client.post("/v1/explain", json={"samples": WINDOW}).json()
    (channel,) = explanation["channels"]
    assert np.shape(channel["modes"]) == (explanation["k"], 512)
    assert channel["center_frequencies_hz"] == sorted(channel["center_frequencies_hz"], reverse=True)
    assert channel["reconstruction_error"] == pytest.approx(np.mean(np.square(channel["residual"])))


@pytest.mark.parametrize("route", ["/v1/diagnose", "/v1/explain"])
@pytest.mark.parametrize(
    ("body", "status", "field", "expected"),
    [
        (with_first_sample("NaN"), 422, "samples", "finite"),
        (with_first_sample("-Infinity"), 422, "samples", "finite"),
        (with_first_sample("1e999"), 422, "samples", "finite"),
        (with_first_sample("1e300"), 422, "samples", "below"),
        (with_first_sample("9" * 400), 422, "samples", "numbers"),
        (with_first_sample('"1.5"'), 422, "samples", "numbers"),
        (with_first_sample("true"), 422, "samples", "numbers"),
        (with_first_sample("null"), 422, "samples", "numbers"),
        (with_first_sample("[1]"), 422, "samples", "list"),
        ({"samples": []}, 422, "samples", "at least 512"),
        ({"samples": WINDOW[:511]}, 422, "samples", "at least 512"),
        ({"samples": WINDOW, "sample_rate_hz": 48000}, 422, "samples", "at least 2048"),
        ({"samples": [WINDOW, WINDOW]}, 422, "samples", "1 channel"),
        ({"samples": WINDOW, "model": "motor"}, 422, "samples", "one list each"),
        ({"samples": [WINDOW, WINDOW[1:]]}, 422, "samples", "equal length"),
        ({"samples": WINDOW, "sample_rate_hz": 4000}, 422, "sample_rate_hz", "at least 10000"),
        ({"samples": WINDOW, "sample_rate_hz": 0}, 422, "sample_rate_hz", "greater than 0"),
        ({"samples": WINDOW, "sample_rate_hz": 1e300}, 422, "sample_rate_hz", "at most"),
        ({"samples": WINDOW, "rate": 48000}, 422, "rate", "sample_rate_hz"),
        ({"samples": WINDOW, "model": "../bearing"}, 404, "model", "one of bearing"),
        ({}, 422, "samples", "missing"),
        ("[]", 422, "body", "object"),
        ("", 400, "body", "valid JSON"),
        ('{"samples": [1, 2', 400, "body", "valid JSON"),
        ('{"samples": ' + "[" * 100_000, 400, "body", "valid JSON"),
        (b'{"model": "\xff"}', 400, "body", "valid JSON"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_json_names_its_field(client, route, body, status, field, expected):
    reply = client.post(route, content=json.dumps(body) if isinstance(body, dict) else body)
    problem = json.loads(reply.text, parse_constant=pytest.fail)
    assert (reply.status_code, problem["field"]) == (status, field)
    assert expected in problem["detail"]


@pytest.mark.parametrize(
    ("body", "headers", "cause"),
    [
        (SIGNAL.tobytes()[:-1], {}, "torn_body"),
        (np.full(512, np.nan, "<f4").tobytes(), {}, "not_finite"),
        (b"", {}, "too_short"),
        (gzip.compress(SIGNAL.tobytes())[:-20], {"content-encoding": "gzip"}, "torn_body"),
        (SIGNAL.tobytes(), {"content-encoding": "br"}, "unsupported_encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_bytes_are_refused_and_counted(client, body, headers, cause):
    before = metric(client, "qdvmd_errors_total", cause=cause)
    reply = client.post("/v1/diagnose", content=body, headers=BINARY | headers)
    assert reply.is_client_error
    assert reply.json()["cause"] == cause
    assert metric(client, "qdvmd_errors_total", cause=cause) == before + 1


def test_concurrent_requests_each_get_their_own_verdict_and_are_all_counted(client):
    bodies = [
        simulate_bearing(fault)[:length].astype("<f4").tobytes() for fault in FAULTS for length in (512, 2048, 9000)
    ]

    def post(body):
        return client.post("/v1/diagnose?model=simulated", content=body, headers=BINARY).json()

    alone = [post(body) for body in bodies]
    before = metric(client, "qdvmd_windows_total")
    with ThreadPoolExecutor(30) as pool:
        together = list(pool.map(post, bodies * 10))
    for verdict, expected in zip(together, alone * 10, strict=True):
        assert verdict["probabilities"] == pytest.approx(expected["probabilities"], abs=1e-3)
    assert metric(client, "qdvmd_windows_total") == before + 10 * sum(verdict["windows"] for verdict in alone)


def test_metrics_time_each_stage_in_microseconds_and_name_the_model(client):
    client.post("/v1/diagnose", json={"samples": WINDOW})
    for stage in ("parse", "vmd", "features", "network", "verdict"):
        assert metric(client, "qdvmd_stage_duration_seconds_sum", stage=stage) > 0
    assert 'le="2.5e-05"' in client.get("/metrics").text
    for model in client.get("/v1/models").json()["models"]:
        labels = {name: model[name] for name in ("hash", "backend", "precision")}
        assert metric(client, "qdvmd_model_info", model=model["name"], **labels) == 1


def test_models_say_which_data_is_simulated(client):
    models = client.get("/v1/models").json()["models"]
    simulated = {model["name"] for model in models if model["training"]["trained_on"].startswith("Simulated")}
    assert simulated == {"simulated", "line", "drivetrain"}
