"""One segment, short enough for a steady speed: its spectra, its speed, and which part it accuses."""

from dataclasses import astuple, dataclass

from qdvmd.dsp.bearings import FaultOrders
from qdvmd.dsp.envelope.bursts import examine_bursts
from qdvmd.dsp.envelope.evidence import Evidence, Part
from qdvmd.dsp.envelope.lines import HARMONICS, Peaks, Target
from qdvmd.dsp.envelope.spectra import Spectra, envelope_spectra, plain_spectrum
from qdvmd.dsp.envelope.speed import SHAFT_HARMONICS, SPEED_TOLERANCE, refine_shaft_hz
from qdvmd.dsp.samples import Float32s

_SLIP = 0.02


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
        return sum(line.strength_db for line in self.evidence[0].harmonics)


@dataclass(frozen=True)
class Machine:
    """What the user has told us."""

    sample_rate_hz: float
    nominal_hz: float
    orders: FaultOrders

    @property
    def known_orders(self) -> list[float]:
        return [order for order in astuple(self.orders) if order is not None]

    @property
    def highest_fault_hz(self) -> float:
        return max(self.known_orders) * self.nominal_hz

    @property
    def highest_line_hz(self) -> float:
        return max((len(HARMONICS) + 1) * self.highest_fault_hz, (SHAFT_HARMONICS + 1) * self.nominal_hz)

    def demodulate(self, signal: Float32s) -> Spectra:
        return envelope_spectra(
            signal,
            self.sample_rate_hz,
            shaft_hz=self.nominal_hz,
            fault_hz=self.highest_fault_hz,
            highest_hz=self.highest_line_hz,
        )

    def examine(self, signal: Float32s) -> Finding:
        spectra = self.demodulate(signal)
        plain = plain_spectrum(signal, self.sample_rate_hz, shaft_hz=self.nominal_hz, highest_hz=self.highest_line_hz)
        refined_hz = refine_shaft_hz(plain, spectra, self.nominal_hz, self.orders)
        targets = self._targets(refined_hz)
        peaks = Peaks(spectra, refined_hz or self.nominal_hz)
        evidence = {part: peaks.examine(target) for part, target in targets.items()}
        if "ball" in targets and not evidence["ball"].pattern:
            swells = "cage" in evidence and evidence["cage"].pattern is not None
            bursts = examine_bursts(spectra, targets["ball"], swells_with_cage=swells)
            evidence["ball"] = bursts or evidence["ball"]
        return Finding(refined_hz, tuple(sorted(evidence.values(), key=_likelihood, reverse=True)))

    def _targets(self, refined_hz: float | None) -> dict[Part, Target]:
        """A pit's impacts swell as it passes through the load: with the shaft, or for a ball with the cage."""
        shaft_hz = refined_hz or self.nominal_hz
        tolerance = _SLIP if refined_hz else _SLIP + SPEED_TOLERANCE
        orders_and_spacings: dict[Part, tuple[float | None, float | None]] = {
            "outer_race": (self.orders.outer, 1),
            "inner_race": (self.orders.inner, 1),
            "ball": (self.orders.ball, self.orders.cage),
            "cage": (self.orders.cage, None),
        }
        return {
            part: Target(part, float(order * shaft_hz), tolerance, spacing and spacing * shaft_hz)
            for part, (order, spacing) in orders_and_spacings.items()
            if order is not None
        }


def _likelihood(evidence: Evidence) -> tuple[bool, bool, bool, float]:
    """Any pit's impacts can swell at cage speed, so the cage is blamed last; and lines outrank humps."""
    accused = evidence.pattern is not None
    return (
        accused,
        accused and evidence.part != "cage",
        evidence.pattern != "bursts",
        sum(line.depth for line in evidence.harmonics) + sum(line.depth for line in evidence.sidebands) / 4,
    )
