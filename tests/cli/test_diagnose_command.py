import csv
import io
import json
import os
import pty
import signal
import socket
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from benchmarks.writers import WRITERS
from qdvmd import Diagnoser, simulate_bearing
from qdvmd.cli import main
from qdvmd.diagnosis import cluster
from tests.serving import QDVMD

FAULTS = ["normal", "inner_race", "outer_race"]
MODEL = ["--model", "simulated", "--precision", "float32"]


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def verdicts(*arguments):
    result = run("diagnose", "--json", *arguments)
    assert (result.exit_code, result.stderr) == (0, "")
    return [json.loads(line) for line in result.stdout.splitlines()]


def write_table(path, names, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([names, *rows])
    return path


@pytest.fixture
def archive(tmp_path, monkeypatch):
    """The first file is much the longest, so it is the last to be done."""
    monkeypatch.chdir(tmp_path)
    Path("runs").mkdir()
    for number, fault in enumerate(FAULTS):
        samples = simulate_bearing(fault, duration_s=0.5 if number else 8)
        soundfile.write(f"runs/{number}.wav", samples, 12000, subtype="FLOAT")
    Path("runs/manifest.csv").write_text("file,label\n")
    return "runs"


def test_a_folder_gives_a_table_in_order(archive):
    result = run("diagnose", archive, *MODEL, "--jobs", 3)
    rows = [line.split()[:2] for line in result.stdout.splitlines() if not line.startswith(" ")]
    assert rows == [
        ["file", "fault"],
        *([f"runs/{number}.wav", fault] for number, fault in enumerate(FAULTS)),
    ]
    assert (result.exit_code, result.stderr) == (0, "")


def test_a_recording_with_no_main_outcome_is_not_given_one(tmp_path):
    np.save(tmp_path / "a.npy", np.hstack([simulate_bearing(fault) for fault in FAULTS]))
    assert run("diagnose", tmp_path, *MODEL, "--rate", 12000).stdout.split()[5] == "(several)"


def test_the_number_of_cores_changes_nothing(archive):
    assert verdicts(archive, *MODEL, "--jobs", 1) == verdicts(archive, *MODEL, "--jobs", 4)


def test_every_format_gives_the_same_verdict(tmp_path):
    samples = (simulate_bearing("outer_race") / 50).astype(np.float32)
    for name, write in WRITERS.items():
        write(tmp_path / name, samples, 12000)
    found = verdicts(tmp_path, *MODEL, "--rate", 12000)
    assert sorted(Path(verdict["file"]).name for verdict in found) == sorted(WRITERS)
    assert {(verdict["fault"], verdict["windows"]) for verdict in found} == {("outer_race", found[0]["windows"])}


def test_a_bad_file_does_not_stop_the_rest(archive):
    Path("runs/0b.wav").write_bytes(b"RIFF junk")
    np.save("runs/1b.npy", simulate_bearing("normal"))
    soundfile.write("runs/2b.wav", np.linspace(0, 1, 20), 12000)
    soundfile.write("runs/2c.wav", simulate_bearing("normal"), 1000)
    result = run("diagnose", archive, "absent.csv", *MODEL, "--json")
    assert [json.loads(line)["fault"] for line in result.stdout.splitlines()] == FAULTS
    causes = [
        "0b.wav: damaged",
        "1b.npy: it states no sample rate; give it with --rate",
        "2b.wav: samples",
        "2c.wav: its sample rate: expected at least",
        "absent.csv",
    ]
    assert all(cause in line for cause, line in zip(causes, result.stderr.splitlines(), strict=True))
    assert result.exit_code == 1


def test_csv_has_every_file_and_no_formula(archive):
    names = ['=HYPERLINK("x"),1.wav', "@b\x1b[2J\n.wav"]
    Path("runs/1.wav").rename(names[0])
    Path(names[1]).write_text("junk")
    result = run("diagnose", *names, *MODEL, "--csv", "--unit", "g", "--rpm", 1770, "--bearing", 6205)
    good, bad = csv.DictReader(io.StringIO(result.stdout))
    assert (good["file"], good["fault"], good["envelope_fault"]) == (
        f"'{names[0]}",
        "inner_race",
        "inner_race",
    )
    assert sum(int(count) for name, count in good.items() if name.startswith("windows_")) == int(good["windows"])
    assert float(good["velocity_rms_mm_s"]) > 0
    assert (bad["file"], bad["fault"], bad["error"]) == (r"'@b\x1b[2J\n.wav", "", "is not a WAV file")


@pytest.mark.parametrize(("unit", "has_severity"), [("g", True), ("V", False)])
def test_a_files_own_unit_adds_severity_and_gaps_are_told(tmp_path, unit, has_severity):
    samples = simulate_bearing("normal")
    samples[100:102] = np.nan
    [verdict] = verdicts(
        write_table(tmp_path / "a.csv", [f"accel ({unit})"], samples[:, None]), *MODEL, "--rate", 12000
    )
    assert bool(verdict["severity"]) == has_severity
    assert verdict["warnings"]["gaps"].endswith(": 2.")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--model", "pump"], "one of bearing"),
        (["--rpm", 1500, "--orders", "outer"], "orders: expected numbers"),
        (["--json", "--csv"], "not both"),
        (["--rows"], "bearing reads waveforms"),
    ],
)
def test_a_wrong_option_is_said_once(archive, options, cause):
    result = run("diagnose", archive, *options)
    assert (result.stdout, result.stderr.count(cause), bool(result.exit_code)) == ("", 1, True)


