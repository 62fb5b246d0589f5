import numpy as np
import pytest

from qdvmd.bundle.schema import Calibration
from qdvmd.diagnosis.pooling import Evidence, pool

CALIBRATION = Calibration(temperature=1, pooling_exponent=1, max_evidence_nats=12, error_floor=0, unfamiliar_log_odds=0)


def confidence(first_class_log_odds):
    logits = np.array([[odds, 0, -20] for odds in first_class_log_odds], np.float32)
    return pool(
        Evidence(logits, np.zeros(len(logits), bool), np.zeros(len(logits), np.uint8)), CALIBRATION
    ).probabilities[0]


def test_a_few_windows_add_up():
    assert confidence([0.5] * 4) == pytest.approx(1 / (1 + np.exp(-2)))


def test_a_faint_lean_does_not_become_certain_by_lasting():
    assert confidence([0.1] * 5000) == pytest.approx(confidence([0.1] * 8)) == pytest.approx(0.69, abs=0.01)


def test_windows_that_disagree_leave_doubt():
    assert confidence([6, 6, -6] * 80) == pytest.approx(2 / 3, abs=0.01)
    assert confidence([6] * 19 + [-6]) > 0.999
