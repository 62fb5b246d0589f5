"""Confidence and the threshold for `unknown`, fitted on validation data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import logsumexp

from qdvmd.bundle.schema import Calibration
from qdvmd.diagnosis import Diagnoser
from qdvmd.diagnosis.pooling import MOST_INDEPENDENT_WINDOWS
from qdvmd_train.datasets import Record, known
from qdvmd_train.evaluation import Scored, judge, score_records
from qdvmd_train.recipe import Recipe

UNCALIBRATED = Calibration(
    temperature=1, pooling_exponent=0.5, max_evidence_nats=12, error_floor=0, unfamiliar_log_odds=0
)

_MAX_WINDOWS = 4000
_POOLED_WINDOWS = (2, 4, MOST_INDEPENDENT_WINDOWS)
_FALSE_REFUSAL_SHARE = 0.001


def calibrate(diagnoser: Diagnoser, validation: Sequence[Record], recipe: Recipe) -> Calibration:
    """Validation windows are judged clean, and with noise over the range that the model was trained for."""
    augment = recipe.augment
    classes, window = diagnoser.manifest.classes, diagnoser.manifest.input.window_samples
    records = known(validation)
    most_samples = max(_MAX_WINDOWS // len(records), max(_POOLED_WINDOWS)) * window
    records = [replace(record, samples=record.samples[:, :most_samples]) for record in records]
    separate_windows = sum(record.samples.shape[1] // window for record in records)
    hop = max(window * separate_windows // _MAX_WINDOWS, window // 8, 1)

    clean = score_records(diagnoser, records, hop=hop)
    scored = list(clean)
    if window > 1 and augment.clean_share < 1:
        for snr_db in np.linspace(*augment.snr_db, 5)[1:4]:
            scored += score_records(diagnoser, records, snr_db=snr_db, hop=hop, seed=recipe.seed + len(scored))

    calibration = UNCALIBRATED.model_copy(
        update={
            "unfamiliar_log_odds": _refusal_threshold(clean, recipe.refuse_from_log_odds),
            "error_floor": round(1 / (separate_windows + 2), 6),  # Laplace's rule, had there been no error
        }
    )

    def fitted(name: str, bounds: tuple[float, float], sizes: Sequence[int]) -> Calibration:
        def loss(value: float) -> float:
            trial = calibration.model_copy(update={name: value})
            return sum(_log_loss(scored, classes, trial, size) for size in sizes)

        best = minimize_scalar(loss, bounds=bounds, options={"xatol": 0.01}).x
        return calibration.model_copy(update={name: round(float(best), 2)})

    # Validation data without an error would ask for ever more confidence, so both have a limit on that side.
    calibration = fitted("temperature", (0.8, 8.0), [1])
    if max(len(record.evidence.logits) for record in clean) < min(_POOLED_WINDOWS):
        return calibration.model_copy(update={"pooling_exponent": 0.0})  # no evidence that more windows help
    return fitted("pooling_exponent", (0.0, 1.0), _POOLED_WINDOWS)


def _refusal_threshold(clean: Sequence[Scored], strictest: float) -> float:
    """As strict as clean validation windows allow, and never laxer than evens."""
    logits = np.vstack([record.evidence.logits for record in clean])
    log_odds = logits[:, -1] - logsumexp(logits[:, :-1], axis=1)
    return round(float(np.clip(np.quantile(log_odds, 1 - _FALSE_REFUSAL_SHARE), strictest, 0)), 3)


def _log_loss(scored: Sequence[Scored], classes: Sequence[str], calibration: Calibration, windows: int) -> float:
    judged = judge(scored, classes, calibration, windows)
    of_truth = judged.probabilities[judged.truth[:, None] == np.array(classes)]
    return float(-np.log(of_truth[judged.named]).sum() / max(len(of_truth), 1))
