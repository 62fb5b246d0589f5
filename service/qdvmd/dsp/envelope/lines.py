"""Finding a part's family of lines in the envelope spectra, and judging whether it amounts to a fault."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qdvmd.dsp.envelope import thresholds
from qdvmd.dsp.envelope.evidence import Evidence, Line, Part, Pattern
from qdvmd.dsp.envelope.spectra import POINTS_PER_BIN, Spectra
from qdvmd.dsp.envelope.speed import SHAFT_WANDER, SPEED_TOLERANCE, unexplained_peaks
from qdvmd.dsp.jit import kernel
from qdvmd.dsp.samples import Float32s, Float64s

HARMONICS = 5
_SIDEBANDS = 2  # on either side, so also the column of the harmonic itself
_SIDEBAND_WEIGHT = 0.5
_SLOWEST_DIVISOR = 24
DB_PER_NEPER = 20 / math.log(10)


@dataclass(frozen=True)
class Target:
    """Look for a part within a share `tolerance` of `expected_hz`, with any sidebands `spacing_hz` apart."""

    part: Part
    expected_hz: float
    tolerance: float
    spacing_hz: float


@dataclass(frozen=True)
class Family:
    """The lines that fit a target best in each band: (band, harmonic, sideband), 0 where none is visible."""

    frequency_hz: Float64s
    strength_db: Float64s
    depth: Float64s

    def depth_margins(self, widths_hz: Float64s) -> Float64s:
        """Each band's depth over what it needs; 0 without a clear line and, unlike a beat, an overtone."""
        depth, strength_db = self.depth[..., _SIDEBANDS], self.strength_db[..., _SIDEBANDS]
        if strength_db[:, 0].max() < thresholds.FUNDAMENTAL_DB:
            return np.zeros(len(depth))
        total = np.sqrt(np.einsum("bhs,bhs->b", self.depth, self.depth))
        fundamental = (strength_db[:, 0] >= thresholds.FUNDAMENTAL_DB) & (
            depth[:, 0] >= thresholds.FUNDAMENTAL_SHARE * total
        )
        overtones = (strength_db[:, 1:3] >= thresholds.OVERTONE_DB) & (
            depth[:, 1:3] >= thresholds.OVERTONE_SHARE * depth[:, :1]
        )
        needed = thresholds.NARROW_BAND_DEPTH * np.sqrt(np.minimum(thresholds.NARROW_BAND_HZ / widths_hz, 1))
        return np.asarray(
            (fundamental & overtones.any(axis=1)) * total / np.maximum(needed, thresholds.WIDE_BAND_DEPTH)
        )

    def sideband_margins(self) -> Float64s:
        """Each band's count of lines over what it needs; 0 unless they spread over most of the harmonics."""
        counts = (self.depth >= thresholds.SIDEBAND_DEPTH).sum(axis=2)
        spread = (counts[:, 0] >= 2) & ((counts > 0).sum(axis=1) >= thresholds.SIDEBAND_HARMONICS)
        return np.asarray(spread * counts.sum(axis=1) / thresholds.SIDEBAND_LINES)

    def lines(self, band: int) -> list[Line]:
        values = zip(*(each[band].ravel().tolist() for each in vars(self).values()), strict=True)
        columns = 2 * _SIDEBANDS + 1
        return [
            Line(index // columns + 1, index % columns - _SIDEBANDS, frequency_hz, strength_db, depth)
            for index, (frequency_hz, strength_db, depth) in enumerate(values)
            if depth
        ]


class Peaks:
    """The peaks of the envelope spectra that neither the shaft nor the mains accounts for."""

    def __init__(self, spectra: Spectra, shaft_hz: float, *, speed_is_measured: bool) -> None:
        self._spectra = spectra
        self._shaft_hz = shaft_hz
        self._speed_is_measured = speed_is_measured
        self._scores = unexplained_peaks(spectra.depth, spectra.floor, spectra.step_hz, shaft_hz)

    def family(self, target: Target) -> Family:
        step_hz = self._spectra.step_hz
        expected, spacing = target.expected_hz / step_hz, target.spacing_hz / step_hz
        fundamentals = _best_fundamentals(self._scores, expected, target.tolerance * expected, spacing)
        points, scores, depth = _read_lines(self._scores, self._spectra.depth, fundamentals, spacing)
        family = Family(points * step_hz, scores * DB_PER_NEPER, depth)
        if target.part == "ball":
            self._unmask_flanked(family)
        return family

    def examine(self, target: Target) -> Evidence:
        """Report the band that passes a test best, or else the one whose harmonics are strongest."""
        family = self.family(target)
        for pattern, margins in self._margins(target, family).items():
            band = int(margins.argmax())
            if margins[band] >= 1:
                evidence = gather(target, pattern, self._spectra.bands_hz[band], family.lines(band))
                if not (self.could_be_shaft(evidence) or self._is_slower_rhythm(evidence, band)):
                    return evidence
        band = int(family.strength_db[..., _SIDEBANDS].sum(axis=1).argmax())
        return gather(target, None, self._spectra.bands_hz[band], family.lines(band))

    def could_be_shaft(self, evidence: Evidence) -> bool:
        """With the speed unmeasured, lines away from where they are due may be vanes' or teeth's.

        An outer race is the exception: of all sources of impacts, it alone leaves no trace of the shaft.
        """
        if self._speed_is_measured or evidence.found_hz is None or evidence.part == "outer_race":
            return False
        order = evidence.found_hz / self._shaft_hz
        flanks = {line.sideband for line in evidence.sidebands if line.strength_db >= thresholds.FUNDAMENTAL_DB}
        return (
            abs(order - round(order)) <= SPEED_TOLERANCE * order
            and abs(evidence.found_hz / evidence.expected_hz - 1) > thresholds.ON_TIME_SHARE
            and not {-1, 1} <= flanks
        )

    def _margins(self, target: Target, family: Family) -> dict[Pattern, Float64s]:
        """For each test that applies to the part, each band's mark, which passes at 1."""
        margins: dict[Pattern, Float64s] = {"harmonics": family.depth_margins(self._spectra.widths_hz)}
        # A sound inner ring's waviness has such sidebands too. An outer ring's need a pit and a turning load.
        if target.part == "outer_race" and self._speed_is_measured:
            load_turns = self._shaft_depths(1) >= thresholds.TURNING_LOAD_DEPTH
            margins["sidebands"] = family.sideband_margins() * load_turns
        # An uneven knock repeats its own noise about every shaft harmonic, which looks like sidebands.
        order = target.expected_hz / self._shaft_hz
        knock = (self._shaft_depths(math.floor(order)) + self._shaft_depths(math.ceil(order))) / 2
        stands_out = family.depth[:, 0].max(axis=1) >= thresholds.KNOCK_SHARE * knock
        return {pattern: each * stands_out for pattern, each in margins.items()}

    def _shaft_depths(self, harmonic: int) -> Float32s:
        centre = harmonic * self._shaft_hz / self._spectra.step_hz
        reach = 1 + SHAFT_WANDER * centre
        points = slice(max(math.ceil(centre - reach), 0), int(centre + reach) + 1)
        return np.asarray(self._spectra.depth[:, points].max(axis=1))

    def _unmask_flanked(self, family: Family) -> None:
        """A line on a harmonic of the shaft or the mains is still a ball's where cage sidebands flank it."""
        flanks = slice(_SIDEBANDS - 1, _SIDEBANDS + 2, 2)
        flanked = family.strength_db[..., flanks].min(axis=2) >= thresholds.FUNDAMENTAL_DB
        for band, row in np.argwhere(flanked & (family.depth[..., _SIDEBANDS] == 0)):
            frequency_hz = family.frequency_hz[band, row, flanks].mean()
            point = round(frequency_hz / self._spectra.step_hz)
            depth, floor = self._spectra.depth[band, point], self._spectra.floor[band, point]
            if depth > floor:
                line = band, row, _SIDEBANDS
                family.frequency_hz[line], family.depth[line] = frequency_hz, depth
                family.strength_db[line] = DB_PER_NEPER * math.log(depth / floor)

    def _is_slower_rhythm(self, evidence: Evidence, band: int) -> bool:
        """Whether the lines are only every n-th harmonic of a slower knock: another shaft's or the cage's."""
        part, found_hz = evidence.part, evidence.found_hz
        if found_hz is None:
            return True
        point = found_hz / self._spectra.step_hz
        divisors = [
            divisor
            for divisor in range(3 if part == "ball" else 2, _SLOWEST_DIVISOR + 1)  # a ball spins at half
            if abs(found_hz / divisor / self._shaft_hz - 1) > 0.03  # or they would be its own sidebands
            and point / divisor >= 3 * POINTS_PER_BIN
        ]
        shaft = self._shaft_hz / self._spectra.step_hz
        depth = self._spectra.depth[band]
        share = _share_between(self._scores, depth, band, point, shaft, np.array(divisors, np.intp))
        return share > thresholds.SLOWER_RHYTHM_SHARE


def gather(target: Target, pattern: Pattern | None, band_hz: Float64s, lines: list[Line]) -> Evidence:
    harmonics = tuple(line for line in lines if not line.sideband)
    weight = sum(line.depth**2 * line.harmonic for line in harmonics)
    return Evidence(
        part=target.part,
        pattern=pattern,
        expected_hz=target.expected_hz,
        found_hz=sum(line.depth**2 * line.frequency_hz for line in harmonics) / weight if weight else None,
        band_hz=(float(band_hz[0]), float(band_hz[1])),
        strength_db=max((line.strength_db for line in harmonics), default=None),
        harmonics=harmonics,
        sidebands=tuple(line for line in lines if line.sideband),
    )


@kernel
def _best_fundamentals(scores: Float32s, expected: float, reach: float, spacing: float) -> Float64s:
    """For each band, the point within `reach` of `expected` whose family scores most."""
    points, bands = scores.shape
    best, most, total = np.full(bands, expected), np.zeros(bands, np.float32), np.zeros(bands, np.float32)
    steps = int(reach * HARMONICS) + 1
    sidebands = _SIDEBANDS if spacing else 0
    for step in range(-steps, steps + 1):
        candidate = expected + reach * step / steps
        for harmonic in range(1, HARMONICS + 1):
            for sideband in range(-sidebands, sidebands + 1):
                point = round(harmonic * candidate + sideband * spacing)
                weight = np.float32(_SIDEBAND_WEIGHT if sideband else 1)
                if 0 < point < points:
                    for band in range(bands):
                        total[band] += weight * scores[point, band]
        for band in range(bands):
            if total[band] > most[band]:
                best[band], most[band] = candidate, total[band]
            total[band] = 0
    return best


@kernel
def _read_lines(scores: Float32s, depth: Float32s, fundamentals: Float64s, spacing: float) -> Float64s:
    """The points, the scores and the depths of each band's family."""
    lines = np.zeros((3, len(depth), HARMONICS, 2 * _SIDEBANDS + 1))
    sidebands = _SIDEBANDS if spacing else 0
    for band in range(len(depth)):
        for row in range(HARMONICS):
            for sideband in range(-sidebands, sidebands + 1):
                peak = _peak_beside(scores, band, (row + 1) * fundamentals[band] + sideband * spacing)
                if peak:
                    lines[0, band, row, sideband + _SIDEBANDS] = peak
                    lines[1, band, row, sideband + _SIDEBANDS] = scores[peak, band]
                    lines[2, band, row, sideband + _SIDEBANDS] = depth[band, peak]
    return lines


@kernel
def _share_between(
    scores: Float32s, depth: Float32s, band: int, fundamental: float, shaft: float, divisors: NDArray[np.intp]
) -> float:
    """The mean depth of a slower rhythm's other harmonics over the family's, at the likeliest divisor.

    Those that the shaft or the family itself would have put there say nothing either way.
    """
    own = depth[_peak_beside(scores, band, fundamental)] + depth[_peak_beside(scores, band, 2 * fundamental)]
    most = 0.0
    for divisor in divisors:
        total, count = 0.0, 0
        for harmonic in range(1, 2 * divisor):
            point = fundamental * harmonic / divisor
            if not _is_accounted_for(point, fundamental, shaft):
                total += min(depth[_peak_beside(scores, band, point)], own / 2)
                count += 1
        most = max(most, total / max(count, 1))
    return float(2 * most / own) if own else 0.0


@kernel
def _is_accounted_for(point: float, fundamental: float, shaft: float) -> bool:
    for harmonic in range(3):
        offset = point - harmonic * fundamental
        steps = round(offset / shaft)
        if (not harmonic or abs(steps) <= _SIDEBANDS) and abs(offset - steps * shaft) <= 1 + SHAFT_WANDER * point:
            return True
    return False


@kernel
def _peak_beside(scores: Float32s, band: int, position: float) -> int:
    """The peak within one point of `position`, or else 0, where every spectrum is empty."""
    point = round(position)
    if not 0 < point < len(scores) - 1 or not scores[point, band]:
        return 0
    peak = point
    for beside in (point - 1, point + 1):
        if scores[beside, band] > scores[peak, band]:
            peak = beside
    return peak
