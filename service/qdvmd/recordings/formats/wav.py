"""WAV and its large form RF64, with full scale at 1 whatever the sample format."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import soundfile  # type: ignore[import-untyped]
from numpy.typing import NDArray

from qdvmd.recordings.channels import Channel
from qdvmd.recordings.limits import Limit
from qdvmd.recordings.problems import ContentError
from qdvmd.recordings.rates import StatedRate
from qdvmd.recordings.series import Series, Values

_TYPE_OF_ENCODING = {
    "PCM_U8": "float32",
    "PCM_16": "float32",
    "PCM_24": "float32",
    "PCM_32": "float64",
    "FLOAT": "float32",
    "DOUBLE": "float64",
}
_SIGNATURES = (b"RIFF", b"RIFX", b"RF64")


def read(path: Path, limit: Limit) -> list[Channel[Values]]:
    with path.open("rb") as file:
        if file.read(4) not in _SIGNATURES:  # libsndfile would try every decoder that it has.
            raise ContentError("is not a WAV file")
    with soundfile.SoundFile(bytes(path)) as sound:
        if sound.subtype not in _TYPE_OF_ENCODING:
            raise ContentError(f"is compressed ({sound.subtype}), which spoils a signal; record it as PCM or float")
        limit.check(sound.frames * sound.channels)
        dtype, rates = np.dtype(_TYPE_OF_ENCODING[sound.subtype]), (StatedRate(float(sound.samplerate)),)
        return [
            Channel(str(at + 1), Series(dtype, sound.frames, partial(_read, path, dtype, at)), rates=rates)
            for at in range(sound.channels)
        ]


def _read(path: Path, dtype: np.dtype[Any], channel: int, start: int, stop: int) -> NDArray[Any]:
    frames, _ = soundfile.read(bytes(path), start=start, stop=stop, dtype=dtype.name, always_2d=True)
    return np.ascontiguousarray(frames[:, channel])
