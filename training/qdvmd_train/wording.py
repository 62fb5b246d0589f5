"""Scores in words."""

from qdvmd.bundle.schema import Score


def describe_score(score: Score) -> str:
    right = 1 - score.errors / max(score.total, 1)
    return f"{right:.2%} right ({score.errors} wrong of {score.total}), macro-F1 {score.macro_f1:.4f}"
