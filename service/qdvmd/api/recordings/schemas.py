"""The shapes of the recording routes' requests and replies."""

from pydantic import BaseModel, Field

from qdvmd.api.schemas import DiagnoseOptions, Problem


class RecordingOptions(DiagnoseOptions):
    sample_rate_hz: float | None = Field(None, gt=0, description="For a file that states none.")
    channel: list[str] = Field([], description="By name, in the model's order, where the file has a choice.")
    window: int | None = Field(
        None, ge=0, description="The window to take apart; by default the first that agrees with the verdict."
    )


class ChannelProblem(Problem):
    """A refusal that says what there is to choose from."""

    channels: list[str]
    states_rate: bool


class Simulations(BaseModel):
    """The faults that can be simulated, and the options that go with their recordings."""

    faults: list[str]
    model: str
    rpm: float
    bearing: str
    unit: str


class RecordingChoices(BaseModel):
    suffixes: list[str]
    max_bytes: int
    bearings: list[str]
    machines: list[str]
    simulations: Simulations
