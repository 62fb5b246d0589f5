import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from qdvmd import BundleError, Diagnoser
from qdvmd.bundle import Checks, find_bundle, load_bundle, save_bundle
from qdvmd.bundle.storage import BUNDLE_FILES
from tests.serving import QDVMD, free_port


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(find_bundle("simulated"), tmp_path / "pump")


@pytest.mark.parametrize("name", BUNDLE_FILES)
@pytest.mark.parametrize("damage", ["missing", "empty", "halved", "one digit"])
def test_any_damage_names_the_file(folder, name, damage):
    path = folder / name
    content = path.read_bytes()
    path.unlink()
    at = content.index(b"1", len(content) // 2)
    damaged = {"empty": b"", "halved": content[:at], "one digit": content[:at] + b"2" + content[at + 1 :]}
    if damage in damaged:
        path.write_bytes(damaged[damage])
    with pytest.raises(BundleError) as raised:
        load_bundle(folder)
    assert raised.value.path == path


def test_other_line_ends_and_indents_are_no_damage(folder):
    before = load_bundle(folder).hash
    path = folder / "bundle.json"
    path.write_text(json.dumps(json.loads(path.read_text()), indent=4), newline="\r\n")
    assert load_bundle(folder).hash == before


def test_a_later_format_is_told_apart(folder):
    (folder / "bundle.json").write_text('{"format_version": 2}')
    with pytest.raises(BundleError, match="format_version is 2"):
        load_bundle(folder)


def test_a_network_that_misses_its_checks_does_not_serve(folder):
    bundle = load_bundle(folder)
    save_bundle(replace(bundle, checks=Checks(bundle.checks.windows, bundle.checks.logits + np.float32(0.5))))
    with pytest.raises(BundleError, match="off by"):
        Diagnoser.load(folder)


def test_saving_keeps_the_hash_and_the_users_files(folder):
    (folder / "notes.txt").write_text("mine")
    bundle = load_bundle(folder)
    save_bundle(bundle)
    assert load_bundle(folder).manifest.model_dump(exclude={"sha256"}) == bundle.manifest.model_dump(exclude={"sha256"})
    assert (folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(("step", "failing_call"), [("write_bytes", 2), ("rename", 1), ("rename", 2)])
def test_an_interrupted_save_leaves_the_old_bundle(folder, monkeypatch, step, failing_call):
    before, calls, real = load_bundle(folder).hash, [], getattr(Path, step)

    def interrupted(*arguments):
        calls.append(arguments)
        if len(calls) == failing_call:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(Path, step, interrupted)
    with pytest.raises(KeyboardInterrupt):
        save_bundle(replace(load_bundle(find_bundle("bearing")), folder=folder))
    assert load_bundle(folder).hash == before
    assert list(folder.parent.iterdir()) == [folder]


def test_a_broken_bundle_ends_start_up(folder, tmp_path):
    (folder / "model.onnx").write_bytes(b"torn")
    command = [
        QDVMD,
        "serve",
        "--engines",
        tmp_path,
        "--port",
        str(free_port()),
        "--state",
        tmp_path / "state",
    ]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 1
    assert str(folder / "model.onnx") in ended.stderr
    assert "Traceback" not in ended.stderr
