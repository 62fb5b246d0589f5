"""Files from the field's own writers: whole, cut short, damaged, and claiming more than they hold."""

import io
import os
import struct
import tracemalloc
import wave
import zipfile
import zlib
from contextlib import contextmanager, suppress

import h5py
import nptdms
import numpy as np
import pytest
import scipy.io
import scipy.io.wavfile
import scipy.sparse
import soundfile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from benchmarks.writers import WRITERS, write_comtrade, write_mat_hdf5, write_uff
from qdvmd import RecordingError, read_recording

SIGNAL = np.random.default_rng(0).uniform(0.1, 0.9, 600).astype(np.float32)
RATE_HZ = 12000
with_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture(params=[*WRITERS, "v6.mat", "text.uff"])
def written(request, tmp_path):
    path = tmp_path / request.param
    if path.name == "v6.mat":
        cells = np.array(["note", 3.0], object)
        scipy.io.savemat(path, {"rig": {"accel": SIGNAL, "fs": RATE_HZ, "cells": cells}})
    elif path.name == "text.uff":
        write_uff(path, SIGNAL, RATE_HZ, binary=False)
    else:
        WRITERS[path.name](path, SIGNAL, RATE_HZ)
    return path


@contextmanager
def in_little_memory():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


def test_samples_and_rate_come_back(written):
    recording = read_recording(written, channel_count=1, max_samples=10 * len(SIGNAL))
    np.testing.assert_allclose(recording.samples[0], SIGNAL, atol=1e-6)
    assert recording.sample_rate_hz == (None if written.suffix == ".npy" else RATE_HZ)


def test_too_many_samples_are_refused(written):
    with pytest.raises(RecordingError, match="more than the limit of 599 samples"):
        read_recording(written, max_samples=len(SIGNAL) - 1)


def test_a_file_cut_short_is_refused_or_shorter_but_never_padded(written):
    data = written.with_suffix(".dat") if written.suffix == ".cfg" else written
    content = data.read_bytes()
    for size in np.linspace(1, len(content) - 1, 25, dtype=int):
        data.write_bytes(content[:size])
        with suppress(RecordingError):
            samples = read_recording(written).samples[0]
            # In text, the last number may have lost digits.
            whole = len(samples) - (written.suffix in (".csv", ".lvm"))
            np.testing.assert_allclose(samples[:whole], SIGNAL[:whole], atol=1e-6)


@with_files
@given(
    changes=st.lists(
        st.tuples(st.floats(0, 1, exclude_max=True), st.binary(min_size=1, max_size=4)),
        min_size=1,
        max_size=3,
    )
)
def test_damage_gives_finite_samples_or_a_recording_error(written, changes):
    content = bytearray(written.read_bytes())
    for share, replacement in changes:
        at = int(share**3 * len(content))  # most often in the header
        content[at : at + len(replacement)] = replacement
    damaged = written.with_stem("damaged")
    damaged.write_bytes(content)
    if written.suffix == ".cfg":
        damaged.with_suffix(".dat").write_bytes(written.with_suffix(".dat").read_bytes())
    with suppress(RecordingError):
        samples = read_recording(damaged, max_samples=100_000).samples
        assert 0 < samples.size <= 100_000
        assert np.isfinite(samples).all()


@pytest.mark.parametrize(
    "writer", ["wave", "scipy int16", "scipy int32", "scipy float", "PCM_24", "DOUBLE", "RF64", "WAVEX"]
)
def test_every_wav_has_the_same_scale(tmp_path, writer):
    path, frames = tmp_path / "stereo.WAV", np.column_stack([SIGNAL, -SIGNAL])
    if writer == "wave":
        with wave.open(str(path), "wb") as file:
            file.setparams((2, 2, RATE_HZ, 0, "NONE", ""))
            file.writeframes((frames * 2**15).astype("<i2").tobytes())
    elif writer.startswith("scipy"):
        scale, dtype = {"int16": (2**15, "i2"), "int32": (2**31, "i4"), "float": (1, "f4")}[writer.split()[1]]
        scipy.io.wavfile.write(path, RATE_HZ, (frames * scale).astype(dtype))
    else:
        soundfile.write(path, frames, RATE_HZ, **{"format" if writer in ("RF64", "WAVEX") else "subtype": writer})
    np.testing.assert_allclose(read_recording(path).samples, frames.T, atol=2**-14)
    np.testing.assert_allclose(read_recording(path, channels=["2"]).samples[0], -SIGNAL, atol=2**-14)


