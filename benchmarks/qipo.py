"""QIPO against a full grid and random search: `python -m benchmarks.qipo DATA_DIR`."""

import argparse
import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from qdvmd.dsp.resample import resample
from qdvmd.dsp.samples import Float32s, Float64s, Floats
from qdvmd_train.qipo import find_vmd_settings
from qdvmd_train.qipo.grid import STATES
from qdvmd_train.qipo.reward import Sample
from qdvmd_train.qipo.search import DEFAULT_BUDGET, search_grid

Records = Iterable[tuple[str, Floats]]

SEEDS = range(100)
SAMPLE_WINDOWS = 200
NEAR_BEST = 0.01  # of the grid's reward range
BUDGETS = (12, 16, DEFAULT_BUDGET)


def tone_mixture(tones: int, seed: int, *, noise: float = 0.1, windows: int = 8) -> Float32s:
    """Random tones at least 0.025 cycles a sample apart, with amplitudes from 0.3 to 1, at any gain."""
    random = np.random.default_rng([tones, seed])
    gaps = 0.025 * np.arange(tones)
    frequencies = np.sort(random.uniform(0.01, 0.47 - gaps[-1], tones)) + gaps
    turns = frequencies[:, None] * np.arange(512) + random.random((windows, 1, tones, 1))
    signal = random.uniform(0.3, 1, tones) @ np.sin(2 * np.pi * turns)
    signal += random.normal(0, noise * signal.std(), signal.shape)
    return np.asarray(signal * 10 ** random.uniform(-3, 3), np.float32)


def cwru_records(folder: Path) -> Records:
    """The paper's ten classes at 1 hp and 12 kHz: the first 60% of each record."""
    for row in _manifest(folder):
        wanted = row["fault_end"] != "FE" and row["diameter_in"] != "0.028" and row["position"] in ("", "6")
        if wanted and row["load_hp"] == "1":
            signal = np.load(folder / row["file"])["DE"][None]
            signal = resample(signal, float(row["sample_rate_hz"]), 12000)
            yield row["fault"] + row["diameter_in"], signal[:, : int(0.6 * signal.shape[1])]


def motor_records(folder: Path) -> Records:
    for row in _manifest(folder):
        yield row["label"], np.loadtxt(folder / row["file"], delimiter=",").T


def grid_records(folder: Path) -> Records:
    events = np.load(folder / "waveforms.npz")["x"]
    for row, event in zip(_manifest(folder), events, strict=True):
        yield row["label_name"], event.T


def _manifest(folder: Path) -> Iterator[dict[str, str]]:
    with (folder / "manifest.csv").open(newline="") as file:
        yield from csv.DictReader(file)


def draw_windows(records: Records, length: int) -> tuple[Float32s, NDArray[np.intp]]:
    """A random sample of the records' back-to-back windows, with their classes."""
    names, windows = [], []
    for name, signal in records:
        for window in sliding_window_view(signal, length, axis=1)[:, ::length].swapaxes(0, 1):
            names.append(name)
            windows.append(window)
    chosen = np.random.default_rng(0).permutation(len(windows))[:SAMPLE_WINDOWS]
    return np.array(windows, np.float32)[chosen], np.unique(names, return_inverse=True)[1][chosen]


def compare_searches(name: str, sample: Sample) -> None:
    score = cache(sample.score)
    rewards: Float64s = np.array([score(*state).reward for state in STATES])
    threshold = rewards.max() - NEAR_BEST * np.ptp(rewards)
    k, alpha = STATES[rewards.argmax()]
    print(f"\n{name}: best at K {k}, alpha {alpha:g}; {np.sum(rewards >= threshold)} states within 1%")
    print(f"  runs of {len(SEEDS)} that end within 1%\n  budget  QIPO  no gate  random")
    for budget in BUDGETS:
        gated, ungated = (
            sum(search_grid(score, seed=s, budget=budget, gate=gate).rewards.max() >= threshold for s in SEEDS)
            for gate in (True, False)
        )
        blind = sum(np.random.default_rng(s).permutation(rewards)[:budget].max() >= threshold for s in SEEDS)
        print(f"  {budget:6}  {gated:4}  {ungated:7}  {blind:6}")


def count_tones() -> None:
    print(f"K chosen for {len(SEEDS)} mixtures, as K: runs")
    for tones in (3, 6):
        for noise in (0.0, 0.1, 0.3):
            chosen = Counter(find_vmd_settings(tone_mixture(tones, s, noise=noise), seed=s).k for s in SEEDS)
            print(f"  {tones} tones, noise {noise:.0%} of their RMS: {dict(sorted(chosen.items()))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path, help="holds cwru, motor_itsc and grid_incipient")
    data_dir = parser.parse_args().data_dir
    count_tones()
    for name, read, length, bins in (
        ("cwru", cwru_records, 512, 384),
        ("motor_itsc", motor_records, 256, None),
        ("grid_incipient", grid_records, 1312, None),
    ):
        compare_searches(name, Sample(*draw_windows(read(data_dir / name), length), bins=bins))


if __name__ == "__main__":
    main()
