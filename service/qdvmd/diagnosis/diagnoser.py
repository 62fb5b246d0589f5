"""The pipeline: check, resample and cut a signal, score each window, and pool the evidence."""

import os
from typing import Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from qdvmd.backends.selection import select_backend
from qdvmd.bundle import Bundle, find_bundle, load_bundle
from qdvmd.bundle.catalog import DEFAULT_MODEL
from qdvmd.bundle.schema import NO_SIGNAL, UNKNOWN, Precision, WaveformInput
from qdvmd.diagnosis import wording
from qdvmd.diagnosis.explanation import describe_window
from qdvmd.diagnosis.front_end import FrontEnd
from qdvmd.diagnosis.physical import NO_PHYSICAL, MachineFacts, Physical, examine
from qdvmd.diagnosis.pooling import Evidence, Pooled, pool, unscored
from qdvmd.diagnosis.results import Explanation, Verdict
from qdvmd.diagnosis.stopwatch import Stopwatch
from qdvmd.diagnosis.windows import Signal, Windows, check_signal, cut_windows
from qdvmd.dsp.features import FEATURE_NAMES
from qdvmd.errors import InputError

# Long signals go through in slices whose modes stay in the processor's cache.
_SLICE_SAMPLES = 16384

# Physical evidence has its own needs, and stands without the network.
_BEYOND_THE_NETWORK = ("rate_too_low", "too_short")


