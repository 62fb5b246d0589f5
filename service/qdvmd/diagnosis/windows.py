"""From the samples that a caller has to the windows that a model takes."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qdvmd.bundle.schema import SnapshotInput, WaveformInput
from qdvmd.dsp.quality import window_quality
from qdvmd.dsp.resample import USABLE_BAND_PER_RATE, resample
from qdvmd.dsp.samples import Floats, as_rows
from qdvmd.errors import InputError

MAX_RATE_RATIO = 1000
# A rate taken from a rounded time step is the same rate: over a window it drifts by a fraction of a sample.
_SAME_RATE_TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Signal:
    """Checked samples, (channels, n). A snapshot has no rate."""

    channels: Floats
    sample_rate_hz: float | None


@dataclass(frozen=True, eq=False)
class Windows:
    """Back-to-back windows at the model's rate, (count, channels, samples), with each one's quality flags."""

    samples: Floats
    quality: NDArray[np.uint8]

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, part: slice) -> "Windows":
        return Windows(self.samples[part], self.quality[part])

    @staticmethod
    def join(parts: Sequence["Windows"]) -> "Windows":
        return Windows(np.concatenate([p.samples for p in parts]), np.concatenate([p.quality for p in parts]))


def check_signal(
    samples: ArrayLike, sample_rate_hz: float | None, model_input: WaveformInput | SnapshotInput
) -> Signal:
    """With no rate, the model's own is assumed."""
    channels = as_rows(samples, "samples")
    names = model_input.channels
    if not channels.size:
        problem = f"expected at least {model_input.window_samples} samples, got none"
        raise InputError("samples", problem, cause="too_short")
    if isinstance(model_input, SnapshotInput):
        if len(channels) == 1 and len(names) > 1:
            if channels.size != len(names):
                problem = f"expected {len(names)} readings ({', '.join(names)}), got {channels.size}"
                raise InputError("samples", problem, cause="channel_count")
            channels = channels.reshape(-1, 1)
        sample_rate_hz = None
    elif sample_rate_hz is None:
        sample_rate_hz = model_input.sample_rate_hz
    elif isinstance(sample_rate_hz, float | int | Real) and 0 < sample_rate_hz <= sys.float_info.max:
        sample_rate_hz = float(sample_rate_hz)
    else:
        raise InputError("sample_rate_hz", f"expected a finite number above 0, got {sample_rate_hz!r}")
    if len(channels) != len(names):
        expected = "1 channel, as one list" if len(names) == 1 else f"one list each for {', '.join(names)}"
        problem = f"expected {expected}; got {len(channels)} of {channels.shape[1]} samples"
        raise InputError("samples", problem, cause="channel_count")
    return Signal(channels, sample_rate_hz)


def cut_windows(signal: Signal, model_input: WaveformInput | SnapshotInput) -> Windows:
    """Samples after the last whole window are left out."""
    channels, length = signal.channels, model_input.window_samples
    ratio = rate_ratio(signal, model_input)
    count = int(channels.shape[1] / (length * ratio) + 1e-9)
    if count == 0:
        at_rate = f" at {signal.sample_rate_hz:g} Hz" if signal.sample_rate_hz else ""
        problem = f"expected at least {math.ceil(length * ratio)} samples{at_rate}, got {channels.shape[1]}"
        raise InputError("samples", problem, cause="too_short")
    if isinstance(model_input, SnapshotInput):
        quality = np.zeros(count, np.uint8)
    else:
        quality = window_quality(channels, count, length * ratio)
    if ratio != 1:
        channels = resample(channels, ratio, 1)
    return Windows(channels[:, : count * length].reshape(-1, count, length).swapaxes(0, 1), quality)


def cut_batch(signals: Floats, sample_rate_hz: float | None, model_input: WaveformInput | SnapshotInput) -> Windows:
    """The windows of (batch, channels, n), one signal after another and as many of each."""
    first = check_signal(signals[0], sample_rate_hz, model_input)
    length = model_input.window_samples
    if len(signals) == 1:
        return cut_windows(first, model_input)
    if rate_ratio(first, model_input) != 1 or signals.shape[2] % length:
        checked = (check_signal(signal, sample_rate_hz, model_input) for signal in signals)
        return Windows.join([cut_windows(signal, model_input) for signal in checked])
    end_to_end = signals.swapaxes(0, 1).reshape(signals.shape[1], -1)
    return cut_windows(check_signal(end_to_end, None, model_input), model_input)


def lowest_rate_hz(model_input: WaveformInput) -> float:
    """The lowest rate that carries the model's band."""
    return min(model_input.lowpass_hz / USABLE_BAND_PER_RATE, model_input.sample_rate_hz)


def rate_ratio(signal: Signal, model_input: WaveformInput | SnapshotInput) -> float:
    if isinstance(model_input, SnapshotInput) or signal.sample_rate_hz is None:
        return 1.0
    rate_hz = signal.sample_rate_hz
    ratio = rate_hz / model_input.sample_rate_hz
    if abs(ratio - 1) < _SAME_RATE_TOLERANCE:
        return 1.0
    if rate_hz < lowest_rate_hz(model_input) * (1 - _SAME_RATE_TOLERANCE):
        problem = (
            f"expected at least {lowest_rate_hz(model_input):g} Hz, since the model listens "
            f"up to {model_input.lowpass_hz:g} Hz; got {rate_hz:g}"
        )
        raise InputError("sample_rate_hz", problem, cause="rate_too_low")
    if ratio > MAX_RATE_RATIO:
        problem = f"expected at most {MAX_RATE_RATIO * model_input.sample_rate_hz:.0f} Hz, got {rate_hz:g}"
        raise InputError("sample_rate_hz", problem, cause="rate_too_high")
    return ratio