def test_a_wav_whose_recorder_died_gives_what_was_written(tmp_path):
    soundfile.write(tmp_path / "a.wav", SIGNAL, RATE_HZ, subtype="PCM_16")
    content = bytearray((tmp_path / "a.wav").read_bytes())
    content[4:8] = content[40:44] = b"\xff\xff\xff\x7f"
    (tmp_path / "a.wav").write_bytes(content)
    np.testing.assert_allclose(read_recording(tmp_path / "a.wav").samples[0], SIGNAL, atol=2**-14)


@pytest.mark.parametrize(("options", "cause"), [({"format": "FLAC"}, "not a WAV"), ({"subtype": "ULAW"}, "compressed")])
def test_other_sound_is_refused(tmp_path, options, cause):
    soundfile.write(tmp_path / "a.wav", SIGNAL, RATE_HZ, **options)
    with pytest.raises(RecordingError, match=cause):
        read_recording(tmp_path / "a.wav")


@with_files
@given(
    dtype=st.sampled_from(["<f4", ">f8", "<i2", ">i4", "<u2", "<f2"]),
    channels=st.sampled_from([1, 3, 150]),
    is_tall=st.booleans(),
    order=st.sampled_from("CF"),
)
def test_a_numpy_matrix_in_any_layout(tmp_path, dtype, channels, is_tall, order):
    signals = np.random.default_rng(channels).uniform(0, 1000, (channels, 300)).astype(dtype)
    np.save(tmp_path / "a.npy", np.array(signals.T if is_tall else signals, order=order))
    np.testing.assert_array_equal(read_recording(tmp_path / "a.npy").samples, signals)


def test_a_structured_array_has_named_columns(tmp_path):
    np.save(tmp_path / "a.npy", np.rec.fromarrays([np.arange(600) / 500, SIGNAL], names="time,accel"))
    recording = read_recording(tmp_path / "a.npy")
    assert (recording.channel_names, recording.sample_rate_hz) == (("accel",), 500)
    np.testing.assert_array_equal(recording.samples[0], SIGNAL)


def test_pickled_objects_are_never_loaded(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    np.save(tmp_path / "a.npy", np.array([Trap()]))
    np.savez(tmp_path / "a.npz", trap=np.array([Trap()]), accel=SIGNAL)
    with pytest.raises(RecordingError, match="Python objects"):
        read_recording(tmp_path / "a.npy")
    assert read_recording(tmp_path / "a.npz").channel_names == ("accel",)
    assert not (tmp_path / "sprung").exists()


def test_each_struct_has_its_own_rate(tmp_path):
    runs = {"slow": {"x": SIGNAL, "dt": 0.001}, "fast": {"sensor": {"x": -SIGNAL}, "Fs": 48000, "rate": 25}}
    others = {
        "sparse": scipy.sparse.eye(3).tocsc(),
        "z": 1j,
        "ok": True,
        "none": [],
        "empty": {},
        "text": "é",
    }
    scipy.io.savemat(tmp_path / "a.mat", {"runs": runs, **others})
    with pytest.raises(RecordingError, match="not one recording"):
        read_recording(tmp_path / "a.mat")
    rates_hz = [read_recording(tmp_path / "a.mat", channels=[name]).sample_rate_hz for name in runs]
    assert rates_hz == [1000, 48000]


def test_a_version_4_mat(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"t": np.arange(600) / 250, "x": SIGNAL}, format="4")
    recording = read_recording(tmp_path / "a.mat")
    assert (recording.channel_names, recording.sample_rate_hz) == (("x",), 250)


def test_tdms_times_scales_and_groups(tmp_path):
    stamps = np.datetime64("2024-03-04T12:00") + np.arange(600) * np.timedelta64(500, "us")
    scale = {
        "NI_Scale[0]_Scale_Type": "Linear",
        "NI_Scale[0]_Linear_Slope": 0.5,
        "NI_Scale[0]_Linear_Y_Intercept": 1.0,
    }
    counts = (SIGNAL * 1000).astype(np.int16)
    with nptdms.TdmsWriter(tmp_path / "a.tdms") as writer:
        writer.write_segment(
            [
                nptdms.ChannelObject("pump", "stamp", stamps),
                nptdms.ChannelObject("pump", "accel", counts, {"unit_string": "g", **scale}),
                nptdms.ChannelObject("log", "notes", ["started", "stopped"]),
            ]
        )
    recording = read_recording(tmp_path / "a.tdms")
    assert (recording.channel_names, recording.units, recording.sample_rate_hz) == (
        ("pump/accel",),
        ("g",),
        2000,
    )
    np.testing.assert_array_equal(recording.samples[0], counts * 0.5 + 1)


