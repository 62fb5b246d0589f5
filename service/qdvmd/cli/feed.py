"""`qdvmd feed`."""

import sys
from datetime import datetime
from pathlib import Path

import click

from qdvmd.cli.shell import POSITIVE, channel_option, option, read_token, token_option

_FORMATS = ["text", "int16", "int24", "int32", "float32", "float64"]


@click.command()
@click.argument("asset")
@click.argument("point")
@click.argument("file", type=Path, required=False)
@option("--url", default="http://127.0.0.1:8000", help="The service.")
@token_option
@option(
    "--format",
    "encoding",
    type=click.Choice(_FORMATS, case_sensitive=False),
    default="text",
    help="Of standard input: a line a sample, or little-endian with the axes interleaved.",
)
@option("--sensitivity", type=POSITIVE, help="Counts or volts for one of the point's unit, such as 16384.")
@option("--rpm", type=click.FloatRange(min=0), help="The speed to report with every chunk.")
@option(
    "--start",
    type=datetime.fromisoformat,
    metavar="TIME",
    help="When the first sample was taken, such as 2026-03-01T08:00Z. By default a file ends now.",
)
@option("--real-time", is_flag=True, help="Replay a file no faster than it was recorded.")
@channel_option
def feed(
    asset: str,
    point: str,
    file: Path | None,
    url: str,
    token_file: Path | None,
    encoding: str,
    sensitivity: float | None,
    rpm: float | None,
    start: datetime | None,
    real_time: bool,
    channels: tuple[str, ...],
) -> None:
    """Send standard input, or a recording, to a point of a watched machine.

    The rate, the axes and the unit are those that the point declares. Each change of state is printed.
    """
    from qdvmd.cli.feed_client import PointClient, forward
    from qdvmd.cli.feed_sources import pieces_of_file, pieces_of_stream

    if file is None and (channels or real_time):
        raise click.UsageError("--channel and --real-time are for a FILE, not for standard input")
    if file is not None and encoding != "text":
        raise click.UsageError(f"--format is for standard input: give < {file}")
    if encoding.startswith("int") and sensitivity is None:
        raise click.UsageError("integers need --sensitivity, the counts for one of the point's unit")
    start_s = start.timestamp() if start else None
    with PointClient(url, read_token(token_file), asset, point) as client:
        if file is None:
            pieces = pieces_of_stream(sys.stdin.fileno(), encoding, client.point, start_s)
        else:
            pieces = pieces_of_file(file, channels, client.point, start_s, real_time, sensitivity is not None)
        forward(pieces, client, sensitivity or 1.0, rpm, is_live=file is None and not sys.stdin.seekable())
