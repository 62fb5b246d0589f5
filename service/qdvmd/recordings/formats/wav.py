"""WAV, with full scale at 1 whatever the sample format."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import wavfile

from qdvmd.recordings.channels import Channel
from qdvmd.recordings.rates import StatedRate


def read(path: Path) -> list[Channel]:
    # SciPy warns of recorders' own chunks, and of a file that ends early; it returns the samples that exist.
    with warnings.catch_warnings(action="ignore", category=wavfile.WavFileWarning):
        rate_hz, frames = wavfile.read(path)
    return [
        Channel(str(number), _to_full_scale(values), rates=(StatedRate(float(rate_hz)),))
        for number, values in enumerate(np.atleast_2d(frames.T), start=1)
    ]


def _to_full_scale(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind == "f":
        return values
    if values.dtype.kind == "u":  # Only 8-bit samples are unsigned.
        return values.astype(np.float32) / 128 - 1
    # SciPy puts 24-bit samples in the top of 32 bits.
    fits_float32 = values.itemsize == 2 or (values.itemsize == 4 and not np.bitwise_or.reduce(values) & 0xFF)
    scaled: NDArray[Any] = np.multiply(
        values, 2.0 ** (1 - 8 * values.itemsize), dtype=np.float32 if fits_float32 else np.float64
    )
    return scaled
