"""How hard a machine vibrates: velocity RMS, and its zone by ISO 20816-3 or by the user's own limits."""

import math
import re
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from qdvmd.dsp.resample import USABLE_BAND_PER_RATE
from qdvmd.dsp.samples import standardise
from qdvmd.dsp.stretches import Stretches
from qdvmd.errors import InputError

Limits = tuple[float, float, float]

STANDARD = "ISO 20816-3"
# The boundaries A/B, B/C and C/D. Small is up to 15 kW, medium up to 300 kW, and large above that.
MACHINE_LIMITS_MM_S: dict[str, Limits | None] = {
    "small": None,
    "medium_rigid": (1.4, 2.8, 4.5),
    "medium_flexible": (2.3, 4.5, 7.1),
    "large_rigid": (2.3, 4.5, 7.1),
    "large_flexible": (3.5, 7.1, 11.0),
}
_ZONE_MEANINGS = {
    "A": "as a newly commissioned machine",
    "B": "acceptable for long-term running",
    "C": "fit for a limited time only",
    "D": "severe enough to cause damage",
}
_STANDARD_RPM = (120, 30_000)
_SLOW_RPM = 600
_BAND_HZ = (10.0, 1000.0)
_SLOW_BAND_HZ = (2.0, 1000.0)
# Both in periods of the band's lowest frequency.
_LEAST_PERIODS = 4
_FRAME_PERIODS = 20
_HANN_MEAN_SQUARE = 3 / 8


@dataclass(frozen=True)
class _Unit:
    in_mm: float
    is_acceleration: bool


_UNITS = {
    "g": _Unit(9806.65, is_acceleration=True),
    "mg": _Unit(9.80665, is_acceleration=True),
    "m/s2": _Unit(1000.0, is_acceleration=True),
    "mm/s2": _Unit(1.0, is_acceleration=True),
    "m/s": _Unit(1000.0, is_acceleration=False),
    "mm/s": _Unit(1.0, is_acceleration=False),
    "in/s": _Unit(25.4, is_acceleration=False),
}
_UNIT_SPELLINGS = {
    r"[\s^*']": "",
    r"^gs$": "g",
    r"^ips$": "in/s",
    r"inch(es)?": "in",
    r"sec": "s",
    r"²|(?<=/s)/s": "2",
    r"(?<=m)\.?s-2": "/s2",
}


@dataclass(frozen=True)
class Severity:
    """`band_hz` is the band measured. `standard` is None where the limits are the user's, or absent."""

    velocity_rms_mm_s: float | None
    band_hz: tuple[float, float] | None
    zone: str | None
    standard: str | None
    limits_mm_s: Limits | None
    summary: str


def assess_severity(
    samples: ArrayLike,
    sample_rate_hz: float,
    unit: str,
    *,
    rpm: float | None = None,
    machine: str | None = None,
    limits_mm_s: Limits | None = None,
) -> Severity:
    """Measure one signal. `limits_mm_s`, the boundaries A/B, B/C and C/D, take the place of `machine`'s."""
    signal = Stretches(samples)
    for field, value in (("sample_rate_hz", sample_rate_hz), ("rpm", rpm)):
        if value is not None and not 0 < value < math.inf:
            raise InputError(field, f"expected a number above 0, got {value:g}")
    scale = _parse_unit(unit)
    limits, no_zone_because = _choose_limits(machine, limits_mm_s, rpm)
    standard = STANDARD if limits and limits_mm_s is None else None

    wanted_hz = _SLOW_BAND_HZ if rpm is not None and rpm < _SLOW_RPM else _BAND_HZ
    low_hz = max(wanted_hz[0], float(_LEAST_PERIODS * sample_rate_hz / max(len(signal), 1)))
    high_hz = min(wanted_hz[1], float(USABLE_BAND_PER_RATE * sample_rate_hz))
    if (low_hz, high_hz) != wanted_hz:
        no_zone_because = (
            f"{wanted_hz[0]:g} to {wanted_hz[1]:g} Hz needs at least {_LEAST_PERIODS / wanted_hz[0]:g} s "
            f"at {math.ceil(wanted_hz[1] / USABLE_BAND_PER_RATE)} Hz or more"
        )
    if low_hz >= high_hz:
        return Severity(None, None, None, standard, limits, f"No velocity: {no_zone_because}.")

    velocity_mm_s = _velocity_rms_mm_s(signal, sample_rate_hz, scale, low_hz, high_hz)
    if not velocity_mm_s:
        no_zone_because = "the signal is flat, as a dead sensor's is"
    if limits is None or no_zone_because:
        zone, judgement = None, f"no zone, because {no_zone_because}"
    else:
        zone = "ABCD"[bisect_left(limits, velocity_mm_s)]
        judgement = _describe_zone(zone, standard, rpm)
    summary = f"Velocity {velocity_mm_s:.2f} mm/s RMS from {low_hz:.4g} to {high_hz:.4g} Hz: {judgement}."
    return Severity(velocity_mm_s, (low_hz, high_hz), zone, standard, limits, summary)


