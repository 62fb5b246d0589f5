import dataclasses
import threading
import tracemalloc
from functools import cache

import numpy as np
import pytest

from qdvmd import Diagnoser, InputError, simulate_bearing
from qdvmd.diagnosis import streaming
from qdvmd.diagnosis.crew import Crew
from qdvmd.diagnosis.files import diagnose_file
from qdvmd.recordings import gaps, series

BEARING = {"rpm": 1770, "bearing": "6205"}


@pytest.fixture(scope="module")
def diagnoser():
    return Diagnoser.load("simulated", precision="float32")


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(streaming, "PIECE_SAMPLES", 1 << 15)
    monkeypatch.setattr(streaming, "_PIECES_WORTH_STREAMING", 0)


@cache
def failing_bearing(rate_hz):
    states = [simulate_bearing(fault, duration_s=4, sample_rate_hz=rate_hz) for fault in ("normal", "outer_race")]
    return 5 + np.concatenate(states)


def saved(tmp_path, signal):
    np.save(tmp_path / "signal.npy", signal)
    return tmp_path / "signal.npy"


def evidence_of(diagnoser, monkeypatch, run):
    seen, conclude = [], diagnoser.conclude
    with monkeypatch.context() as patch:
        patch.setattr(diagnoser, "conclude", lambda evidence, *rest: seen.append(evidence) or conclude(evidence, *rest))
        return run(), seen[0]


@pytest.mark.parametrize("rate_hz", [12000, 12000.5, 12500, 25600, 44100, 48000])
def test_every_window_is_scored_as_in_memory(diagnoser, tmp_path, monkeypatch, rate_hz):
    signal, shares = failing_bearing(rate_hz), []
    path = saved(tmp_path, signal)
    whole, expected = evidence_of(diagnoser, monkeypatch, lambda: diagnoser.diagnose(signal, rate_hz))
    streamed, evidence = evidence_of(
        diagnoser, monkeypatch, lambda: diagnose_file(diagnoser, path, (), rate_hz, advance=shares.append)
    )
    assert len(shares) > 1
    assert sum(shares) == pytest.approx(1)
    # VMD may stop an iteration apart on a rounding error, and the ends are padded with another mean.
    assert np.quantile(np.abs(evidence.logits - expected.logits), 0.98) < 0.01
    assert (streamed.fault, streamed.window_counts, streamed.warnings) == (
        whole.fault,
        whole.window_counts,
        whole.warnings,
    )


@pytest.mark.parametrize("rate_hz", [12000, 30707.244])
@pytest.mark.parametrize("windows", [1, 2, 25, 64, 65, 66, 129])
@pytest.mark.parametrize("spare_samples", [-1, 0])
def test_no_window_is_lost_or_added_at_the_end(diagnoser, tmp_path, rate_hz, windows, spare_samples):
    model_input = diagnoser.manifest.input
    length = int(np.ceil((windows + 1) * model_input.window_samples * rate_hz / model_input.sample_rate_hz))
    path = saved(tmp_path, failing_bearing(48000)[: length + spare_samples])
    assert diagnose_file(diagnoser, path, (), rate_hz).windows == windows + 1 + spare_samples


@pytest.mark.parametrize("rate_hz", [12000, 3000])
def test_physical_evidence_is_that_of_the_whole_signal(diagnoser, tmp_path, rate_hz):
    """At 3 kHz the network cannot run."""
    signal = failing_bearing(12000)[:: 12000 // rate_hz]
    facts = {**BEARING, "unit": "g", "machine": "medium_rigid"}
    streamed = diagnose_file(diagnoser, saved(tmp_path, signal), (), rate_hz, **facts)
    assert streamed.severity.zone
    assert dataclasses.asdict(streamed) == dataclasses.asdict(diagnoser.diagnose(signal, rate_hz, **facts))


def test_a_rate_too_low_is_refused(diagnoser, tmp_path):
    with pytest.raises(InputError, match="expected at least"):
        diagnose_file(diagnoser, saved(tmp_path, failing_bearing(12000)), (), 3000)


def test_memory_is_far_below_the_size_of_the_file(diagnoser, tmp_path, monkeypatch):
    monkeypatch.setattr(series, "BLOCK_SAMPLES", 1 << 15)
    monkeypatch.setattr(gaps, "BLOCK_SAMPLES", 1 << 15)
    path = saved(tmp_path, np.tile(failing_bearing(48000), 12))
    with Crew(1) as crew:
        alone = Diagnoser(diagnoser.bundle, precision="float32", executor=crew)
        alone.diagnose(failing_bearing(48000), 48000, unit="g")
        tracemalloc.start()
        try:
            diagnose_file(alone, path, (), 48000, unit="g")
            peak_bytes = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert peak_bytes < path.stat().st_size / 4


def test_idle_threads_of_a_crew_join_in():
    together = threading.Barrier(3, timeout=20)
    with Crew(3) as crew:
        arrivals = crew.submit(lambda: list(crew.map(lambda _: together.wait(), range(3)))).result()
    assert sorted(arrivals) == [0, 1, 2]


def test_a_busy_crew_neither_waits_for_itself_nor_mixes_results():
    with Crew(2) as crew:
        tables = [crew.submit(lambda n=n: list(crew.map(pow, [n] * 50, range(50)))) for n in range(8)]
        assert [table.result(20) for table in tables] == [[n**power for power in range(50)] for n in range(8)]


def test_an_error_stops_a_crew():
    done = []
    with Crew(2) as crew, pytest.raises(ZeroDivisionError):
        crew.map(lambda n: done.append(1 / n) or threading.Event().wait(0.01), range(1000))
    assert len(done) < 500