def test_a_folder_with_no_recording_is_an_error(tmp_path):
    result = run("diagnose", tmp_path)
    assert (result.exit_code, "is a folder" in result.stderr) == (1, True)


def test_channels_go_by_the_models_names_or_are_asked_for(tmp_path):
    diagnoser = Diagnoser.load("line")
    names, signals = diagnoser.manifest.input.channels, np.hstack(list(diagnoser.bundle.checks.windows))
    options = ["--model", "line", "--rate", diagnoser.manifest.input.sample_rate_hz, "--precision", "float32"]
    write_table(tmp_path / "bare.csv", [f"x{n}" for n in range(len(names))], signals.T)
    write_table(tmp_path / "mixed.csv", ["extra", *names[::-1]], np.vstack([signals[:1], signals[::-1]]).T)
    bare, mixed = verdicts(tmp_path, *options)
    assert bare | {"file": ""} == mixed | {"file": ""}
    write_table(tmp_path / "partly.csv", [*names[1:], "other"], signals.T)
    assert "does not name all of the channels" in run("diagnose", tmp_path / "partly.csv", *options).stderr


def test_rows_of_a_table_are_counted_or_judged_each(shared_data):
    path = shared_data / "nev_kaggle/NEV_fault_dataset.csv"
    [tally], rows = verdicts(path, "--model", "drivetrain"), verdicts(path, "--model", "drivetrain", "--rows")
    labels = np.array(["normal", "motor", "inverter", "battery"])[
        np.loadtxt(path, delimiter=",", skiprows=1)[:, -1].astype(int)
    ]
    assert [row["row"] for row in rows] == list(range(1, 11001))
    assert np.mean(labels == [row["fault"] for row in rows]) > 0.9
    assert tally["window_counts"] == Counter(row["fault"] for row in rows)
    assert (tally["fault"], round(tally["confidence"], 1)) == ("normal", 0.5)
    assert "(several)" in run("diagnose", path, "--model", "drivetrain").stdout


