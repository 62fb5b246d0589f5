import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qdvmd.errors import InputError
from qdvmd.monitoring import Chunk
from qdvmd.monitoring.stream import Stream

RATE_HZ = 100
RAMP = np.arange(2000, dtype=np.float32).reshape(2, 1000)


def one_axis():
    return Stream(RATE_HZ, ["x"], 100)


@given(st.sets(st.integers(1, 999), max_size=30), st.booleans(), st.booleans(), st.randoms())
def test_frames_are_the_same_however_the_signal_is_cut_or_repeated(cuts, timed, numbered, random):
    stream, bounds, sent = Stream(RATE_HZ, ["x", "y"], 300), [0, *sorted(cuts)], []
    for number, (start, part) in enumerate(zip(bounds, np.split(RAMP, bounds[1:], axis=1), strict=True)):
        sent.append(Chunk(part, 50 + start / RATE_HZ if timed else None, number if numbered else None))
        assert stream.add(sent[-1], 0)[0] == "joined"
        if timed or numbered:
            assert stream.add(random.choice(sent), 0) == ("repeat", 0)
    np.testing.assert_array_equal(np.hstack([frame.samples for frame in stream.frames]), RAMP[:, :900])
    if timed:
        assert [frame.time_s for frame in stream.frames] == [50, 53, 56]


@pytest.mark.parametrize(
    ("first", "second", "arrives_s"),
    [
        ({"sequence": 1}, {"sequence": 3}, 0),
        ({"sequence": 7}, {"sequence": 0}, 0),
        ({"time_s": 10}, {"time_s": 11.2}, 0),
        ({"time_s": 10}, {"time_s": 5}, 0),
        ({"sequence": 1, "time_s": 10}, {"sequence": 2, "time_s": 3610}, 0),
        ({"sequence": 1}, {"sequence": 2}, 3600),
        ({}, {}, 3600),
    ],
)
def test_nothing_is_spliced_across_a_gap(first, second, arrives_s):
    stream = one_axis()
    stream.add(Chunk(np.zeros(60), **first), 0)
    assert stream.add(Chunk(RAMP[1, :130], **second), arrives_s) == ("after_gap", 1)
    np.testing.assert_array_equal(stream.frames[0].samples[0], RAMP[1, :100])


def test_a_late_chunk_with_the_right_capture_time_is_no_gap():
    stream = one_axis()
    stream.add(Chunk(np.zeros(60), 10, 1), 0)
    assert stream.add(Chunk(np.ones(60), 10.6, 2), 500) == ("joined", 1)


def test_a_refused_chunk_leaves_a_gap_that_no_number_shows():
    stream = one_axis()
    stream.add(Chunk(np.zeros(60)), 0)
    stream.interrupt()
    assert stream.add(Chunk(np.ones(60)), 0) == ("after_gap", 0)


def test_a_stream_falls_silent_sooner_than_bursts():
    steady, bursts = one_axis(), one_axis()
    for second in range(130):
        steady.add(Chunk(RAMP[0, :100], second), second)
        bursts.add(Chunk(RAMP[0, :100], 3600 * second), 3600 * second)
    assert (steady.patience_s, bursts.patience_s) == (60, 9000)


@pytest.mark.parametrize(
    ("samples", "cause"),
    [([], "too_short"), (RAMP, "channel_count"), ([1, np.nan], "not_finite"), ([1e30], "not_finite")],
)
def test_unusable_samples_are_refused(samples, cause):
    with pytest.raises(InputError) as refusal:
        one_axis().add(Chunk(samples), 0)
    assert refusal.value.cause == cause
