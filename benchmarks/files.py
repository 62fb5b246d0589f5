"""Each reader and `qdvmd diagnose`, from one window to an hour: `python -m benchmarks.files DATA`."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.tables import print_row
from benchmarks.writers import WRITERS
from qdvmd import Diagnoser, read_recording
from qdvmd.diagnosis.crew import Crew
from qdvmd.diagnosis.files import diagnose_file
from qdvmd.dsp.samples import Floats

RATE_HZ = 12000
WINDOW_S = 512 / RATE_HZ
TENTH_S, HOUR_S = 360, 3600
STREAMED = ("pcm24.wav", "array.npy", "segments.tdms", "timed.csv", "v73.mat", "labview.lvm")
QDVMD = Path(sys.executable).with_name("qdvmd")

# A child's peak memory starts from its parent's, so a small process stands between the two.
_MEASURE = """
import os, sys, time
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[1])])
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
started_s = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - started_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


class Cost(NamedTuple):
    seconds: float
    peak_mb: float


class Bench:
    def __init__(self, signal: Floats, folder: Path, uses_cpu_time: bool) -> None:
        self._signal, self._folder, self._uses_cpu_time = signal, folder, uses_cpu_time
        self._clock: Callable[[], float] = time.process_time if uses_cpu_time else time.perf_counter

    @contextmanager
    def file(self, name: str, seconds: float) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._folder) as folder:
            path = Path(folder, name)
            WRITERS[name](path, np.resize(self._signal, round(seconds * RATE_HZ)), RATE_HZ)
            yield path

    def read_s(self, path: Path, repeats: int) -> float:
        return min(timeit.repeat(lambda: read_recording(path), timer=self._clock, number=1, repeat=repeats))

    def command(self, arguments: Sequence[object], cores: int = 1) -> Cost:
        command = [sys.executable, "-S", "-c", _MEASURE, cores, QDVMD, *arguments]
        printed = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True).stdout
        wall_s, cpu_s, peak_mb = map(float, printed.split())
        return Cost(cpu_s if self._uses_cpu_time else wall_s, peak_mb)

    def diagnose(self, path: Path, *options: object, cores: int = 1) -> Cost:
        return self.command(["diagnose", path, "--rate", RATE_HZ, *options], cores)


def _speed(cost: Cost, signal_s: float) -> str:
    return f"{signal_s / cost.seconds:.0f} x, {cost.peak_mb:.0f} MB"


def print_formats(bench: Bench, formats: Sequence[str], hour_formats: Sequence[str]) -> None:
    print_row(
        "File",
        "Read a window",
        "a second",
        "6 minutes",
        "Diagnose a window",
        "a second",
        "6 minutes",
        "an hour",
    )
    print_row(*["---"] * 8)
    for name in formats:
        reads, commands = [], []
        for seconds in (WINDOW_S, 1):
            with bench.file(name, seconds) as path:
                reads.append(f"{1000 * bench.read_s(path, repeats=5):.1f} ms")
                commands.append(f"{bench.diagnose(path).seconds:.2f} s")
        with bench.file(name, TENTH_S) as path:
            reads.append(f"{TENTH_S / bench.read_s(path, repeats=1):,.0f} x")
            commands.append(_speed(bench.diagnose(path), TENTH_S))
        hour = ""
        if name in hour_formats:
            with bench.file(name, HOUR_S) as path:
                hour = _speed(bench.diagnose(path), HOUR_S)
        print_row(f"`{name}`", *reads, *commands, hour)


def print_commands(bench: Bench, compares_cores: bool) -> None:
    print_row("Command", "Result")
    print_row("---", "---")
    print_row("`qdvmd --help`", f"{min(bench.command(['--help']).seconds for _ in range(5)):.2f} s")
    with bench.file(STREAMED[0], 1) as path:
        print_row("`qdvmd diagnose` on a second of WAV", f"{min(bench.diagnose(path) for _ in range(5))[0]:.2f} s")
    with bench.file(STREAMED[0], HOUR_S) as path:
        physical = bench.diagnose(path, "--rpm", 1797, "--bearing", 6205, "--unit", "g")
        print_row("An hour of WAV with envelope and severity", _speed(physical, HOUR_S))
        if compares_cores:
            gain = bench.diagnose(path).seconds / bench.diagnose(path, cores=2).seconds
            print_row("An hour of WAV, two cores against one", f"{gain:.2f} times")
            print_row("The same, without start-up", f"{_loaded_s(path, 1) / _loaded_s(path, 2):.2f} times")


def _loaded_s(path: Path, threads: int) -> float:
    with Crew(threads) as crew:
        diagnoser = Diagnoser.load(executor=crew)
        return min(timeit.repeat(lambda: diagnose_file(diagnoser, path), number=1, repeat=2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds cwru/105.npz")
    parser.add_argument("--formats", nargs="*", choices=WRITERS, default=list(WRITERS), help="only these")
    parser.add_argument("--every-hour", action="store_true", help="of the formats that are read whole too")
    parser.add_argument("--cpu-time", action="store_true", help="in place of the clock's, on a busy machine")
    options = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # a warm start has its bytecode
    signal = np.load(options.data / "cwru/105.npz")["DE"] / 4  # within a WAV's full scale
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(signal, Path(folder), options.cpu_time)
        with bench.file(STREAMED[0], 1) as path:
            bench.diagnose(path, "--rpm", 1797, "--bearing", 6205, "--unit", "g")  # compiles, the first time
        print_formats(bench, options.formats, options.formats if options.every_hour else STREAMED)
        print()
        print_commands(bench, compares_cores=not options.cpu_time and len(os.sched_getaffinity(0)) > 1)


if __name__ == "__main__":
    main()
