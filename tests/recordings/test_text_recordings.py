from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from qdvmd import RecordingError, read_recording
from qdvmd.recordings import read_table
from qdvmd.recordings.delimited.dialect import Dialect
from qdvmd.recordings.delimited.plain import parse_plain_rows

SIGNALS = np.random.default_rng(0).normal(size=(2, 200)).round(5)
ROWS = [[f"{n / 2000:.4f}", f"{a:.5f}", f"{b:.5f}"] for n, (a, b) in enumerate(SIGNALS.T)]
HEADER = ["time", "accel (g)", "current"]


@pytest.fixture
def save(tmp_path):
    def save(rows, name="signal.csv"):
        text = rows if isinstance(rows, str) else "".join(",".join(row) + "\n" for row in rows)
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


def with_times(heading, times):
    return [[heading, "accel"], *([str(time), row[1]] for time, row in zip(times, ROWS, strict=True))]


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    marks=st.sampled_from(
        [(",", "."), (", ", "."), (";", "."), (";", ","), ("\t", ","), ("\t", "."), ("   ", "."), ("|", ".")]
    ),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    preamble=st.sampled_from(
        [[], ["Pump 3, drive end", ""], ["# made by logger 2.1"], ["Date: 2024-03-04", "Gain: 10"]]
    ),
    header=st.sampled_from([[], [HEADER], [["time", "accel", "current"], ["s", "g", "A"]], [HEADER, ["-", "-", "-"]]]),
    quoted=st.booleans(),
    bom=st.booleans(),
    blank_rows=st.lists(st.integers(0, len(ROWS)), max_size=3),
    last_line_ends=st.booleans(),
)
def test_any_way_of_saving_gives_the_same_samples(
    save, marks, line_end, preamble, header, quoted, bom, blank_rows, last_line_ends
):
    separator, decimal_mark = marks
    cell = '"{}"'.format if quoted else str
    body = [separator.join(cell(text.replace(".", decimal_mark)) for text in row) for row in ROWS]
    for row in blank_rows:
        body.insert(row, "")
    lines = [*preamble, *(separator.join(map(cell, row)) for row in header), *body]
    recording = read_recording(save("\ufeff" * bom + line_end.join(lines) + line_end * last_line_ends))
    np.testing.assert_array_equal(recording.samples, SIGNALS)
    assert (recording.sample_rate_hz, recording.filled_samples) == (2000, 0)
    if header:
        assert (recording.channel_names, recording.units[0]) == (("accel", "current"), "g")


@pytest.mark.parametrize("columns", [["a", "b"], None])
@pytest.mark.parametrize("options", [{}, {"index": False}, {"sep": ";", "decimal": ","}])
def test_pandas_index_and_numbered_header_are_no_samples(tmp_path, columns, options):
    pd.DataFrame(SIGNALS.T, columns=columns).to_csv(tmp_path / "frame.csv", **options)
    recording = read_recording(tmp_path / "frame.csv")
    np.testing.assert_array_equal(recording.samples, SIGNALS)
    assert recording.sample_rate_hz is None


@pytest.mark.parametrize("delimiter", [",", " ", "\t", ";"])
@pytest.mark.parametrize("length", [100, 50_000])
@pytest.mark.parametrize("channels", [1, 3])
def test_a_row_may_be_a_channel(tmp_path, delimiter, length, channels):
    signals = np.random.default_rng(1).normal(size=(channels, length))
    np.savetxt(tmp_path / "rows.txt", signals, delimiter=delimiter, header="fs = 8000")
    recording = read_recording(tmp_path / "rows.txt")
    np.testing.assert_array_equal(recording.samples, signals)
    assert recording.sample_rate_hz == 8000


STAMPS = [datetime(2024, 3, 4, 23, 59, 59, 900_000) + timedelta(milliseconds=n) for n in range(200)]


@pytest.mark.parametrize(
    ("heading", "times", "rate_hz"),
    [
        ("t", [f"{n / 12000:.6f}" for n in range(200)], 12000),
        ("Time (ms)", [n / 4 for n in range(200)], 4000),
        ("time_us", range(0, 20000, 100), 10000),
        ("time", [1.7e9 + n / 100 for n in range(200)], 100),
        ("timestamp", STAMPS, 1000),
        ("Date", [f"{stamp:%d.%m.%Y %H:%M:%S.%f}" for stamp in STAMPS], 1000),
        ("time", range(200), None),
        ("sample", range(1, 201), None),
        ("timestamp", [45355.5 + n / 86400 for n in range(200)], None),
        ("timestamp", [1.7e12 + n / 4 for n in range(200)], None),
    ],
)
def test_the_rate_of_a_time_column(save, heading, times, rate_hz):
    recording = read_recording(save(with_times(heading, times)))
    assert (recording.sample_rate_hz, recording.channel_names) == (rate_hz, ("accel",))


@pytest.mark.parametrize("setting", ["Sample rate: 25.6 kHz", "fs (Hz),25600", "# sampling_frequency = 25600"])
def test_the_rate_of_a_preamble(save, setting):
    assert read_recording(save([[setting], ["accel"], *(row[1:2] for row in ROWS)])).sample_rate_hz == 25600


NUMBERS = st.floats(allow_nan=False, allow_infinity=False).map(repr) | st.from_regex(
    r"-?(0|[1-9][0-9]{0,24})(\.[0-9]{1,24})?([eE][-+]?[0-9]{1,2})?", fullmatch=True
)
ODD_CELLS = st.sampled_from(["", " ", "+1", ".5", "01", "1 2", "1,5", "true", "null", "[1]", '"1"', "1e999", "-"])


