"""The shaft's true speed, and the peaks that neither it nor the mains accounts for."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from qdvmd.dsp.envelope.spectra import POINTS_PER_BIN, Spectra
from qdvmd.dsp.jit import kernel
from qdvmd.dsp.samples import Float32s

SPEED_TOLERANCE = 0.035
SHAFT_HARMONICS = 12
_ANCHOR_HARMONICS = 3
_CANDIDATES = 701
_FIT_BINS = 0.7
_SHARPEST_FIT = 0.3  # of that, for a line far above the noise
_MISTAKABLE = 0.05
_LEAST_SUPPORT = 0.25
_MOST_SUPPORT_PER_ANCHOR = 4
# Amplitudes over the floor: 10 dB and 7 dB.
_CLEAR_HEIGHT = 3.16
_VISIBLE_HEIGHT = 2.24
_NEIGHBOUR_SHARE = 0.95
# A peak this near a line, and this much lower, is that line's sidelobe.
_SIDELOBE_POINTS = 6
_SIDELOBE_SHARE = 0.2
# Shares of a line's frequency, up to the harmonic past which they would cover too much.
SHAFT_WANDER = 0.004
_SKIRT_WANDER = 0.01
_MAINS_WANDER = 0.002
_WIDEST_HARMONIC = 8


def refine_shaft_hz(spectra: Sequence[Spectra], nominal_hz: float, orders: Sequence[float]) -> float | None:
    """The speed near `nominal_hz` with the most and the strongest harmonics, or None where none shows."""
    step_hz = spectra[0].step_hz
    reach = int((SHAFT_HARMONICS + 0.5) * nominal_hz / step_hz)
    heights = np.array([(each.depth[:, :reach] / each.floor[:, :reach]).max(axis=0) for each in spectra])
    # A fault at 3.05 orders must not pass for the 3rd, 6th and 9th harmonics of a faster shaft.
    wholes = [round(order) for order in orders if order > 1.5 and abs(order / round(order) - 1) < _MISTAKABLE]
    usable = np.array([k > 0 and all(k % whole for whole in wholes) for k in range(SHAFT_HARMONICS + 1)])
    return _best_speed_hz(heights, step_hz, nominal_hz, usable) or None


@kernel
def _best_speed_hz(heights: Float32s, step_hz: float, nominal_hz: float, usable: NDArray[np.bool_]) -> float:
    lowest_hz = nominal_hz * (1 - SPEED_TOLERANCE)
    apart_hz = 2 * SPEED_TOLERANCE * nominal_hz / (_CANDIDATES - 1)
    support, anchor = np.zeros(_CANDIDATES), np.zeros(_CANDIDATES)
    for row in heights:
        for point in range(1, len(row) - 1):
            before, top, after = row[point - 1], row[point], row[point + 1]
            if top <= max(_CLEAR_HEIGHT, before) or top < after:
                continue
            line_hz = (point + 0.5 * (before - after) / (before - 2 * top + after)) * step_hz
            harmonic = round(line_hz / nominal_hz)
            if harmonic >= len(usable) or not usable[harmonic]:
                continue
            # A lightly loaded motor's low harmonics lie on the mains: they anchor a speed but do not pick it.
            on_mains = _mains_harmonic(line_hz, 50.0, step_hz) or _mains_harmonic(line_hz, 60.0, step_hz)
            weight = math.log(top / _CLEAR_HEIGHT) / math.sqrt(harmonic)
            doubt = max(_CLEAR_HEIGHT / top, _SHARPEST_FIT)
            centre = (line_hz / harmonic - lowest_hz) / apart_hz
            reach = _FIT_BINS * POINTS_PER_BIN * step_hz / (harmonic * apart_hz)
            for i in range(max(math.ceil(centre - reach), 0), min(math.ceil(centre + reach), _CANDIDATES)):
                miss = ((i - centre) / reach) ** 2
                support[i] += weight * (1 - miss) * (not on_mains)
                anchor[i] += weight * max(1 - miss / doubt**2, 0) * (harmonic <= _ANCHOR_HARMONICS)
    best_hz, most = 0.0, _LEAST_SUPPORT
    for i in range(_CANDIDATES):
        # Higher harmonics may be anything's, a fault's included, so they can only bear the low ones out.
        score = min(support[i], _MOST_SUPPORT_PER_ANCHOR * anchor[i])
        if score > most:
            best_hz, most = lowest_hz + i * apart_hz, score
    return best_hz


@kernel
def unexplained_peaks(depth: Float32s, floor: Float32s, step_hz: float, shaft_hz: float) -> Float32s:
    """(point, band): the log of each visible peak's height over the floor, and 0 elsewhere.

    The points on either side of a peak get slightly less, so that a line need not be hit exactly.
    """
    scores = np.zeros((depth.shape[1], len(depth)), np.float32)
    visible = np.float32(_VISIBLE_HEIGHT)
    for band in range(len(depth)):
        row, noise = depth[band], floor[band]
        for point in range(2, len(row) - 2):
            top = row[point]
            if top <= visible * noise[point] or top <= row[point - 1] or top < row[point + 1]:
                continue
            if _SIDELOBE_SHARE * row[max(point - _SIDELOBE_POINTS, 0) : point + _SIDELOBE_POINTS + 1].max() > top:
                continue
            if _is_hum(row, noise, point, step_hz) or _on_shaft(row, point, step_hz, shaft_hz):
                continue
            score = math.log(top / noise[point])
            for i in range(point - 1, point + 2):
                scores[i, band] = max(scores[i, band], score if i == point else _NEIGHBOUR_SHARE * score)
    return scores


@kernel
def _on_shaft(depth: Float32s, point: int, step_hz: float, shaft_hz: float) -> bool:
    """Whether a peak is a shaft harmonic, or a lesser one that a wandering speed splits off a harmonic."""
    harmonic = max(round(point * step_hz / shaft_hz), 1)
    centre = harmonic * shaft_hz / step_hz
    spread = min(harmonic, _WIDEST_HARMONIC) * shaft_hz / step_hz
    reach = 1 + SHAFT_WANDER * spread
    if abs(point - centre) <= reach:
        return True
    if abs(point - centre) <= 1 + _SKIRT_WANDER * spread:
        for i in range(math.ceil(centre - reach), min(int(centre + reach) + 1, len(depth))):
            if depth[i] > depth[point]:
                return True
    return False


@kernel
def _is_hum(depth: Float32s, floor: Float32s, point: int, step_hz: float) -> bool:
    """Magnetic forces and rectifiers pulse once, twice or six times a cycle. Other harmonics follow those."""
    for mains_hz in (50.0, 60.0):
        harmonic = _mains_harmonic(point * step_hz, mains_hz, step_hz)
        if not harmonic:
            continue
        if harmonic <= 2 or harmonic % 6 == 0:
            return True
        for lower in (1, 2):
            pulse = round(lower * mains_hz / step_hz)
            if depth[pulse] > _VISIBLE_HEIGHT * floor[pulse]:
                return True
    return False


@kernel
def _mains_harmonic(line_hz: float, mains_hz: float, step_hz: float) -> int:
    """Which harmonic of the mains a line lies on, or 0."""
    harmonic = round(line_hz / mains_hz)
    reach_hz = step_hz + _MAINS_WANDER * min(harmonic, _WIDEST_HARMONIC) * mains_hz
    return harmonic if abs(line_hz - harmonic * mains_hz) <= reach_hz else 0
