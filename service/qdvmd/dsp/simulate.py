"""An accelerometer on the housing of a 6205 bearing, after McFadden and Smith's model of a point defect.

A pit is struck at its fault frequency, a little irregularly because the balls slip, and harder in the load
zone. Each strike rings the housing. Shaft harmonics and the noise of rolling are always there.
"""

import numpy as np
from numpy.typing import NDArray

from qdvmd.dsp.bearings import catalogue_orders
from qdvmd.errors import InputError

FAULTS = ("normal", "inner_race", "outer_race", "ball", "cage")
BEARING = "6205"
SIMULATED_MODEL = "simulated"
MAX_SAMPLES = 20_000_000

_SLIP_PER_STRIKE = 0.008
_NOISE_G_PER_ROOT_HZ = 4e-4


def simulate_bearing(
    fault: str,
    *,
    duration_s: float = 1.0,
    sample_rate_hz: float = 12000.0,
    rpm: float = 1770.0,
    seed: int = 0,
) -> NDArray[np.float64]:
    """Acceleration in g. The seed picks the machine (its resonances, its unbalance) as well as the noise."""
    _check(fault, duration_s, sample_rate_hz, rpm)
    random = np.random.default_rng(seed)
    time_s = np.arange(round(duration_s * sample_rate_hz)) / sample_rate_hz
    shaft_turns = time_s * rpm / 60 + random.random()
    housing = _housing_response(np.fft.rfftfreq(time_s.size, 1 / sample_rate_hz), random)

    def noise_g() -> NDArray[np.float64]:
        return random.normal(0, _NOISE_G_PER_ROOT_HZ * np.sqrt(sample_rate_hz / 2), time_s.size)

    force = 2 * noise_g()
    severity = random.uniform(0.6, 1.6)
    orders = catalogue_orders(BEARING)
    assert orders.cage  # the catalogue has all four
    if fault == "cage":  # a worn pocket rubs all the time, and most as it crosses the load zone
        force += 40 * severity * _load(shaft_turns * orders.cage) * noise_g()
    elif fault != "normal":
        order = {"outer_race": orders.outer, "inner_race": orders.inner, "ball": orders.ball}[fault]
        assert order
        count = int((shaft_turns[-1] - shaft_turns[0]) * order * 1.05) + 3
        turns = shaft_turns[0] + (np.cumsum(random.normal(1, _SLIP_PER_STRIKE, count)) - 1 - random.random()) / order
        strength = severity * random.normal(1, 0.05, count)
        if fault == "inner_race":  # the pit turns with the shaft
            strength *= _load(turns)
        elif fault == "ball":  # it travels with the cage, and strikes the far race and the near one in turn
            strength *= _load(turns * orders.cage) * np.resize([1.3, -0.7], count)
        at_sample = (turns - shaft_turns[0]) * 60 / rpm * sample_rate_hz
        force += _strikes(at_sample, strength * sample_rate_hz * 1.5e-3, time_s.size)

    ringing = np.fft.irfft(np.fft.rfft(force) * housing, time_s.size)
    shaft = sum(
        random.uniform(0.01, 0.05) / harmonic * np.sin(2 * np.pi * (harmonic * shaft_turns + random.random()))
        for harmonic in (1, 2, 3)
    )
    acceleration_g: NDArray[np.float64] = ringing + shaft + noise_g()
    return acceleration_g


def _housing_response(frequencies_hz: NDArray[np.floating], random: np.random.Generator) -> NDArray[np.complex128]:
    """Two damped resonances, each with a gain of at most one."""
    response = np.zeros(frequencies_hz.size, np.complex128)
    for low_hz, high_hz, gain in ((2500, 3800, 1.0), (900, 1500, 0.4)):
        ratio = frequencies_hz / random.uniform(low_hz, high_hz)
        damping = 2j * random.uniform(0.04, 0.08) * ratio
        response += gain * damping / (1 - ratio**2 + damping)
    return response


def _load(turns: NDArray[np.float64]) -> NDArray[np.float64]:
    """Stribeck's load on a ball, around a bearing with some preload: one at the bottom, a third at the top."""
    load: NDArray[np.float64] = 1 / 3 + 2 / 3 * ((1 + np.cos(2 * np.pi * turns)) / 2) ** 1.5
    return load


def _strikes(at_sample: NDArray[np.float64], strength: NDArray[np.float64], length: int) -> NDArray[np.float64]:
    """An impulse train, with each impulse shared between the samples on either side of it."""
    inside = (at_sample >= 0) & (at_sample < length - 1)
    late, before = np.modf(at_sample[inside])
    train = np.zeros(length)
    np.add.at(train, before.astype(int), strength[inside] * (1 - late))
    np.add.at(train, before.astype(int) + 1, strength[inside] * late)
    return train


def _check(fault: str, duration_s: float, sample_rate_hz: float, rpm: float) -> None:
    if fault not in FAULTS:
        raise InputError("fault", f"expected one of {', '.join(FAULTS)}, got {fault!r}")
    if not 1000 <= sample_rate_hz <= 1e6:
        raise InputError("sample_rate_hz", f"expected 1000 to 1000000, got {sample_rate_hz:g}")
    if not 2 <= duration_s * sample_rate_hz <= MAX_SAMPLES:
        raise InputError("duration_s", f"expected 2 to {MAX_SAMPLES} samples' worth, got {duration_s:g} s")
    if not 60 <= rpm <= 20000:
        raise InputError("rpm", f"expected 60 to 20000, got {rpm:g}")
