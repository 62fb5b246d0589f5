"""`qdvmd diagnose`."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import click

from qdvmd.cli.shell import POSITIVE, channel_option, in_shell_terms, option, precision_option, rate_option
from qdvmd.errors import InputError

if TYPE_CHECKING:
    from qdvmd.bundle.schema import Precision
    from qdvmd.cli.printing import Printer
    from qdvmd.diagnosis.archive import Report
    from qdvmd.diagnosis.physical import MachineFacts


@click.command()
@click.argument("paths", metavar="FILE_OR_FOLDER...", nargs=-1, required=True, type=Path)
@option("--model", default="bearing", metavar="NAME|DIR", help="A shipped model, or a bundle's folder.")
@rate_option
@channel_option
@option("--rpm", type=POSITIVE, help="Shaft speed. With --bearing or --orders, adds envelope analysis.")
@option("--bearing", metavar="NAME", help="Such as 6205, or elements=9,element_diameter=7.9,pitch_diameter=39.")
@option("--orders", metavar="LIST", help="In place of --bearing, such as outer=3.58,inner=5.42,ball=4.71.")
@option("--unit", help="The samples' unit, such as g or mm/s, where the file has none. Adds severity.")
@option(
    "--machine",
    help="For the ISO 20816-3 zone: medium_rigid, medium_flexible, large_rigid or large_flexible.",
)
@option("--limits", "limits_mm_s", metavar="LIST", help="Your own zone limits in mm/s, such as 1.4,2.8,4.5.")
@precision_option
@option("--json", "as_json", is_flag=True, help="Print one verdict a line, as JSON.")
@option("--csv", "as_csv", is_flag=True, help="Print a table for a spreadsheet.")
@option("--rows", "each_row", is_flag=True, help="With a snapshot model, give each row its own verdict.")
@option("--jobs", type=click.IntRange(1, 1024), metavar="N", help="How many cores to use. By default, all.")
@option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, whose workers see the same paths.")
def diagnose(
    paths: tuple[Path, ...],
    model: str,
    sample_rate_hz: float | None,
    channels: tuple[str, ...],
    precision: "Precision | None",
    as_json: bool,
    as_csv: bool,
    each_row: bool,
    jobs: int | None,
    scheduler: str | None,
    **facts: Unpack["MachineFacts"],
) -> None:
    """Name the fault in each recording. A bad file does not stop the rest, but makes the exit status 1."""
    if as_json and as_csv:
        raise click.UsageError("Choose --json or --csv, not both.")
    with _no_garbage_collection():
        from qdvmd.cli.printing import JsonLines, ReadableTable, Spreadsheet
        from qdvmd.cli.progress import Progress
        from qdvmd.diagnosis import Diagnoser
        from qdvmd.diagnosis.archive import Job, diagnose_archive
        from qdvmd.diagnosis.cluster import diagnose_on_cluster
        from qdvmd.diagnosis.crew import Crew
        from qdvmd.diagnosis.files import snapshot_input
        from qdvmd.diagnosis.physical import fault_orders, zone_limits
        from qdvmd.dsp.cores import usable_cores
        from qdvmd.recordings.folders import find_recordings

    # Options that are wrong for every file are said to be so once.
    fault_orders(facts)
    zone_limits(facts)
    job = Job(channels, sample_rate_hz, facts, each_row)
    files = [file for file in find_recordings(paths) if file in paths or not _is_output(file)] or list(paths)
    with _stopped_at_once_by_ctrl_c(), Crew(jobs or usable_cores()) as crew:
        diagnoser = Diagnoser.load(model, precision=precision, executor=crew)
        if each_row:
            snapshot_input(diagnoser)
        printer: Printer
        if as_json:
            printer = JsonLines()
        elif as_csv:
            printer = Spreadsheet(diagnoser.outcomes, each_row)
        else:
            counts_rows = diagnoser.manifest.input.kind == "snapshot"
            printer = ReadableTable(files, diagnoser.outcomes, counts_rows=counts_rows, has_rows=each_row)
        failed = False
        with closing(Progress(len(files))) as progress:
            if scheduler:
                reports = diagnose_on_cluster(diagnoser, job, files, scheduler, progress.advance)
            else:
                reports = diagnose_archive(diagnoser, job, files, crew, progress.advance)
            with closing(reports):
                for file, report in zip(files, reports, strict=True):
                    with progress.cleared():
                        _print(printer, file, report, each_row)
                    failed |= report.problem is not None
    sys.exit(int(failed))


def _print(printer: "Printer", file: Path, report: "Report", each_row: bool) -> None:
    for row, verdict in enumerate(report.verdicts, start=1):
        printer.print(file, verdict, row if each_row else None)
    if report.problem and report.argument:
        printer.print_problem(file, in_shell_terms(InputError(report.argument, report.problem)))
    elif report.problem:
        printer.print_problem(file, report.problem)


def _is_output(file: Path) -> bool:
    """In `qdvmd diagnose . --csv > verdicts.csv`, the shell makes that file before the folder is read."""
    with suppress(OSError, ValueError):
        return os.path.samestat(file.stat(), os.fstat(sys.stdout.fileno()))
    return False


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Imports leave no garbage, and searching them for it, then and at exit, takes a quarter of a second."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def _stopped_at_once_by_ctrl_c() -> Iterator[None]:
    """Python would let each thread finish its file first. Every row is flushed, so nothing is lost."""
    is_pythons = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not is_pythons or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
