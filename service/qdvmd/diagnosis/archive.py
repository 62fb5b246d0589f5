"""Many files under one model and one set of options, on this machine's cores."""

from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path

from qdvmd.diagnosis.crew import Crew
from qdvmd.diagnosis.diagnoser import Diagnoser
from qdvmd.diagnosis.files import diagnose_file, diagnose_rows
from qdvmd.diagnosis.physical import MachineFacts
from qdvmd.diagnosis.results import Verdict
from qdvmd.diagnosis.streaming import Advance
from qdvmd.errors import InputError, RecordingError

_FILES_AHEAD_PER_THREAD = 8


@dataclass(frozen=True)
class Job:
    """What is asked of every file."""

    channels: Sequence[str] = ()
    sample_rate_hz: float | None = None
    facts: MachineFacts = field(default_factory=MachineFacts)
    each_row: bool = False


@dataclass(frozen=True)
class Report:
    """One verdict, or one for each row, or else a problem."""

    verdicts: Sequence[Verdict] = ()
    problem: str | None = None
    argument: str | None = None
    """The one at fault, such as `sample_rate_hz`, where the file itself was read."""


def report_on(diagnoser: Diagnoser, job: Job, path: Path, advance: Advance = lambda share: None) -> Report:
    try:
        if job.each_row:
            return Report(diagnose_rows(diagnoser, path, job.channels))
        verdict = diagnose_file(diagnoser, path, job.channels, job.sample_rate_hz, advance=advance, **job.facts)
    except RecordingError as error:
        return Report(problem=error.problem)
    except InputError as error:
        if error.field == "sample_rate_hz" and job.sample_rate_hz is None:
            return Report(problem=f"its sample rate: {error.problem}")
        return Report(problem=error.problem, argument=error.field)
    except MemoryError:
        return Report(problem="needs more memory than there is")
    return Report([verdict])


def diagnose_archive(
    diagnoser: Diagnoser, job: Job, paths: Sequence[Path], crew: Crew, advance: Advance
) -> Generator[Report, None, None]:
    """In the order of `paths`. Make `crew` the diagnoser's executor too, and idle threads share a file."""

    def run(path: Path) -> Report:
        shares: list[float] = []

        def count(share: float) -> None:
            shares.append(share)
            advance(share)

        report = report_on(diagnoser, job, path, count)
        advance(1 - sum(shares))
        return report

    running: deque[Future[Report]] = deque()
    try:
        for path in paths:
            running.append(crew.submit(run, path))
            if len(running) > _FILES_AHEAD_PER_THREAD * crew.threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        for future in running:
            future.cancel()
