"""Reading an upload, and wording the readers' refusals for someone with a form and no command line."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from qdvmd.api.recordings.form import Upload
from qdvmd.diagnosis import Diagnoser
from qdvmd.diagnosis.files import read_for_model
from qdvmd.errors import InputError, RecordingError
from qdvmd.recordings import Recording
from qdvmd.recordings.channels import Channel
from qdvmd.recordings.columns import distinct
from qdvmd.recordings.formats import read_channels
from qdvmd.recordings.limits import Limit
from qdvmd.recordings.problems import reported_for

MAX_SAMPLES = 32_000_000
"""Over all channels: eleven minutes at 48 kHz, and 256 MB at most."""
MAX_LISTED_CHANNELS = 1000

_FIELD_OF_OPTION = {"--channel": "channel", "--rate": "sample_rate_hz"}
_IN_FORM_TERMS = {
    "; give it with --rate": ", so one must be given",
    " with --channel": "",
    " with --rate": "",
    " for --channel": "",
    "--channel names": "the request names",
    "--channel": "channel",
    "--rate": "the rate",
}


class ChannelChoiceError(InputError):
    """Carries what a form needs to ask for the channel and the rate in one go."""

    def __init__(self, problem: str, channels: list[Channel[Any]]) -> None:
        super().__init__("channel", problem, cause="bad_recording")
        self.channels = distinct([channel.name for channel in channels])[:MAX_LISTED_CHANNELS]
        self.states_rate = any(channel.rates for channel in channels)


def read_upload(upload: Upload, diagnoser: Diagnoser) -> Recording:
    options, model_input = upload.options, diagnoser.manifest.input
    try:
        return read_for_model(
            upload.path, model_input, options.channel, options.sample_rate_hz, max_samples=MAX_SAMPLES
        )
    except RecordingError as error:
        problem = error.problem
    field = next((field for option, field in _FIELD_OF_OPTION.items() if option in problem), "file")
    for words, plain in _IN_FORM_TERMS.items():
        problem = problem.replace(words, plain)
    # A format's library may quote the path that it was given.
    problem = problem.replace(str(upload.path), upload.name).replace(str(upload.path.parent), "")
    problem = f"{upload.name}: {problem}"
    if field == "channel" and (channels := _channels_in(upload.path)):
        raise ChannelChoiceError(problem, channels)
    raise InputError(field, problem, cause="bad_recording")


def _channels_in(path: Path) -> list[Channel[Any]]:
    with suppress(RecordingError), reported_for(path):
        return read_channels(path, Limit(MAX_SAMPLES))
    return []
