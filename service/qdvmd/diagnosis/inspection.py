"""A recording as an engineer would look at it: the verdict, and the curves behind it."""

from dataclasses import dataclass

import numpy as np

from qdvmd.bundle.schema import WaveformInput
from qdvmd.diagnosis.diagnoser import Diagnoser, Prepared
from qdvmd.diagnosis.explanation import describe_window
from qdvmd.diagnosis.files import as_tally, warn_of_gaps, with_own_unit
from qdvmd.diagnosis.physical import MachineFacts, fault_orders
from qdvmd.diagnosis.plots import Spectrum, Timeline, Waveform, mean_spectrum, thin_waveform, verdicts_along
from qdvmd.diagnosis.pooling import Evidence, pool
from qdvmd.diagnosis.results import ChannelModes, Verdict
from qdvmd.diagnosis.stopwatch import Stopwatch
from qdvmd.dsp.envelope import envelope_spectrum
from qdvmd.errors import InputError
from qdvmd.recordings import Recording

_MOST_POINTS_A_CHANNEL = 4096
_MOST_POINTS = 8 * _MOST_POINTS_A_CHANNEL


@dataclass
class ChannelCurves:
    name: str
    unit: str | None
    waveform: Waveform
    spectrum: Spectrum | None
    """RMS amplitudes. None for rows of readings, which have no rate."""


@dataclass
class Inspection:
    """What a recording was taken for, and why. A part is null where the signal or the model has none."""

    samples: int
    sample_rate_hz: float | None
    channels: list[ChannelCurves]
    verdict: Verdict | None = None
    no_verdict_because: str | None = None
    envelope_spectrum: Spectrum | None = None
    """Modulation depths, in the band and the span of the envelope's first evidence."""
    timeline: Timeline | None = None
    window: int | None = None
    """The window that `modes` takes apart, counted from 0."""
    modes: list[ChannelModes] | None = None


class Inspector:
    """All but the scoring: where there is a `prepared`, the caller scores its windows and passes them on."""

    def __init__(
        self, diagnoser: Diagnoser, recording: Recording, facts: MachineFacts, window: int | None = None
    ) -> None:
        self._diagnoser, self._recording, self._window = diagnoser, recording, window
        is_waveform = isinstance(diagnoser.manifest.input, WaveformInput)
        rate_hz = recording.sample_rate_hz if is_waveform else None
        self._facts = facts = with_own_unit(facts, recording.units) if is_waveform else facts
        self._found = Inspection(recording.samples.shape[1], rate_hz, [])
        self.prepared: Prepared | None = None
        try:
            prepared = diagnoser.prepare(recording.samples, rate_hz, facts, Stopwatch())
        except InputError as error:
            if error.cause not in ("rate_too_low", "too_short") or not recording.samples.size:
                raise
            self._found.no_verdict_because = f"The model did not run: it {error.problem}."
            return
        if isinstance(prepared, Verdict):
            self._found.verdict = prepared
        elif window is not None and window >= len(prepared.windows):
            raise InputError("window", f"expected 0 to {len(prepared.windows) - 1}, got {window}")
        else:
            self.prepared = prepared

    def finish(self, evidence: Evidence | None) -> Inspection:
        found, recording = self._found, self._recording
        found.channels = self._curves()
        if self.prepared and evidence:
            self._add_what_the_model_saw(self.prepared, evidence)
        if found.verdict:
            found.envelope_spectrum = self._envelope_spectrum(found.verdict)
            warn_of_gaps(found.verdict, recording.filled_samples)
        return found

    def _curves(self) -> list[ChannelCurves]:
        recording, rate_hz = self._recording, self._found.sample_rate_hz
        points = min(_MOST_POINTS_A_CHANNEL, -(-_MOST_POINTS // len(recording.samples)))
        return [
            ChannelCurves(
                name,
                self._facts.get("unit") or unit,
                thin_waveform(samples, points),
                mean_spectrum(samples, rate_hz) if rate_hz else None,
            )
            for name, unit, samples in zip(recording.channel_names, recording.units, recording.samples, strict=True)
        ]

    def _add_what_the_model_saw(self, prepared: Prepared, evidence: Evidence) -> None:
        diagnoser, found = self._diagnoser, self._found
        found.verdict = diagnoser.conclude(evidence, prepared.sample_rate_hz, prepared.physical)
        found.timeline = verdicts_along(diagnoser, evidence)
        if isinstance(model_input := diagnoser.manifest.input, WaveformInput):
            pooled = pool(evidence, diagnoser.manifest.calibration)
            first_to_agree = int(np.argmax(pooled.window_outcomes == pooled.outcome))
            found.window = first_to_agree if self._window is None else self._window
            found.modes = describe_window(prepared.windows.samples[found.window], model_input)
        else:
            found.verdict = as_tally(found.verdict, "see the verdicts along the recording")

    def _envelope_spectrum(self, verdict: Verdict) -> Spectrum | None:
        envelope, rate_hz = verdict.envelope, verdict.sample_rate_hz
        rpm, orders = self._facts.get("rpm"), fault_orders(self._facts)
        if not (envelope and envelope.evidence and rate_hz and rpm and orders):
            return None
        frequencies_hz, depths = envelope_spectrum(self._recording.samples[0], rate_hz, rpm, orders, envelope)
        return Spectrum(float(frequencies_hz[1]), depths.tolist())
