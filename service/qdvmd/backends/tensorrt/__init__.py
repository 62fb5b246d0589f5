"""TensorRT, in a worker process on whichever Python has NVIDIA's bindings."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from qdvmd.backends import BackendError
from qdvmd.backends.tensorrt.client import EngineError, Worker
from qdvmd.backends.tensorrt.engines import Engines
from qdvmd.backends.tensorrt.host import find_python
from qdvmd.bundle import load_bundle

logger = logging.getLogger(__name__)


@contextmanager
def own_worker() -> Iterator[Worker]:
    """A started worker for a command, which may wait for it. Raises `BackendError` with the cure."""
    with closing(Worker(find_python(), is_patient=True)) as worker:
        worker.start()
        yield worker


def prebuild(bundle_folder: Path) -> list[Path]:
    """Write this GPU's engines into a bundle, for a start to check and choose from. None without TensorRT."""
    try:
        find_python()
    except BackendError:
        return []
    paths: list[Path] = []
    try:
        with own_worker() as worker:
            engines = Engines(worker, load_bundle(bundle_folder))
            for precisions in engines.tiers():
                for precision in () if paths else precisions:
                    try:
                        paths.append(engines.save_in_bundle(engines.build(precision), precision))
                    except EngineError as error:
                        logger.warning("No %s engine: %s", precision, error)
    except BackendError as error:  # the bundle is complete without engines
        logger.warning("%s", error)
    return paths