class Diagnoser:
    """One model, verified and ready. Any number of threads may share it.

    >>> from qdvmd import simulate_bearing
    >>> Diagnoser.load("simulated").diagnose(simulate_bearing("outer_race"), sample_rate_hz=12000).fault
    'outer_race'
    """

    def __init__(self, bundle: Bundle, *, precision: Precision | None = None) -> None:
        self.bundle = bundle
        self.name = bundle.name
        manifest = self.manifest = bundle.manifest
        self.outcomes = [*manifest.classes, UNKNOWN, NO_SIGNAL]
        self._front_end = FrontEnd(manifest.input, manifest.features, manifest.reads_modes)
        self._slice_windows = max(1, _SLICE_SAMPLES // bundle.checks.windows[0].size)
        self.backend = select_backend(bundle, self._front_end(bundle.checks.windows)[0], precision)

    @classmethod
    def load(cls, model: str | os.PathLike[str] = DEFAULT_MODEL, *, precision: Precision | None = None) -> Self:
        """Load a shipped model by name, or a bundle's folder. With no `precision`, the faster one runs."""
        return cls(load_bundle(find_bundle(model)), precision=precision)

    def diagnose(
        self,
        samples: ArrayLike,
        sample_rate_hz: float | None = None,
        *,
        stopwatch: Stopwatch | None = None,
        **facts: Unpack[MachineFacts],
    ) -> Verdict:
        """Judge one window or a longer signal, `(n,)` or `(channels, n)`. Raises `InputError`.

        With `rpm` and a `bearing` or its `orders`, the verdict gains `envelope`; with `unit`, `severity`.
        """
        stopwatch = stopwatch or Stopwatch()
        signal = check_signal(samples, sample_rate_hz, self.manifest.input)
        physical = _examine(signal, facts, stopwatch)
        try:
            windows = cut_windows(signal, self.manifest.input)
        except InputError as error:
            if physical is NO_PHYSICAL or error.cause not in _BEYOND_THE_NETWORK:
                raise
            verdict = self._verdict(unscored(signal.channels, len(self.manifest.classes)), signal, physical)
            if verdict.fault == UNKNOWN:
                verdict.reason = f"The model did not run: it {error.problem}."
            return verdict
        return self._judge(windows, signal, physical, stopwatch)

    def explain(
        self,
        samples: ArrayLike,
        sample_rate_hz: float | None = None,
        *,
        window: int = 0,
        stopwatch: Stopwatch | None = None,
        **facts: Unpack[MachineFacts],
    ) -> Explanation:
        """The verdict, with the modes and features of one window, counted from 0."""
        model_input = self.manifest.input
        if not isinstance(model_input, WaveformInput):
            raise InputError("model", f"expected a waveform model: {self.name} reads rows, which have no modes")
        stopwatch = stopwatch or Stopwatch()
        signal = check_signal(samples, sample_rate_hz, model_input)
        physical = _examine(signal, facts, stopwatch)
        windows = cut_windows(signal, model_input)
        if not 0 <= window < len(windows.samples):
            raise InputError("window", f"expected 0 to {len(windows.samples) - 1}, got {window}")
        return Explanation(
            verdict=self._judge(windows, signal, physical, stopwatch),
            window=window,
            model_rate_hz=model_input.sample_rate_hz,
            k=model_input.vmd.k,
            alpha=model_input.vmd.alpha,
            feature_names=list(FEATURE_NAMES),
            channels=describe_window(windows.samples[window], model_input),
        )

    def score(self, windows: Windows, stopwatch: Stopwatch | None = None) -> Evidence:
        """Run every window through the front end and the network."""
        stopwatch = stopwatch or Stopwatch()
        count = len(windows.samples)
        logits = np.empty((count, len(self.manifest.classes) + 1), np.float32)
        out_of_range = np.empty(count, np.bool_)
        for start in range(0, count, self._slice_windows):
            part = slice(start, start + self._slice_windows)
            inputs, out_of_range[part] = self._front_end(windows.samples[part], stopwatch)
            logits[part] = self.backend.run(inputs)
            stopwatch.lap("network")
        return Evidence(logits, out_of_range, windows.quality)

    def warm_up(self) -> None:
        """Compile every kernel that a later call could need, so that none waits for it."""
        model_input = self.manifest.input
        signal = np.hstack(list(self.bundle.checks.windows[:2]))
        for samples in (signal, signal.astype(np.float64)):
            self.diagnose(samples)
            if isinstance(model_input, WaveformInput):
                self.explain(samples, 2 * model_input.sample_rate_hz)

    def _judge(self, windows: Windows, signal: Signal, physical: Physical, stopwatch: Stopwatch) -> Verdict:
        stopwatch.lap("prepare")
        verdict = self._verdict(pool(self.score(windows, stopwatch), self.manifest.calibration), signal, physical)
        stopwatch.lap("verdict")
        return verdict

    def _verdict(self, pooled: Pooled, signal: Signal, physical: Physical) -> Verdict:
        fault, windows = self.outcomes[pooled.outcome], len(pooled.window_outcomes)
        probabilities = dict(zip(self.manifest.classes, pooled.probabilities.tolist(), strict=True))
        counts = zip(self.outcomes, pooled.counts.tolist(), strict=True)
        warnings = {}
        if pooled.clipped_windows:
            warnings["clipped"] = wording.clipped(pooled.clipped_windows, windows)
        if (window := pooled.change_window) >= 0:
            outcome = self.outcomes[pooled.window_outcomes[window]]
            warnings["changes"] = wording.changes(window, outcome, self.manifest.input)
        if disagreement := wording.disagreement(fault, physical.envelope):
            warnings["disagreement"] = disagreement
        return Verdict(
            fault=fault,
            confidence=probabilities.get(fault),
            probabilities=probabilities,
            windows=windows,
            window_counts={outcome: count for outcome, count in counts if count},
            reason=wording.REASONS.get(fault),
            warnings=warnings,
            envelope=physical.envelope,
            severity=physical.severity,
            sample_rate_hz=signal.sample_rate_hz,
            model=self.name,
            model_hash=self.bundle.hash,
        )


def _examine(signal: Signal, facts: MachineFacts, stopwatch: Stopwatch) -> Physical:
    if not facts:
        return NO_PHYSICAL
    stopwatch.lap("prepare")
    physical = examine(signal, facts)
    stopwatch.lap("physical")
    return physical
