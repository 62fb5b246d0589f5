"""Machine fault diagnosis at the edge."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qdvmd.diagnosis import Diagnoser, Verdict
    from qdvmd.dsp.features import FEATURE_NAMES
    from qdvmd.dsp.simulate import simulate_bearing
    from qdvmd.dsp.vmd import Decomposition, vmd
    from qdvmd.errors import BundleError, InputError, QdvmdError, RecordingError
    from qdvmd.recordings import read_recording

# ONNX Runtime reports to Microsoft unless this is set before it loads (its Privacy.md).
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = [
    "FEATURE_NAMES",
    "BundleError",
    "Decomposition",
    "Diagnoser",
    "InputError",
    "QdvmdError",
    "RecordingError",
    "Verdict",
    "read_recording",
    "simulate_bearing",
    "vmd",
]

# Imported at first use, so that `qdvmd --help` does not wait for numba.
_MODULE_OF = {
    "FEATURE_NAMES": "dsp.features",
    "BundleError": "errors",
    "Decomposition": "dsp.vmd",
    "Diagnoser": "diagnosis",
    "InputError": "errors",
    "QdvmdError": "errors",
    "RecordingError": "errors",
    "Verdict": "diagnosis",
    "read_recording": "recordings",
    "simulate_bearing": "dsp.simulate",
    "vmd": "dsp.vmd",
}


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'qdvmd' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"qdvmd.{_MODULE_OF[name]}"), name)
    return globals()[name]
