import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.deploy.programs import ROOT, run


def test_the_pins_cover_the_dependencies():
    lines = (ROOT / "docker/requirements.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    for dependency in map(Requirement, dependencies):
        version = pins.get(canonicalize_name(dependency.name))
        assert version, f"{dependency} has no pin: run python -m scripts.pin"
        assert version in dependency.specifier
    assert "torch" not in pins


@pytest.mark.tools
def test_the_dockerfile_passes_hadolint():
    assert run("hadolint", "--config", "docker/hadolint.yaml", "docker/Dockerfile") == ""


def test_a_secret_is_random_and_is_made_once(tmp_path):
    token, password = tmp_path / "token", tmp_path / "password"
    run(ROOT / "docker/bin/make-secrets", token)
    first = token.read_text()
    password.touch()  # an empty one would leave Grafana its default password
    run(ROOT / "docker/bin/make-secrets", token, password)
    assert token.read_text() == first != password.read_text()
    assert len(bytes.fromhex(first)) == len(bytes.fromhex(password.read_text())) == 24


@pytest.mark.parametrize(
    ("release", "board"),
    [
        (None, "cpu"),
        ("# R32 (release), REVISION: 7.6, GCID: 38171779, BOARD: t210ref, EABI: aarch64", "jetpack4"),
        ("# R32 (release), REVISION: 4.4, GCID: 23942405, BOARD: t210ref, EABI: aarch64", "cpu"),
        ("# R35 (release), REVISION: 4.1, GCID: 33958178, BOARD: t186ref, EABI: aarch64", "cpu"),
        ("# R36 (release), REVISION: 4.3, GCID: 38968081, BOARD: generic\n# KERNEL_VARIANT: oot", "jetpack6"),
    ],
)
def test_the_board_follows_from_its_release_file(tmp_path, release, board):
    release_file = tmp_path / "nv_tegra_release"
    if release:
        release_file.write_text(release + "\n")
    assert run(ROOT / "deploy/detect-board", release_file).splitlines()[0] == f"QDVMD_BOARD={board}"
