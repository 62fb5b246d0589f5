"""Files as instruments and their software save them. Expected values are from each SOURCE.md."""

import csv

import numpy as np
import pytest
import scipy.io

from qdvmd import RecordingError, read_recording
from qdvmd.recordings import is_label_column, read_table


@pytest.mark.parametrize(
    ("file", "shape", "rate_hz", "first_name", "first_unit"),
    [
        ("matlab/97.mat", (2, 243938), None, "X097_DE_time", None),
        ("matlab/105.mat", (3, 121265), None, "X105_DE_time", None),
        ("matlab/3001.mat", (1, 120801), None, "X056_DE_time", None),
        ("matlab/InnerRaceFault_vload_1.mat", (1, 146484), 48828, "bearing.gs", None),
        ("tdms/raw1.tdms", (7, 2000), 50000, "First  Channel", "Volts"),
        ("tdms/big_endian.tdms", (2, 3500), 1000, "Amplitude sweep", None),
        ("uff/Sample_UFF58_ascii.uff", (1, 79292), 65536, "Mic 01.0Scalar", "Pa"),
        ("uff/Sample_UFF58b_bin.uff", (1, 79292), 65536, "Mic 01.0Scalar", "Pa"),
        ("uff/binary8byte.uff", (1, 250), 100, "sine 5 Hz", "g"),
        ("uff/time-history-not-all-columns-filled.uff", (1, 13), 20000, "1x : m/s²", "m/s²"),
        ("text/long_single_header_multi_ch.lvm", (3, 16384), 1024, "F", "g"),
        ("text/short.lvm", (2, 10), 25600, "Excitation (Trigger)", "Newtons"),
    ],
)
def test_instrument_file(shared_data, file, shape, rate_hz, first_name, first_unit):
    recording = read_recording(shared_data / "formats" / file)
    assert (recording.samples.shape, recording.sample_rate_hz) == (shape, rate_hz)
    assert (recording.channel_names[0], recording.units[0]) == (first_name, first_unit)


@pytest.mark.parametrize(
    ("file", "shape", "rate_hz", "first_values"),
    [
        ("sirius_1991_ascii.cfg", (4, 6000), 1000, (1.9319, 3.9396)),
        ("keating_1999.CFG", (8, 2048), 30707.24, (-5.6715, -7.2524)),
        ("keating_1999.DAT", (8, 2048), 30707.24, (-5.6715, -7.2524)),
        ("c60_1999_binary.cfg", (24, 1360), 800, (0.0332, 0.0976)),
        ("line275kv_2001_binary.cfg", (20, 11001), 1000, (36.0902, 116.693)),
        ("plant_2013_float32.cfg", (23, 7200), 1200, (233.047, 237.43)),
        ("sample_ascii.cfg", (4, 40), 1200, (-9.3961, -1.6514)),
        ("sample_ascii.cff", (4, 40), 1200, (-9.3961, -1.6514)),
        ("sample_float32.cff", (1, 301), 100, (2.8097, 2.8097)),
    ],
)
def test_comtrade_record(shared_data, file, shape, rate_hz, first_values):
    recording = read_recording(shared_data / "formats/comtrade" / file)
    assert recording.samples.shape == shape
    assert recording.sample_rate_hz == pytest.approx(rate_hz, rel=5e-4)
    assert recording.samples[0, :2] == pytest.approx(first_values, rel=1e-5, abs=1e-4)


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("formats/tdms/Digital_Input.tdms", "holds no signal"),
        ("formats/uff/sample_dataset58_psd.uff", "spectrum"),
        ("grid_incipient/waveforms.npz", r"shape \(236, 1312, 7\)"),
    ],
)
def test_what_is_no_recording_is_refused(shared_data, file, cause):
    with pytest.raises(RecordingError, match=cause):
        read_recording(shared_data / file)


def test_text_and_binary_uff_agree(shared_data):
    text, binary = (read_recording(shared_data / f"formats/uff/Sample_UFF58{end}.uff") for end in ("_ascii", "b_bin"))
    np.testing.assert_allclose(text.samples, binary.samples, rtol=1e-5)


def test_a_mat_variable_is_chosen_by_name_only(shared_data):
    path = shared_data / "formats/matlab/105.mat"
    with pytest.raises(RecordingError, match=r"--channel are 'X105_DE_time', 'X105_FE_time', 'X105_BA_time'"):
        read_recording(path, channel_count=1)
    fan_end = scipy.io.loadmat(path)["X105_FE_time"].T
    np.testing.assert_array_equal(read_recording(path, channels=["fe"]).samples, fan_end)


@pytest.mark.parametrize(
    "file", ["uff/time-history-not-all-columns-filled.uff", "comtrade/sample_ascii.cff", "text/short.lvm"]
)
@pytest.mark.parametrize("edit", ["no last line end", "trailing spaces", "crlf"])
def test_an_editor_changes_nothing(shared_data, tmp_path, file, edit):
    original = shared_data / "formats" / file
    lines = original.read_bytes().splitlines()
    ending = {"trailing spaces": b" \n", "crlf": b"\r\n"}.get(edit, b"\n")
    edited = tmp_path / original.name
    edited.write_bytes(ending.join(lines) + (b"" if edit == "no last line end" else ending))
    np.testing.assert_array_equal(read_recording(edited).samples, read_recording(original).samples)


def test_blank_rows_in_comtrade_text_are_passed_over(shared_data, tmp_path):
    original = shared_data / "formats/comtrade/sample_ascii.cfg"
    (tmp_path / "a.cfg").write_bytes(original.read_bytes())
    (tmp_path / "a.dat").write_bytes(original.with_suffix(".dat").read_bytes().replace(b"\n", b"\n \n,,\n", 3))
    np.testing.assert_array_equal(read_recording(tmp_path / "a.cfg").samples, read_recording(original).samples)


@pytest.mark.parametrize("folder", ["cwru", "hit", "mfpt"])
def test_every_public_record_has_its_listed_length(shared_data, folder):
    manifest = read_table(shared_data / folder / "manifest.csv")
    for file, length in zip(manifest["file"], manifest["n_samples"], strict=True):
        recording = read_recording(shared_data / folder / file)
        assert (recording.samples.shape[1], recording.sample_rate_hz) == (length, None)


def test_bare_currents_are_all_signals(shared_data):
    files = list((shared_data / "motor_itsc").glob("*/*.csv"))
    assert len(files) == 65
    for file in files:
        np.testing.assert_array_equal(read_recording(file).samples, np.loadtxt(file, delimiter=",").T)


def test_a_serial_log_equals_its_table(shared_data):
    log = read_recording(shared_data / "inverter_pmsm/raw/HB3_LOW_SIDE_OC.txt")
    with (shared_data / "inverter_pmsm/dataset.csv").open() as file:
        rows = [row[:-1] for row in csv.reader(file) if row[-1] == "F2"]
    np.testing.assert_array_equal(log.samples.T, np.array(rows, float))
    assert log.sample_rate_hz == pytest.approx(9.8, abs=0.05)


@pytest.mark.parametrize("file", ["classData.csv", "detect_dataset.csv"])
def test_fault_flags_are_no_signals(shared_data, file):
    assert read_recording(shared_data / "line_kaggle" / file).channel_names == (
        "Ia",
        "Ib",
        "Ic",
        "Va",
        "Vb",
        "Vc",
    )


def test_a_labelled_table(shared_data):
    table = read_table(str(shared_data / "nev_kaggle/NEV_fault_dataset.csv"))
    assert table.row_count == 11000
    assert table.find("temperature").unit == "°C"
    assert [column.name for column in table.columns if is_label_column(column)] == ["Fault Label"]
