"""`qdvmd diagnose`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import click

from qdvmd.cli.shell import POSITIVE, channel_option, in_shell_terms, option, precision_option, rate_option
from qdvmd.errors import QdvmdError, RecordingError

if TYPE_CHECKING:
    from qdvmd.bundle.schema import Precision
    from qdvmd.diagnosis.physical import MachineFacts


@click.command()
@click.argument("files", nargs=-1, required=True, type=Path)
@option("--model", default="bearing", metavar="NAME|DIR", help="A shipped model, or a bundle's folder.")
@rate_option
@channel_option
@option("--rpm", type=POSITIVE, help="Shaft speed. With --bearing or --orders, adds envelope analysis.")
@option("--bearing", metavar="NAME", help="Such as 6205, or elements=9,element_diameter=7.9,pitch_diameter=39.")
@option("--orders", metavar="LIST", help="In place of --bearing, such as outer=3.58,inner=5.42,ball=4.71.")
@option("--unit", help="The samples' unit, such as g or mm/s, where the file has none. Adds severity.")
@option("--machine", help="For the ISO 20816-3 zone: medium_rigid, medium_flexible, large_rigid or large_flexible.")
@option("--limits", "limits_mm_s", metavar="LIST", help="Your own zone limits in mm/s, such as 1.4,2.8,4.5.")
@precision_option
@option("--json", "as_json", is_flag=True, help="Print one verdict a line, as JSON.")
def diagnose(
    files: tuple[Path, ...],
    model: str,
    sample_rate_hz: float | None,
    channels: tuple[str, ...],
    precision: "Precision | None",
    as_json: bool,
    **facts: Unpack["MachineFacts"],
) -> None:
    """Name the fault in each recording. A bad file does not stop the rest, but makes the exit status 1."""
    from qdvmd.cli.printing import JsonLines, ReadableTable
    from qdvmd.diagnosis import Diagnoser
    from qdvmd.diagnosis.files import diagnose_file

    diagnoser = Diagnoser.load(model, precision=precision)
    printer = JsonLines() if as_json else ReadableTable(files, diagnoser.outcomes)
    failed = False
    for file in files:
        try:
            printer.print(file, diagnose_file(diagnoser, file, channels, sample_rate_hz, **facts))
        except QdvmdError as error:
            problem = error.problem if isinstance(error, RecordingError) else in_shell_terms(error)
            click.echo(f"Error: {file}: {problem}", err=True)
            failed = True
    sys.exit(int(failed))
