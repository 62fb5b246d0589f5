"""Commands that print the body of a request to `/v1/diagnose`, ready to pipe to curl."""

from pathlib import Path

import click

from qdvmd.cli.shell import POSITIVE, channel_option, option, rate_option
from qdvmd.errors import RecordingError


@click.command()
@option("--fault", default="inner_race", help="normal, inner_race, outer_race, ball or cage.")
@option("--seconds", "duration_s", type=POSITIVE, default=1.0)
@option("--rate", "sample_rate_hz", type=POSITIVE, default=12000.0, metavar="HZ")
@option("--rpm", type=POSITIVE, default=1770.0, help="Shaft speed.")
@option("--seed", type=click.IntRange(min=0), default=0, help="Picks the machine as well as the noise.")
def simulate(fault: str, duration_s: float, sample_rate_hz: float, rpm: float, seed: int) -> None:
    """Print a request with a simulated 6205 bearing's vibration, in g."""
    from qdvmd.dsp.simulate import SIMULATED_MODEL, simulate_bearing

    samples = simulate_bearing(fault, duration_s=duration_s, sample_rate_hz=sample_rate_hz, rpm=rpm, seed=seed)
    _print_json(model=SIMULATED_MODEL, sample_rate_hz=sample_rate_hz, samples=samples.round(6))


@click.command()
@click.argument("file", type=Path)
@rate_option
@channel_option
def to_json(file: Path, sample_rate_hz: float | None, channels: tuple[str, ...]) -> None:
    """Print a request with the samples of a recording."""
    from qdvmd.diagnosis.files import NO_RATE
    from qdvmd.recordings import read_recording

    recording = read_recording(file, channels=channels, sample_rate_hz=sample_rate_hz)
    if recording.sample_rate_hz is None:
        raise RecordingError(file, NO_RATE)
    _print_json(sample_rate_hz=recording.sample_rate_hz, samples=recording.samples.squeeze().copy())


def _print_json(**request: object) -> None:
    import orjson

    click.echo(orjson.dumps(request, option=orjson.OPT_SERIALIZE_NUMPY))
