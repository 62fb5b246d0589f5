"""The shaft's true speed, and the lines that it and the mains account for."""

from dataclasses import astuple

import numpy as np
from numpy.typing import NDArray

from qdvmd.dsp.bearings import FaultOrders
from qdvmd.dsp.envelope.spectra import Spectra, power_ratio
from qdvmd.dsp.envelope.whitening import is_peak
from qdvmd.dsp.samples import Float64s

SPEED_TOLERANCE = 0.035
SHAFT_HARMONICS = 12
_ANCHOR_HARMONICS = 3
_CANDIDATES = 701
_CLEAR_LINE = power_ratio(10)
_LEAST_SUPPORT = 0.5
_MISTAKABLE = 0.025
_SHAFT_WANDER = 0.004
_SKIRT_WANDER = 0.01
_MAINS_WANDER = 0.001
_MAINS_HZ = (50, 60)


def refine_shaft_hz(plain: Spectra, envelopes: Spectra, nominal_hz: float, orders: FaultOrders) -> float | None:
    """The speed near `nominal_hz` with the most and the strongest harmonics, or None where none shows."""
    peaks_hz, strengths = np.concatenate([_clear_peaks(plain), _clear_peaks(envelopes)], axis=1)
    candidates_hz = nominal_hz * (1 + np.linspace(-SPEED_TOLERANCE, SPEED_TOLERANCE, _CANDIDATES))[:, np.newaxis]
    harmonics = np.maximum(np.rint(peaks_hz / candidates_hz), 1)
    misfit = (peaks_hz - harmonics * candidates_hz) / (0.7 * plain.resolution_hz)
    fit = np.maximum(1 - misfit**2, 0) * np.isin(harmonics, _harmonics_unlike_faults(orders))
    support = (fit / np.sqrt(harmonics)) @ np.log(strengths / _CLEAR_LINE)
    # Higher harmonics alone may be anything's, a fault's included.
    support *= (fit * (harmonics <= _ANCHOR_HARMONICS)).any(axis=1)
    return float(candidates_hz[support.argmax(), 0]) if support.max() > _LEAST_SUPPORT else None


def on_shaft(spectra: Spectra, shaft_hz: float) -> NDArray[np.bool_]:
    """Each band's shaft harmonics, with the lesser peaks that a wandering speed splits off them."""
    frequencies_hz, resolution_hz = spectra.frequencies_hz, spectra.resolution_hz
    centre = _on_multiples(frequencies_hz, shaft_hz, _SHAFT_WANDER, resolution_hz)
    skirts = _on_multiples(frequencies_hz, shaft_hz, _SKIRT_WANDER, resolution_hz)
    _, starts, harmonic = np.unique(np.rint(frequencies_hz / shaft_hz), return_index=True, return_inverse=True)
    tallest = np.maximum.reduceat(spectra.depth * centre, starts, axis=1)
    return np.asarray(centre | skirts & (spectra.depth < tallest[:, harmonic]))


def on_mains(frequencies_hz: Float64s, resolution_hz: float) -> NDArray[np.bool_]:
    matches = [_on_multiples(frequencies_hz, hz, _MAINS_WANDER, resolution_hz) for hz in _MAINS_HZ]
    return np.asarray(np.any(matches, axis=0))


def _on_multiples(frequencies_hz: Float64s, base_hz: float, wander: float, resolution_hz: float) -> NDArray[np.bool_]:
    nearest_hz = np.maximum(np.rint(frequencies_hz / base_hz), 1) * base_hz
    reach_hz = 0.5 * resolution_hz + wander * np.minimum(nearest_hz, 8 * base_hz)
    return np.abs(frequencies_hz - nearest_hz) <= reach_hz


def _clear_peaks(spectra: Spectra) -> Float64s:
    """Two rows: the frequencies and the strengths of the lines in any band, mains aside."""
    strength = spectra.strength.max(axis=0)
    points = np.flatnonzero(is_peak(strength) & (strength > _CLEAR_LINE))
    before, top, after = np.sqrt([strength[points - 1], strength[points], strength[points + 1]])
    peaks_hz = (points + 0.5 * (before - after) / (before - 2 * top + after)) * spectra.step_hz
    return np.array([peaks_hz, strength[points]])[:, ~on_mains(peaks_hz, spectra.resolution_hz)]


def _harmonics_unlike_faults(orders: FaultOrders) -> NDArray[np.int_]:
    """A fault at 3.05 orders must not pass for the 3rd, 6th and 9th harmonics of a faster shaft."""
    near_whole = [
        round(order)
        for order in astuple(orders)
        if order and order > 1.5 and abs(order / round(order) - 1) < _MISTAKABLE
    ]
    return np.array([k for k in range(1, SHAFT_HARMONICS + 1) if all(k % whole for whole in near_whole)])
