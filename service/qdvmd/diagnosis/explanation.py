"""One window's decomposition, as an engineer would read it."""

import numpy as np

from qdvmd.bundle.schema import WaveformInput
from qdvmd.diagnosis.front_end import decompose
from qdvmd.diagnosis.results import ChannelModes
from qdvmd.dsp.features import PEAK_FREQUENCY, mode_features
from qdvmd.dsp.samples import Floats


def describe_window(window: Floats, model_input: WaveformInput) -> list[ChannelModes]:
    """`window` is (channels, samples), at the model's rate."""
    modes = decompose(window[None], model_input)
    waveforms = modes.waveforms * modes.levels[:, None, None]
    features = mode_features(modes.waveforms, modes.spectra, model_input.vmd.k, modes.levels)
    features[..., PEAK_FREQUENCY] *= model_input.sample_rate_hz
    return [
        ChannelModes(
            channel=name,
            modes=waveforms[row, :-1].tolist(),
            center_frequencies_hz=(modes.center_frequencies[row] * model_input.sample_rate_hz).tolist(),
            residual=waveforms[row, -1].tolist(),
            reconstruction_error=float(np.mean(waveforms[row, -1] ** 2)),
            features=features[row].tolist(),
        )
        for row, name in enumerate(model_input.channels)
    ]
