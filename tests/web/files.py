"""Recordings as bytes, to upload."""

import io

import numpy as np
from scipy.io import wavfile


def wav(samples, rate_hz=12000):
    file = io.BytesIO()
    wavfile.write(file, rate_hz, np.asarray(samples, np.float32))
    return file.getvalue()


def csv(columns):
    file = io.BytesIO()
    np.savetxt(file, np.column_stack(list(columns.values())), "%.8g", ",", header=",".join(columns), comments="")
    return file.getvalue()


def comtrade(samples, rate_hz=12000):
    """The .cfg and the .dat of one analog channel in g, by the 1999 standard."""
    stamp = "01/01/2020,00:00:00.000000"
    configuration = [
        "plant,recorder,1999",
        "1,1A,0D",
        "1,housing,,,g,0.0001,0,0,-99999,99999,1,1,P",
        "50",
        "1",
    ]
    configuration += [f"{rate_hz},{len(samples)}", stamp, stamp, "ASCII", "1"]
    rows = [f"{at + 1},{round(1e6 * at / rate_hz)},{round(1e4 * value)}" for at, value in enumerate(samples)]
    return tuple("".join(f"{line}\r\n" for line in lines).encode() for lines in (configuration, rows))