@given(rows=st.lists(st.lists(NUMBERS, min_size=2, max_size=2), min_size=1, max_size=4))
def test_plain_rows_are_rounded_as_python_does(rows):
    columns = parse_plain_rows("\n".join(map(";".join, rows)).replace(".", ","), Dialect(";", True))
    assert np.transpose(columns).tolist() == [list(map(float, row)) for row in rows]


@settings(max_examples=200)
@given(rows=st.lists(st.lists(st.just("1.5") | ODD_CELLS, min_size=1, max_size=3), min_size=1, max_size=3))
def test_the_fast_parser_reads_rows_rightly_or_not_at_all(rows):
    try:
        columns = parse_plain_rows("".join("\t".join(row) + "\n" for row in rows), Dialect("\t"))
    except ValueError:
        return
    np.testing.assert_array_equal(np.transpose(columns), [[float(cell or "nan") for cell in row] for row in rows])


def test_an_empty_cell_is_a_gap_only_under_the_heading(save):
    recording = read_recording(save([["Pump 3"], ['""'], ["accel"], ['""'], *(row[1:2] for row in ROWS)]))
    np.testing.assert_array_equal(recording.samples[0], [SIGNALS[0, 0], *SIGNALS[0]])
    assert (recording.channel_names, recording.filled_samples) == (("accel",), 1)


def test_a_given_rate_must_agree_with_the_file(save):
    assert read_recording(save([HEADER, *ROWS]), sample_rate_hz=2000).sample_rate_hz == 2000
    with pytest.raises(RecordingError, match="--rate 12000 contradicts the file's 2000 Hz"):
        read_recording(save([HEADER, *ROWS]), sample_rate_hz=12000)


def test_labels_and_flags_are_no_signals(save):
    rows = [[*row, str(n // 50), str(n % 2), "ok"] for n, row in enumerate(ROWS)]
    assert read_recording(save([[*HEADER, "Class", "trip", "note"], *rows])).channel_names == (
        "accel",
        "current",
    )


def test_short_gaps_are_filled_and_a_torn_last_row_is_dropped(save):
    rows = [list(row) for row in ROWS]
    rows[0][1], rows[7][1], rows[8][1], rows[-1][2] = "", "NaN", "n/a", ""
    recording = read_recording(save([HEADER, *rows]))
    expected = SIGNALS[:, :-1].copy()
    expected[0, [0, 7, 8]] = expected[0, [1, 6, 6]]
    np.testing.assert_array_equal(recording.samples, expected)
    assert recording.filled_samples == 3


def spoilt(cell, rows=range(100, 101)):
    return [
        HEADER,
        *([row[0], cell.format(row[1]) if n in rows else row[1], row[2]] for n, row in enumerate(ROWS)),
    ]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (spoilt("#DIV/0!"), "line 102: '#DIV/0!' is not a number"),
        (spoilt('"1,420.5"'), "line 102: '1,420.5' is not a number"),
        (spoilt("{} g", range(200)), "line 2: '0.12573 g' is not a number"),
        (spoilt("({})", range(200)), r"line 2: '\(0.12573\)' is not a number"),
        (spoilt("inf"), "'accel' is infinite at sample 101"),
        (spoilt("", range(100, 106)), "'accel' lacks more than 5 samples in a row from sample 101"),
        (spoilt("", range(200)), "'accel' has no samples"),
        ([HEADER, *ROWS[:50], *ROWS[60:]], "time goes from 0.0245 to 0.03 at sample 51"),
        ([HEADER, *ROWS[:50], *ROWS[:50]], "time goes from 0.0245 to 0 at sample 51"),
        ([HEADER, *ROWS[:50], ["0.025"], *ROWS[51:]], "line 52 has 1 cells where the others have 3"),
        ([HEADER], "no rows of data"),
        ("", "the file is empty"),
        ("12,5\n13,7\n11,2\n", "one number with a decimal comma or two whole numbers"),
        ("a,b\n0,51,1,27\n0,63,1,11\n", "names 2 columns but the rows have 4"),
        ("a\0,\0b\0\n\0", "UTF-16"),
    ],
)
def test_a_fault_is_named(save, rows, cause):
    with pytest.raises(RecordingError, match=cause):
        read_recording(save(rows))


@pytest.mark.parametrize(
    ("channels", "cause"),
    [
        (["speed"], "no signal is named 'speed'.* 'accel', 'current'"),
        (["c"], "could mean"),
        (["accel", "ACC"], "twice"),
    ],
)
def test_a_channel_must_be_named_without_doubt(save, channels, cause):
    with pytest.raises(RecordingError, match=cause):
        read_recording(save([HEADER, *ROWS]), channels=channels)


def test_channels_come_in_the_order_asked(save):
    recording = read_recording(str(save([HEADER, *ROWS], "UPPER.CSV")), channels=["Current", "accel (g)"])
    np.testing.assert_array_equal(recording.samples, SIGNALS[::-1])


def test_a_typed_list(save):
    table = read_table(save('Runs\n\nFile;Label;Rate\n;-;-\n"a;1.wav"; inner race ;12000\nb.wav;normal\n'))
    assert table["file"].tolist() == ["a;1.wav", "b.wav"]
    assert table["label"].tolist() == ["inner race", "normal"]
    np.testing.assert_array_equal(table["rate"], [12000, np.nan])


def test_a_listed_rate_with_a_thousands_point_is_not_guessed(save):
    with pytest.raises(RecordingError, match=r"'12\.000' may have decimals or thousands"):
        read_table(save("file;label;rate\na.wav;ball;12.000\nb.wav;normal;48.000\n"))
