"""A simulated pump on a variable-speed drive, heard in one burst each hour for a month."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
from scipy import fft

from qdvmd.dsp.bearings import catalogue_orders
from qdvmd.dsp.samples import Float64s
from qdvmd.monitoring import AssetDeclaration, Chunk, Monitor, PointDeclaration
from qdvmd.monitoring.reports import Alarm

RATE_HZ = 12000
BURST_S = 3
DAYS = 30
LEARNING_DAYS = 5
FAULT_FROM_DAY = 10
POINT = "drive_end"

_START_S = 1_767_571_200  # a Monday
_NOMINAL_RPM = 1500
_SENSOR_NOISE_G = 0.002
_DAMAGE_GROWTH_DB = 50


@dataclass(frozen=True)
class Hour:
    rpm: float
    load: float
    """A share of the full load."""
    warmth: float
    """From -1 to 1. It softens the housing, and so lowers its resonances."""
    damage: float = 0.0


class Pump:
    """The seed draws its resonances, its unbalance and its vanes. No two signals share their noise."""

    def __init__(self, seed: int) -> None:
        self._random = random = np.random.default_rng(seed)
        self._resonances_hz = random.uniform([700, 2400], [1500, 4200])
        self._dampings = random.uniform(0.03, 0.08, 2)
        self._shaft_g = random.uniform(0.005, 0.02, 3)
        self._vanes = int(random.integers(5, 12))

    def signal(self, hour: Hour, duration_s: float = BURST_S, fault: str = "outer") -> Float64s:
        random, length, speed = self._random, round(duration_s * RATE_HZ), hour.rpm / _NOMINAL_RPM
        sensor = random.normal(0, _SENSOR_NOISE_G, length)
        if not hour.rpm:
            return sensor
        turns = np.arange(length) / RATE_HZ * hour.rpm / 60
        force = random.normal(0, 0.15 * speed * (0.5 + hour.load), length)
        force[random.integers(length, size=random.poisson(0.3 * duration_s))] += 8  # a knock now and then
        order = getattr(catalogue_orders("6205"), fault)
        struck_turns = np.cumsum(random.normal(1, 0.008, int(turns[-1] * order))) / order
        in_load_zone = 0.65 + 0.35 * np.cos(2 * np.pi * struck_turns) if fault == "inner" else 1
        force[np.searchsorted(turns, struck_turns).clip(max=length - 1)] += hour.damage * speed * in_load_zone
        ratios = fft.rfftfreq(length, 1 / RATE_HZ)[:, None] / (self._resonances_hz * (1 - 0.01 * hour.warmth))
        damping = 2j * self._dampings * ratios
        housing = 0.05 + (damping / (1 - ratios**2 + damping)).sum(axis=1)
        tones_g = {1 + index: g * speed**2 for index, g in enumerate(self._shaft_g)}
        tones_g |= {self._vanes * harmonic: 0.04 * speed**2 * hour.load / harmonic for harmonic in (1, 2)}
        tones = sum(g * np.sin(2 * np.pi * (order * turns + random.random())) for order, g in tones_g.items())
        return np.asarray(fft.irfft(fft.rfft(force) * housing, length) + tones + sensor)


def hours(seed: int, degrades: bool) -> Iterator[Hour]:
    """Speed and load follow the day and wander as well. It stands on Sundays, and for one hour in twenty."""
    random, (speed_drift, load_drift) = np.random.default_rng([seed, 1]), (0.0, 0.0)
    for hour in range(24 * DAYS):
        day, daily = hour / 24, np.sin(2 * np.pi * hour / 24)
        speed_drift = 0.97 * speed_drift + random.normal(0, 0.01)
        load_drift = 0.97 * load_drift + random.normal(0, 0.03)
        is_stopped = int(day) % 7 == 6 or random.random() < 0.05
        progress = (day - FAULT_FROM_DAY) / (DAYS - FAULT_FROM_DAY)
        yield Hour(
            rpm=0 if is_stopped else _NOMINAL_RPM * (1 + 0.08 * daily + speed_drift),
            load=float(np.clip(0.65 + 0.15 * np.sin(2 * np.pi * (hour - 5) / 24) + load_drift, 0.3, 1)),
            warmth=0.5 * daily + 0.5 * (2 * day / DAYS - 1),
            damage=30 * 10 ** (_DAMAGE_GROWTH_DB * (progress - 1) / 20) if degrades and progress > 0 else 0,
        )


@dataclass
class Month:
    states: list[str] = field(default_factory=list)
    """After each burst."""
    alarms: list[Alarm] = field(default_factory=list)

    @property
    def levels(self) -> list[str]:
        """Each change of the alarm's level, so that flapping shows."""
        return [level for level, _ in groupby(s if s in ("warning", "danger") else "none" for s in self.states)]

    def first_day(self, state: str) -> float:
        return self.states.index(state) / len(self.states) * DAYS


def watch_month(
    seed: int, *, degrades: bool, reports_speed: bool = True, bearing: bool = True, every_h: int = 1
) -> Month:
    """Without `reports_speed` the point must find the stops itself, and takes all speeds for one."""
    point = PointDeclaration(sample_rate_hz=RATE_HZ, unit="g", bearing="6205" if bearing else None)
    learn_s = LEARNING_DAYS * 24 * BURST_S / every_h
    declaration = AssetDeclaration(rpm=_NOMINAL_RPM, machine="medium_rigid", learn_s=learn_s, points={POINT: point})
    pump, month, fault = Pump(seed), Month(), ("outer", "inner")[seed % 2]
    with closing(Monitor()) as monitor:
        asset = monitor.declare("pump", declaration)
        for number, hour in enumerate(list(hours(seed, degrades))[::every_h]):
            rpm = hour.rpm if reports_speed else None
            chunk = Chunk(pump.signal(hour, fault=fault), _START_S + 3600 * every_h * number, number, rpm)
            month.states.append(asset.feed(POINT, chunk).state)
        month.alarms = asset.alarms()
    return month
