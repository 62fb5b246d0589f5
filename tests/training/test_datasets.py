import csv
import functools
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat, wavfile

from qdvmd.errors import QdvmdError, TrainingError
from qdvmd_train.datasets import Dataset, DataSpec, Record, SplitSpec, load_dataset, split_dataset
from qdvmd_train.datasets.cwru import fetch_cwru
from qdvmd_train.recipe import make_recipe


def signal(seed, length=4000):
    return np.random.default_rng(seed).standard_normal(length).cumsum().astype(np.float32)


def load(path, **spec):
    return load_dataset(DataSpec(path=path, **spec))


@pytest.fixture
def folders(tmp_path):
    for seed, name in enumerate(["good/a.wav", "good/b.WAV", "worn/a.wav"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        wavfile.write(tmp_path / name, 8000, signal(seed))
    return tmp_path


def test_a_folder_is_a_class(folders):
    (folders / "good/.DS_Store").write_bytes(b"\0")
    (folders / "good/README.txt").write_text("Recorded on Monday")
    dataset = load(folders)
    assert (dataset.classes, len(dataset.records), dataset.sample_rate_hz) == (["good", "worn"], 3, 8000)


@pytest.mark.parametrize(
    "text",
    [
        "file,label\ngood/a.wav,ok\nworn/a.wav,worn\n",
        "\ufeffFile;Label\r\n\r\nworn\\a.wav;worn\r\ngood\\a.wav; ok \r\n;\r\n",
        "Pump 7 recordings\n\nlabel\tfile\nok\tgood/a.wav\nworn\tworn/a.wav\n",
    ],
)
def test_a_manifest_reads_as_people_save_it(folders, text):
    (folders / "manifest.csv").write_bytes(text.encode())
    assert [(record.source, record.label) for record in load(folders).records] == [
        ("good/a.wav", "ok"),
        ("worn/a.wav", "worn"),
    ]


def test_mixed_rates_are_brought_to_one_band(folders):
    wavfile.write(folders / "worn/fast.wav", 32000, signal(9, 16000))
    dataset = load(folders)
    assert {(record.sample_rate_hz, record.length) for record in dataset.records} == {(8000, 4000)}
    assert dataset.lowpass_hz == 3600


def test_a_copy_is_left_out_and_one_under_two_labels_is_refused(folders):
    wavfile.write(folders / "good/copy.wav", 8000, signal(0))
    assert "is a copy of good/a.wav" in load(folders).notes[0]
    wavfile.write(folders / "worn/copy.wav", 8000, signal(0))
    with pytest.raises(TrainingError, match="same samples"):
        load(folders)


def test_a_rate_is_never_guessed_and_gaps_are_counted(folders):
    gappy = signal(5)
    gappy[100:102] = np.nan
    np.save(folders / "worn/plain.npy", gappy)
    with pytest.raises(QdvmdError, match=r"plain\.npy: states no sample rate"):
        load(folders)
    assert load(folders, rate_hz=8000).notes == ["2 missing samples were filled from the one before."]


def write_table(path, columns):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return path


def test_a_table_with_a_clock_is_a_time_series(tmp_path):
    columns = {
        "time": np.arange(2000) / 500,
        "Ia": signal(0, 2000),
        "Ib": signal(1, 2000),
        "fault": np.repeat([0, 1], 1000),
    }
    dataset = load(write_table(tmp_path / "log.csv", columns))
    assert (dataset.channel_names, dataset.classes) == (("Ia", "Ib"), ["0", "1"])
    assert dataset.sample_rate_hz == pytest.approx(500)


@pytest.mark.parametrize("order", [np.sort, np.asarray])
def test_unrelated_rows_are_snapshots_even_when_sorted_by_label(tmp_path, order):
    random = np.random.default_rng(0)
    labels = order(random.integers(3, size=900))
    columns = {
        "id": np.arange(900),
        "volts": random.random(900) + labels,
        "amps": random.random(900),
        "label": labels,
    }
    dataset = load(write_table(tmp_path / "rows.csv", columns))
    assert (dataset.channel_names, dataset.sample_rate_hz) == (("volts", "amps"), None)


@given(
    st.lists(st.lists(st.integers(200, 3000), min_size=1, max_size=7), min_size=2, max_size=4),
    st.sampled_from(["auto", "time"]),
    st.booleans(),
)
def test_no_sample_is_shared_or_lost(lengths_by_class, by, groups_cross_classes):
    records, total = [], 0
    for label, lengths in enumerate(lengths_by_class):
        for number, length in enumerate(lengths):
            group = str(number) if groups_cross_classes else f"{label}/{number}"
            records.append(Record(np.arange(total, total + length)[None], str(label), group, group, 1000, ("1",)))
            total += length
    split = split_dataset(Dataset(records, 500, []), SplitSpec(by=by), 32)
    parts = (split.train, split.validation, split.test)
    assert sorted(np.hstack([record.samples[0] for part in parts for record in part])) == list(range(total))
    assert all(len({record.label for record in part}) == len(lengths_by_class) for part in parts)
    assert bool(split.warnings) >= (min(map(len, lengths_by_class)) == 1 and not groups_cross_classes)


def test_groups_stay_whole_and_the_report_says_so():
    records = [
        Record(signal(0)[None], label, day, day, 1000, ("1",)) for label in "ab" for day in ("mon", "tue", "wed")
    ]
    split = split_dataset(Dataset(records, 500, []), SplitSpec(), 32)
    assert not {record.group for record in split.test} & {record.group for record in split.train + split.validation}
    assert "by recording or group" in split.description


def test_a_misspelt_recipe_key_is_named(tmp_path):
    (tmp_path / "r.toml").write_text('[data]\npath = "x"\n[schedule]\nstepz = 5\n')
    with pytest.raises(TrainingError, match=r"schedule\.stepz"):
        make_recipe(tmp_path / "r.toml")


def test_cwru_is_fetched_resumed_and_ready_for_its_recipe(tmp_path):
    recipe = make_recipe(Path(str(files("qdvmd_engines") / "bearing.toml")), data_root=tmp_path)
    numbers = sorted({int(Path(name).stem) for listed in recipe.data.recordings for name in listed.files})

    def publish(number):
        variables = {"X098_DE_time": signal(0)}  # as 99.mat does, each holds another record first
        variables |= {f"X{number:03}_{end}_time": signal([number, seed]) for seed, end in enumerate(("DE", "FE"))}
        savemat(tmp_path / f"{number}.mat", variables, oned_as="column")

    for number in numbers[:-1]:
        publish(number)
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        with pytest.raises(TrainingError, match=rf"{numbers[-1]}\.mat.*404"):
            fetch_cwru(tmp_path / "cwru", url)
        publish(numbers[-1])
        assert fetch_cwru(tmp_path / "cwru", url) == 1
        server.shutdown()
    np.testing.assert_array_equal(np.load(tmp_path / "cwru/99.npz")["DE"], signal([99, 0]))
    assert len(load_dataset(recipe.data).classes) == len(load(tmp_path / "cwru").classes) == 10


def test_what_is_left_out_is_named(folders):
    for name in ("loose.wav", "worn/b.xlsx"):
        (folders / name).write_bytes(b"")
    assert load(folders).notes[0].endswith("format: loose.wav, worn/b.xlsx.")
    (folders / "manifest.csv").write_text("file,label\ngood/a.wav,ok\nworn/a.wav,worn\n")
    assert "does not list them: good/b.WAV" in load(folders).notes[0]


def test_short_runs_and_other_columns_are_named(tmp_path):
    labels = (["ok"] * 200 + ["trip"] * 10) * 3 + ["ok"] * 99 + ["trip"] * 71
    columns = {"amps": signal(0, 800), "mode": ["auto"] * 800, "label": labels}
    columns_note, runs_note = load(write_table(tmp_path / "log.csv", columns), rate_hz=100).notes
    assert "readings: mode" in columns_note
    assert "30 rows of trip" in runs_note


def test_folders_that_differ_in_case_are_one_class(folders):
    (folders / "Worn").mkdir()
    wavfile.write(folders / "Worn/c.wav", 8000, signal(7))
    assert load(folders).classes == ["Worn", "good"]


def test_train_and_test_are_not_classes(folders):
    (folders / "good").rename(folders / "train")
    (folders / "worn").rename(folders / "Test")
    with pytest.raises(TrainingError, match="name the training folder"):
        load(folders)


@pytest.mark.parametrize("labels", [["1.1", "1.10"], ["2", "None"]])
def test_a_manifests_labels_keep_their_spelling_and_its_rates_their_unit(tmp_path, labels):
    for seed in (0, 1):
        np.save(tmp_path / f"{seed}.npy", signal(seed))
    write_table(tmp_path / "manifest.csv", {"File Name": ["0.npy", "1.npy"], "label": labels, "rate (kHz)": [2, 2]})
    dataset = load(tmp_path)
    assert (dataset.classes, dataset.sample_rate_hz) == (labels, 2000)


def test_channels_are_matched_by_name_and_other_units_are_told(tmp_path):
    for label, names in {"good": ("Ia (A)", "Ib (A)"), "worn": ("I_B (A)", "i_a (mA)")}.items():
        (tmp_path / label).mkdir()
        write_table(tmp_path / label / "a.csv", {name: signal([ord(label[0]), n]) for n, name in enumerate(names)})
    dataset = load(tmp_path, rate_hz=100)
    np.testing.assert_allclose(dataset.records[1].samples[0], signal([ord("w"), 1]))
    assert dataset.notes == ["Ia is in A in good/a.csv, mA in worn/a.csv; none was converted."]
