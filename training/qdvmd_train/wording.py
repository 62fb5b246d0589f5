"""Scores in words."""

from collections.abc import Sequence

from qdvmd.bundle.schema import Score

_MOST_NAMED = 6


def some(names: Sequence[str]) -> str:
    rest = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + rest


def describe_score(score: Score) -> str:
    right = 1 - score.errors / max(score.total, 1)
    return f"{right:.2%} right ({score.errors} wrong of {score.total}), macro-F1 {score.macro_f1:.4f}"
