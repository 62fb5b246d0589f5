import json
import subprocess
import sys
from dataclasses import replace

import httpx
import numpy as np
import pytest
from click.testing import CliRunner
from scipy.io import wavfile

from qdvmd import Diagnoser, simulate_bearing
from qdvmd.bundle import load_bundle
from qdvmd.diagnosis.front_end import extract, feature_names
from qdvmd.diagnosis.stopwatch import Stopwatch
from qdvmd_train import fitting
from qdvmd_train.cli import main
from qdvmd_train.datasets import Dataset, Record, split_dataset
from qdvmd_train.recipe import Recipe
from tests.serving import running_service

LABELS = {"normal": "healthy", "outer_race": "<b>pitted $x$"}
TINY = {
    "data": {"path": "."},
    "input": {"window": 64},
    "vmd": {"k": 2, "alpha": 2000},
    "schedule": {"steps": 120, "batch": 32},
}


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    return result.exit_code, result.output


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fit")
    for fault, label in LABELS.items():
        (folder / "data" / label).mkdir(parents=True)
        wavfile.write(
            folder / "data" / label / "a.wav", 12000, simulate_bearing(fault, duration_s=2).astype(np.float32)
        )
    status, output = run("fit", folder / "data", "--out", folder / "pump", "--steps", 100)
    assert status == 0, output
    return folder


def test_class_folders_become_a_served_model_that_ignores_gain(fitted):
    with running_service("--engines", fitted / "pump") as service:
        for fault, label in LABELS.items():
            for gain in (0.01, 100):
                request = {"samples": (gain * simulate_bearing(fault, rpm=1750)).tolist()}
                assert httpx.post(f"{service.url}/v1/diagnose", json=request, trust_env=False).json()["fault"] == label


def test_the_report_stands_alone_warns_and_keeps_labels_as_text(fitted):
    report = (fitted / "pump/report.html").read_text()
    assert report.count("<img") == report.count('src="data:') == 15
    assert "Only one recording of" in report
    assert "&lt;b&gt;pitted" in report
    assert "<b>" not in report


def test_evaluate_compares_bundles(fitted):
    _, output = run("evaluate", fitted / "data", "--model", fitted / "pump", "--model", "bearing", "--json")
    own, foreign = map(json.loads, output.splitlines())
    assert (own["recordings"]["errors"], foreign["recordings"]["errors"]) == (0, 2)


def test_an_interrupted_run_leaves_the_bundle(fitted, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = load_bundle(fitted / "pump").hash
    monkeypatch.setattr(fitting, "learn", interrupt)
    assert run("fit", fitted / "data", "--out", fitted / "pump")[0] == 1
    assert load_bundle(fitted / "pump").hash == before


def test_a_folder_of_other_files_is_not_overwritten(fitted):
    status, output = run("fit", fitted / "data", "--out", fitted / "data")
    assert status == 1
    assert "neither a bundle nor empty" in output


def three_phases(weak_b, seed):
    turns = np.arange(3000) / 20.3 + np.arange(3)[:, None] / 3
    noise = 0.02 * np.random.default_rng(seed).standard_normal(turns.shape)
    return (np.sin(2 * np.pi * turns) * np.array([[1], [0.7 if weak_b else 1], [1]]) + noise).astype(np.float32)


def test_phase_imbalance_is_learned_reproducibly_and_without_the_test_data(tmp_path):
    recipe = Recipe.model_validate(TINY)
    records = [
        Record(three_phases(n, n), name, name, name, 1000, ("a", "b", "c")) for n, name in enumerate(["even", "weak_b"])
    ]
    dataset = Dataset(records, 500, [])
    split = split_dataset(dataset, recipe.split, 64)
    bundle, blind = (
        fitting.train(recipe, dataset, of_run, tmp_path, progress=False).bundle
        for of_run in (split, replace(split, test=[]))
    )
    assert (bundle.networks, bundle.manifest) == (blind.networks, blind.manifest)
    assert [Diagnoser(bundle).diagnose(50 * three_phases(n, 7)).fault for n in (0, 1)] == ["even", "weak_b"]


def test_the_papers_network_and_schedule_train(tmp_path):
    paper = {
        "input": {"window": 64, "quantile_normalise": True, "keep_level": True},
        "network": {"design": "paper", "conv_channels": [8]},
        "schedule": {"design": "paper", "batch": 8},
        "split": {"by": "windows", "windows": 160},
    }
    recipe = Recipe.model_validate(TINY | paper)
    records = [Record(three_phases(n, n)[1:2], str(n), "", "", 1000, ("b",)) for n in (0, 1)]
    dataset = Dataset(records, 500, [])
    trained = fitting.train(recipe, dataset, split_dataset(dataset, recipe.split, 64), tmp_path, progress=False)
    assert fitting.with_scores(trained.bundle, trained).manifest.training.scores["one_window"].errors == 0


def test_a_snapshot_table_becomes_a_model(tmp_path):
    random = np.random.default_rng(0)
    rows = [
        f"{random.normal(230 - 40 * sag, 5):.1f};{random.random():.2f};{'sag' if sag else 'ok'}"
        for sag in random.integers(2, size=400)
    ]
    (tmp_path / "rows.csv").write_text("\n".join(["volts;load;label", *rows]).replace(".", ","))
    assert run("fit", tmp_path / "rows.csv", "--out", tmp_path / "supply", "--steps", 100)[0] == 0
    diagnoser = Diagnoser.load(tmp_path / "supply")
    assert [diagnoser.diagnose([volts, 0.5]).fault for volts in (230, 190, 2000)] == ["ok", "sag", "unknown"]


def test_without_torch_the_install_command_is_printed():
    program = "import sys; sys.modules['torch'] = None; from qdvmd_train.cli import main; main(['fit', 'x', '--out=y'])"
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert ended.returncode == 1
    assert "pip install '.[train]'" in ended.stderr


def test_segment_levels_show_how_long_an_event_lasts():
    model_input = Diagnoser.load("grid").manifest.input
    window = np.tile(np.sin(2 * np.pi * np.arange(1312) / 82), (1, 7, 1))
    window[0, 0, 4 * 82 : 6 * 82] *= 3
    features = dict(zip(feature_names(model_input), extract(window, model_input, Stopwatch())[1][0], strict=True))
    assert [name for name, value in features.items() if "segment" in name and value > 1] == [
        "Ia.segment5",
        "Ia.segment6",
    ]


def test_a_model_that_misnames_held_out_recordings_is_never_sure(tmp_path):
    (tmp_path / "manifest.csv").write_text("file,label,group\n0.npy,a,mon\n1.npy,b,mon\n2.npy,b,tue\n3.npy,a,tue\n")
    for number in range(4):
        np.save(tmp_path / f"{number}.npy", three_phases(number % 2, number))
    recipe = Recipe.model_validate(TINY | {"data": {"path": tmp_path, "rate_hz": 1000}})
    assert fitting.fit(recipe, tmp_path / "model", progress=False).bundle.manifest.calibration.error_floor > 0.5