def inflating_npz(path):
    np.savez_compressed(path, x=np.zeros(10_000_000))


def bzip2_npz(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("x.npy", bytes(100))


def false_npy(path):
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**10,)})
        file.write(bytes(800))


def inflating_mat(path):
    scipy.io.savemat(path, {"x": np.zeros(10_000_000)}, do_compression=True)


def plain_mat(variable):
    content = io.BytesIO()
    scipy.io.savemat(content, {"x": variable})
    return bytearray(content.getvalue())


def false_cell_count(path):
    content = plain_mat(np.array([1.0, "a"], object))
    content[160:168] = struct.pack("<ii", 10_000, 10_000)
    packed = zlib.compress(content[128:])
    path.write_bytes(content[:128] + struct.pack("<II", 15, len(packed)) + packed)


def false_data_type(path):
    content = plain_mat(SIGNAL)
    content[176:180] = struct.pack("<I", 14)
    path.write_bytes(content)


def unwritten_hdf5(path, **options):
    write_mat_hdf5(path, SIGNAL, RATE_HZ)
    with h5py.File(path, "r+") as file:
        file.create_dataset("x", **{"shape": (10**9,), "dtype": "f8"} | options).attrs["MATLAB_class"] = np.bytes_(
            "double"
        )


def external_hdf5(path):
    SIGNAL.tofile(path.with_name("private"))
    unwritten_hdf5(path, shape=(300,), external=str(path.with_name("private")))


def false_comtrade(old, new):
    def write(path):
        write_comtrade(path, SIGNAL, RATE_HZ)
        path.write_text(path.read_text().replace(old, new))

    return write


def false_scale_count(path):
    with nptdms.TdmsWriter(path) as writer:
        writer.write_segment([nptdms.ChannelObject("rig", "accel", SIGNAL, {"NI_Number_Of_Scales": 10**7})])


@pytest.mark.parametrize(
    ("suffix", "write", "cause"),
    [
        (".npz", inflating_npz, "limit of 100,000"),
        (".npz", bzip2_npz, "not compressed as NumPy does"),
        (".npy", false_npy, "cut short"),
        (".mat", inflating_mat, "limit of 100,000"),
        (".mat", false_cell_count, "does not match its own header"),
        (".mat", false_data_type, "damaged"),
        (".mat", unwritten_hdf5, "limit of 100,000"),
        (".mat", external_hdf5, "another file"),
        (".cfg", false_comtrade(",600", ",900000000"), "cut short"),
        (".cfg", false_comtrade("1A", "100000000A"), "line 2"),
        (".tdms", false_scale_count, "scales"),
        (
            ".csv",
            lambda path: path.write_text(",".join(f"c{n}" for n in range(900)) + "\n" + "1.5,2\n" * 30_000),
            "limit",
        ),
    ],
)
def test_a_small_file_cannot_claim_much_memory(tmp_path, suffix, write, cause):
    path = tmp_path / f"small{suffix}"
    write(path)
    assert path.stat().st_size < 250_000
    with pytest.raises(RecordingError, match=cause):  # the first time, for its imports
        read_recording(path, max_samples=100_000)
    with in_little_memory(), pytest.raises(RecordingError):
        read_recording(path, max_samples=100_000)


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("absent.wav", lambda path: None, "No such file"),
        ("folder.wav", os.mkdir, "is a folder"),
        ("pipe.csv", os.mkfifo, "is a pipe"),
        ("book.xlsx", lambda path: path.write_text("x"), "the kinds are .csv"),
        ("alone.dat", lambda path: path.write_text("1\n2\n"), "no COMTRADE .cfg"),
        ("alone.cfg", lambda path: path.write_text("a,b\n"), "cannot open alone.dat"),
    ],
)
def test_what_cannot_be_opened_says_why(tmp_path, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(RecordingError, match=cause):
        read_recording(tmp_path / name)
