"""Levelling a spectrum, so that faint impacts count and loud tones do not."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from qdvmd.dsp.samples import Float32s

Complexes = NDArray[np.complex64]

TINY = 1e-12
_FLOOR_BINS = 128
_DYNAMIC_RANGE = 1e4
# Heights are amplitudes over the floor.
_TONE_LIMIT = 3
_TOOTH_HEIGHT = 5
_TONE_BINS = 5
_COMB_TEETH = 10
_PHASE_ALIGNMENT = 0.8
_MOST_TONES_BETWEEN_TEETH = 12
# Twice the supply frequency, in orders, for 2 to 8 poles; and what slip and a wrong speed make of it.
_POLES = np.array([2, 4, 6, 8])
_SUPPLY_RANGE = (0.965, 1.09)


def whiten(spectrum: Complexes, *, shaft_bins: float, fault_bins: float) -> Complexes:
    """Bring the noise floor to one, and cut tones down to it, since any two of them beat in the envelope."""
    magnitude = np.abs(spectrum)
    # Rounding errors can be periodic, so an empty band must not be raised to the level of the rest.
    quietest = math.sqrt(np.mean(magnitude**2)) / _DYNAMIC_RANGE + TINY
    floor = np.maximum(running_median(magnitude[np.newaxis], _FLOOR_BINS)[0], quietest)
    height = magnitude / floor
    # A tone's skirts go down with it; clipped bin by bin, they would make it broader instead.
    excess = maximum_filter1d(np.maximum(height / _TONE_LIMIT, 1), _TONE_BINS)
    excess[maximum_filter1d(_comb_teeth(spectrum, height, shaft_bins, fault_bins), _TONE_BINS)] = 1
    return np.asarray(spectrum / (floor * excess))


def running_median(rows: Float32s, block: int) -> Float32s:
    """The medians of back-to-back blocks, joined by straight lines."""
    length = rows.shape[1]
    block = min(block, length)
    blocks = rows[:, : length - length % block].reshape(len(rows), -1, block)
    medians = np.sort(blocks)[..., block // 2]
    centres = (np.arange(medians.shape[1]) + 0.5) * block
    return np.array([np.interp(np.arange(length), centres, row) for row in medians], dtype=np.float32)


def is_peak(values: Float32s) -> NDArray[np.bool_]:
    peaks = np.zeros(values.shape, dtype=bool)
    peaks[..., 1:-1] = (values[..., 1:-1] > values[..., :-2]) & (values[..., 1:-1] >= values[..., 2:])
    return peaks


def _comb_teeth(spectrum: Complexes, height: Float32s, shaft_bins: float, fault_bins: float) -> NDArray[np.bool_]:
    """Tones in long, even rows, which is all that impacts leave where a bearing hardly slips.

    A drive's tones come in short rows, twice the supply frequency apart. A sound bearing's waviness makes
    long rows too, but their phases are unrelated, where an impact's advance evenly from tooth to tooth.
    """
    tones = np.flatnonzero(is_peak(height) & (height > _TOOTH_HEIGHT))
    # Pair each tone with those that follow it, at about the spacing of a fault.
    following = np.arange(len(tones))[:, np.newaxis] + np.arange(1, _MOST_TONES_BETWEEN_TEETH + 1)
    spacings = tones.take(following, mode="clip") - tones[:, np.newaxis]
    per_pole = spacings[..., np.newaxis] / (shaft_bins * _POLES)
    like_supply = ((per_pole > _SUPPLY_RANGE[0]) & (per_pole < _SUPPLY_RANGE[1])).any(axis=2)
    first, pair = np.nonzero((spacings > 0.4 * fault_bins) & (spacings < 1.06 * fault_bins) & ~like_supply)

    # Walk on from each pair. A step that lands beside no tone goes to `lost`, and stays there.
    lost = len(height) + 1
    tone_beside = np.full(lost + 1, lost)
    tone_beside[tones[:, np.newaxis] + [-1, 0, 1]] = tones[:, np.newaxis]
    rows = [tones[first]]
    for _ in range(_COMB_TEETH - 1):
        rows.append(tone_beside.take(rows[-1] + spacings[first, pair], mode="clip"))
    combs = np.array(rows)[:, rows[-1] != lost]
    phases = np.angle(spectrum[combs]) + np.pi * combs  # at the signal's middle, so flat across each tone
    phase_steps = np.exp(1j * np.diff(phases, axis=0))
    teeth = np.zeros(len(height), dtype=bool)
    teeth[combs[:, np.abs(phase_steps.mean(axis=0)) > _PHASE_ALIGNMENT]] = True
    return teeth
