"""A whole signal: cut into segments, each examined alone, and their findings put to a vote."""

import math
from collections import Counter
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from qdvmd.dsp.bearings import FaultOrders
from qdvmd.dsp.envelope.evidence import Envelope, Evidence, Line, Part
from qdvmd.dsp.envelope.segment import Finding, Machine
from qdvmd.dsp.samples import Float32s, Float64s, standardise
from qdvmd.dsp.stretches import Stretches
from qdvmd.errors import InputError

_RPM_RANGE = (1, 200_000)
_SAMPLE_RATE_RANGE_HZ = (1, 10_000_000)
_SEGMENT_S = 2.0
_SEGMENT_TURNS = 40
_LEAST_TURNS = 10
_LEAST_IMPACTS = 16
_LEAST_SAMPLES = 512
_SAMPLES_PER_IMPACT = 5  # enough for the second harmonic to fit, with slip and an error in the speed
_QUORUM_SHARE = 0.02
_WORTH_MENTION_DB = 15


def analyse_envelope(samples: ArrayLike, sample_rate_hz: float, rpm: float, orders: FaultOrders) -> Envelope:
    """Name the damaged part of a bearing, if any, from one signal in any unit; `rpm` may be 3% off."""
    signal, machine = _checked(samples, sample_rate_hz, rpm, orders)
    if shortfall := _shortfall(len(signal), machine):
        return shortfall

    votes: Counter[Part | None] = Counter()
    clearest: dict[Part | None, tuple[Finding, tuple[float, float]]] = {}
    bounds = _segment_bounds(len(signal), machine)
    for start, stop in pairwise(bounds):
        segment = _standard(signal, start, stop)
        if not segment.any():
            continue
        finding = machine.examine(segment)
        votes[finding.fault] += 1
        if finding.fault not in clearest or finding.strength_db > clearest[finding.fault][0].strength_db:
            clearest[finding.fault] = finding, (start / machine.sample_rate_hz, stop / machine.sample_rate_hz)
    if not votes:
        return Envelope(None, "The signal is flat, so nothing can be said of the bearing.", float(rpm))

    accused = [part for part in votes if part]
    leader = max(accused, key=lambda part: (votes[part], clearest[part][0].strength_db), default=None)
    finding, span_s = clearest[leader]
    segments, agreeing = len(bounds) - 1, votes[leader] if leader else 0
    fault = leader if agreeing >= _quorum(segments) else None
    return Envelope(
        fault=fault,
        summary=_summary(fault, finding.evidence[0], agreeing, segments),
        rpm=60 * finding.refined_hz if finding.refined_hz else float(rpm),
        rpm_refined=finding.refined_hz is not None,
        evidence=finding.evidence,
        span_s=span_s,
        segments=segments,
        segments_with_fault=agreeing,
    )


def envelope_spectrum(
    samples: ArrayLike, sample_rate_hz: float, rpm: float, orders: FaultOrders, envelope: Envelope
) -> tuple[Float64s, Float32s]:
    """The frequencies in Hz and the depths behind `envelope`'s first evidence, for a plot.

    The other arguments are those that gave `envelope`. Both arrays are empty where it has no evidence.
    """
    if envelope.span_s is None:
        return np.empty(0), np.empty(0, np.float32)
    signal, machine = _checked(samples, sample_rate_hz, rpm, orders)
    start, stop = (round(time_s * sample_rate_hz) for time_s in envelope.span_s)
    spectra, _ = machine.demodulate(_standard(signal, start, stop))
    band = np.abs(spectra.bands_hz - envelope.evidence[0].band_hz).sum(axis=1).argmin()
    return np.arange(spectra.depth.shape[1], dtype=np.float64) * spectra.step_hz, spectra.depth[band]


def _checked(samples: ArrayLike, sample_rate_hz: float, rpm: float, orders: FaultOrders) -> tuple[Stretches, Machine]:
    for field, value, (lowest, highest) in (
        ("sample_rate_hz", sample_rate_hz, _SAMPLE_RATE_RANGE_HZ),
        ("rpm", rpm, _RPM_RANGE),
    ):
        if not lowest <= value <= highest:
            raise InputError(field, f"expected {lowest} to {highest}, got {value:g}")
    return Stretches(samples), Machine(float(sample_rate_hz), float(rpm) / 60, orders)


