"""The pipeline: check, resample and cut a signal, score each window, and pool the evidence."""

import os
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import nullcontext
from typing import NamedTuple, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from qdvmd.backends.runtime import Runtime
from qdvmd.bundle import Bundle, find_bundle, load_bundle
from qdvmd.bundle.catalog import DEFAULT_MODEL
from qdvmd.bundle.schema import NO_SIGNAL, UNKNOWN, Precision, WaveformInput
from qdvmd.diagnosis import wording
from qdvmd.diagnosis.explanation import describe_window
from qdvmd.diagnosis.front_end import FrontEnd
from qdvmd.diagnosis.physical import NO_PHYSICAL, MachineFacts, Physical, examine
from qdvmd.diagnosis.pooling import Evidence, Pooled, pool, pool_runs, unscored
from qdvmd.diagnosis.results import Explanation, Verdict
from qdvmd.diagnosis.stopwatch import Stopwatch
from qdvmd.diagnosis.windows import Signal, Windows, check_signal, cut_windows
from qdvmd.dsp.cores import usable_cores
from qdvmd.dsp.features import FEATURE_NAMES
from qdvmd.errors import InputError

# Long signals go through in slices whose modes stay in the processor's cache.
_SLICE_SAMPLES = 16384
_SLICES_WORTH_THREADS = 4

# Physical evidence has its own needs, and stands without the network.
_BEYOND_THE_NETWORK = ("rate_too_low", "too_short")


class Prepared(NamedTuple):
    """A signal that needs only its windows scored."""

    windows: Windows
    sample_rate_hz: float | None
    physical: Physical


