"""One core, from Python."""

import fast_vmdpy
import numpy as np
import vmdpy
import vmdrs_py

from benchmarks.speed.signals import duration, mean_s, on_core
from benchmarks.speed.vmdpy_stack import through_vmdpy
from qdvmd import Diagnoser, vmd

BATCH_ROWS = 10_000


def table(windows):
    yield "One 512-sample window", "Time", "Against qdvmd"
    with on_core(0):
        yield from _decomposition_rows(windows)
        yield from _verdict_rows(windows)


def _decomposition_rows(windows):
    ours_s = mean_s(vmd, windows)
    yield "**`qdvmd.vmd`**, K 6, alpha 4000, tolerance 1e-7", f"**{duration(ours_s)}**", ""
    for name, library in (("fast-vmdpy", fast_vmdpy), ("vmdrs-py", vmdrs_py), ("vmdpy", vmdpy)):
        theirs_s = mean_s(lambda window, library=library: library.VMD(window, 4000, 0, 6, 0, 1, 1e-7), windows)
        yield name, duration(theirs_s), f"{theirs_s / ours_s:.0f} times"
    errors = []
    for window in windows:
        modes, _, centers = vmdpy.VMD(window, 4000, 0, 6, 0, 1, 1e-7)
        errors.append(np.linalg.norm(vmd(window).modes - modes[np.argsort(-centers[-1])]) / np.linalg.norm(modes))
    yield (
        "Relative error of our modes against vmdpy's",
        "",
        f"median {np.median(errors):.0e}, worst {max(errors):.0e}",
    )


def _verdict_rows(windows):
    diagnoser = Diagnoser.load()
    own_tol, ours_s = diagnoser.manifest.input.vmd.tol, mean_s(diagnoser.diagnose, windows)
    yield (
        f"**`Diagnoser.diagnose`**, `bearing`, at its tolerance of {own_tol:g}",
        f"**{duration(ours_s)}**",
        "",
    )
    for tol in (1e-7, own_tol):
        with through_vmdpy(tol):
            theirs_s = mean_s(diagnoser.diagnose, windows)
        yield f"The same with vmdpy, tolerance {tol:g}", duration(theirs_s), f"{theirs_s / ours_s:.0f} times"
    network_s = mean_s(diagnoser.backend.run, [{name: rows[:1] for name, rows in diagnoser.check_inputs.items()}] * 30)
    yield (
        "The limit: its network alone, in ONNX Runtime",
        duration(network_s),
        f"{network_s / ours_s:.2f} times",
    )
    rows = np.random.default_rng(0).random((7, BATCH_ROWS), np.float32)
    row_s = mean_s(Diagnoser.load("drivetrain").diagnose, [rows]) / BATCH_ROWS
    yield f"`drivetrain`, a row in a batch of {BATCH_ROWS:,}", duration(row_s), ""
