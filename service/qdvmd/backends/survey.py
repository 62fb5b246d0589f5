"""Every back end that could run a bundle here, each with the result of its check."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from qdvmd.backends import Backend, BackendError, NetworkInputs
from qdvmd.backends.selection import open_onnx, verify
from qdvmd.backends.tensorrt.client import Worker
from qdvmd.backends.tensorrt.engines import Engines
from qdvmd.bundle import Bundle
from qdvmd.bundle.schema import Precision
from qdvmd.bundle.storage import NETWORK_FILES
from qdvmd.errors import BundleError


@dataclass(frozen=True)
class Passed:
    backend: Backend
    deviation: float


@dataclass(frozen=True)
class Failed:
    name: str
    precision: Precision | None
    problem: str


def survey(
    bundle: Bundle,
    check_inputs: NetworkInputs,
    precision: Precision | None,
    worker: Worker | None,
    state: Path | None,
) -> Iterator[Passed | Failed]:
    """The CPU at each precision, then with a `worker` the engine that the service would use."""

    def attempt(name: str, wanted: Precision | None, open_backend: Callable[[], Backend]) -> Passed | Failed:
        try:
            backend = open_backend()
            return Passed(backend, verify(backend, bundle, check_inputs))
        except (BackendError, BundleError) as error:
            return Failed(name, wanted, str(error))

    for candidate in [precision] if precision else NETWORK_FILES:
        yield attempt("onnx", candidate, partial(open_onnx, bundle, candidate))
    if worker:
        yield attempt("tensorrt", precision, partial(Engines(worker, bundle, precision).open, check_inputs, state))
