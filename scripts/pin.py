"""Pin the images' packages to the newest that have a wheel for the oldest board, the Jetson Nano."""

import json
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PINS = ROOT / "docker" / "requirements.txt"

NANO = ("aarch64", 27)
DEBIAN_12 = ("x86_64", 36)


def install_command(target: Path | str, architecture: str, glibc_minor: int) -> list[str]:
    """pip, taking only the wheels that such a machine can load."""
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(5, glibc_minor + 1))]
    return [
        *(sys.executable, "-m", "pip", "install", "--quiet", "--target", str(target)),
        *("--only-binary", ":all:", "--python-version", "3.11"),
        *(f"--platform={tag}_{architecture}" for tag in tags),
    ]


def resolve(requirements: list[str], machine: tuple[str, int]) -> list[str]:
    with tempfile.TemporaryDirectory() as target:
        command = [*install_command(target, *machine), "--dry-run", "--report", "-", *requirements]
        report = json.loads(subprocess.check_output(command))
    packages = (item["metadata"] for item in report["install"])
    return sorted(f"{package['name'].lower().replace('_', '-')}=={package['version']}" for package in packages)


def main() -> None:
    pins = resolve(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"], NANO)
    if unpinned := set(resolve(pins, DEBIAN_12)) - set(pins):
        sys.exit(f"amd64 needs packages that the Nano does not: {', '.join(sorted(unpinned))}")
    heading = "# Written by `python -m scripts.pin`. Each has a wheel for aarch64 with glibc 2.27, and for amd64."
    PINS.write_text("\n".join([heading, *pins, ""]))


if __name__ == "__main__":
    main()