class Diagnoser:
    """One model, verified and ready. Any number of threads may share it.

    A long signal is spread over `executor`, whose own threads must then not call in, or else over all cores.

    >>> from qdvmd import simulate_bearing
    >>> Diagnoser.load("simulated").diagnose(simulate_bearing("outer_race"), sample_rate_hz=12000).fault
    'outer_race'
    """

    def __init__(
        self,
        bundle: Bundle,
        *,
        precision: Precision | None = None,
        runtime: Runtime | None = None,
        executor: Executor | None = None,
    ) -> None:
        self.bundle = bundle
        self.name = bundle.name
        self.executor = executor
        manifest = self.manifest = bundle.manifest
        self.outcomes = [*manifest.classes, UNKNOWN, NO_SIGNAL]
        self.slice_windows = max(1, _SLICE_SAMPLES // bundle.checks.windows[0].size)
        self._front_end = FrontEnd(manifest.input, manifest.features, manifest.reads_modes)
        self.check_inputs = self._front_end(bundle.checks.windows)[0]
        self.backend = (runtime or Runtime(precision=precision)).open(bundle, self.check_inputs)

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        precision: Precision | None = None,
        executor: Executor | None = None,
    ) -> Self:
        """Load a shipped model by name, or a bundle's folder. With no `precision`, the faster one runs."""
        return cls(load_bundle(find_bundle(model)), precision=precision, executor=executor)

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
        prepared = self.prepare(samples, sample_rate_hz, facts, stopwatch)
        if isinstance(prepared, Verdict):
            return prepared
        verdict = self.conclude(self.score(prepared.windows, stopwatch), *prepared[1:])
        stopwatch.lap("verdict")
        return verdict

    def explain(
        self,
        samples: ArrayLike,
        sample_rate_hz: float | None = None,
        *,
        window: int = 0,
        **facts: Unpack[MachineFacts],
    ) -> Explanation:
        """The verdict, with the modes and features of one window, counted from 0."""
        prepared = self.prepare_to_explain(samples, sample_rate_hz, facts, window, Stopwatch())
        return self.describe(self.conclude(self.score(prepared.windows), *prepared[1:]), prepared, window)

    def prepare(
        self, samples: ArrayLike, sample_rate_hz: float | None, facts: MachineFacts, stopwatch: Stopwatch
    ) -> Prepared | Verdict:
        """The first step. It is the only one where the signal carries physical evidence, but no window."""
        signal = check_signal(samples, sample_rate_hz, self.manifest.input)
        physical = _examine(signal, facts, stopwatch)
        try:
            windows = cut_windows(signal, self.manifest.input)
        except InputError as error:
            if physical is NO_PHYSICAL or error.cause not in _BEYOND_THE_NETWORK:
                raise
            pooled = unscored(signal.channels, len(self.manifest.classes))
            verdict = self._verdict(pooled, signal.sample_rate_hz, physical)
            if verdict.fault == UNKNOWN:
                verdict.reason = f"The model did not run: it {error.problem}."
            return verdict
        stopwatch.lap("prepare")
        return Prepared(windows, signal.sample_rate_hz, physical)

    def prepare_to_explain(
        self,
        samples: ArrayLike,
        sample_rate_hz: float | None,
        facts: MachineFacts,
        window: int,
        stopwatch: Stopwatch,
    ) -> Prepared:
        """As `prepare`, but `window` must exist."""
        if not isinstance(self.manifest.input, WaveformInput):
            raise InputError("model", f"expected a waveform model: {self.name} reads rows, with no modes")
        signal = check_signal(samples, sample_rate_hz, self.manifest.input)
        windows = cut_windows(signal, self.manifest.input)
        if not 0 <= window < len(windows):
            raise InputError("window", f"expected 0 to {len(windows) - 1}, got {window}")
        stopwatch.lap("prepare")
        return Prepared(windows, signal.sample_rate_hz, _examine(signal, facts, stopwatch))

    def score(self, windows: Windows, stopwatch: Stopwatch | None = None) -> Evidence:
        """The second step: every window through the front end and the network."""
        stopwatch = stopwatch or Stopwatch()
        if len(windows) <= self.slice_windows:
            inputs, out_of_range = self._front_end(windows.samples, stopwatch)
            logits = self.backend.run(inputs)
            stopwatch.lap("network")
            return Evidence(logits, out_of_range, windows.quality)
        slices = self.slices(windows)
        if len(slices) < _SLICES_WORTH_THREADS or (self.executor is None and usable_cores() == 1):
            return Evidence.join(self.score(part, stopwatch) for part in slices)
        with nullcontext(self.executor) if self.executor else ThreadPoolExecutor(usable_cores()) as executor:
            parts, timings = zip(*executor.map(self.timed_score, slices), strict=True)
        for timing in timings:
            stopwatch.add(timing)
        return Evidence.join(parts)

    def slices(self, windows: Windows) -> list[Windows]:
        """Parts that take a few milliseconds each."""
        return [windows[at : at + self.slice_windows] for at in range(0, len(windows), self.slice_windows)]

    def timed_score(self, windows: Windows) -> tuple[Evidence, Stopwatch]:
        stopwatch = Stopwatch()
        return self.score(windows, stopwatch), stopwatch

    def conclude(self, evidence: Evidence, sample_rate_hz: float | None, physical: Physical = NO_PHYSICAL) -> Verdict:
        """The last step: pool the windows' evidence."""
        return self._verdict(pool(evidence, self.manifest.calibration), sample_rate_hz, physical)

    def describe(self, verdict: Verdict, prepared: Prepared, window: int) -> Explanation:
        model_input = self.manifest.input
        assert isinstance(model_input, WaveformInput)
        return Explanation(
            verdict=verdict,
            window=window,
            model_rate_hz=model_input.sample_rate_hz,
            k=model_input.vmd.k,
            alpha=model_input.vmd.alpha,
            feature_names=list(FEATURE_NAMES),
            channels=describe_window(prepared.windows.samples[window], model_input),
        )

    def warm_up(self) -> None:
        """Compile every kernel that a later call could need, so that none waits for it."""
        model_input = self.manifest.input
        signal = np.hstack(list(self.bundle.checks.windows[:3]))
        pool_runs(self.score(cut_windows(Signal(signal, None), model_input)), self.manifest.calibration, 1)
        for samples in (signal, signal.astype(np.float64)):
            self.diagnose(samples)
            if isinstance(model_input, WaveformInput):
                self.explain(samples, 2 * model_input.sample_rate_hz)

    def _verdict(self, pooled: Pooled, sample_rate_hz: float | None, physical: Physical) -> Verdict:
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
            sample_rate_hz=sample_rate_hz,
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
