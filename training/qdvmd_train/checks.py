"""A bundle's self-checks: synthetic windows, their logits, and how closely each precision must match."""

from collections.abc import Mapping

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from qdvmd.backends.onnx_runtime import OnnxBackend
from qdvmd.bundle import Checks
from qdvmd.bundle.schema import Precision
from qdvmd.diagnosis.front_end import FrontEnd
from qdvmd.dsp.samples import Float32s
from qdvmd.dsp.vmd import to_spectra, to_waveforms
from qdvmd_train.sampling import Labels

_CHECKS = 8
_CANDIDATES = 96
_ROUNDING = 3e-5  # far more than two processors' float32 arithmetic differs by
_FLOAT32_TOLERANCE = 0.02
_FLOAT16_TOLERANCE_PER_LOGIT = 0.02
_INT8_MARGIN = 3.0  # each runtime rounds and fuses in its own way


def make_checks(
    front_end: FrontEnd, networks: Mapping[Precision, bytes], windows: Float32s, labels: Labels, seed: int
) -> tuple[Checks, dict[Precision, float]]:
    """`windows` lend their classes' average spectra, and not one sample."""
    random = np.random.default_rng(seed)
    candidates = _synthesise(windows, labels, random)
    backends = {precision: OnnxBackend(network, precision) for precision, network in networks.items()}
    inputs = front_end(candidates)[0]
    logits = backends["float32"].run(inputs)

    # VMD can turn a rounding difference into another mode. Such a window would fail on a sound machine.
    drift = np.zeros(_CANDIDATES)
    for _ in range(4):
        nudged = candidates * (1 + _ROUNDING * random.standard_normal(candidates.shape, np.float32))
        drift = np.maximum(drift, np.abs(backends["float32"].run(front_end(nudged)[0]) - logits).max(axis=1))
    steady = np.argsort(drift)[: _CANDIDATES // 2]
    # A window past INT8's range saturates it, and would need a tolerance that any network passes.
    int8_errors = np.abs(backends["int8"].run(inputs) - logits).max(axis=1)
    steady = steady[np.argsort(int8_errors[steady])[: _CANDIDATES // 4]]
    by_doubt = steady[np.argsort(softmax(logits[steady], axis=1).max(axis=1))]
    chosen = np.concatenate([by_doubt[: _CHECKS // 2], by_doubt[-_CHECKS // 2 :]])

    float32 = max(_FLOAT32_TOLERANCE, 2 * float(drift[chosen].max()))
    tolerances: dict[Precision, float] = {
        "float32": round(float32, 3),
        "float16": round(float32 + _FLOAT16_TOLERANCE_PER_LOGIT * float(np.abs(logits[chosen]).max()), 3),
        "int8": round(float32 + _INT8_MARGIN * float(int8_errors[chosen].max()), 3),
    }
    return Checks(candidates[chosen], logits[chosen]), tolerances


def _synthesise(windows: Float32s, labels: Labels, random: Generator) -> Float32s:
    """Gaussian signals, each a blend of classes in mean and spectrum, so that some leave the model in doubt."""
    spectra = to_spectra(windows)
    classes = np.unique(labels)
    means = np.array([spectra[labels == label, :, 0].mean(axis=0) for label in classes])
    deviations = np.array([spectra[labels == label].std(axis=0) for label in classes])
    blends = random.dirichlet(np.full(len(classes), 1 / len(classes)), _CANDIDATES)
    drawn = np.tensordot(blends, deviations, 1) * random.standard_normal((_CANDIDATES, *spectra.shape[1:]))
    drawn[:, :, 0] += blends @ means
    return to_waveforms(drawn.astype(np.float32))
