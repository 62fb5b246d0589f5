"""The lightweight CNN, and the paper's own shape of it.

Both take `waveforms`, (batch, rows, 1, samples), and `features`, and give a logit for each class and a last one
for "unlike the training data". Convolutions are 2-D, of height one, because TensorRT 8.2 fails on quantised 1-D.
"""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from qdvmd.errors import TrainingError
from qdvmd_train.recipe import NetworkSpec

_STEM_STEPS = 128
_MAX_FULL_STEM_ROWS = 11
_TAPS = 9


@dataclass(frozen=True)
class Shape:
    channels: int
    k: int
    samples: int
    features: int
    classes: int

    @property
    def rows(self) -> int:
        """Each channel's modes and its residual. A snapshot has k = 0, and none."""
        return self.channels * (self.k + 1) if self.k else 0


class ChannelAttention(nn.Module):
    """Global pooling with squeeze-and-excitation. Gating after the pool gives the same sums for less work."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        squeezed = max(channels // 4, 2)
        self.gate = nn.Sequential(nn.Linear(channels, squeezed), nn.SiLU(), nn.Linear(squeezed, channels), nn.Sigmoid())

    def forward(self, maps: Tensor) -> Tensor:
        pooled = nn.functional.adaptive_avg_pool2d(maps, 1).flatten(1)
        gated: Tensor = pooled * self.gate(pooled)
        return gated


class LightCnn(nn.Module):
    """A convolutional branch on the modes and a dense one on the features, joined by one dense layer."""

    def __init__(self, modes_branch: nn.Module | None, modes_width: int, shape: Shape, spec: NetworkSpec) -> None:
        super().__init__()
        self.modes_branch = modes_branch
        self.feature_branch = _dense(shape.features, spec.feature_units)
        self.dense = _dense(modes_width + spec.feature_units, spec.dense_units)
        self.output = nn.Sequential(nn.Dropout(spec.dropout), nn.Linear(spec.dense_units, shape.classes + 1))

    def forward(self, features: Tensor, waveforms: Tensor | None = None) -> Tensor:
        joined = self.feature_branch(features)
        if self.modes_branch is not None:
            joined = torch.cat([self.modes_branch(waveforms), joined], dim=1)
        logits: Tensor = self.output(self.dense(joined))
        return logits


class PaperBranch(nn.Module):
    """The modes, without the residual, as one image of K x samples."""

    def __init__(self, shape: Shape, channels: int = 32) -> None:
        super().__init__()
        self.shape = shape
        self.image = nn.Sequential(
            nn.Conv2d(shape.channels, shape.channels, 3, padding=1, groups=shape.channels, bias=False),
            *_pointwise(shape.channels, channels),
            nn.Conv2d(channels, channels, 3, padding=1, groups=channels),
        )
        self.sequence = nn.Sequential(nn.MaxPool2d((1, 2)), ChannelAttention(channels * shape.k))

    def forward(self, waveforms: Tensor) -> Tensor:
        shape = self.shape
        modes = waveforms.reshape(-1, shape.channels, shape.k + 1, shape.samples)[:, :, : shape.k]
        maps = self.image(modes)
        pooled: Tensor = self.sequence(maps.reshape(-1, int(maps.shape[1]) * shape.k, 1, shape.samples))
        return pooled


def build_network(shape: Shape, spec: NetworkSpec) -> LightCnn:
    """The feature branch and then the convolutions are narrowed until the network fits its limit."""
    while count_parameters(network := _build(shape, spec)) > spec.max_parameters:
        feature_weights = shape.features * spec.feature_units
        if spec.feature_units > 8 and (feature_weights > spec.max_parameters / 4 or not spec.conv_channels):
            spec = spec.model_copy(update={"feature_units": spec.feature_units - 4})
        elif min(spec.conv_channels, default=0) > 8:
            spec = spec.model_copy(update={"conv_channels": tuple(width * 7 // 8 for width in spec.conv_channels)})
        else:
            raise TrainingError(
                f"{shape.channels} channels do not fit a network of {spec.max_parameters} parameters; "
                "choose fewer with --channel"
            )
    return network


def count_parameters(network: nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters())


def _build(shape: Shape, spec: NetworkSpec) -> LightCnn:
    if not (shape.rows and spec.conv_channels):
        return LightCnn(None, 0, shape, spec)
    if spec.design == "paper":
        return LightCnn(PaperBranch(shape, spec.conv_channels[0]), spec.conv_channels[0] * shape.k, shape, spec)
    return LightCnn(_strided_branch(shape, spec.conv_channels), spec.conv_channels[-1], shape, spec)


def _strided_branch(shape: Shape, widths: tuple[int, ...]) -> nn.Sequential:
    stride = max(shape.samples // _STEM_STEPS, 1)
    taps = max(4 * stride, _TAPS)
    if shape.rows <= _MAX_FULL_STEM_ROWS:
        layers = [_along_time(shape.rows, widths[0], taps, stride), nn.BatchNorm2d(widths[0]), nn.SiLU()]
    else:
        layers = _separable(shape.rows, widths[0], taps, stride)
    for inputs, outputs in pairwise(widths):
        layers += _separable(inputs, outputs, _TAPS, 2)
    return nn.Sequential(*layers, ChannelAttention(widths[-1]))


def _along_time(inputs: int, outputs: int, taps: int, stride: int, groups: int = 1) -> nn.Conv2d:
    padding = (taps - stride + 1) // 2
    return nn.Conv2d(inputs, outputs, (1, taps), (1, stride), (0, padding), groups=groups, bias=False)


def _separable(inputs: int, outputs: int, taps: int, stride: int) -> list[nn.Module]:
    return [_along_time(inputs, inputs, taps, stride, groups=inputs), *_pointwise(inputs, outputs)]


def _pointwise(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs), nn.SiLU()]


def _dense(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.SiLU())
