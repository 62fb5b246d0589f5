import io
import re
import tempfile

import numpy as np
import pytest
from pydantic import TypeAdapter

from qdvmd.api.recordings.reading import MAX_SAMPLES
from qdvmd.diagnosis.inspection import Inspection
from qdvmd.dsp.simulate import FAULTS, simulate_bearing
from tests.web.files import comtrade, csv, wav

OUTER_RACE = simulate_bearing("outer_race").astype(np.float32)
BEARING = {"rpm": 1770, "bearing": "6205"}
CFG, DAT = comtrade(OUTER_RACE)


def upload(client, *files, **options):
    return client.post(
        "/v1/recordings", files=[("file", file) for file in files], data={"model": "simulated"} | options
    )


def inspect(client, *files, **options):
    reply = upload(client, *files, **options)
    assert reply.status_code == 200, reply.text
    TypeAdapter(Inspection).validate_json(reply.content, strict=True)
    return reply.json()


def test_the_verdict_and_the_modes_are_those_of_explain(client):
    found = inspect(client, ("a.wav", wav(OUTER_RACE)), window=3, unit="g", **BEARING)
    explained = client.post(
        "/v1/explain",
        params={"model": "simulated", "window": 3, "unit": "g", **BEARING},
        content=OUTER_RACE.tobytes(),
        headers={"content-type": "application/octet-stream"},
    ).json()
    assert found["verdict"] == explained["verdict"]
    assert found["modes"] == explained["channels"]
    spectrum = found["envelope_spectrum"]
    order = np.argmax(spectrum["amplitudes"]) * spectrum["step_hz"] / (1770 / 60) / 3.585
    assert order == pytest.approx(round(order), rel=0.01)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_simulated_file_is_named_for_what_it_is(client, fault):
    found = inspect(client, ("a.wav", client.get(f"/v1/recordings/simulated/{fault}").content))
    assert found["verdict"]["fault"] == fault


def test_the_timeline_reaches_the_windows_after_the_last_whole_stretch(client):
    samples = np.concatenate([simulate_bearing("normal", duration_s=52)[: 1209 * 512], np.zeros(2 * 512)])
    timeline = inspect(client, ("a.wav", wav(samples)))["timeline"]
    assert (timeline["step_windows"], len(timeline["faults"])) == (3, 404)
    assert (timeline["faults"][0], timeline["faults"][-1]) == ("normal", "no_signal")
    assert timeline["confidences"][-1] is None


def test_the_window_taken_apart_agrees_with_the_verdict(client):
    found = inspect(client, ("a.wav", wav(np.concatenate([np.zeros(3 * 512), OUTER_RACE]))))
    assert (found["verdict"]["fault"], found["window"]) == ("outer_race", 3)


def test_a_signal_too_slow_for_the_network_is_still_drawn(client):
    slow = ("a.wav", wav(simulate_bearing("outer_race", sample_rate_hz=8000, duration_s=2), 8000))
    bare = inspect(client, slow)
    assert bare["verdict"] is None
    assert "got 8000" in bare["no_verdict_because"]
    assert bare["channels"][0]["spectrum"]["step_hz"] == 8000 / 8192
    known = inspect(client, slow, **BEARING)
    assert (known["verdict"]["fault"], known["verdict"]["envelope"]["fault"]) == ("unknown", "outer_race")
    assert known["envelope_spectrum"]
    assert known["modes"] is known["timeline"] is None


@pytest.mark.parametrize("samples", [[0.5], [0.5, -1], [0.0] * 2000])
def test_the_least_of_signals_is_drawn(client, samples):
    found = inspect(client, ("a.wav", wav(samples)), unit="g", **BEARING)
    assert found["channels"][0]["waveform"]["low"] == samples


def test_a_comtrade_record_in_any_order_and_case_brings_its_unit(client):
    found = inspect(client, ("Trip.DAT", DAT), ("trip.hdr", b"notes"), ("trip.cfg", CFG))
    assert (found["channels"][0]["name"], found["verdict"]["fault"]) == ("housing", "outer_race")
    assert found["verdict"]["severity"]["velocity_rms_mm_s"] > 0


def test_every_shipped_model_takes_a_file_of_its_channels(client):
    for model in client.get("/v1/models").json()["models"]:
        names, rate_hz = model["channels"], model["sample_rate_hz"]
        samples = np.random.default_rng(0).normal(size=(len(names), 4 * model["window_samples"]))
        file = ("a.csv", csv(dict(zip(names, samples, strict=True))))
        options = {"model": model["name"], "sample_rate_hz": rate_hz or ""}
        found = inspect(client, file, **options)
        assert (len(found["channels"]), len(found["timeline"]["faults"])) == (len(names), 4)
        assert (found["modes"] is None) == (found["channels"][0]["spectrum"] is None) == (rate_hz is None)


