"""A phase taken for another is a confident wrong answer, so every command orders channels the same way."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from qdvmd import Diagnoser
from qdvmd.cli import main
from qdvmd_train.cli import main as train

LINE = Diagnoser.load("line")
WINDOW = LINE.bundle.checks.windows[-1]


def shuffled_file(folder, names):
    (folder / "event").mkdir()
    np.savetxt(folder / "event/a.csv", WINDOW[::-1].T, delimiter=",", header=",".join(names[::-1]), comments="")
    return str(folder / "event/a.csv")


def run(program, *arguments):
    return CliRunner().invoke(program, [*arguments, "--rate=20000"], catch_exceptions=False)


def test_channels_are_found_by_name(tmp_path):
    path, expected = shuffled_file(tmp_path, ["I_a", "IB", "ic meas", "Va", "Vb", "Vc"]), LINE.diagnose(WINDOW)
    request = json.loads(run(main, "to-json", path, "--model=line").output)
    np.testing.assert_allclose(request["samples"], WINDOW)
    assert request["model"] == "line"
    verdict = json.loads(run(main, "diagnose", path, "--model=line", "--json").output)
    assert verdict["probabilities"] == pytest.approx(expected.probabilities, abs=1e-3)
    scores = json.loads(run(train, "evaluate", str(tmp_path), "--model=line", "--json").output)
    assert scores["confusion"] == {"event": {expected.fault: 1}}


def test_other_names_are_not_taken_by_position(tmp_path):
    path = shuffled_file(tmp_path, ["red", "yellow", "blue", "ua", "ub", "uc"])
    for result in (
        run(main, "to-json", path),
        run(main, "to-json", path, "--model=line"),
        run(main, "diagnose", path, "--model=line"),
        run(train, "evaluate", str(tmp_path), "--model=line"),
    ):
        assert result.exit_code == 1
        assert "--channel" in result.output
