import re
import sys

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from qdvmd.cli.latency import histogram
from tests.backends.boards import board, qdvmd, table_in

__all__ = ["board"]


def number(text):
    return int(text.replace(",", ""))


def counts_in(lines):
    return [number(count) for count in re.findall(r" us +([\d,]+)", lines)]


def test_each_backend_gets_a_row_and_a_histogram(board, tmp_path):
    report = qdvmd("bench", "--seconds", 0.05, "--state", tmp_path / "state")
    assert report.exit_code == 0
    rows = table_in(report.stdout)
    assert [row["back end"] for row in rows] == ["onnx float32", "onnx int8", "tensorrt int8"]
    for row, chart in zip(rows, report.stdout.split("\nbearing on ")[1:], strict=True):
        assert 0 < number(row["network us"]) < number(row["p50 us"]) <= number(row["p99 us"])
        assert number(row["bulk windows/s"]) > 0
        timed = sum(counts_in(chart))
        assert chart.startswith(f"{row['back end']}, {timed:,} windows:")
    assert board.events("run").count("1") > timed


def test_without_tensorrt_only_asking_for_it_fails(board):
    board.use_python(sys.executable, path=[])
    report = qdvmd("bench", "--seconds", 0.01, "--precision", "float32")
    assert (report.exit_code, [row["back end"] for row in table_in(report.stdout)]) == (0, ["onnx float32"])
    report = qdvmd("bench", "--backend", "tensorrt")
    assert report.exit_code == 1
    assert "Cure: " in report.stderr


@given(st.lists(st.floats(0.1, 1e7), min_size=1))
def test_the_histogram_counts_every_window(totals_us):
    assert sum(counts_in("\n".join(histogram(np.array(totals_us))))) == len(totals_us)
