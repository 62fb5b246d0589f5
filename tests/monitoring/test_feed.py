import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import wavfile

from qdvmd.cli import feed_client, feed_sources, main
from qdvmd.cli.feed_client import PointClient, forward
from qdvmd.cli.feed_sources import Point, pieces_of_stream
from qdvmd.errors import InputError
from tests.monitoring.machines import LEARN_S, POINT, RATE_HZ, Remote, signal
from tests.serving import QDVMD

TWO_AXES = Point(100, ["x", "y"], None)


def pieces(content, encoding, point=TWO_AXES, start_s=0):
    reading, writing = os.pipe()
    with ThreadPoolExecutor(1) as pool, os.fdopen(reading) as held:
        pool.submit(lambda: (os.write(writing, content), os.close(writing)))
        return list(pieces_of_stream(held.fileno(), encoding, point, start_s))


def joined(content, encoding):
    return np.hstack([piece.samples for piece in pieces(content, encoding)]).T.tolist()


@given(
    st.lists(st.lists(st.integers(-(2**15), 2**15 - 1), min_size=2, max_size=2), min_size=1),
    st.integers(1, 9),
)
def test_every_binary_format_however_the_pipe_cuts_it(rows, read_bytes):
    contents = {name: np.array(rows, name).tobytes() for name in ("int16", "int32", "float32", "float64")}
    contents["int24"] = b"".join(value.to_bytes(3, "little", signed=True) for row in rows for value in row)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(feed_sources, "_READ_BYTES", read_bytes)
        for encoding, content in contents.items():
            assert joined(content, encoding) == rows


@pytest.mark.parametrize(
    "text",
    [b"1.5,2\n-3,4e1", b"\xef\xbb\xbfx y\r\n1.5 2\r\n\r\n-3 40\r\n", b"1,5;2\n-3;40;\n", b"1,5\t2\n-3\t40\n"],
)
def test_text_in_the_usual_dialects(text):
    assert joined(text, "text") == [[1.5, 2], [-3, 40]]


def test_a_garbled_line_is_a_gap():
    assert [piece.after_gap for piece in pieces(b"1,2\n3,\xff\n5,6\n", "text")] == [False, True]


@pytest.mark.parametrize(
    ("content", "encoding", "complaint"),
    [
        (b"1,2,3\n", "text", "expected 2 finite"),
        (bytes(5000), "text", "--format"),
        (bytes(6), "int16", "2 byte"),
    ],
)
def test_input_in_another_form_is_refused(content, encoding, complaint):
    with pytest.raises(InputError, match=complaint):
        pieces(content, encoding)


def test_following_the_clock_makes_no_gap_between_long_pieces():
    first, second, *_ = pieces(bytes(2**19), "int16", Point(100, ["x"], None), start_s=None)
    assert second.time_s - first.time_s == pytest.approx(first.samples.size / 100, abs=0.031)


def test_counts_on_standard_input_arrive_in_the_points_unit(plant):
    pump = Remote(plant, "piped").declare({"axes": ["x", "y"], "unit": "g", "bearing": "6205"})
    samples = np.stack([signal(LEARN_S + 3), np.concatenate([signal(LEARN_S), signal(3, "outer_race")])])
    options = ["--format", "int16", "--sensitivity", "4096", "--rpm", "1770", "--url", str(plant.base_url)]
    counts = (4096 * samples.T).round().astype("<i2").tobytes()
    printed = subprocess.check_output([QDVMD, "feed", pump.id, POINT, *options], input=counts).decode()
    assert "Sent 7.0 s" in printed
    assert "Outer race fault" in printed
    (point,) = pump.call("GET")["points"]
    assert point["gaps"] == 0
    assert point["reading"]["rms"] == pytest.approx(samples[1, -RATE_HZ:].std(), rel=1e-3)


def test_a_file_is_replayed_at_its_capture_time_unless_its_rate_differs(plant, tmp_path):
    pump = Remote(plant, "replayed").declare()

    def replay(rate_hz):
        wavfile.write(tmp_path / "pump.wav", rate_hz, signal(LEARN_S + 1))
        options = ["--start", "2026-03-01T08:00Z", "--url", str(plant.base_url)]
        return CliRunner().invoke(main, ["feed", pump.id, POINT, str(tmp_path / "pump.wav"), *options])

    refused = replay(48000)
    assert (refused.exit_code, "48000" in refused.output) == (1, True)
    assert "It is now normal" in replay(RATE_HZ).output
    assert pump.call("GET")["points"][0]["reading"]["time_s"] == 1772352000 + LEARN_S


def test_a_chunk_whose_reply_was_lost_is_sent_again_and_counts_once(plant, monkeypatch):
    pump, send, calls = Remote(plant, "retried").declare(), PointClient.send, []

    def send_over_a_bad_line(*arguments, **options):
        calls.append(send(*arguments, **options))
        if len(calls) == 1:
            raise feed_client._AwayError("the line dropped")
        return calls[-1]

    monkeypatch.setattr(PointClient, "send", send_over_a_bad_line)
    with PointClient(str(plant.base_url), None, pump.id, POINT) as client:
        forward(iter([feed_sources.Piece(signal(2)[np.newaxis], time.time())]), client, 1, None, is_live=False)
    (point,) = pump.call("GET")["points"]
    assert (point["commissioning"]["learned_s"], point["repeats"]) == (2, 1)
