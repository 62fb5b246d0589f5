"""Physical evidence in the verdict, through Python, HTTP and the command line."""

import json
from dataclasses import asdict

import httpx
import numpy as np
import pytest
from click.testing import CliRunner
from scipy.io import wavfile

from qdvmd import Diagnoser, InputError, simulate_bearing
from qdvmd.cli import main
from qdvmd.diagnosis.wording import disagreement
from qdvmd.dsp.envelope import Envelope
from tests.serving import running_service

MEMS_RATE_HZ = 3200
FACTS = {"rpm": 1800, "bearing": "6205", "unit": "g", "machine": "medium_rigid"}


def outer_race(rate_hz=12000, duration_s=2):
    return simulate_bearing("outer_race", duration_s=duration_s, sample_rate_hz=rate_hz).astype("<f4")


@pytest.fixture(scope="module")
def diagnoser():
    return Diagnoser.load("bearing")


def command(folder, samples, rate_hz, *flags):
    path = folder / "pump.wav"
    wavfile.write(path, rate_hz, samples)
    options = [f"--{name}={value}" for name, value in FACTS.items()]
    result = CliRunner().invoke(main, ["diagnose", str(path), *options, *flags], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize(
    "facts",
    [
        {"bearing": "SKF 6205-2RS"},
        {"bearing": 6205},
        {"bearing": {"elements": 9, "element_diameter": 7.94, "pitch_diameter": 39.04}},
        {"bearing": "elements=9, element_diameter=7.94, pitch_diameter=39.04, contact_angle_deg=0"},
        {"orders": {"outer": 3.58, "inner": 5.42, "ball": 4.71}},
        {"orders": "outer=3.58,inner=5.42,ball=4.71"},
    ],
)
def test_a_bearing_goes_by_name_geometry_or_orders(diagnoser, facts):
    verdict = diagnoser.diagnose(outer_race(duration_s=1), 12000, rpm=1770, **facts)
    assert (verdict.envelope.fault, verdict.severity) == ("outer_race", None)
    assert verdict.envelope.evidence[0].expected_hz == pytest.approx(105.7, abs=0.3)
    assert verdict.windows > 0


def test_a_rate_too_low_for_the_network_keeps_the_evidence_and_says_why(diagnoser):
    samples = outer_race(MEMS_RATE_HZ)
    verdict = diagnoser.diagnose(samples, MEMS_RATE_HZ, **FACTS)
    assert (verdict.fault, verdict.confidence, verdict.windows) == ("unknown", None, 0)
    assert "did not run" in verdict.reason
    assert "3200" in verdict.reason
    assert verdict.envelope.fault == "outer_race"
    assert verdict.severity.zone is not None
    with pytest.raises(InputError, match="sample_rate_hz: "):
        diagnoser.diagnose(samples, MEMS_RATE_HZ)


@pytest.mark.parametrize("length", [100, 2048])
def test_a_short_signal_is_told_how_long_it_must_be(diagnoser, length):
    verdict = diagnoser.diagnose(outer_race()[:length], 12000, **FACTS)
    assert (verdict.envelope.fault, verdict.envelope.needed_duration_s) == (None, 0.34)
    assert "at least 0.34 s" in verdict.envelope.summary
    assert "at least 0.4 s" in verdict.severity.summary


@pytest.mark.parametrize("rate_hz", [MEMS_RATE_HZ, 12000])
def test_a_dead_sensor_gets_no_part_and_no_zone(diagnoser, rate_hz):
    verdict = diagnoser.diagnose(np.ones(rate_hz), rate_hz, **FACTS)
    assert (verdict.fault, verdict.envelope.fault, verdict.severity.zone) == ("no_signal", None, None)


@pytest.mark.parametrize(
    ("facts", "field"),
    [
        ({"bearing": "6205"}, "rpm"),
        ({"rpm": 1770}, "bearing"),
        ({"rpm": 1770, "bearing": "6999"}, "bearing"),
        ({"rpm": 1770, "bearing": {"elements": 9}}, "bearing"),
        ({"rpm": 1770, "bearing": "6205", "orders": "outer=3"}, "orders"),
        ({"rpm": 1770, "orders": "outer=3,outer=4"}, "orders"),
        ({"rpm": 1770, "orders": {"bpfo": 3.58}}, "orders"),
        ({"rpm": "fast", "bearing": "6205"}, "rpm"),
        ({"machine": "large_rigid"}, "unit"),
        ({"unit": "g", "limits_mm_s": "1,2"}, "limits_mm_s"),
    ],
)
def test_facts_that_cannot_be_used_are_refused(diagnoser, facts, field):
    with pytest.raises(InputError) as refusal:
        diagnoser.diagnose(outer_race(duration_s=0.1), 12000, **facts)
    assert refusal.value.field == field


@pytest.mark.parametrize(
    ("fault", "part", "is_told"),
    [
        ("normal", "outer_race", True),
        ("ball_007", "outer_race", True),
        ("outer_race_007", "outer_race", False),
        ("unknown", "outer_race", False),
        ("inner_race_007", None, False),
    ],
)
def test_only_a_real_disagreement_is_told(fault, part, is_told):
    assert (disagreement(fault, Envelope(part, "", 1770)) is not None) == is_told


def test_python_http_and_the_command_give_the_same_evidence(diagnoser, tmp_path):
    with (
        running_service() as service,
        httpx.Client(base_url=service.url, trust_env=False, timeout=60) as client,
    ):
        for rate_hz, duration_s in ((12000, 2), (MEMS_RATE_HZ, 2), (12000, 0.1)):
            samples, options = outer_race(rate_hz, duration_s), {"sample_rate_hz": rate_hz, **FACTS}
            expected = json.loads(json.dumps(asdict(diagnoser.diagnose(samples, **options))))
            binary = {"Content-Type": "application/octet-stream"}
            for verdict in (
                client.post("/v1/diagnose", json={"samples": samples.tolist(), **options}).json(),
                client.post("/v1/diagnose", content=samples.tobytes(), params=options, headers=binary).json(),
                json.loads(command(tmp_path, samples, rate_hz, "--json")),
            ):
                for key in ("envelope", "severity"):
                    assert verdict[key].keys() == expected[key].keys()
                    assert verdict[key]["summary"] == expected[key]["summary"]
        refusal = client.post("/v1/diagnose", json={"samples": samples.tolist(), "bearing": "6205"})
        assert (refusal.status_code, refusal.json()["field"]) == (422, "rpm")


def test_the_readable_output_leads_with_the_evidence_when_there_is_no_class(tmp_path):
    output = command(tmp_path, outer_race(MEMS_RATE_HZ), MEMS_RATE_HZ)
    assert "outer_race (envelope)" in output.splitlines()[1]
    assert output.index("Envelope: Outer race fault") < output.index("Severity:") < output.index("unknown")


def test_the_readable_output_never_calls_no_line_healthy(tmp_path):
    samples = simulate_bearing("normal", duration_s=2, sample_rate_hz=MEMS_RATE_HZ).astype("<f4")
    output = command(tmp_path, samples, MEMS_RATE_HZ)
    assert "does not rule out a fault" in output
    assert "healthy" not in output.replace(str(tmp_path), "").lower()
