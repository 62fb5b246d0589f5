"""Every choice that training makes, with its default. A recipe is these sections in a TOML file."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError

from qdvmd.bundle.schema import Section
from qdvmd.errors import TrainingError
from qdvmd_train.datasets import DataSpec, SplitSpec

Share = Annotated[float, Field(ge=0, le=1)]

_FULL_BATCH_VALUES = 1024
_MIN_BATCH = 32


class InputSpec(Section):
    window: int | None = Field(None, ge=16)
    """By default 512 samples, or fewer where the recordings are short."""
    lowpass_hz: PositiveFloat | None = None
    """By default, the band that survives resampling."""
    keep_level: bool = False
    quantile_normalise: bool = False
    spectrum_bands: NonNegativeInt = 192
    """The most bands of log spectrum for the feature branch, over all channels."""
    level_segments: int = Field(0, ge=0, le=16)
    """Where a window is a whole event, the parts of it whose levels are features."""


class VmdSpec(Section):
    k: int | None = Field(None, ge=1, le=64)
    alpha: PositiveFloat | None = None
    """QIPO searches for both unless both are given."""
    tol: NonNegativeFloat = 1e-3
    max_iterations: PositiveInt = 499


class NetworkSpec(Section):
    design: Literal["lcnn", "paper"] = "lcnn"
    conv_channels: tuple[PositiveInt, ...] = (24, 48, 64, 64)
    """The stem, then each separable block. With none, the network is its feature branch alone."""
    feature_units: PositiveInt = 80
    dense_units: PositiveInt = 128
    max_parameters: int = Field(55_000, gt=0, le=55_000)
    dropout: float = Field(0.1, ge=0, lt=1)


class AugmentSpec(Section):
    snr_db: tuple[float, float] = (0.0, 30.0)
    clean_share: Share = 0.3
    """The share of windows that get no noise."""
    stretch: float = Field(0.02, ge=0, le=0.5)
    """The most that a window is sped up or slowed down."""
    tilt_db: NonNegativeFloat | None = None
    """A smooth random change to the spectrum, as another speed gives. By default 6, unless level is evidence."""
    flip: bool | None = None
    """Whether to invert half of the windows. By default yes, unless an offset is evidence."""
    gain_db: NonNegativeFloat = 0.1
    """The deviation of each channel's gain, as another calibration would give."""
    phases: tuple[tuple[str, ...], ...] = ()
    """Sets of channels that turn together, A to B to C, where the class does not depend on the phase."""
    clipped_share: Share = 0.02
    swap_share: Share = 0.0
    """For snapshots whose readings are independent within a class: the share taken from its other rows."""
    decoy_share: float = Field(0.1, ge=0, le=0.5)
    """The share of a batch that is synthetic signals, to be refused."""
    unknown_share: float = Field(0.07, ge=0, le=0.4)
    """The share that is recordings labelled `unknown`, where there are any."""


class ScheduleSpec(Section):
    design: Literal["one_cycle", "paper"] = "one_cycle"
    steps: PositiveInt = 1000
    batch: int = Field(128, ge=8)
    learning_rate: PositiveFloat = 1e-2
    weight_decay: NonNegativeFloat = 0.05
    fixed_norm_share: float = Field(0.0, ge=0, le=0.9)
    """The last share of steps, with batch norm's statistics fixed: their jitter blurs a sharp threshold."""
    refit: bool = True
    """After scoring on held-out recordings, train again on all of them."""

    def batch_of(self, window_values: int) -> int:
        """A large window gets a smaller batch, which bounds time and memory."""
        return min(self.batch, max(self.batch * _FULL_BATCH_VALUES // window_values, _MIN_BATCH))


class Recipe(Section):
    description: str = "A model trained on the user's own recordings."
    trained_on: str | None = None
    seed: NonNegativeInt = 0
    refuse_from_log_odds: float = Field(-2.0, le=0)
    """The strictest threshold for `unknown` that calibration may choose."""
    data: DataSpec
    split: SplitSpec = SplitSpec()
    input: InputSpec = InputSpec()
    vmd: VmdSpec = VmdSpec()
    network: NetworkSpec = NetworkSpec()
    augment: AugmentSpec = AugmentSpec()
    schedule: ScheduleSpec = ScheduleSpec()

    @property
    def augmentation(self) -> AugmentSpec:
        """`augment`, with the defaults that depend on `input` settled."""
        defaults = {"flip": False, "tilt_db": 0.0} if self.input.keep_level else {"flip": True, "tilt_db": 6.0}
        unset = {name: value for name, value in defaults.items() if getattr(self.augment, name) is None}
        return self.augment.model_copy(update=unset)


def make_recipe(source: Path, overrides: dict[str, Any] | None = None, data_root: Path | None = None) -> Recipe:
    """The recipe in a TOML file, or the default one for the data at `source`.

    `overrides` have dotted names, such as `input.window`; those that are None are passed over.
    """
    document = _read(source, data_root) if source.suffix.lower() == ".toml" else {"data": {"path": source}}
    for name, value in (overrides or {}).items():
        if value is not None:
            section, _, key = name.rpartition(".")
            (document.setdefault(section, {}) if section else document)[key] = value
    try:
        return Recipe.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        raise TrainingError(f"{source}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None


def _read(path: Path, data_root: Path | None) -> dict[str, Any]:
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise TrainingError(f"{path}: {error}") from None
    data = document.get("data")
    if isinstance(data, dict) and isinstance(data.get("path"), str):
        data["path"] = (data_root or path.parent) / data["path"]
    return document
