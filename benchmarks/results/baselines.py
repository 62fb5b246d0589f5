"""Other methods, on our splits, with our band, noise and number of steps. None of them can say `unknown`."""

from types import SimpleNamespace

import numpy as np
import pywt
import torch
from scipy.signal import hilbert
from scipy.stats import entropy, kurtosis
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from torch import nn

from benchmarks.results.runs import verdicts_of
from qdvmd import vmd
from qdvmd.diagnosis.pooling import Evidence
from qdvmd.dsp.vmd import to_spectra, to_waveforms
from qdvmd_train.calibration import UNCALIBRATED
from qdvmd_train.inputs import choose_input, choose_window
from qdvmd_train.learning import learn
from qdvmd_train.recipe import VmdSpec
from qdvmd_train.sampling import Sampler

CLASSIC_WINDOWS = 8000
SURE_LOGIT = 10


def baseline(fit):
    """`fit(draw, classes, recipe)` returns a function from windows to class numbers; `draw(n)` gives both."""

    def method(folder, task, recipe, dataset, split):
        classes, window = dataset.classes, choose_window(dataset, recipe)
        sampler = Sampler(split.train, classes, window, recipe.augmentation, recipe.seed)
        unsearched = recipe.model_copy(update={"vmd": VmdSpec(k=1, alpha=1)})
        model_input, _ = choose_input(dataset, split.train, sampler, window, unsearched)

        def draw(count):
            windows, labels = sampler.batch(count, with_unfamiliar=False)
            return conditioned(windows, model_input), labels

        torch.manual_seed(recipe.seed)
        predict = fit(draw, len(classes), recipe)

        def score(windows):
            logits = SURE_LOGIT * np.eye(len(classes) + 1, dtype=np.float32)
            predicted = predict(conditioned(windows.samples, model_input))
            return Evidence(logits[predicted], np.zeros(len(windows), bool), windows.quality)

        manifest = SimpleNamespace(input=model_input, classes=classes, calibration=UNCALIBRATED)
        return verdicts_of(lambda _: SimpleNamespace(manifest=manifest, score=score), task, split)

    return method


def conditioned(windows, model_input):
    """The low-pass and scaling that our own front end applies."""
    windows = windows.astype(np.float32)
    if model_input.kind == "snapshot":
        return windows
    spectra = to_spectra(windows / np.float32(model_input.channel_scales)[:, None])
    spectra[..., model_input.bins :] = 0
    if not model_input.keep_level:
        spectra[..., 0] = 0
        spectra /= np.sqrt(np.square(spectra).mean(axis=(1, 2), keepdims=True))
    return to_waveforms(spectra)


class Wdcnn(nn.Sequential):
    """Zhang and others, Sensors 17(2), 2017."""

    def __init__(self, rows, classes):
        layers = []
        for inputs, outputs, taps, stride in (
            (rows, 16, 64, 16),
            (16, 32, 3, 1),
            (32, 64, 3, 1),
            (64, 64, 3, 1),
            (64, 64, 3, 1),
        ):
            layers += [
                *convolution(inputs, outputs, taps, stride),
                nn.ReLU(),
                nn.MaxPool1d(2, ceil_mode=True),
            ]
        head = nn.Flatten(), nn.LazyLinear(100), nn.BatchNorm1d(100), nn.ReLU(), nn.Linear(100, classes)
        super().__init__(*layers, *head)


