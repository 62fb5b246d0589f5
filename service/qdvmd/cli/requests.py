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
@option("--model", metavar="NAME|DIR", help="Name it in the request, and take the channels in its order.")
@rate_option
@channel_option
def to_json(file: Path, model: str | None, sample_rate_hz: float | None, channels: tuple[str, ...]) -> None:
    """Print a request with the samples of a recording."""
    from qdvmd.bundle import find_bundle, load_bundle
    from qdvmd.diagnosis.files import NO_RATE, read_for_model
    from qdvmd.recordings import read_recording

    if model is None:
        # A request names no channels, so their order must come from the model or the user.
        count = len(channels) or 1
        recording = read_recording(file, channels=channels, channel_count=count, sample_rate_hz=sample_rate_hz)
        if recording.sample_rate_hz is None:
            raise RecordingError(file, NO_RATE)
    else:
        bundle = load_bundle(find_bundle(model))
        model, recording = bundle.name, read_for_model(file, bundle.manifest.input, channels, sample_rate_hz)
    _print_json(model=model, sample_rate_hz=recording.sample_rate_hz, samples=recording.samples.squeeze().copy())


def _print_json(**request: object) -> None:
    import orjson

    given = {name: value for name, value in request.items() if value is not None}
    click.echo(orjson.dumps(given, option=orjson.OPT_SERIALIZE_NUMPY))
