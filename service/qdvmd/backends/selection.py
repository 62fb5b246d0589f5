"""Nothing unchecked serves: of the back ends that reproduce a bundle's checks, the fastest does."""

import logging
import timeit
from collections.abc import Sequence

import numpy as np

from qdvmd.backends import Backend, NetworkInputs
from qdvmd.backends.onnx_runtime import OnnxBackend
from qdvmd.bundle import Bundle
from qdvmd.bundle.schema import Precision
from qdvmd.bundle.storage import CHECKS_FILE, NETWORK_FILES
from qdvmd.errors import BundleError, InputError

logger = logging.getLogger(__name__)

# A later candidate must win clearly, so that timing noise does not change the answers between two starts.
_REQUIRED_SPEEDUP = 1.25


def select_backend(bundle: Bundle, check_inputs: NetworkInputs, precision: Precision | None = None) -> Backend:
    """On the CPU, at both precisions unless one is given. `check_inputs` have been through the front end."""
    if precision is not None and precision not in NETWORK_FILES:
        raise InputError("precision", f"expected {' or '.join(NETWORK_FILES)}, got {precision!r}")
    passed: list[Backend] = []
    for candidate in [precision] if precision else NETWORK_FILES:
        try:
            backend = open_onnx(bundle, candidate)
            verify(backend, bundle, check_inputs)
            passed.append(backend)
        except BundleError as error:
            # The float network comes first, and is the reference: without it the bundle is broken.
            if not passed:
                raise
            logger.warning("%s", error)
    return fastest(passed, check_inputs)


def verify(backend: Backend, bundle: Bundle, check_inputs: NetworkInputs) -> float:
    """How far `backend` strays from the checks' logits. Raises `BundleError` past the tolerance."""
    deviation = float(np.abs(backend.run(check_inputs) - bundle.checks.logits).max())
    tolerance = bundle.manifest.check_tolerances.get(backend.precision, 0.0)
    if not deviation <= tolerance:
        problem = f"is off by {deviation:.3g}; the limit is {tolerance:.3g}"
        raise BundleError(bundle.folder / CHECKS_FILE, f"{backend.name} at {backend.precision} {problem}")
    return deviation


def window_latency_s(backend: Backend, check_inputs: NetworkInputs) -> float:
    one_window = {name: values[:1] for name, values in check_inputs.items()}
    return min(timeit.repeat(lambda: backend.run(one_window), number=1, repeat=30))


def open_onnx(bundle: Bundle, precision: Precision) -> OnnxBackend:
    try:
        return OnnxBackend(bundle.networks[precision], precision)
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise BundleError(bundle.folder / NETWORK_FILES[precision], f"does not load: {error}") from None


def fastest(backends: Sequence[Backend], check_inputs: NetworkInputs) -> Backend:
    best = backends[0]
    for backend in backends[1:]:
        if window_latency_s(backend, check_inputs) * _REQUIRED_SPEEDUP < window_latency_s(best, check_inputs):
            best = backend
    return best
