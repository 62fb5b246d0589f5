"""From chunks of any size to frames of one size, never across a gap."""

import threading
import zlib
from collections import OrderedDict, deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from qdvmd.dsp.samples import Float32s, as_rows
from qdvmd.errors import InputError
from qdvmd.monitoring.reports import Outcome

MAX_MAGNITUDE = 1e15  # its square still fits a float32

_REMEMBERED_CHUNKS = 512
_CLOCK_JITTER_S = 0.05
_NUMBERED_CLOCK_JITTER_S = 0.25
_ARRIVAL_JITTER_S = 5.0
_STREAM_S = 120.0
_STREAM_PATIENCE_S = 60.0
BURST_PATIENCE_S = 9000.0


@dataclass(frozen=True, eq=False)
class Chunk:
    """`samples` is `(n,)` or `(axes, n)`, and `time_s` the Unix time of the first."""

    samples: ArrayLike
    time_s: float | None = None
    sequence: int | None = None
    rpm: float | None = None


@dataclass(eq=False)
class Frame:
    samples: Float32s
    time_s: float
    rpm_range: tuple[float, float] | None = None

    @property
    def rpm(self) -> float | None:
        return None if self.rpm_range is None else sum(self.rpm_range) / 2


@dataclass(frozen=True)
class _Stamp:
    time_s: float | None
    sequence: int | None
    arrived_s: float
    duration_s: float


class Stream:
    """Any thread may add; whole frames wait in `frames`, in order."""

    def __init__(self, sample_rate_hz: float, axes: list[str], frame_samples: int) -> None:
        self.shape = (len(axes), frame_samples)
        self.frames: deque[Frame] = deque()
        self.short_burst_s: float | None = None
        """The length of the last burst, if it ended before it filled a frame."""
        self.patience_s = BURST_PATIENCE_S
        """A pause longer than this means that the sender has fallen silent."""
        self._rate_hz = sample_rate_hz
        self._axes = axes
        self._lock = threading.Lock()
        self._seen: OrderedDict[int, None] = OrderedDict()
        self._last: _Stamp | None = None
        self._interrupted = False
        self._run_began_s = 0.0
        self._run_samples = 0
        self._filling: Frame | None = None

    def add(self, chunk: Chunk, arrived_s: float) -> tuple[Outcome, int]:
        """What became of the chunk, and how many frames it completed."""
        samples = self._checked(chunk.samples)
        stamp = _Stamp(chunk.time_s, chunk.sequence, arrived_s, samples.shape[1] / self._rate_hz)
        with self._lock:
            outcome = self._place(stamp, samples)
            if outcome == "repeat":
                return outcome, 0
            if outcome == "after_gap" or self._last is None:
                self._begin_run(arrived_s)
            self._last, self._interrupted = stamp, False
            is_stream = arrived_s - self._run_began_s > _STREAM_S
            self.patience_s = max(_STREAM_PATIENCE_S if is_stream else BURST_PATIENCE_S, 3 * stamp.duration_s)
            time_s = arrived_s - stamp.duration_s if chunk.time_s is None else chunk.time_s
            return outcome, self._fill(samples, time_s, chunk.rpm)

    def interrupt(self) -> None:
        """A chunk was refused. The next may have no number or time to show that."""
        self._interrupted = True

    def _checked(self, samples: ArrayLike) -> Float32s:
        rows = as_rows(samples, "samples")
        if len(rows) != len(self._axes):
            problem = f"expected one list for each axis ({', '.join(self._axes)}), got {len(rows)}"
            raise InputError("samples", problem, cause="channel_count")
        if not rows.size:
            raise InputError("samples", "expected at least one sample, got none", cause="too_short")
        if max(rows.max(), -rows.min()) > MAX_MAGNITUDE:
            raise InputError("samples", f"expected numbers up to {MAX_MAGNITUDE:g}", cause="not_finite")
        return rows.astype(np.float32, copy=False)

    def _place(self, stamp: _Stamp, samples: Float32s) -> Outcome:
        if stamp.time_s is not None or stamp.sequence is not None:
            # With the samples in it, a sender that has restarted its count is not taken to repeat itself.
            fingerprint = hash((stamp.time_s, stamp.sequence, zlib.crc32(samples.data)))
            if fingerprint in self._seen:
                return "repeat"
            self._seen[fingerprint] = None
            if len(self._seen) > _REMEMBERED_CHUNKS:
                self._seen.popitem(last=False)
        last = self._last
        if last is None:
            return "joined"
        is_next = None if None in (stamp.sequence, last.sequence) else stamp.sequence == (last.sequence or 0) + 1
        if stamp.time_s is not None and last.time_s is not None:
            # With no number to go by, the clock must show the loss of a single chunk.
            jitter_s = _NUMBERED_CLOCK_JITTER_S if is_next else min(_CLOCK_JITTER_S, last.duration_s / 2)
            on_time = abs(stamp.time_s - last.time_s - last.duration_s) <= jitter_s
        else:
            pause_s = stamp.arrived_s - last.arrived_s - max(stamp.duration_s, last.duration_s)
            on_time = pause_s <= _ARRIVAL_JITTER_S and (is_next or not self._interrupted)
        return "joined" if on_time and is_next is not False else "after_gap"

    def _begin_run(self, arrived_s: float) -> None:
        if 0 < self._run_samples < self.shape[1]:
            self.short_burst_s = self._run_samples / self._rate_hz
        self._run_began_s, self._run_samples, self._filling = arrived_s, 0, None

    def _fill(self, samples: Float32s, time_s: float, rpm: float | None) -> int:
        taken = completed = 0
        while taken < samples.shape[1]:
            filled = self._run_samples % self.shape[1]
            if self._filling is None:
                start_s = round(time_s + taken / self._rate_hz, 3)
                self._filling = Frame(np.empty(self.shape, np.float32), start_s)
            frame, count = self._filling, min(self.shape[1] - filled, samples.shape[1] - taken)
            frame.samples[:, filled : filled + count] = samples[:, taken : taken + count]
            if rpm is not None:
                slowest, fastest = frame.rpm_range or (rpm, rpm)
                frame.rpm_range = (min(slowest, rpm), max(fastest, rpm))
            taken += count
            self._run_samples += count
            if filled + count == self.shape[1]:
                self.frames.append(frame)
                self._filling, self.short_burst_s = None, None
                completed += 1
        return completed