class Residual(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.body = nn.Sequential(*convolution(inputs, outputs, 5, 2), nn.ReLU(), *convolution(outputs, outputs, 5, 1))
        self.shortcut = nn.Sequential(*convolution(inputs, outputs, 1, 2))

    def forward(self, maps):
        return torch.relu(self.body(maps) + self.shortcut(maps))


class ResNet(nn.Sequential):
    def __init__(self, rows, classes):
        blocks = Residual(24, 32), Residual(32, 48), Residual(48, 64)
        head = nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(64, classes)
        super().__init__(*convolution(rows, 24, 17, 4), nn.ReLU(), *blocks, *head)


def convolution(inputs, outputs, taps, stride):
    return nn.Conv1d(inputs, outputs, taps, stride, taps // 2, bias=False), nn.BatchNorm1d(outputs)


def deep(design, choose_transform=lambda draw, seed: np.asarray):
    def fit(draw, classes, recipe):
        transform = choose_transform(draw, recipe.seed)
        example = draw(8)[0]
        batch_size = recipe.schedule.batch_of(example[0].size)

        def batch():
            windows, labels = draw(batch_size)
            return {"input": transform(windows)}, labels

        example = torch.from_numpy(transform(example))
        network = design(example.shape[1], classes)
        network(example)  # sizes the lazy layer
        learn(network, batch, [batch()], recipe.schedule, 0, progress=False)
        return lambda windows: network(torch.from_numpy(transform(windows))).argmax(dim=1).numpy()

    return baseline(fit)


def golden_jackal_modes(draw, seed):
    """K and alpha by the usual fitness of such papers: the least envelope entropy of any mode."""
    from mealpy import GJO, FloatVar

    def modes(windows, k, alpha):
        found = vmd(windows.reshape(-1, windows.shape[2]), round(k), alpha, 1e-3).modes
        return found.reshape(len(windows), -1, windows.shape[2])

    sample = draw(24)[0]
    problem = {
        "obj_func": lambda at: entropy(np.abs(hilbert(modes(sample, *at))) + 1e-12, axis=2).min(axis=1).mean(),
        "bounds": FloatVar((2, 1000), (10, 8000)),
        "log_to": None,
    }
    best = GJO.OriginalGJO(epoch=10, pop_size=10).solve(problem, seed=seed).solution
    return lambda windows: modes(windows, *best)


def classic(make_classifier, describe):
    def fit(draw, classes, recipe):
        def features(windows):
            return describe(windows) if windows.shape[2] > 1 else windows[:, :, 0]

        batches = [draw(200) for _ in range(CLASSIC_WINDOWS // 200)]
        classifier = make_classifier(random_state=recipe.seed)
        classifier.fit(np.vstack([features(w) for w, _ in batches]), np.hstack([n for _, n in batches]))
        return lambda windows: classifier.predict(features(windows))

    return baseline(fit)


def wavelet_features(windows):
    """Log energies of a four-level db4 wavelet packet, with each channel's level, peak and kurtosis."""
    packets = pywt.WaveletPacket(windows, "db4", "periodization", maxlevel=4, axis=2).get_level(4)
    return with_statistics(windows, [np.square(packet.data).mean(axis=2) for packet in packets])


def spectrum_features(windows):
    bands = np.array_split(np.square(to_spectra(windows)), min(64, windows.shape[2] // 4), axis=2)
    return with_statistics(windows, [band.mean(axis=2) for band in bands])


def with_statistics(windows, powers):
    positive = [
        *powers,
        windows.var(axis=2),
        np.square(windows).max(axis=2),
        kurtosis(windows, 2, fisher=False),
    ]
    return np.log(np.nan_to_num(np.hstack(positive)) + 1e-6)


def scaled_svm(random_state):
    return make_pipeline(StandardScaler(), SVC(C=10, random_state=random_state))


def bagged_trees(random_state):
    return BaggingClassifier(n_estimators=50, random_state=random_state)


NETWORKS = {
    "WDCNN": deep(Wdcnn),
    "1-D ResNet": deep(ResNet),
    "GJO-VMD + CNN": deep(Wdcnn, golden_jackal_modes),
}
CLASSICS = {
    "Wavelet + SVM": classic(scaled_svm, wavelet_features),
    "Wavelet + bagging": classic(bagged_trees, wavelet_features),
    "Random forest": classic(RandomForestClassifier, spectrum_features),
}
