"""One frame in, and out all that can be said of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from qdvmd.bundle.schema import WaveformInput
from qdvmd.diagnosis import Diagnoser
from qdvmd.dsp.envelope import Envelope, analyse_envelope
from qdvmd.dsp.severity import Severity, assess_severity
from qdvmd.errors import InputError
from qdvmd.monitoring.baseline import Baseline
from qdvmd.monitoring.declaration import AssetDeclaration, PointDeclaration
from qdvmd.monitoring.features import Features, extract
from qdvmd.monitoring.lesson import STANDSTILL_DB
from qdvmd.monitoring.reports import Classification, Reading
from qdvmd.monitoring.stream import Frame

ModelSource = Callable[[str], Diagnoser]
Condition = Literal["running", "changing_speed", "stopped", "dead_axis", "dead_sensor"]

HEALTHY_CLASSES = ("normal", "healthy")

_STEADY_SPEED_SPREAD = 1.1
_STANDSTILL_SPEED_SHARE = 0.02
_DEAD_STUCK_SHARE = 0.25
_SENSOR_NOISE_MM_S = 0.5
_LEAST_CONFIDENCE = 0.9


@dataclass(frozen=True, eq=False)
class Inspection:
    condition: Condition
    reading: Reading
    features: Features
    remark: str = ""


class Inspector:
    def __init__(self, asset: AssetDeclaration, point: PointDeclaration, models: ModelSource) -> None:
        self._asset = asset
        self._point = point
        self._models = models
        self._orders = point.fault_orders

    def inspect(self, frame: Frame, baseline: Baseline, running_db: float | None) -> Inspection:
        """`running_db` is the level that the machine is known to reach when it runs."""
        point = self._point
        features = extract(frame.samples, point.sample_rate_hz)
        rpm = self._asset.rpm if frame.rpm is None else frame.rpm
        rms = float(frame.samples.std(axis=1, dtype=np.float64).max())
        bare = Reading(time_s=frame.time_s, rpm=rpm, rms=rms, clipped=features.is_clipped)
        slowest, fastest = frame.rpm_range or (None, None)
        if fastest is not None and (rpm or 0) < max(_STANDSTILL_SPEED_SHARE * (self._asset.rpm or 0), 1):
            return Inspection("stopped", bare, features, "Stopped, by the speed reported.")
        live = np.flatnonzero(features.stuck_shares < _DEAD_STUCK_SHARE).tolist()
        dead = ", ".join(axis for index, axis in enumerate(point.axes) if index not in live)
        remark = dead and f"Flat or stuck: {dead}. Check the sensor, its cable and its power."
        if not live:
            return Inspection("dead_sensor", bare, features, remark)
        if point.stopped_below is not None and rms < point.stopped_below:
            return Inspection("stopped", bare, features, "Stopped: the signal is under `stopped_below`.")

        severity, severity_axis = self._severity(frame, live, rpm)
        guesses_stops = point.stopped_below is None
        is_quiet = guesses_stops and running_db is not None and features.level_db < running_db - STANDSTILL_DB
        is_faint = guesses_stops and severity and (severity.velocity_rms_mm_s or np.inf) < _SENSOR_NOISE_MM_S
        if (is_quiet or is_faint) and features.is_white:
            if fastest is None:
                return Inspection("stopped", bare, features, "Stopped: there is only the sensor's own noise.")
            remark = "Only the sensor's own noise, although the shaft turns. Check that it is still mounted."
            return Inspection("dead_sensor", bare, features, remark)
        found: dict[str, object] = {"severity": severity, "severity_axis": severity_axis}
        if slowest is not None and fastest is not None and fastest > _STEADY_SPEED_SPREAD * slowest:
            return Inspection("changing_speed", bare.model_copy(update=found), features, "The speed is changing.")

        envelope, envelope_axis = self._envelope(frame, live, rpm)
        # Impacts at a fault frequency prove that the shaft turns, however quiet they are.
        if is_quiet and fastest is None and not (envelope and envelope.fault):
            return Inspection("stopped", bare, features, "Stopped: the signal is under a fifth of its usual level.")
        if envelope and envelope.needed_duration_s is not None:
            remark = f"{remark} {envelope.summary}"
        found |= {
            "anomaly": baseline.compare(features.vectors, frame.rpm, live, point),
            "envelope": envelope,
            "envelope_axis": envelope_axis,
        }
        if point.model is not None:
            try:
                found["classification"] = self._classify(frame, live)
            except InputError as error:  # a reload may take the model away, and the rest must go on
                remark = f"{remark} The classifier did not run: {error}."
        condition: Condition = "dead_axis" if dead else "running"
        return Inspection(condition, bare.model_copy(update=found), features, remark.strip())

    def check_model(self) -> None:
        """Raises `InputError` unless the point's classifier, if it has one, can judge it."""
        if self._point.model is not None:
            shape = (len(self._point.axes), self._asset.frame_samples(self._point))
            self._classify(Frame(np.zeros(shape, np.float32), 0), list(range(shape[0])))

    def _severity(self, frame: Frame, live: list[int], rpm: float | None) -> tuple[Severity | None, str | None]:
        asset, point = self._asset, self._point
        if point.unit is None:
            return None, None
        by_axis = {
            point.axes[axis]: assess_severity(
                frame.samples[axis],
                point.sample_rate_hz,
                point.unit,
                rpm=rpm,
                machine=asset.machine,
                limits_mm_s=asset.zone_limits,
            )
            for axis in live
        }
        worst = max(by_axis, key=lambda axis: by_axis[axis].velocity_rms_mm_s or 0)
        return by_axis[worst], worst

    def _envelope(self, frame: Frame, live: list[int], rpm: float | None) -> tuple[Envelope | None, str | None]:
        point = self._point
        if not (self._orders and rpm):
            return None, None
        by_axis = {
            point.axes[axis]: analyse_envelope(frame.samples[axis], point.sample_rate_hz, rpm, self._orders)
            for axis in live
        }
        worst = max(by_axis, key=lambda axis: fault_strength_db(by_axis[axis]))
        return by_axis[worst], worst

    def _classify(self, frame: Frame, live: list[int]) -> Classification:
        diagnoser = self._models(self._point.model or "")
        manifest = diagnoser.manifest
        faults = {name for name in manifest.classes if not name.lower().startswith(HEALTHY_CLASSES)}
        if not isinstance(manifest.input, WaveformInput) or len(faults) == len(manifest.classes):
            raise InputError("model", "expected a waveform model with a class named normal or healthy")
        signals = list(frame.samples[live]) if len(manifest.input.channels) == 1 else [frame.samples]
        verdicts = (diagnoser.diagnose(signal, self._point.sample_rate_hz) for signal in signals)
        worst = max(verdicts, key=lambda verdict: (verdict.fault in faults, verdict.confidence or 0))
        is_fault = worst.fault in faults and (worst.confidence or 0) >= _LEAST_CONFIDENCE
        return Classification(model=worst.model, fault=worst.fault, confidence=worst.confidence, is_fault=is_fault)


def fault_strength_db(envelope: Envelope) -> float:
    """Minus infinity with no fault."""
    return (envelope.evidence[0].strength_db or 0.0) if envelope.fault else -np.inf
