"""A recipe's `[data]` and `[split]`."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from qdvmd.bundle.schema import Section


class Listed(Section):
    """Files of one class, named in the recipe in place of a manifest."""

    label: str
    files: tuple[str, ...]
    groups: tuple[str, ...] = ()
    """One a file."""
    rate_hz: PositiveFloat | None = None
    channels: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _one_group_a_file(self) -> Self:
        if self.groups and len(self.groups) != len(self.files):
            raise ValueError("groups needs one value a file")
        return self


class Simulation(Section):
    """Simulated machines, each recorded with every fault."""

    machines: PositiveInt
    duration_s: PositiveFloat
    rpm: tuple[PositiveFloat, PositiveFloat]


class DataSpec(Section):
    path: Path | None = None
    recordings: tuple[Listed, ...] = ()
    simulation: Simulation | None = None
    kind: Literal["auto", "waveform", "snapshot"] = "auto"
    rate_hz: PositiveFloat | None = None
    """Of files that state none."""
    resample_to_hz: PositiveFloat | None = None
    """By default, the lowest rate among the recordings."""
    channels: tuple[str, ...] = ()
    label_columns: tuple[str, ...] = ()
    """Several are joined, as flags are: 1, 0, 0, 1 is the label "1001"."""
    labels: dict[str, str] = Field(default_factory=dict)
    """New names for labels. An empty one leaves that class out."""
    group_column: str = "group"

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.path is None) == (self.simulation is None):
            raise ValueError("give either path or simulation")
        return self


class SplitSpec(Section):
    by: Literal["auto", "group", "time", "rows", "windows"] = "auto"
    validation: float = Field(0.1, gt=0, le=0.4)
    test: float = Field(0.3, ge=0, le=0.5)
    test_groups: tuple[str, ...] = ()
    windows: PositiveInt | None = None
    """How many windows a split by windows draws from."""
    seed: NonNegativeInt = 0
