"""The figures of docs/monitoring.md.

python -m benchmarks.monitoring DATA [rigs] [months] [speed] [interfaces] [crashes]

DATA holds `cwru` and `hit`. The last three parts need mosquitto and openssl.
"""

import argparse
from collections import Counter
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.monitoring_crashes import crash_repeatedly
from benchmarks.monitoring_months import watch_month
from benchmarks.monitoring_rigs import RATES_HZ, watch_rig
from benchmarks.monitoring_speed import AXES, chunk_costs, one_core_service, plant_cost
from benchmarks.tables import print_row

KILLS = 50
SEEDS = range(100, 103)  # the thresholds were set on seeds under 100
SPEED_AND_BEARING = ((True, True), (True, False), (False, True))


def rigs(data: Path, _: Path) -> None:
    _head("Rig", "Equal RMS", "Bearing", "Learned", "Tested", "False alarms", "Windows over", "Faults alarmed")
    for rig, equal_rms, bearing in product(RATES_HZ, (False, True), (None, "6205")):
        found = watch_rig(data, rig, equal_rms=equal_rms, bearing=bearing)
        windows = f"{found.windows_over_threshold} of {found.healthy_windows}"
        faults = f"{found.fault_records - len(found.missed)} of {found.fault_records} {' '.join(found.missed)}"
        times = (f"{found.learned_s:g} s", f"{found.healthy_s} s")
        print_row(rig, equal_rms, bearing, *times, found.false_alarms, windows, faults)


def months(*_: Path) -> None:
    _head("Speed reported", "Bearing", "Healthy months", "Their bursts", "Failing months", "Warning, danger")
    for reports_speed, bearing in SPEED_AND_BEARING:
        healthy, failing = (
            [watch_month(seed, degrades=degrades, reports_speed=reports_speed, bearing=bearing) for seed in SEEDS]
            for degrades in (False, True)
        )
        days = (
            f"day {median(month.first_day(level) for month in failing if level in month.states):.0f}"
            for level in ("warning", "danger")
        )
        print_row(
            reports_speed,
            bearing,
            f"{sum(len(month.alarms) for month in healthy)} alarms in {len(healthy)}",
            dict(Counter(state for month in healthy for state in month.states)),
            dict(Counter(" > ".join(month.levels) for month in failing)),
            ", ".join(days),
        )


def speed(_: Path, folder: Path) -> None:
    _head(f"One second of {AXES} axes", "Wall", "The service's CPU")
    with one_core_service(folder) as bench:
        for interface in ("HTTP binary", "MQTT"):
            cost = plant_cost(bench, interface)
            print_row(interface, f"{cost.wall_s:.2f} s", f"{cost.cpu_s:.2f} s")


def interfaces(_: Path, folder: Path) -> None:
    _head("Interface", "Samples", "Wall", "The service's CPU")
    with one_core_service(folder) as bench:
        for interface, length, cost in chunk_costs(bench, folder):
            print_row(interface, f"{length:,}", f"{1e3 * cost.wall_s:,.2f} ms", f"{1e3 * cost.cpu_s:,.2f} ms")


def crashes(_: Path, folder: Path) -> None:
    _head("Kills", "Inside a transaction", "Writes and alarms confirmed", "Lost")
    found = crash_repeatedly(folder, KILLS)
    print_row(KILLS, found.torn_transactions, found.confirmed, sorted(found.lost) or "none")


def _head(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))


def main() -> None:
    parts = {part.__name__: part for part in (rigs, months, speed, interfaces, crashes)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*")
    asked = parser.parse_args()
    if asked.parts and not set(asked.parts) <= parts.keys():
        parser.error(f"expected parts among {', '.join(parts)}")
    for name in asked.parts or parts:
        with TemporaryDirectory() as folder:
            parts[name](asked.data, Path(folder))


if __name__ == "__main__":
    main()