def test_readings_need_no_even_time_and_are_never_filled_in(tmp_path):
    names = Diagnoser.load("drivetrain").manifest.input.channels
    rows = [[time, *[time / 10] * len(names)] for time in (1.5, 2.5, 8.5, 9.5)]
    path = write_table(tmp_path / "a.csv", ["time", *names], rows)
    assert len(verdicts(path, "--model", "drivetrain", "--rows")) == 4
    assert verdicts(write_table(path, ["time", *names], rows[:1]), "--model", "drivetrain")[0]["windows"] == 1
    rows[1][2] = ""
    result = run("diagnose", write_table(path, ["time", *names], rows), "--model", "drivetrain")
    assert f"row 2 of the data has no number for {names[1]!r}" in result.stderr


def test_a_dask_cluster_gives_the_same_output(archive):
    from distributed import LocalCluster

    Path("runs/1b.wav").write_text("junk")
    arguments = ["diagnose", archive, *MODEL, "--csv", "--unit", "g"]
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as workers:
        remote = run(*arguments, "--scheduler", workers.scheduler_address)
        tasks_done = sum(prefix.state_counts["memory"] for prefix in workers.scheduler.task_prefixes.values())
    local = run(*arguments)
    assert (remote.stdout, remote.stderr, remote.exit_code) == (local.stdout, local.stderr, 1)
    assert tasks_done >= 4


def test_a_scheduler_that_does_not_answer_is_named(archive, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT_S", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        result = run("diagnose", archive, "--scheduler", f"tcp://127.0.0.1:{silent.getsockname()[1]}")
    assert (result.exit_code, "--scheduler: cannot connect" in result.stderr) == (1, True)


def test_progress_goes_to_a_terminal_and_the_output_is_no_input(archive):
    screen, terminal = pty.openpty()
    with Path("runs/verdicts.csv").open("w") as output:
        subprocess.run([QDVMD, "diagnose", archive, *MODEL, "--csv"], stdout=output, stderr=terminal, check=True)
    os.close(terminal)
    shown = b""
    with suppress(OSError), os.fdopen(screen, "rb", buffering=0) as file:
        while part := file.read(4096):
            shown += part
    assert b"100% of 3 file(s)" in shown
    assert shown.endswith(b"\r\x1b[K")
    assert len(Path("runs/verdicts.csv").read_text().splitlines()) == 4


def test_ctrl_c_stops_a_long_job_and_keeps_its_rows(archive):
    for number in range(300):
        Path(f"runs/9-{number}.wav").symlink_to("0.wav")
    with subprocess.Popen(
        [QDVMD, "diagnose", archive, *MODEL, "--json"],
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        first = process.stdout.readline()
        process.send_signal(signal.SIGINT)
        faults = [json.loads(line)["fault"] for line in [first, *process.stdout]]
    assert (process.returncode, faults[0]) == (-signal.SIGINT, "normal")
    assert len(faults) < 300


def test_help_imports_nothing_heavy():
    code = "import sys, qdvmd.cli; print(sorted({'numpy', 'pydantic', 'fastapi'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


def test_simulate_prints_a_request():
    request = json.loads(run("simulate", "--fault", "outer_race", "--seconds", 0.5, "--rate", 24000).stdout)
    assert (len(request["samples"]), request["sample_rate_hz"]) == (12000, 24000)
    assert Diagnoser.load(request.pop("model")).diagnose(**request).fault == "outer_race"
    assert "inner_race" in run("simulate", "--fault", "rust").stderr


@pytest.mark.parametrize("channels", [1, 2])
def test_to_json_prints_the_samples_and_needs_a_rate(tmp_path, channels):
    samples = np.random.default_rng(0).normal(size=(channels, 50))
    np.save(tmp_path / "a.npy", samples)
    command = ["to-json", tmp_path / "a.npy", *(["--channel=1", "--channel=2"] if channels > 1 else [])]
    request = json.loads(run(*command, "--rate", 100).stdout)
    assert request == {"sample_rate_hz": 100, "samples": samples.squeeze().tolist()}
    assert "give it with --rate" in run(*command).stderr
