"""Synthetic signals that a model learns to refuse: what a loose cable, a test tone or another machine gives."""

import numpy as np
from numpy.random import Generator

from qdvmd.dsp.samples import Float64s


def decoy(length: int, random: Generator) -> Float64s:
    """One signal of a random kind, with zero mean and unit variance."""
    kind = _KINDS[random.integers(len(_KINDS))]
    # Twice as long as needed, so that circular filtering leaves no mark.
    signal = kind(2 * length, random)[:length]
    standard: Float64s = (signal - signal.mean()) / (signal.std() + 1e-12)
    return standard


def _white_noise(length: int, random: Generator) -> Float64s:
    return random.standard_normal(length)


def _coloured_noise(length: int, random: Generator) -> Float64s:
    return _through_a_structure(random.standard_normal(length), random)


def _tones(length: int, random: Generator) -> Float64s:
    count = random.integers(1, 6)
    time = np.arange(length)
    sweep = random.choice([0, 0, 0, 0.2]) * random.uniform(-1, 1) * time / length
    turns = (random.uniform(0, 0.7, (count, 1)) ** 2 + sweep) * time + random.random((count, 1))
    tones: Float64s = random.uniform(0.1, 1, count) @ np.sin(2 * np.pi * turns)
    return np.sign(tones) if random.random() < 0.15 else tones


def _knocks(length: int, random: Generator) -> Float64s:
    period = 10 ** random.uniform(1, np.log10(length))
    at = np.arange(random.random() * period, length, period).astype(int)
    force = random.standard_normal(length) * 10 ** random.uniform(-3, -1)
    force[at] += random.uniform(0.3, 1, len(at))
    return force if random.random() < 0.1 else _through_a_structure(force, random)


def _through_a_structure(force: Float64s, random: Generator) -> Float64s:
    """A sloping spectrum with up to three resonances."""
    frequencies = np.fft.rfftfreq(len(force))
    slope = (frequencies + 0.003) ** random.uniform(-1, 0.5)
    response = slope / np.sqrt(np.mean(slope**2)) + 0j
    for _ in range(random.integers(4)):
        center, width = random.uniform(0, 0.45), 10 ** random.uniform(-2.6, -1.3)
        response += 10 ** random.uniform(0, 1.3) / (1 + 1j * (frequencies - center) / width)
    return np.fft.irfft(np.fft.rfft(force) * response, len(force))


_KINDS = (_white_noise, _coloured_noise, _tones, _knocks)
