"""A damaged ball that strikes in short bursts.

A ball's axis wanders, so its pit meets the races only now and then. The impacts within a burst keep time,
but one burst is out of step with the next: the envelope spectrum has broad humps in place of lines.
"""

import numpy as np

from qdvmd.dsp.envelope.evidence import Evidence, Line
from qdvmd.dsp.envelope.lines import Target, gather
from qdvmd.dsp.envelope.spectra import Spectra
from qdvmd.dsp.envelope.whitening import TINY

_HUMPS = 4
_HALF_WIDTH = 1 / 8  # of the ball frequency
_LEAST_POINTS = 24
# The humps' mean height over the troughs, and how far below that the lowest may be.
_HEIGHT_DB = 4.0
_HEIGHT_WITH_CAGE_DB = 2.5
_SPREAD_DB = 2.0
_LEAST_DEPTH = 0.05


def examine_bursts(spectra: Spectra, ball: Target, *, swells_with_cage: bool) -> Evidence | None:
    """The humps at the ball frequency's harmonics, where they stand clear of the troughs between them.

    Lower humps will do where the envelope also swells at cage speed, as it does for a damaged ball.
    """
    reach_hz = (_HUMPS + 2) * ball.expected_hz
    bands = np.flatnonzero(spectra.bands_hz[:, 1] - spectra.bands_hz[:, 0] >= reach_hz)
    half_width = int(_HALF_WIDTH * ball.expected_hz / spectra.step_hz)
    if not len(bands) or 2 * half_width < _LEAST_POINTS:
        return None

    candidates_hz = ball.expected_hz * (1 + np.linspace(-ball.tolerance, ball.tolerance, 3) / 2)
    centres = spectra.points(np.outer(candidates_hz, np.arange(1, 2 * _HUMPS + 2) / 2))
    around = spectra.depth[bands][:, centres[..., np.newaxis] + np.arange(-half_width, half_width + 1)]
    # A median passes over sharp lines, whatever their source. Troughs and humps alternate along the last axis.
    depth = np.sort(around)[..., half_width]
    level_db = 20 * np.log10(depth + TINY)
    height_db = level_db[..., 1::2] - (level_db[..., :-1:2] + level_db[..., 2::2]) / 2
    needed_db = _HEIGHT_WITH_CAGE_DB if swells_with_cage else _HEIGHT_DB
    all_show = (height_db.min(axis=2) >= needed_db - _SPREAD_DB) & (depth[..., 1] >= _LEAST_DEPTH)
    mean_db = height_db.mean(axis=2) * all_show
    if mean_db.max() < needed_db:
        return None

    best = np.unravel_index(mean_db.argmax(), mean_db.shape)
    humps = [
        Line(k, 0, float(k * candidates_hz[best[1]]), float(height_db[best][k - 1]), float(depth[best][2 * k - 1]))
        for k in range(1, _HUMPS + 1)
    ]
    return gather(ball, "bursts", spectra.bands_hz[bands[best[0]]], humps)
