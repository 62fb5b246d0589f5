"""What one choice of K and alpha is worth on a sample of windows."""

from dataclasses import dataclass
from math import log

import numpy as np
from numpy.typing import NDArray

from qdvmd.dsp.features import mode_features
from qdvmd.dsp.samples import Float32s, Float64s, Floats, as_rows, standardise
from qdvmd.dsp.vmd import split_spectra, to_spectra, to_waveforms
from qdvmd.errors import InputError
from qdvmd_train.qipo.energy import REFERENCE_ALPHA, prominence, stray_energy
from qdvmd_train.qipo.separation import class_separation

# Set on synthetic signals alone, in shares of the signal's energy.
_MODE_WEIGHT = 0.08
_ALPHA_WEIGHT = 1e-6
_SEPARATION_WEIGHT = 0.25


@dataclass(frozen=True)
class Score:
    reward: float
    energy: float
    separation: float


class Sample:
    """Windows, as a model's front end would hand them to VMD, on which settings are tried."""

    def __init__(
        self,
        windows: Floats,
        labels: NDArray[np.integer] | None = None,
        *,
        bins: int | None = None,
        tol: float = 1e-3,
        max_iterations: int = 499,
    ) -> None:
        _check(windows, labels, bins)
        count, channels, length = windows.shape
        self._bins = length if bins is None else int(bins)
        self._stopping_rule = float(tol), int(max_iterations)

        spectra, levels = _low_passed_spectra(as_rows(windows.reshape(-1, length), "windows"), self._bins)
        levels = levels.reshape(count, channels)
        live = levels.any(axis=1)
        if not live.any():
            raise InputError("windows", "every window is flat, so there is nothing to decompose")
        self._spectra = spectra[live.repeat(channels)]
        self._prominences = prominence(self._spectra, self._bins)
        # A window's channels share one scale, since their imbalance is often the fault.
        self._scales = (levels[live] / levels[live].max(axis=1, keepdims=True)).ravel()
        self._labels = None if labels is None else labels[live]

    def score(self, k: int, alpha: float) -> Score:
        """Decompose the sample once."""
        parts, centers = split_spectra(self._spectra, self._bins, k, alpha, *self._stopping_rule)
        energies = stray_energy(parts, centers, self._prominences)
        energy = float(np.average(energies, weights=self._scales > 0))
        separation = 0.0
        if self._labels is not None:
            features = mode_features(to_waveforms(parts), parts, k, self._scales)
            separation = class_separation(features.reshape(len(self._labels), -1), self._labels)
        reward = (
            -energy
            - _MODE_WEIGHT * log(k + 1e-4)
            - _ALPHA_WEIGHT * abs(alpha - REFERENCE_ALPHA)
            + _SEPARATION_WEIGHT * separation
        )
        return Score(reward, energy, separation)


def _low_passed_spectra(rows: Floats, bins: int) -> tuple[Float32s, Float64s]:
    """Each row's lowest `bins` bins at unit variance (zero if flat), and the deviation that they had."""
    standard, _, deviations = standardise(rows)
    spectra = to_spectra(standard)
    spectra[:, bins:] = 0
    kept = np.sqrt(np.square(spectra).mean(axis=1, keepdims=True))
    np.divide(spectra, kept, out=spectra, where=kept > 0)
    return spectra, deviations * kept[:, 0]


def _check(windows: Floats, labels: NDArray[np.integer] | None, bins: int | None) -> None:
    if windows.ndim != 3 or not windows.size:
        raise InputError("windows", f"expected (count, channels, length), got {windows.shape}", cause="shape")
    count, _, length = windows.shape
    if labels is not None and labels.shape != (count,):
        raise InputError("labels", f"expected one for each of {count} windows, got {labels.shape}", cause="shape")
    if bins is not None and not 2 <= bins <= length:
        raise InputError("bins", f"expected 2 to {length}, got {bins}")
