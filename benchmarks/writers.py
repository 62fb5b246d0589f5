"""One signal in each format, through the field's own writers where there is one."""

import warnings
from collections.abc import Callable
from pathlib import Path

import hdf5storage
import nptdms
import numpy as np
import pyuff
import scipy.io
import soundfile

from qdvmd.dsp.samples import Floats

Writer = Callable[[Path, Floats, int], None]

_BLOCK_SAMPLES = 120_000


def write_wav(path: Path, signal: Floats, rate_hz: int) -> None:
    soundfile.write(path, signal, rate_hz, subtype="PCM_24")


def write_npy(path: Path, signal: Floats, rate_hz: int) -> None:
    np.save(path, signal)


def write_npz(path: Path, signal: Floats, rate_hz: int) -> None:
    np.savez_compressed(path, accel=signal, fs=rate_hz)


def write_mat(path: Path, signal: Floats, rate_hz: int) -> None:
    scipy.io.savemat(path, {"rig": {"accel": signal, "fs": rate_hz}}, do_compression=True)


def write_mat_hdf5(path: Path, signal: Floats, rate_hz: int) -> None:
    hdf5storage.savemat(str(path), {"rig": {"accel": signal, "fs": float(rate_hz), "name": "pump 3"}})


def write_tdms(path: Path, signal: Floats, rate_hz: int) -> None:
    """In segments, as a recorder writes."""
    with nptdms.TdmsWriter(path) as writer:
        for start in range(0, len(signal), _BLOCK_SAMPLES):
            block = signal[start : start + _BLOCK_SAMPLES]
            writer.write_segment([nptdms.ChannelObject("rig", "accel", block, {"wf_increment": 1 / rate_hz})])


def write_uff(path: Path, signal: Floats, rate_hz: int, *, binary: bool = True) -> None:
    function = pyuff.prepare_58(
        binary=int(binary), func_type=1, id1="accel", rsp_node=1, rsp_dir=1, ref_node=1, ref_dir=1,
        data=signal.astype(np.float64), x=np.arange(len(signal)) / rate_hz, abscissa_spacing=1,
        abscissa_spec_data_type=17, ordinate_spec_data_type=12, orddenom_spec_data_type=0,
    )  # fmt: skip
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):  # pyuff leaves the file open
        pyuff.UFF(str(path)).write_sets(function, "add")


def write_csv(path: Path, signal: Floats, rate_hz: int) -> None:
    _write_rows(path, "time,accel\n", "%.6f,%.6f\n", signal, rate_hz)


def write_lvm(path: Path, signal: Floats, rate_hz: int) -> None:
    header = (
        "LabVIEW Measurement\t\nWriter_Version\t2\nSeparator\tTab\nX_Columns\tOne\n***End_of_Header***\t\n"
        f"\t\nChannels\t1\t\nSamples\t{len(signal)}\t\nX_Dimension\tTime\t\nX0\t0.0\t\n"
        f"Delta_X\t{1 / rate_hz:.6E}\t\n"
        "***End_of_Header***\t\t\nX_Value\taccel\tComment\n"
    )
    _write_rows(path, header, "%.6f\t%.6f\n", signal, rate_hz)


def write_comtrade(path: Path, signal: Floats, rate_hz: int) -> None:
    path.write_text(
        f"rig,recorder,2013\n1,1A,0D\n1,accel,,,,1,0,0,-1,1,1,1,P\n50\n1\n{rate_hz},{len(signal)}\n"
        "01/01/2024,00:00:00.000000\n01/01/2024,00:00:00.000000\nFLOAT32\n1\n0,0\n0,0\n"
    )
    rows = np.zeros(len(signal), [("number", "<u4"), ("time", "<u4"), ("value", "<f4")])
    rows["number"], rows["value"] = np.arange(1, len(signal) + 1), signal
    rows.tofile(path.with_suffix(".dat"))


def _write_rows(path: Path, header: str, row: str, signal: Floats, rate_hz: int) -> None:
    with path.open("w") as file:
        file.write(header)
        for start in range(0, len(signal), _BLOCK_SAMPLES):
            block = signal[start : start + _BLOCK_SAMPLES]
            cells = np.column_stack([(start + np.arange(len(block))) / rate_hz, block])
            file.write(row * len(block) % tuple(cells.ravel().tolist()))


WRITERS: dict[str, Writer] = {
    "pcm24.wav": write_wav,
    "array.npy": write_npy,
    "segments.tdms": write_tdms,
    "timed.csv": write_csv,
    "arrays.npz": write_npz,
    "v7.mat": write_mat,
    "v73.mat": write_mat_hdf5,
    "binary.uff": write_uff,
    "labview.lvm": write_lvm,
    "comtrade.cfg": write_comtrade,
}
