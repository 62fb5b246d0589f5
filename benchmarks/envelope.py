"""Envelope analysis on three rigs and simulated machines: `python -m benchmarks.envelope DATA_DIR`."""

import argparse
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from benchmarks.envelope_modes import fault_from_modes
from benchmarks.envelope_rigs import PIECE_S, Piece, cwru, hit, mfpt
from benchmarks.healthy_machines import healthy_machine
from qdvmd import simulate_bearing
from qdvmd.cli.machine import print_table
from qdvmd.dsp.bearings import CATALOGUE
from qdvmd.dsp.envelope import analyse_envelope

Judge = Callable[[Piece], str | None]
Outcomes = list[tuple[Piece, str | None]]

RIGS = {"cwru": cwru, "hit": hit, "mfpt": mfpt}
# Seeds below these were in view while the thresholds were fixed.
HEALTHY_SEEDS = range(100_000, 101_000)
LOW_RATES_HZ = (6400, 4000, 3200)
SPEED_ERRORS = (-0.03, 0.03)
VMD_ALPHAS = (50, 500, 4000)
TIMED_RATE_HZ = 51200
TIMED_RUNS = 200
COLUMNS = (
    "Race faults: records",
    "Pieces",
    "Ball faults: records",
    "Pieces",
    "Wrong part",
    "Healthy accused",
)


def fault_of(piece: Piece) -> str | None:
    return analyse_envelope(piece.samples, piece.sample_rate_hz, piece.rpm, piece.orders).fault


def judge_all(pieces: Iterable[Piece], judge: Judge = fault_of) -> Outcomes:
    return [(piece, judge(piece)) for piece in pieces]


def tally(outcomes: Outcomes) -> list[str]:
    """The cells under `COLUMNS`. A record is judged by its first piece."""
    cells = []
    for parts in (("outer_race", "inner_race"), ("ball",)):
        faulty = [(piece, named) for piece, named in outcomes if piece.fault in parts]
        cells.append(_share([named == piece.fault for piece, named in faulty if not piece.start_s]))
        cells.append(_share([named == piece.fault for piece, named in faulty]))
    cells.append(_share([named not in (piece.fault, None) for piece, named in outcomes if piece.fault]))
    cells.append(_share([named is not None for piece, named in outcomes if not piece.fault]))
    return cells


def _share(flags: Sequence[bool]) -> str:
    return f"{sum(flags)} of {len(flags)} ({sum(flags) / len(flags):.1%})" if flags else "-"


def measure_rigs(data_dir: Path, names: Sequence[str]) -> None:
    by_rig = {name: judge_all(RIGS[name](data_dir)) for name in names}
    outcomes = [outcome for each in by_rig.values() for outcome in each]
    pieces = [piece for piece, _ in outcomes]
    rows = {**by_rig, "All": outcomes}
    for rate_hz in LOW_RATES_HZ:
        rows[f"All, at {rate_hz} Hz"] = judge_all(piece.at_rate(rate_hz) for piece in pieces)
    for error in SPEED_ERRORS:
        rows[f"All, speed {error:+.0%}"] = judge_all(piece.with_speed_error(error) for piece in pieces)
    print_table(("", *COLUMNS), [(name, *tally(each)) for name, each in rows.items()])
    missed = [piece.record for piece, named in outcomes if _is_missed_race(piece, named)]
    print(f"\nRace records missed: {', '.join(missed)}")


def _is_missed_race(piece: Piece, named: str | None) -> bool:
    return piece.fault not in (None, "ball", named) and not piece.start_s


def compare_bands(data_dir: Path, names: Sequence[str]) -> None:
    pieces = [piece for name in names for piece in RIGS[name](data_dir)]
    judges: dict[str, Judge] = {"Filter bank": fault_of}
    for whitened in (False, True):
        for alpha in VMD_ALPHAS:
            name = f"Modes of the {'whitened' if whitened else 'raw'} signal, alpha {alpha}"
            judges[name] = partial(fault_from_modes, alpha=alpha, of_whitened=whitened)
    print_table(("Bands", *COLUMNS), [(name, *tally(judge_all(pieces, judge))) for name, judge in judges.items()])


def count_false_accusations() -> None:
    accused = []
    for seed in HEALTHY_SEEDS:
        machine = healthy_machine(seed)
        envelope = analyse_envelope(machine.samples, machine.sample_rate_hz, machine.nameplate_rpm, machine.orders)
        accused.append(envelope.fault is not None)
        if envelope.fault:
            print(f"Seed {seed} ({', '.join(machine.sources)}): {envelope.summary}")
    print(f"\nSimulated healthy machines given a fault: {_share(accused)}")


def time_analysis() -> None:
    print()
    for fault in ("normal", "inner_race"):
        samples = simulate_bearing(fault, duration_s=PIECE_S, sample_rate_hz=TIMED_RATE_HZ)
        analyse = partial(analyse_envelope, samples, TIMED_RATE_HZ, 1770, CATALOGUE["6205"])
        analyse()
        start_s = time.process_time()
        for _ in range(TIMED_RUNS):
            analyse()
        each_s = (time.process_time() - start_s) / TIMED_RUNS
        print(
            f"{PIECE_S} s at {TIMED_RATE_HZ} Hz, {fault}: {1000 * each_s:.1f} ms of CPU, "
            f"{PIECE_S / each_s:.0f} times real time"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path, help="holds cwru, hit and mfpt")
    parser.add_argument("--rigs", nargs="+", choices=RIGS, default=list(RIGS))
    parser.add_argument("--only", choices=("rigs", "bands", "healthy", "speed"))
    arguments = parser.parse_args()
    steps = {
        "rigs": partial(measure_rigs, arguments.data_dir, arguments.rigs),
        "bands": partial(compare_bands, arguments.data_dir, arguments.rigs),
        "healthy": count_false_accusations,
        "speed": time_analysis,
    }
    for name, step in steps.items():
        if arguments.only in (None, name):
            step()


if __name__ == "__main__":
    main()
