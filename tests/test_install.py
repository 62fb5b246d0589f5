import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx
import pytest

from tests.serving import running_service

ROOT = Path(__file__).parents[1]


def output_of(*command, cwd=None):
    return subprocess.check_output(list(map(str, command)), cwd=cwd, text=True)


@pytest.mark.tools
def test_the_edge_install_serves_from_a_wheel_and_from_git(tmp_path):
    clone, programs = tmp_path / "clone", tmp_path / "venv/bin"
    output_of("git", "clone", "--quiet", ROOT, clone)
    output_of(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", tmp_path, clone)
    (wheel,) = tmp_path.glob("*.whl")
    output_of(sys.executable, "-m", "venv", programs.parent)
    output_of(programs / "pip", "install", "--quiet", "--no-compile", f"git+{clone.as_uri()}")
    shutil.rmtree(clone)

    (site,) = programs.parent.glob("lib/*/site-packages")
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if ".dist-info/" not in name]
        assert all(archive.read(name) == (site / name).read_bytes() for name in names)
    output_of(programs / "pip", "install", "--quiet", "--force-reinstall", "--no-deps", wheel)
    assert not {"torch", "onnx", "matplotlib"} & {path.name for path in site.iterdir()}

    with (
        running_service(program=programs / "qdvmd") as service,
        httpx.Client(base_url=service.url, trust_env=False) as client,
    ):
        request = json.loads(output_of(programs / "qdvmd", "simulate", "--fault", "ball", cwd=tmp_path))
        assert client.post("/v1/diagnose", json=request).json()["fault"] == "ball"
        assert len(client.get("/v1/models").json()["models"]) == 6
        assert all(client.get(path).is_success for path in ("/", "/static/common/api.js", "/docs"))
