"""Where one block of a file meets the next. Blocks are made small, so that short files have many."""

import h5py
import nptdms
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from benchmarks.writers import WRITERS, write_mat_hdf5
from qdvmd import RecordingError, read_recording
from qdvmd.recordings import delimited, gaps, open_recording, series
from qdvmd.recordings.folders import find_recordings
from qdvmd.recordings.formats import tdms

SIGNAL = np.random.default_rng(0).uniform(-0.9, 0.9, 5000).astype(np.float32)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(series, "BLOCK_SAMPLES", 64)
    monkeypatch.setattr(gaps, "BLOCK_SAMPLES", 64)
    monkeypatch.setattr(series, "_SPOOL_MEMORY_BYTES", 1000)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 10_000)


@pytest.mark.parametrize("name", WRITERS)
def test_any_stretch_can_be_read(tmp_path, name):
    WRITERS[name](tmp_path / name, SIGNAL, 12000)
    recording = open_recording(tmp_path / name, sample_rate_hz=12000)
    for start, stop in [(4000, 9000), (0, 1), (63, 65), (1234, 3456)]:
        np.testing.assert_allclose(recording.read(start, stop)[0], SIGNAL[start:stop], atol=1e-6)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    runs=st.lists(st.tuples(st.sampled_from([0, 58, 61, 64, 125, 195]), st.integers(1, 7)), max_size=4),
    start=st.integers(0, 150),
)
def test_gaps_are_filled_as_one_by_one(tmp_path, runs, start):
    signal = SIGNAL[:200].copy()
    for first, length in runs:
        signal[first : first + length] = np.nan
    np.save(tmp_path / "a.npy", signal)
    if "1" * 6 in "".join(str(int(missing)) for missing in np.isnan(signal)):
        with pytest.raises(RecordingError, match="lacks more than 5"):
            open_recording(tmp_path / "a.npy")
        return
    present = np.flatnonzero(~np.isnan(signal))
    expected = [signal[max(present[present <= n], default=present[0])] for n in range(present[-1] + 1)]
    recording = open_recording(tmp_path / "a.npy")
    np.testing.assert_array_equal(recording.read(start, 200)[0], expected[start:])
    assert recording.filled_samples == len(expected) - len(present)
    in_memory, filled = gaps.fill_gaps(signal[np.newaxis], ["x"])
    assert (in_memory[0].tolist(), filled) == (expected, recording.filled_samples)


@pytest.mark.parametrize("row", [64, 4000])
def test_a_jump_in_time_is_found_anywhere(tmp_path, row):
    times = np.arange(5000) / 1000 + 0.5 * (np.arange(5000) >= row)
    np.savetxt(tmp_path / "a.csv", np.column_stack([times, SIGNAL]), "%.4f", ",", header="time,accel")
    with pytest.raises(RecordingError, match=f"at sample {row + 1}, where the usual step is 0.001"):
        read_recording(tmp_path / "a.csv")


def labview_text(offsets_s):
    """A segment of 500 samples at 1 kHz from each offset, with an empty column of times."""
    return "LabVIEW Measurement\t\n***End_of_Header***\t\n" + "".join(
        f"\t\nChannels\t1\t\nX0\t{offset_s}\t\nDelta_X\t0.001000\t\n***End_of_Header***\t\nX_Value\taccel\tComment\n"
        + "".join(f"\t{value:.6f}\n" for value in part)
        for offset_s, part in zip(offsets_s, SIGNAL.reshape(-1, 500), strict=False)
    )


@pytest.mark.parametrize("block_characters", [150, 151, 5100, 100_000])
def test_labview_segments_are_joined_only_where_they_follow_on(tmp_path, monkeypatch, block_characters):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block_characters)
    path, text = tmp_path / "a.lvm", labview_text([0, 0.5, 1, 7, 7.5])
    path.write_text(text)
    for name, expected in {"segment 1": SIGNAL[:1500], "segment 2": SIGNAL[1500:2500]}.items():
        recording = read_recording(path, channels=[name])
        np.testing.assert_allclose(recording.samples[0], expected, atol=1e-6)
        assert recording.sample_rate_hz == 1000
    lines = text.splitlines()
    lines[1999] = "\t0.5x"
    path.write_text("\n".join(lines))
    with pytest.raises(RecordingError, match=r"line 2000: '0\.5x' is not a number"):
        read_recording(path)


@pytest.mark.parametrize("is_tall", [True, False])
def test_a_matrix_in_a_hdf5_mat_is_read_by_channel(tmp_path, is_tall):
    signals = SIGNAL.reshape(2, -1)
    write_mat_hdf5(tmp_path / "a.mat", signals.T if is_tall else signals, 12000)
    np.testing.assert_array_equal(read_recording(tmp_path / "a.mat").samples, signals)
    h5py.File(tmp_path / "a.mat", "r+").close()  # It was closed, or this would fail.


def test_a_large_tdms_chunk_is_not_read_again_for_each_block(tmp_path, monkeypatch):
    with nptdms.TdmsWriter(tmp_path / "a.tdms") as writer:
        writer.write_segment([nptdms.ChannelObject("rig", "accel", SIGNAL)])
    reads, read_data = [], nptdms.TdmsChannel.read_data
    monkeypatch.setattr(nptdms.TdmsChannel, "read_data", lambda *given: reads.append(1) or read_data(*given))
    monkeypatch.setattr(tdms, "_LARGE_CHUNK_BYTES", 1000)
    np.testing.assert_array_equal(read_recording(tmp_path / "a.tdms").samples[0], SIGNAL)
    assert len(reads) < 15


@pytest.mark.parametrize("name", ["array.npy", "pcm24.wav"])
def test_a_file_that_shrinks_while_it_is_read(tmp_path, name):
    WRITERS[name](tmp_path / name, SIGNAL, 12000)
    recording = open_recording(tmp_path / name)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:5000])
    with pytest.raises(RecordingError, match="cut short"):
        recording.load()


def test_a_folder_gives_its_recordings_once_and_in_order(tmp_path):
    recordings = ["a/deep/run2.WAV", "a/deep/run10.wav", "a/log.txt", "b.cfg", "empty.csv"]
    others = {
        ".hidden.wav": "",
        ".git/x.wav": "",
        "__MACOSX/x.wav": "",
        "a/Manifest.csv": "",
        "b.dat": "",
        "x.png": "",
    }
    others |= {
        "README.txt": "Recorded in 2024 on the second pump.",
        "setup.cfg": "[tool]",
        "old.csv": '"file","fault"',
    }
    for name, text in (dict.fromkeys(recordings, "") | others | {"a/log.txt": "accel\n0.5\n0.25\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "a/loop").symlink_to(tmp_path)
    found = find_recordings([tmp_path, tmp_path / "b.dat", tmp_path / "README.txt"])
    assert [str(path.relative_to(tmp_path)) for path in found] == [*recordings, "README.txt"]
