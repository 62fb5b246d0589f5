"""Levelling a spectrum, so that faint impacts count and loud tones do not."""

import math

import numpy as np
from numpy.typing import NDArray

from qdvmd.dsp.envelope.floor import running_median
from qdvmd.dsp.jit import kernel
from qdvmd.dsp.samples import Float32s

Complexes = NDArray[np.complex64]
Indices = NDArray[np.intp]

_FLOOR_BINS = 256
_DYNAMIC_RANGE = 1e4
_SKIRT_BINS = 2
# Heights are amplitudes over the floor's median.
_TONE_HEIGHT = 3.5
_TOOTH_HEIGHT = 5.0
_LONG_ROW = 12
_SHORT_ROW = 6
_LOW_HARMONICS = (3, 16)
_FADED_HEIGHT = 12.0
_PHASE_ALIGNMENT = 0.85


def whiten(spectrum: Complexes, comb_spacings: Indices) -> Complexes:
    """Bring the noise floor to one, and cut tones down to it, since any two of them beat in the envelope.

    Tones are spared where they form a comb at one of `comb_spacings`, in bins.
    """
    magnitude = np.abs(spectrum)
    # Rounding errors can be periodic, so an empty band must not be raised to the level of the rest.
    quietest = math.sqrt(np.mean(magnitude**2)) / _DYNAMIC_RANGE
    floor = np.maximum(running_median(magnitude[np.newaxis], _FLOOR_BINS)[0], quietest)
    height = magnitude / floor
    tones = np.flatnonzero(height > _TONE_HEIGHT)
    teeth = _comb_teeth(spectrum, height, tones, comb_spacings)
    return np.asarray(spectrum * (_tone_gains(height, tones, teeth) / floor))


@kernel
def _tone_gains(height: Float32s, tones: Indices, teeth: NDArray[np.bool_]) -> Float32s:
    """A tone's skirts go down with it; clipped bin by bin, they would make it broader instead.

    A comb's two tallest teeth come down to the third, or a resonance would leave one tone and no rhythm.
    """
    gains = np.ones(len(height), np.float32)
    tooth_height = np.sort(height[teeth])[-3] if teeth.any() else np.float32(0)
    for sparing in (False, True):
        for tone in tones:
            if teeth[tone] == sparing:
                for i in range(max(tone - _SKIRT_BINS, 0), min(tone + _SKIRT_BINS + 1, len(height))):
                    if sparing:
                        gains[i] = min(1, tooth_height / height[tone])
                    else:
                        gains[i] = min(gains[i], _TONE_HEIGHT / height[tone])
    return gains


@kernel
def _comb_teeth(spectrum: Complexes, height: Float32s, tones: Indices, spacings: Indices) -> NDArray[np.bool_]:
    """Tones in even rows, which is all that impacts leave where a bearing hardly slips."""
    tone_beside = np.zeros(len(height), np.int32)
    for tone in tones:
        if 0 < tone < len(height) - 1 and height[tone] > max(_TOOTH_HEIGHT, height[tone - 1], height[tone + 1]):
            tone_beside[tone - 1] = tone_beside[tone] = tone_beside[tone + 1] = tone
    teeth = np.zeros(len(height), np.bool_)
    row = np.empty(_LONG_ROW, np.intp)
    for first in tones:
        if not first or tone_beside[first] != first:
            continue
        for spacing in spacings:
            row[0], count = first, 1
            while count < _LONG_ROW and row[count - 1] + spacing < len(height):
                row[count] = tone_beside[row[count - 1] + spacing]
                if not row[count]:
                    break
                count += 1
            if count >= _SHORT_ROW:
                for i in range(_teeth_in(row[:count], spectrum, height)):
                    teeth[row[i]] = True
    return teeth


@kernel
def _teeth_in(row: Indices, spectrum: Complexes, height: Float32s) -> int:
    """How many of the row's first tones are a comb's.

    A drive's tones come in short rows about any carrier, and end abruptly. So a short row counts only where
    it is a run of harmonics: low ones, or ones that fade into the noise at both ends. A sound bearing's
    waviness makes those too, but with unrelated phases.
    """
    lowest, highest = _LOW_HARMONICS
    fades = max(height[row[0]], height[row[-1]]) < _FADED_HEIGHT and _first_harmonic(row) >= lowest
    if (fades or len(row) == _LONG_ROW) and _phases_advance_evenly(spectrum, row):
        return len(row)
    if len(row) > _SHORT_ROW and 1 <= _first_harmonic(row) <= highest:
        # At a low sample rate the few harmonics that there are straddle a resonance, which turns the phase.
        resonance = np.abs(spectrum[row]).argmax()
        if _phases_advance_evenly(spectrum, row, int(resonance)):
            return len(row)
    short = row[:_SHORT_ROW]
    return _SHORT_ROW * (lowest <= _first_harmonic(short) <= highest and _phases_advance_evenly(spectrum, short))


@kernel
def _first_harmonic(row: Indices) -> int:
    """Which multiple of the row's spacing its first tone is, or 0 where it is none."""
    harmonic = int(row[0] * (len(row) - 1) / (row[-1] - row[0]) + 0.5)
    return harmonic if abs(row[-1] * harmonic / (harmonic + len(row) - 1) - row[0]) <= 1 else 0


@kernel
def _phases_advance_evenly(spectrum: Complexes, row: Indices, resonance: int = -1) -> bool:
    """The steps to and from the tone at index `resonance` do not count."""
    total, steps = 0j, 0
    for i in range(1, len(row)):
        if resonance in (i - 1, i):
            continue
        steps += 1
        step = spectrum[row[i]] * spectrum[row[i - 1]].conjugate()
        # The sign refers each phase to the signal's middle, where it is flat across a tone.
        total += step / abs(step) * (-1 if (row[i] - row[i - 1]) % 2 else 1)
    return abs(total) > _PHASE_ALIGNMENT * steps
