"""The noise floor under a spectrum's lines."""

import numpy as np

from qdvmd.dsp.jit import kernel
from qdvmd.dsp.samples import Float32s

TINY = 1e-12


def running_median(rows: Float32s, block: int, *, stride: int = 1, out: Float32s | None = None) -> Float32s:
    """The medians of back-to-back blocks, each over every `stride`-th value, joined by straight lines."""
    length = rows.shape[1]
    block = min(block, length)
    blocks = np.sort(rows[:, : length - length % block].reshape(len(rows), -1, block)[..., ::stride])
    floor = np.empty_like(rows) if out is None else out
    _join(blocks[..., blocks.shape[2] // 2] + np.float32(TINY), block, floor)
    return floor


@kernel
def _join(medians: Float32s, block: int, floor: Float32s) -> None:
    for row in range(len(floor)):
        floor[row, : block // 2] = medians[row, 0]
        for index in range(medians.shape[1] - 1):
            level = medians[row, index]
            slope = (medians[row, index + 1] - level) / np.float32(block)
            ramp = floor[row, index * block + block // 2 :]
            for i in range(block):
                ramp[i] = level + slope * np.float32(i)
        floor[row, (medians.shape[1] - 1) * block + block // 2 :] = medians[row, -1]