def _standard(signal: Stretches, start: int, stop: int) -> Float32s:
    return np.asarray(standardise(signal.read(start, stop))[0][0])


def _needed_duration_s(machine: Machine) -> float:
    """Rounded up to a hundredth of a second, so that the figure in the summary is itself enough."""
    turns_s = max(_LEAST_TURNS / machine.nominal_hz, _LEAST_IMPACTS / machine.highest_fault_hz)
    rate_hz = max(machine.sample_rate_hz, _SAMPLES_PER_IMPACT * machine.highest_fault_hz)
    return math.ceil(round(100 * max(turns_s, _LEAST_SAMPLES / rate_hz), 6)) / 100


def _shortfall(length: int, machine: Machine) -> Envelope | None:
    duration_s = _needed_duration_s(machine)
    rate_hz = float(math.ceil(_SAMPLES_PER_IMPACT * machine.highest_fault_hz))
    if machine.sample_rate_hz < rate_hz:
        problem = f"a sample rate of at least {rate_hz:g} Hz, not {machine.sample_rate_hz:g}, for {duration_s:g} s"
    elif length < int(duration_s * machine.sample_rate_hz):
        problem = f"at least {duration_s:g} s of signal, not {length / machine.sample_rate_hz:.3g} s"
    else:
        return None
    rpm = round(60 * machine.nominal_hz, 6)
    summary = f"Envelope analysis of this bearing at {rpm:g} rpm needs {problem}."
    return Envelope(None, summary, rpm, needed_duration_s=duration_s, needed_sample_rate_hz=rate_hz)


def _segment_bounds(length: int, machine: Machine) -> list[int]:
    """Equal segments that cover the whole signal, so each is from one to two times the usual length."""
    segment_s = max(_SEGMENT_S, _SEGMENT_TURNS / machine.nominal_hz, _needed_duration_s(machine))
    count = max(1, length // round(segment_s * machine.sample_rate_hz))
    return [length * index // count for index in range(count + 1)]


def _quorum(segments: int) -> int:
    """More segments give chance more tries, so more of them must agree."""
    return 1 if segments < 4 else max(2, math.ceil(_QUORUM_SHARE * segments))


def _summary(fault: Part | None, evidence: Evidence, agreeing: int, segments: int) -> str:
    part = evidence.part.replace("_", " ")
    if not agreeing and len(evidence.harmonics) > 1 and (evidence.strength_db or 0) >= _WORTH_MENTION_DB:
        return (
            "No fault is named, which does not rule one out: "
            f"lines at multiples of {evidence.found_hz:.1f} Hz "
            f"fit the {part}, but are too shallow, too few, or too like another source's to accuse it."
        )
    if not agreeing:
        return "No bearing fault frequency stands out in the envelope, which does not rule out a fault."
    if fault is None:
        return f"The {part}'s lines showed in only {agreeing} of {segments} segments, too few to name a fault."
    kind = "bursts of impacts" if evidence.pattern == "bursts" else "impacts"
    sidebands = f" and {_count(evidence.sidebands, 'sideband')}" if evidence.sidebands else ""
    doubt = " A damaged ball can look the same." if fault == "cage" else ""
    share = f", in {agreeing} of {segments} segments" if segments > 1 else ""
    return (
        f"{part.capitalize()} fault: {kind} at {evidence.found_hz:.1f} Hz "
        f"(expected {evidence.expected_hz:.1f}), "
        f"with {_count(evidence.harmonics, 'harmonic')}{sidebands} up to {evidence.strength_db:.0f} dB "
        f"over the floor of the {evidence.band_hz[0]:.0f} to {evidence.band_hz[1]:.0f} Hz band{share}.{doubt}"
    )


def _count(lines: tuple[Line, ...], noun: str) -> str:
    return f"{len(lines)} {noun}{'s' if len(lines) > 1 else ''}"
