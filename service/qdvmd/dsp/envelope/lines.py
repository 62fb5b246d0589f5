"""Finding a part's family of lines in the envelope spectra, and judging whether it amounts to a fault."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from qdvmd.dsp.envelope.evidence import Evidence, Line, Part, Pattern
from qdvmd.dsp.envelope.spectra import Spectra, decibels, power_ratio
from qdvmd.dsp.envelope.speed import on_mains, on_shaft
from qdvmd.dsp.envelope.whitening import is_peak
from qdvmd.dsp.samples import Float32s, Float64s

HARMONICS = np.arange(1, 6)
_SIDEBANDS = np.arange(-2, 3)
_CARRIER = 2  # the column of sideband 0

_VISIBLE = power_ratio(7)
_CLEAR_FUNDAMENTAL = power_ratio(12)
_CLEAR_HARMONIC = power_ratio(10)
# A sound bearing also modulates its noise at these frequencies, but only slightly.
_DEEP_FUNDAMENTAL = 0.45
_DEEP_HARMONIC = 0.1
_FULL_PATTERN = 0.8
_SLOWER_RHYTHMS = range(2, 17)


@dataclass(frozen=True)
class Target:
    """Where to look for a part: within a share `tolerance` of `expected_hz`, with sidebands `spacing_hz` apart."""

    part: Part
    expected_hz: float
    tolerance: float
    spacing_hz: float | None


class Peaks:
    """The peaks of the envelope spectra that neither the shaft nor the mains accounts for."""

    def __init__(self, spectra: Spectra, shaft_hz: float) -> None:
        self.spectra = spectra
        self.shaft_hz = shaft_hz
        masked = on_shaft(spectra, shaft_hz) | on_mains(spectra.frequencies_hz, spectra.resolution_hz)
        kept = is_peak(spectra.depth) & ~masked
        # Each peak is spread to the points on either side, so that a line need not be hit exactly.
        self.strength: Float32s = maximum_filter1d(spectra.strength * kept, 3)
        self.depth: Float32s = maximum_filter1d(spectra.depth * kept, 3)
        self.strength[:, 0] = self.depth[:, 0] = 0

    def examine(self, target: Target) -> Evidence:
        """Fit the family in each band, and report the best band, preferring one that passes a test."""
        found_hz, scores = self._fit(target)
        offsets_hz = _SIDEBANDS * (target.spacing_hz or np.nan)
        offsets_hz[_CARRIER] = 0
        # These are all (band, harmonic, sideband).
        lines_hz = np.nan_to_num(np.outer(found_hz, HARMONICS)[..., np.newaxis] + offsets_hz)
        points = self.spectra.points(lines_hz)
        bands = np.arange(len(points)).reshape(-1, 1, 1)
        strength, depth = self.strength[bands, points], self.depth[bands, points]

        deep = _has_deep_harmonics(strength[..., _CARRIER], depth[..., _CARRIER])
        full = _has_full_pattern(strength, depth)
        band = int(np.lexsort((scores, full, deep))[-1])
        pattern: Pattern | None = "harmonics" if deep[band] else "sidebands" if full[band] else None
        if pattern and self._belongs_to_slower_rhythm(target.part, band, found_hz[band]):
            pattern = None

        lines = [
            Line(
                int(HARMONICS[row]),
                int(_SIDEBANDS[column]),
                float(lines_hz[band, row, column]),
                decibels(strength[band, row, column]),
                float(depth[band, row, column]),
            )
            for row, column in np.argwhere(strength[band] >= _VISIBLE)
        ]
        return gather(target, pattern, self.spectra.bands_hz[band], lines)

    def _fit(self, target: Target) -> tuple[Float64s, Float32s]:
        """For each band, the fundamental whose harmonics are strongest together, and how strong they are."""
        reach_hz = target.tolerance * target.expected_hz
        count = 2 * int(reach_hz * len(HARMONICS) / self.spectra.step_hz) + 3
        candidates_hz = target.expected_hz + np.linspace(-reach_hz, reach_hz, count)
        points = self.spectra.points(np.outer(candidates_hz, HARMONICS))
        # Widened peaks are flat on top: a little of the spectrum itself finds their middle.
        strength = self.strength[:, points]
        scores = np.log1p(strength + 0.1 * np.minimum(strength, self.spectra.strength[:, points])).sum(axis=2)
        return candidates_hz[scores.argmax(axis=1)], scores.max(axis=1)

    def _belongs_to_slower_rhythm(self, part: Part, band: int, found_hz: float) -> bool:
        """Whether the lines are only every n-th harmonic of a slower knock: another shaft's, or the cage's."""
        own_depth = self.depth[band, self.spectra.points(found_hz * HARMONICS[:2])].mean()
        for divisor in _SLOWER_RHYTHMS:
            rhythm_hz = found_hz / divisor
            is_ball_spin = part == "ball" and divisor == 2
            is_like_sidebands = abs(rhythm_hz / self.shaft_hz - 1) < 0.03
            if is_ball_spin or is_like_sidebands or rhythm_hz < 3 * self.spectra.resolution_hz:
                continue
            between = self.spectra.points(rhythm_hz * np.delete(np.arange(1, 2 * divisor), divisor - 1))
            if np.median(self.depth[band, between]) > 0.6 * own_depth:
                return True
        return False


def gather(target: Target, pattern: Pattern | None, band_hz: Float64s, lines: list[Line]) -> Evidence:
    harmonics = tuple(line for line in lines if not line.sideband)
    return Evidence(
        part=target.part,
        pattern=pattern if harmonics else None,
        expected_hz=target.expected_hz,
        found_hz=harmonics[0].frequency_hz / harmonics[0].harmonic if harmonics else None,
        band_hz=(float(band_hz[0]), float(band_hz[1])),
        strength_db=max((line.strength_db for line in harmonics), default=None),
        harmonics=harmonics,
        sidebands=tuple(line for line in lines if line.sideband),
    )


def _has_deep_harmonics(strength: Float32s, depth: Float32s) -> NDArray[np.bool_]:
    """Impacts: a deep line at the fault frequency and, unlike a beat, at its second or third harmonic too."""
    fundamental = (strength[:, 0] >= _CLEAR_FUNDAMENTAL) & (depth[:, 0] >= _DEEP_FUNDAMENTAL)
    overtones = (strength[:, 1:3] >= _CLEAR_HARMONIC) & (depth[:, 1:3] >= _DEEP_HARMONIC)
    return np.asarray(fundamental & overtones.any(axis=1))


def _has_full_pattern(strength: Float32s, depth: Float32s) -> NDArray[np.bool_]:
    """Impacts that come only under load spread over many shallow lines: nearly all of them must show."""
    return np.asarray(((strength >= _VISIBLE) & (depth >= _DEEP_HARMONIC)).mean(axis=(1, 2)) >= _FULL_PATTERN)
