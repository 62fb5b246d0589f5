"""Boards played by the doubles in `double/`, and models to run on them. The worker itself is the real one."""

import dataclasses
import json
import os
import shlex
import shutil
import sys
import time
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from qdvmd import Diagnoser
from qdvmd.backends.tensorrt import client
from qdvmd.bundle import find_bundle, load_bundle, save_bundle
from qdvmd.cli import main

DOUBLE = Path(__file__).with_name("double")
TOOLS = Path(sys.prefix, "tools")

NANO = {
    "name": "NVIDIA Tegra X1",
    "capability": [5, 3],
    "multiprocessors": 1,
    "has_int8": False,
    "cuda": [10, 2],
    "tensorrt": "8.2.1.9",
}
ORIN = {
    "name": "Orin",
    "capability": [8, 7],
    "multiprocessors": 8,
    "has_int8": True,
    "cuda": [12, 6],
    "tensorrt": "10.3.0",
}
XAVIER = ORIN | {"name": "Xavier", "capability": [7, 2], "cuda": [11, 4], "tensorrt": "8.5.2.2"}
WORKSTATION = ORIN | {"name": "NVIDIA GeForce RTX 4070", "capability": [8, 9], "tensorrt": "11.4.0.106"}


class Board:
    def __init__(self, folder):
        folder.mkdir()
        self.folder = folder
        self.python = folder / "python"
        self._settings = {}
        self.forget()
        self.set(**ORIN)
        self.use_python(sys.executable)

    def set(self, **settings):
        self._settings |= settings
        (self.folder / "next").write_text(json.dumps(self._settings))
        (self.folder / "next").replace(self.folder / "settings.json")

    def use_python(self, python, path=(DOUBLE / "bindings", DOUBLE / "driver"), **variables):
        variables |= {"FAKE_GPU": self.folder, "PYTHONPATH": ":".join(map(str, path))}
        command = shlex.join(["env", *(f"{name}={value}" for name, value in variables.items()), str(python)])
        self.python.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        self.python.chmod(0o755)

    def events(self, kind):
        """What followed `kind` on each such line of the doubles' journal."""
        lines = (line.partition(" ") for line in (self.folder / "journal").read_text().splitlines())
        return [detail for event, _, detail in lines if event == kind]

    def forget(self):
        (self.folder / "journal").write_text("")

    @property
    def worker_pid(self):
        return int(self.events("start")[-1])


@pytest.fixture
def board(tmp_path, monkeypatch):
    """An Orin Nano, until told otherwise. Breaking one of CUDA's rules fails the test."""
    board = Board(tmp_path / "board")
    monkeypatch.setenv("QDVMD_TENSORRT_PYTHON", str(board.python))
    monkeypatch.setattr(client, "RUN_TIMEOUT_S", 20.0)  # a crowded test machine is no hang
    yield board
    assert board.events("violation:") == []


@pytest.fixture
def bearing(tmp_path):
    """A copy that may be written to."""
    folder = tmp_path / "models" / "bearing"
    return load_bundle(shutil.copytree(find_bundle("bearing"), folder, ignore=shutil.ignore_patterns("tensorrt")))


@cache
def on_cpu():
    return Diagnoser.load("bearing", precision="float32")


def check_inputs(rows=None):
    """The bearing model's, repeated or cut to `rows`."""
    inputs = on_cpu().check_inputs
    return {name: np.resize(values, (rows or len(values), *values.shape[1:])) for name, values in inputs.items()}


def wait_until(condition, pause_s=0.01, detail=""):
    deadline_s = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline_s, f"it never happened {detail}"
        time.sleep(pause_s)


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def retrained(bundle):
    """The same networks under another hash."""
    manifest = bundle.manifest.model_copy(update={"description": f"after {bundle.hash}"})
    save_bundle(dataclasses.replace(bundle, manifest=manifest))
    return load_bundle(bundle.folder)


def qdvmd(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def table_in(output):
    """The rows of a Markdown table, each by its header."""
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in output.splitlines() if line[:1] == "|"]
    return [dict(zip(rows[0], row, strict=True)) for row in rows[2:]]
