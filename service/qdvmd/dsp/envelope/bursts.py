"""A damaged ball that strikes in short bursts.

A ball's axis wanders, so its pit meets the races only now and then. The impacts within a burst keep time,
but one burst is out of step with the next: the envelope spectrum has broad humps in place of lines. In its
cepstrum the humps are echoes, one and two impacts apart, which fade because the bursts are short.
"""

import math
from dataclasses import dataclass

import numpy as np

from qdvmd.dsp.envelope import thresholds
from qdvmd.dsp.envelope.evidence import Evidence, Line
from qdvmd.dsp.envelope.floor import TINY
from qdvmd.dsp.envelope.lines import DB_PER_NEPER, Target, gather
from qdvmd.dsp.envelope.spectra import POINTS_PER_BIN, Spectra
from qdvmd.dsp.samples import Float32s

_HUMPS = 4
_ECHOES = np.array([1, 2, 4], np.float32)
_CANDIDATE_STEP = 0.01
_NOISE_DEVIATION_DB = 5.57  # of the level of any one bin of noise
_HALF_WIDTH = 1 / 8  # of the ball frequency


@dataclass(frozen=True)
class Echoes:
    """The best fit; `margin` passes at 1."""

    margin: float
    band: int
    frequency_hz: float


def examine_bursts(spectra: Spectra, ball: Target, *, swells_with_cage: bool) -> Evidence | None:
    """Fainter echoes will do where the envelope swells at cage speed, as it does for a damaged ball."""
    echoes = find_echoes(spectra, ball)
    if echoes is None or echoes.margin < (thresholds.ECHO_SHARE_WITH_CAGE if swells_with_cage else 1):
        return None
    humps = _humps(spectra.depth[echoes.band], spectra.step_hz, echoes.frequency_hz)
    if not humps or humps[0].harmonic > 1 or humps[0].strength_db < thresholds.FIRST_HUMP_DB:
        return None
    return gather(ball, "bursts", spectra.bands_hz[echoes.band], humps)


def find_echoes(spectra: Spectra, ball: Target) -> Echoes | None:
    bands = np.flatnonzero(spectra.widths_hz >= (_HUMPS + 1) * ball.expected_hz)
    if not len(bands):
        return None
    period = ball.expected_hz / spectra.step_hz
    start, stop = int(period / 2), int((_HUMPS + 0.5) * period)
    level_db = DB_PER_NEPER * np.log(spectra.depth[bands, start:stop:POINTS_PER_BIN] + TINY)
    level_db -= level_db.mean(axis=1, keepdims=True)
    count = level_db.shape[1]

    steps = round(ball.tolerance / _CANDIDATE_STEP)
    ratios = 1 + _CANDIDATE_STEP * np.arange(-steps, steps + 1, dtype=np.float32)
    angles = np.arange(start, stop, POINTS_PER_BIN, dtype=np.float32) * (2 * math.pi / period)
    waves = np.cos((_ECHOES[:, np.newaxis] / ratios)[..., np.newaxis] * angles)
    # Each is (band, candidate). einsum, unlike a matrix product, starts no threads.
    first, second, fourth = np.einsum("bn,ecn->ebc", level_db, waves) * (2 / count)

    by_chance_db = 2 * _NOISE_DEVIATION_DB / math.sqrt(count)
    margins = (fourth < thresholds.FADED_SHARE * first) * np.minimum(
        np.minimum(first / thresholds.FIRST_ECHO_DB, second / thresholds.SECOND_ECHO_DB),
        (first + second) / (thresholds.ECHO_DEVIATIONS * by_chance_db),
    )
    band, candidate = np.unravel_index(margins.argmax(), margins.shape)
    return Echoes(float(margins[band, candidate]), int(bands[band]), ball.expected_hz * float(ratios[candidate]))


def _humps(depth: Float32s, step_hz: float, ball_hz: float) -> list[Line]:
    """Those that stand over the troughs beside them. None do where they are the feet of sharp lines."""
    period = ball_hz / step_hz
    centres = np.rint(period * np.arange(1, 2 * _HUMPS + 2) / 2).astype(np.intp)
    half_width = int(_HALF_WIDTH * period)
    stretches = depth[centres[:, np.newaxis] + np.arange(-half_width, half_width + 1)]
    levels = np.median(stretches, axis=1) + TINY
    if np.median((stretches.max(axis=1) / levels)[1::2]) > thresholds.HUMP_CREST:
        return []
    humps, troughs = levels[1::2], np.sqrt(levels[:-1:2] * levels[2::2])
    return [
        Line(harmonic, 0, harmonic * ball_hz, 20 * math.log10(hump / trough), hump)
        for harmonic, (hump, trough) in enumerate(zip(humps.tolist(), troughs.tolist(), strict=True), 1)
        if hump > trough
    ]
