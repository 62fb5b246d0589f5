import sys
from pathlib import Path

from benchmarks.speed import in_process, interfaces, serving, steadiness, training
from benchmarks.speed.signals import real_windows
from benchmarks.tables import publish

SECTIONS = {
    "process": in_process.table,
    "latency": serving.latency_table,
    "throughput": serving.throughput_table,
    "interfaces": interfaces.table,
    "steadiness": steadiness.table,
    "training": training.table,
}

if __name__ == "__main__":
    windows = real_windows(Path(sys.argv[1]))
    for name in sys.argv[2:] or SECTIONS:
        heads, *rows = SECTIONS[name](windows)
        publish("speed.md", name, heads, rows)