def is_vibration_unit(unit: str) -> bool:
    """Whether `assess_severity` takes this unit: one of acceleration or velocity, in any usual spelling."""
    return _plain_spelling(unit) in _UNITS


def _parse_unit(unit: str) -> _Unit:
    if not is_vibration_unit(unit):
        raise InputError("unit", f"expected one of {', '.join(_UNITS)}, got {unit!r}")
    return _UNITS[_plain_spelling(unit)]


def _plain_spelling(unit: str) -> str:
    name = unit.lower()
    for spelling, plain in _UNIT_SPELLINGS.items():
        name = re.sub(spelling, plain, name)
    return name


def _choose_limits(machine: str | None, own: Limits | None, rpm: float | None) -> tuple[Limits | None, str | None]:
    """The limits that apply, or else the reason that none do."""
    name = None if machine is None else re.sub(r"[ -]", "_", machine.lower())
    if name is not None and name not in MACHINE_LIMITS_MM_S:
        raise InputError("machine", f"expected one of {', '.join(MACHINE_LIMITS_MM_S)}, got {machine!r}")
    if own is not None:
        if len(own) != 3 or not 0 < own[0] < own[1] < own[2] < math.inf:
            raise InputError("limits_mm_s", f"expected three rising numbers above 0, got {own}")
        return (float(own[0]), float(own[1]), float(own[2])), None
    if name is None:
        return None, f"neither the kind of machine, for {STANDARD}, nor limits were given"
    if MACHINE_LIMITS_MM_S[name] is None:
        return None, f"{STANDARD} covers only machines above 15 kW"
    if rpm is not None and not _STANDARD_RPM[0] <= rpm <= _STANDARD_RPM[1]:
        return None, f"{STANDARD} covers only {_STANDARD_RPM[0]} to {_STANDARD_RPM[1]} rpm"
    return MACHINE_LIMITS_MM_S[name], None


def _describe_zone(zone: str, standard: str | None, rpm: float | None) -> str:
    if standard is None:
        return f"zone {zone} by the limits given"
    assumption = f", if it runs at {_SLOW_RPM} to {_STANDARD_RPM[1]} rpm" if rpm is None else ""
    return f"{standard} zone {zone}, {_ZONE_MEANINGS[zone]}{assumption}"


def _velocity_rms_mm_s(signal: Stretches, sample_rate_hz: float, unit: _Unit, low_hz: float, high_hz: float) -> float:
    """Welch's method, with Hann frames that overlap enough for all moments but the ends to weigh alike."""
    length = min(len(signal), round(_FRAME_PERIODS * sample_rate_hz / low_hz))
    window = np.sin(np.arange(length, dtype=np.float32) * (math.pi / length)) ** 2
    # An awkward length would take the FFT many times as long, so it is padded.
    padded = fft.next_fast_len(length, real=True)
    bin_hz, step_hz = sample_rate_hz / length, sample_rate_hz / padded
    # A tone on the band's edge, as the shaft's is at 600 rpm, spreads one bin beyond it.
    first, last = math.ceil((low_hz - 1.5 * bin_hz) / step_hz), int((high_hz + 1.5 * bin_hz) / step_hz)
    frequencies_hz = np.arange(first, min(last, padded // 2) + 1) * step_hz
    weights = np.full(len(frequencies_hz), 2 / (_HANN_MEAN_SQUARE * length * padded))
    if unit.is_acceleration:
        # The added bin cancels the bias from the window's spreading a tone to lower frequencies.
        weights /= (2 * np.pi) ** 2 * (frequencies_hz**2 + bin_hz**2)

    frames = math.ceil(4 * (len(signal) - length) / length) + 1
    mean_square = 0.0
    for frame in range(frames):
        start = (len(signal) - length) * frame // max(frames - 1, 1)
        standard, _, deviations = standardise(signal.read(start, start + length))
        amplitudes = np.abs(fft.rfft(standard[0] * window, padded)[first : last + 1])
        mean_square += float(np.sum(amplitudes**2 * weights) * deviations[0] ** 2) / frames
    return unit.in_mm * math.sqrt(mean_square)
