"""An archive's job on a Dask cluster: a task for each file, which the workers read at the same path."""

import logging
import pickle
from collections import deque
from collections.abc import Generator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from qdvmd.diagnosis.archive import Job, Report, report_on
from qdvmd.diagnosis.crew import Crew
from qdvmd.diagnosis.diagnoser import Diagnoser
from qdvmd.diagnosis.streaming import Advance
from qdvmd.errors import InputError

logger = logging.getLogger(__name__)

CONNECT_TIMEOUT_S = 10
_FILES_AHEAD = 10_000


def diagnose_on_cluster(
    diagnoser: Diagnoser, job: Job, paths: Sequence[Path], scheduler: str, advance: Advance
) -> Generator[Report, None, None]:
    """In the order of `paths`. The model travels with the job, and keeps `diagnoser`'s precision."""
    with _connect(scheduler) as client:
        if not client.nthreads():
            logger.warning("The cluster has no workers yet; waiting for one.")
        # As bytes, sent once and not with every task.
        order = client.submit(bytes, pickle.dumps((diagnoser.bundle, diagnoser.backend.precision, job)))
        running: deque[Any] = deque()
        for path in paths:
            running.append(client.submit(_run, order, path.absolute(), pure=False))
            if len(running) > _FILES_AHEAD:
                yield _collect(running.popleft(), advance)
        while running:
            yield _collect(running.popleft(), advance)


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler", "needs Dask: in the project's folder, pip install '.[dask]'") from None
    try:
        return Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError("--scheduler", f"cannot connect to {scheduler}: {error}") from None


def _collect(task: Any, advance: Advance) -> Report:
    try:
        report: Report = task.result()
    except Exception as error:  # whatever a worker raised, or its death
        report = Report(problem=f"failed on the cluster ({type(error).__name__}: {error})")
    advance(1)
    return report


def _run(order: bytes, path: Path) -> Report:
    diagnoser, job = _unpack(order)
    return report_on(diagnoser, job, path)


@lru_cache(maxsize=2)
def _unpack(order: bytes) -> tuple[Diagnoser, Job]:
    bundle, precision, job = pickle.loads(order)
    # The worker counts a task as one thread, and a crew of one starts none.
    return Diagnoser(bundle, precision=precision, executor=Crew(1)), job
