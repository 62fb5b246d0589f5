"""What the report shows, measured on held-out data through the serving pipeline."""

from dataclasses import dataclass
from time import perf_counter

import numpy as np

from qdvmd.bundle.schema import Precision, WaveformInput
from qdvmd.diagnosis import Diagnoser
from qdvmd.diagnosis.front_end import decompose
from qdvmd.dsp.samples import Float32s, Float64s
from qdvmd_train.datasets import Record, known
from qdvmd_train.evaluation import Judged, judge, score_records
from qdvmd_train.fitting import POOLED_WINDOWS, Trained
from qdvmd_train.recipe import AugmentSpec
from qdvmd_train.sampling import Sampler

SNRS_DB = (-6, -3, 0, 5, 10, 20)
PRECISIONS: tuple[Precision, ...] = ("float32", "int8")
_NOISY_WINDOWS = 1500
_WINDOWS_A_CLASS = 30


@dataclass(frozen=True, eq=False)
class ModeView:
    energy_shares: Float64s
    """(classes, K + 1): of each mode and the residual."""
    window: Float32s
    """One channel at unit variance, under the low-pass."""
    reconstruction: Float32s
    mean_squared_error: float


@dataclass(frozen=True, eq=False)
class Measurements:
    held_out: str
    """`test`, or `validation` where nothing was kept for a test."""
    windows: dict[Precision, Judged]
    pooled: Judged | None
    in_noise: dict[int, list[Judged]]
    """By windows pooled, one for each of `SNRS_DB`."""
    latencies_s: dict[Precision, list[float]]
    modes: ModeView | None


def measure(trained: Trained) -> Measurements:
    manifest, split = trained.bundle.manifest, trained.split
    classes, calibration, model_input = manifest.classes, manifest.calibration, manifest.input
    tested = known(split.test)
    records = tested or known(split.validation)
    diagnosers = {precision: Diagnoser(trained.bundle, precision=precision) for precision in PRECISIONS}
    if tested:
        scored = trained.test_evidence
    else:
        scored = {precision: score_records(diagnoser, records) for precision, diagnoser in diagnosers.items()}
    sample, labels = Sampler(split.train, classes, model_input.window_samples, AugmentSpec(), 0).plain(
        _WINDOWS_A_CLASS * len(classes)
    )

    pooled, in_noise, modes = None, {}, None
    if isinstance(model_input, WaveformInput):
        modes = _view_modes(sample, labels, model_input)
        pooled = judge(scored["float32"], classes, calibration, POOLED_WINDOWS)
        few = _thinned(records, model_input.window_samples)
        noisy = [score_records(diagnosers["float32"], few, snr_db=snr_db) for snr_db in SNRS_DB]
        for size in (1, POOLED_WINDOWS) if len(pooled.truth) else (1,):
            in_noise[size] = [judge(of_snr, classes, calibration, size) for of_snr in noisy]
    return Measurements(
        held_out="test" if tested else "validation",
        windows={precision: judge(scored[precision], classes, calibration) for precision in PRECISIONS},
        pooled=pooled if pooled and len(pooled.truth) else None,
        in_noise=in_noise,
        latencies_s={precision: _latencies_s(diagnosers[precision], sample) for precision in PRECISIONS},
        modes=modes,
    )


def _thinned(records: list[Record], window_samples: int) -> list[Record]:
    windows = max(_NOISY_WINDOWS // len(records), POOLED_WINDOWS)
    return [record.part(slice(windows * window_samples)) for record in records]


def _latencies_s(diagnoser: Diagnoser, windows: Float32s) -> list[float]:
    diagnoser.diagnose(windows[0])
    latencies_s = []
    for window in [*windows, *windows]:
        started_s = perf_counter()
        diagnoser.diagnose(window)
        latencies_s.append(perf_counter() - started_s)
    return latencies_s


def _view_modes(windows: Float32s, labels: np.ndarray, model_input: WaveformInput) -> ModeView:
    parts = decompose(windows, model_input).waveforms
    powers = np.square(parts, dtype=np.float64).mean(axis=2).reshape(len(windows), -1, parts.shape[1]).mean(axis=1)
    by_class = np.array([powers[labels == label].mean(axis=0) for label in np.unique(labels)])
    typical = parts[np.argsort(np.square(parts[:, -1]).sum(axis=1))[len(parts) // 2]]
    return ModeView(
        energy_shares=by_class / by_class.sum(axis=1, keepdims=True),
        window=typical.sum(axis=0),
        reconstruction=typical[:-1].sum(axis=0),
        mean_squared_error=float(powers[:, -1].mean()),
    )
