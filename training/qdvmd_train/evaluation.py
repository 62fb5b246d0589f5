"""Scoring labelled signals through the serving pipeline."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from qdvmd.bundle.schema import NO_SIGNAL, UNKNOWN, Calibration, Score
from qdvmd.diagnosis import Diagnoser
from qdvmd.diagnosis.pooling import Evidence, pool_runs
from qdvmd.diagnosis.windows import check_signal, cut_windows
from qdvmd.dsp.samples import Float64s
from qdvmd_train.datasets import Record


@dataclass(frozen=True, eq=False)
class Scored:
    """The evidence of one record's back-to-back windows."""

    label: str
    source: str
    evidence: Evidence


@dataclass(frozen=True, eq=False)
class Judged:
    """One entry a verdict."""

    classes: Sequence[str]
    truth: NDArray[np.str_]
    faults: NDArray[np.str_]
    probabilities: Float64s

    @property
    def right(self) -> NDArray[np.bool_]:
        right: NDArray[np.bool_] = self.truth == self.faults
        return right

    @property
    def named(self) -> NDArray[np.bool_]:
        """Which verdicts are a class."""
        return np.isin(self.faults, self.classes)

    def score(self) -> Score:
        f1_scores = [
            2 * np.sum(self.right & (self.truth == name)) / (np.sum(self.truth == name) + np.sum(self.faults == name))
            for name in np.unique(self.truth)
        ]
        macro_f1 = round(float(np.mean(f1_scores)), 5) if f1_scores else 0.0
        return Score(errors=int(np.sum(~self.right)), total=len(self.truth), macro_f1=macro_f1)

    def calibration_error(self, bins: int = 10) -> float:
        """The expected gap between confidence and accuracy, over the verdicts that name a class."""
        confidence, right = self.probabilities[self.named].max(axis=1), self.right[self.named]
        gaps = np.bincount(np.minimum(confidence * bins, bins - 1).astype(int), confidence - right)
        return float(np.abs(gaps).sum() / max(len(right), 1))


def score_records(
    diagnoser: Diagnoser,
    records: Iterable[Record],
    *,
    snr_db: float | None = None,
    hop: int | None = None,
    seed: int = 0,
) -> list[Scored]:
    """With `snr_db`, white noise is added first. With `hop`, a record is cut again from every multiple of it."""
    random = np.random.default_rng(seed)
    model_input = diagnoser.manifest.input
    window = model_input.window_samples
    scored = []
    for record in records:
        for start in range(0, min(window, max(record.samples.shape[1] - window + 1, 1)), hop or window):
            samples = record.samples[:, start:]
            if snr_db is not None:
                noise_levels = record.samples.std(axis=1, keepdims=True) * 10 ** (-snr_db / 20)
                samples = samples + noise_levels * random.standard_normal(samples.shape, np.float32)
            windows = cut_windows(check_signal(samples, record.sample_rate_hz, model_input), model_input)
            scored.append(Scored(record.label, record.source, diagnoser.score(windows)))
    return scored


def judge(
    scored: Iterable[Scored],
    classes: Sequence[str],
    calibration: Calibration,
    windows: int | None = 1,
    *,
    may_refuse: bool = True,
) -> Judged:
    """A verdict for every `windows` windows in a row, or with None for each whole record."""
    if not may_refuse:
        calibration = calibration.model_copy(update={"unfamiliar_log_odds": 1e9})
    truth: list[str] = []
    outcomes, probabilities = [np.empty(0, np.int64)], [np.empty((0, len(classes)))]
    for record in scored:
        evidence = record.evidence
        if not may_refuse:
            evidence = replace(evidence, out_of_range=np.zeros_like(evidence.out_of_range))
        pooled = pool_runs(evidence, calibration, windows or len(evidence.logits))
        truth += [record.label] * len(pooled.outcomes)
        outcomes.append(pooled.outcomes)
        probabilities.append(pooled.probabilities)
    faults = np.array([*classes, UNKNOWN, NO_SIGNAL])[np.concatenate(outcomes)]
    return Judged(classes, np.array(truth, np.str_), faults, np.concatenate(probabilities))
