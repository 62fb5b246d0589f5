"""Samples in, a verdict out: the only pipeline."""

from qdvmd.diagnosis.diagnoser import Diagnoser
from qdvmd.diagnosis.results import Explanation, Verdict

__all__ = ["Diagnoser", "Explanation", "Verdict"]
