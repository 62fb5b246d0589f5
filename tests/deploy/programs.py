"""The programs that .ci/deploy-tools installs."""

import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def program(name):
    path = shutil.which(name, path=os.pathsep.join([str(ROOT / ".venv/tools/bin"), os.environ["PATH"]]))
    assert path, f"{name} is missing: run .ci/deploy-tools"
    return path


def run(name, *arguments, env=None):
    """What it prints. It must succeed."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("QDVMD_")}
    command = [name if isinstance(name, Path) else program(name), *arguments]
    done = subprocess.run(command, cwd=ROOT, env=variables | (env or {}), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
