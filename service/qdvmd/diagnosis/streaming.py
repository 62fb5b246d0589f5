"""A long recording, scored piece by piece on every core, in memory that does not grow with its length."""

import math
import mmap
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from fractions import Fraction
from functools import partial
from operator import call
from typing import NamedTuple

import numpy as np

from qdvmd.diagnosis.diagnoser import Diagnoser
from qdvmd.diagnosis.physical import NO_PHYSICAL, MachineFacts, Physical, examine
from qdvmd.diagnosis.pooling import Evidence
from qdvmd.diagnosis.results import Verdict
from qdvmd.diagnosis.windows import Signal, check_signal, cut_windows, rate_ratio
from qdvmd.dsp.cores import usable_cores
from qdvmd.dsp.resample import REACH_SAMPLES
from qdvmd.dsp.samples import Floats
from qdvmd.errors import InputError, RecordingError
from qdvmd.recordings import OpenRecording

Advance = Callable[[float], None]
"""Told, from any thread, of each further share of a recording that is done."""

PIECE_SAMPLES = 1 << 19
_PIECES_WORTH_STREAMING = 4
_PAGE_OUT_EVERY_S = 0.01


class _Piece(NamedTuple):
    start: int
    stop: int
    kept: slice
    """Of the windows in those samples. The others only carry the resampling filter across the joins."""


def diagnose_stream(diagnoser: Diagnoser, recording: OpenRecording, facts: MachineFacts, advance: Advance) -> Verdict:
    """The verdict that `Diagnoser.diagnose` gives on all the samples at once."""
    rate_hz, has_facts = recording.sample_rate_hz, any(value is not None for value in facts.values())
    if recording.length * len(recording.channels) <= _PIECES_WORTH_STREAMING * PIECE_SAMPLES:
        return diagnoser.diagnose(recording.read(0, recording.length), rate_hz, **facts)
    try:
        pieces = _plan(diagnoser, recording)
    except InputError:
        if not has_facts:
            raise
        pieces = []
    if not pieces:  # The network cannot run, but physical evidence may stand without it.
        with _paged(recording) as samples:
            return diagnoser.diagnose(samples, rate_hz, **facts)

    def score(piece: _Piece) -> Evidence:
        signal = check_signal(recording.read(piece.start, piece.stop), rate_hz, diagnoser.manifest.input)
        windows = cut_windows(signal, diagnoser.manifest.input)[piece.kept]
        evidence = Evidence.join(map(diagnoser.score, diagnoser.slices(windows)))
        advance(1 / len(pieces))
        return evidence

    def physical() -> Physical:
        if not has_facts:
            return NO_PHYSICAL
        with _paged(recording) as samples:
            return examine(Signal(samples, rate_hz), facts)

    tasks: list[Callable[[], Physical | Evidence]] = [physical, *(partial(score, piece) for piece in pieces)]
    with nullcontext(diagnoser.executor) if diagnoser.executor else ThreadPoolExecutor(usable_cores()) as pool:
        found, *parts = pool.map(call, tasks)
    assert isinstance(found, Physical)
    return diagnoser.conclude(Evidence.join(part for part in parts if isinstance(part, Evidence)), rate_hz, found)


def _plan(diagnoser: Diagnoser, recording: OpenRecording) -> list[_Piece]:
    model_input = diagnoser.manifest.input
    ratio = rate_ratio(Signal(recording.read(0, 1), recording.sample_rate_hz), model_input)
    window_span = model_input.window_samples * ratio
    windows = int(recording.length / window_span + 1e-9)
    margin = 0 if ratio == 1 else math.ceil(REACH_SAMPLES * max(ratio, 1) / window_span)
    # A piece starts where a window starts on a whole sample, so that it is resampled at the same instants.
    most = max(1, int(PIECE_SAMPLES / (window_span * len(recording.channels))))
    period = Fraction(window_span).limit_denominator(2 * most).denominator
    step = max(1, most // period) * period
    return [
        _Piece(
            start=min(
                round(first * window_span),
                math.floor(recording.length - (windows - first) * window_span + 1e-6),
            ),
            stop=math.ceil((first + step + 2 * margin) * window_span) + 1,
            kept=slice(margin if first else 0, min(step + margin, windows - first)),
        )
        for first in range(0, max(windows - margin, min(windows, 1)), step)
    ]


@contextmanager
def _paged(recording: OpenRecording) -> Iterator[Floats]:
    """All the samples as one array over a temporary file, whose pages leave memory soon after each use."""
    try:
        with tempfile.TemporaryFile() as file:
            for start in range(0, recording.length, PIECE_SAMPLES):
                piece = recording.read(start, start + PIECE_SAMPLES)
                file.write(piece.T.tobytes())
            file.flush()
            pages = mmap.mmap(file.fileno(), 0)
    except OSError as error:
        problem = f"its samples cannot be kept in the temporary folder ({error.strerror}); set TMPDIR to another"
        raise RecordingError(recording.path, problem) from error
    done = threading.Event()

    def page_out() -> None:
        while not done.wait(_PAGE_OUT_EVERY_S):
            pages.madvise(mmap.MADV_DONTNEED)

    threading.Thread(target=page_out, daemon=True).start()
    try:
        yield np.frombuffer(pages, piece.dtype).reshape(recording.length, -1).T
    finally:
        done.set()
