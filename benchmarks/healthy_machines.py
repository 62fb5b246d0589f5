"""Simulated machines with sound bearings, and with everything else that puts lines in an envelope."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from qdvmd.dsp.bearings import CATALOGUE, FaultOrders

Signal = NDArray[np.float64]

_SAMPLE_RATES_HZ = (3200, 4000, 6400, 12000, 12800, 25600, 51200)


@dataclass(frozen=True)
class HealthyMachine:
    samples: Signal
    sample_rate_hz: float
    nameplate_rpm: float
    orders: FaultOrders
    sources: tuple[str, ...]


def healthy_machine(seed: int, duration_s: float = 2.0) -> HealthyMachine:
    """Noise, unbalance, and about half of the other sources, at a speed up to 3% from the nameplate."""
    rng = np.random.default_rng(seed)
    machine = _Machine(rng, duration_s)
    optional = (
        machine.gear_mesh,
        machine.shaft_knocks,
        machine.random_impacts,
        machine.drive_tones,
        machine.mains,
        machine.blade_pass,
        machine.ball_pass,
    )
    sources = [source for source in optional if rng.random() < 0.5]
    return HealthyMachine(
        samples=machine.noise() + machine.unbalance() + sum(source() for source in sources),
        sample_rate_hz=machine.sample_rate_hz,
        nameplate_rpm=60 * machine.shaft_hz * rng.uniform(0.97, 1.03),
        orders=machine.orders,
        sources=tuple(source.__name__ for source in sources),
    )


class _Machine:
    """Each public method draws one source of vibration; the noise has an RMS of about 1."""

    def __init__(self, rng: np.random.Generator, duration_s: float) -> None:
        self.rng = rng
        self.sample_rate_hz = float(rng.choice(_SAMPLE_RATES_HZ))
        self.shaft_hz = rng.uniform(600, 3600) / 60
        self.orders = CATALOGUE[rng.choice(list(CATALOGUE))]
        self.time_s = np.arange(round(duration_s * self.sample_rate_hz)) / self.sample_rate_hz
        wander = rng.uniform(0, 0.005) * self._tone(rng.uniform(0.05, 0.5) * self.time_s)
        self.turns = np.cumsum(self.shaft_hz * (1 + wander)) / self.sample_rate_hz

    def noise(self) -> Signal:
        return self._white() + self._level(0.3, 3) * self._ring(self._white())

    def unbalance(self) -> Signal:
        return self._harmonics(self.turns, 4) * self._level(0.05, 10)

    def gear_mesh(self) -> Signal:
        teeth, other_teeth = self.rng.integers(13, 70, size=2)
        eccentricity = self._harmonics(self.turns, 3) + self._harmonics(self.turns * teeth / other_teeth, 3)
        modulation = 1 + self.rng.uniform(0.05, 0.4) * eccentricity
        return self._level(0.5, 20) * modulation * self._harmonics(teeth * self.turns, 3)

    def shaft_knocks(self) -> Signal:
        """Looseness or a rub, once or twice a turn, on time or up to 3% of a turn early or late."""
        beats = np.arange(self.turns[-1] + 2)
        lateness = self.rng.normal(0, self.rng.choice([0, self._level(0.001, 0.03)]), len(beats))
        turns = self.turns + np.interp(self.turns, beats, lateness)
        return self._level(0.3, 5) * self._knocks(turns * self.rng.choice([1, 1, 2]))

    def random_impacts(self) -> Signal:
        count = self.rng.poisson(self._level(1, 200) * self.time_s[-1]) + 1
        blows = np.zeros_like(self.time_s)
        blows[self.rng.integers(len(blows), size=count)] = self.rng.lognormal(0, 0.7, count)
        return self._level(0.3, 5) * self._ring(blows)

    def drive_tones(self) -> Signal:
        """An inverter's carrier and its double, with sidebands twice the supply frequency apart.

        The inverter is the machine's own, or a neighbour's at an unrelated speed.
        """
        own_hz = self.shaft_hz * self.rng.integers(1, 4) * self.rng.uniform(1.003, 1.05)
        supply_hz = self.rng.choice([own_hz, self.rng.uniform(20, 90)])
        carrier_hz = self.rng.uniform(0.08, 0.4) * self.sample_rate_hz
        pairs = self.rng.integers(1, 5)
        tones_hz = [carrier_hz + 2 * k * supply_hz for k in range(-pairs, pairs + 1)]
        tones_hz += [2 * carrier_hz + k * supply_hz for k in (-5, -3, -1, 1, 3, 5)]
        in_step = self.rng.random() < 0.5  # as the sidebands of one modulated carrier are
        tones = [self.rng.uniform(0.2, 1) * self._tone(hz * self.time_s, in_step=in_step) for hz in tones_hz]
        return self._level(0.2, 10) * np.sum(tones, axis=0)

    def mains(self) -> Signal:
        """Hum, and a rectifier's buzz at twice its frequency."""
        cycles = self.rng.choice([50, 60]) * self.rng.uniform(0.999, 1.001) * self.time_s
        buzz = self._level(0.05, 2) * self._knocks(2 * cycles)
        return self._level(0.1, 10) * self._harmonics(cycles, 9) + buzz

    def blade_pass(self) -> Signal:
        cycles = self.rng.integers(3, 13) * self.turns
        flow = self._ring(self._white()) * (1 + self.rng.uniform(0.1, 0.5) * self._harmonics(cycles, 2))
        return self._level(0.3, 3) * (flow + self._harmonics(cycles, 3))

    def ball_pass(self) -> Signal:
        """A sound bearing's stiffness varies a little as each element passes through the load."""
        passing = self._harmonics(self.turns * (self.orders.outer or 0), 3)
        return self._ring(self._white()) * (1 + self.rng.uniform(0.01, 0.06) * passing)

    def _level(self, lowest: float, highest: float) -> float:
        return float(lowest * (highest / lowest) ** self.rng.random())

    def _white(self) -> Signal:
        return self.rng.standard_normal(len(self.time_s))

    def _tone(self, cycles: Signal, *, in_step: bool = False) -> Signal:
        """Silence above the Nyquist frequency, as behind an anti-alias filter."""
        audible = cycles[1] - cycles[0] < 0.5
        phase = cycles + (0 if in_step else self.rng.random())
        return np.asarray(audible * np.cos(2 * np.pi * (phase - np.rint(phase)), dtype=np.float32), np.float64)

    def _harmonics(self, cycles: Signal, count: int) -> Signal:
        tones = [self.rng.uniform(0.3, 1) / k * self._tone(k * cycles) for k in range(1, count + 1)]
        return np.asarray(np.sum(tones, axis=0))

    def _knocks(self, cycles: Signal) -> Signal:
        whole = np.floor(cycles + self.rng.random())
        return self._ring(np.diff(whole, prepend=whole[0]) * (1 + 0.2 * self._white()))

    def _ring(self, force: Signal) -> Signal:
        """The response of one structural resonance, at an RMS of 1."""
        ratio = fft.rfftfreq(len(force)) / self.rng.uniform(0.08, 0.42)
        response = 1 / (1 - ratio**2 + 2j * self.rng.uniform(0.02, 0.1) * ratio)
        ringing: Signal = fft.irfft(fft.rfft(force) * response, len(force))
        return ringing / ringing.std()
