"""Naming a bearing's damaged part from the rhythm of its impacts, with no trained model."""

from qdvmd.dsp.envelope.analysis import analyse_envelope, envelope_spectrum
from qdvmd.dsp.envelope.evidence import Envelope, Evidence, Line

__all__ = ["Envelope", "Evidence", "Line", "analyse_envelope", "envelope_spectrum"]