def test_a_choice_of_channels_is_offered_with_the_need_for_a_rate(client):
    file = ("two.csv", csv({"fan": simulate_bearing("normal"), "drive": OUTER_RACE}))
    refusal = upload(client, file).json()
    assert (refusal["field"], refusal["channels"], refusal["states_rate"]) == (
        "channel",
        ["fan", "drive"],
        False,
    )
    assert upload(client, file, channel="drive").json()["field"] == "sample_rate_hz"
    assert inspect(client, file, channel="drive", sample_rate_hz=12000)["verdict"]["fault"] == "outer_race"


def claims_too_much():
    file = io.BytesIO()
    np.savez_compressed(file, np.zeros(MAX_SAMPLES + 1, np.int8))
    return file.getvalue()


WAV = ("a.wav", wav(OUTER_RACE))
REFUSED = {
    "empty": ([("a.csv", b"")], {}, "file", "a.csv: the file is empty"),
    "a picture": ([("photo.jpg", b"x")], {}, "file", "not a kind of file"),
    "damaged": ([("a.mat", b"MATLAB" * 99)], {}, "file", "a.mat: "),
    "damaged HDF5": ([("a.mat", b"MATLAB 7.3".ljust(124) + b"\0\2IM" + bytes(999))], {}, "file", "a.mat: "),
    "damaged TDMS": ([("a.tdms", b"x" * 99)], {}, "file", "a.tdms: "),
    "a name with a path": ([("../../<b>é.npy", b"x")], {}, "file", "file: <b>é.npy: "),
    "a very long name": ([("n" * 999 + ".npy", b"x")], {}, "file", "nn.npy: "),
    "too many samples": ([("a.npz", claims_too_much())], {}, "file", "holds more than"),
    "a lone .cfg": ([("a.cfg", CFG)], {}, "file", "together with its .dat"),
    "a lone .dat": ([("a.dat", DAT)], {}, "file", ".cfg"),
    "two records' halves": ([("a.cfg", CFG), ("b.dat", DAT)], {}, "file", "names differ"),
    "two recordings": ([WAV, WAV], {}, "file", "expected one recording"),
    "many recordings": ([WAV] * 5, {}, "file", "expected one recording"),
    "another rate": ([WAV], {"sample_rate_hz": 48000}, "sample_rate_hz", "the rate 48000 contradicts"),
    "no such channel": ([WAV], {"channel": "DE"}, "channel", "the choices are '1'"),
    "a misspelt option": ([WAV], {"rate": 1}, "rate", "expected file, sample_rate_hz"),
    "two speeds": ([WAV], {"rpm": ["1", "2"]}, "rpm", "several"),
    "no speed": ([WAV], {"bearing": "6205"}, "rpm", "shaft speed"),
    "no such window": ([WAV], {"window": 23}, "window", "0 to 22"),
    "no such model": ([WAV], {"model": "none"}, "model", "expected one of"),
    "a flood of fields": ([WAV], {"channel": ["a"] * 600}, "body", "at most"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_names_the_cause_in_the_forms_terms(client, case):
    files, options, field, words = REFUSED[case]
    reply = upload(client, *files, **options)
    problem = reply.json()
    assert reply.is_client_error
    assert (problem["field"], reply.headers["content-type"]) == (field, "application/problem+json")
    assert words in problem["detail"]
    assert "--" not in problem["detail"]
    assert tempfile.gettempdir() not in problem["detail"]


def test_a_body_that_is_no_whole_form_is_refused(client):
    whole = client.build_request("POST", "/v1/recordings", files=[("file", WAV)])
    body, content_type = whole.read(), whole.headers["content-type"]

    def cause(content, content_type, **query):
        headers = {"content-type": content_type}
        return client.post("/v1/recordings", content=content, headers=headers, params=query).json()["cause"]

    assert cause(body[:-2000], content_type) == "torn_body"
    assert cause(b"nonsense", content_type) == "torn_body"
    assert cause(body, "multipart/form-data") == "torn_body"
    assert cause(WAV[1], "audio/wav") == "unsupported_encoding"
    assert cause(body, content_type, model="simulated") == "invalid_value"


def test_verdicts_are_counted(client):
    def counted():
        series = r'qdvmd_verdicts_total\{fault="outer_race",model="simulated"\} (\S+)'
        return float(re.search(series, client.get("/metrics").text)[1])

    before = counted()
    inspect(client, WAV)
    assert counted() == before + 1
