"""One segment, short enough for a steady speed: its spectra, its speed, and which part it accuses."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qdvmd.dsp.bearings import FaultOrders
from qdvmd.dsp.envelope.bursts import examine_bursts
from qdvmd.dsp.envelope.evidence import Evidence, Part
from qdvmd.dsp.envelope.lines import HARMONICS, Peaks, Target
from qdvmd.dsp.envelope.spectra import (
    Band,
    Spectra,
    envelope_spectra,
    filter_bank,
    plain_spectrum,
    tapered_spectrum,
)
from qdvmd.dsp.envelope.speed import SHAFT_HARMONICS, SHAFT_WANDER, SPEED_TOLERANCE, refine_shaft_hz
from qdvmd.dsp.envelope.whitening import Complexes, Indices, whiten
from qdvmd.dsp.samples import Float32s

_SLIP = 0.02
_NARROWEST_BAND_IN_FAULT_FREQUENCIES = 3
# No accelerometer hears more, and bands cut from a wider spectrum would be too coarse.
_HIGHEST_HZ = 50_000


@dataclass(frozen=True)
class Finding:
    """`evidence` has the likeliest part first."""

    refined_hz: float | None
    evidence: tuple[Evidence, ...]

    @property
    def fault(self) -> Part | None:
        return self.evidence[0].part if self.evidence[0].pattern else None

    @property
    def strength_db(self) -> float:
        return _total_strength_db(self.evidence[0])


@dataclass(frozen=True)
class Machine:
    """What the user has told us."""

    sample_rate_hz: float
    nominal_hz: float
    orders: FaultOrders

    @cached_property
    def known_orders(self) -> list[float]:
        return [order for order in vars(self.orders).values() if order is not None]

    @property
    def highest_fault_hz(self) -> float:
        return max(self.known_orders) * self.nominal_hz

    @property
    def highest_line_hz(self) -> float:
        return max((HARMONICS + 1) * self.highest_fault_hz, (SHAFT_HARMONICS + 1) * self.nominal_hz)

    def examine(self, signal: Float32s) -> Finding:
        spectra, refined_hz = self.demodulate(signal)
        peaks = Peaks(spectra, refined_hz or self.nominal_hz, speed_is_measured=refined_hz is not None)
        targets = {target.part: target for target in self.targets(refined_hz)}
        evidence = {part: peaks.examine(target) for part, target in targets.items()}
        if "ball" in targets and not evidence["ball"].pattern:
            swells = "cage" in evidence and evidence["cage"].pattern is not None
            bursts = examine_bursts(spectra, targets["ball"], swells_with_cage=swells)
            if bursts and not peaks.could_be_shaft(bursts):
                evidence["ball"] = bursts
        if {"ball", "inner_race"} <= evidence.keys() and _is_sideband(
            evidence["ball"], evidence["inner_race"], refined_hz or self.nominal_hz
        ):
            evidence["ball"] = replace(evidence["ball"], pattern=None)
        return Finding(refined_hz, tuple(sorted(evidence.values(), key=_likelihood, reverse=True)))

    def demodulate(self, signal: Float32s) -> tuple[Spectra, float | None]:
        """The envelope spectra, and the shaft's speed where they or the plain spectrum show it."""
        spectrum, length = tapered_spectrum(signal)
        bin_hz = self.sample_rate_hz / length
        spectrum = spectrum[: math.ceil(max(_HIGHEST_HZ, 4 * self.highest_line_hz) / bin_hz)]
        bank = self.split(whiten(spectrum, self._comb_spacings(bin_hz)), bin_hz)
        envelopes = envelope_spectra(bank, bin_hz, self.nominal_hz, math.ceil(self.highest_line_hz / bin_hz))
        shaft_bins = math.ceil((SHAFT_HARMONICS + 1) * self.nominal_hz / bin_hz)
        plain = plain_spectrum(spectrum, bin_hz, self.nominal_hz, shaft_bins)
        return envelopes, refine_shaft_hz((plain, envelopes), self.nominal_hz, self.known_orders)

    def split(self, white: Complexes, bin_hz: float) -> list[Band]:
        narrowest_hz = _NARROWEST_BAND_IN_FAULT_FREQUENCIES * self.highest_fault_hz
        return filter_bank(white, narrowest_hz / bin_hz, 2 * self.highest_line_hz / bin_hz)

    def targets(self, refined_hz: float | None) -> list[Target]:
        """A pit's impacts swell as it passes the load: with the shaft, or for a ball with the cage."""
        shaft_hz = refined_hz or self.nominal_hz
        tolerance = _SLIP if refined_hz else _SLIP + SPEED_TOLERANCE
        orders_and_spacings: dict[Part, tuple[float | None, float]] = {
            "outer_race": (self.orders.outer, 1),
            "inner_race": (self.orders.inner, 1),
            "ball": (self.orders.ball, self.orders.cage or 0),
            "cage": (self.orders.cage, 0),
        }
        return [
            Target(part, float(order * shaft_hz), tolerance, float(spacing * shaft_hz))
            for part, (order, spacing) in orders_and_spacings.items()
            if order is not None
        ]

    def _comb_spacings(self, bin_hz: float) -> Indices:
        """Every spacing in bins that a pit's impacts could have."""
        tolerance = _SLIP + SPEED_TOLERANCE
        spacings: set[int] = set()
        for order in (self.orders.outer, self.orders.inner, self.orders.ball):
            if order:
                bins = order * self.nominal_hz / bin_hz
                spacings.update(range(max(int(bins * (1 - tolerance)), 3), int(bins * (1 + tolerance)) + 2))
        return np.array(sorted(spacings), np.intp)


def _is_sideband(ball: Evidence, inner: Evidence, shaft_hz: float) -> bool:
    """Where a shaft harmonic hides an inner race's first line, as a 6203's can, its sideband fits a ball."""
    return (
        ball.pattern == "harmonics"
        and ball.found_hz is not None
        and inner.found_hz is not None
        and inner.harmonics[0].harmonic > 1
        and abs((ball.found_hz + shaft_hz) / inner.found_hz - 1) < SHAFT_WANDER
        and _total_strength_db(inner) > _total_strength_db(ball)
    )


def _total_strength_db(evidence: Evidence) -> float:
    return sum(line.strength_db for line in evidence.harmonics)


def _likelihood(evidence: Evidence) -> tuple[bool, bool, bool, float]:
    """Any pit's impacts can swell at cage speed, so the cage is blamed last; and lines outrank humps."""
    if evidence.pattern is None:
        return False, False, False, _total_strength_db(evidence)
    depth = sum(line.depth for line in evidence.harmonics) + sum(line.depth for line in evidence.sidebands) / 2
    return True, evidence.part != "cage", evidence.pattern != "bursts", depth
