"""Serve as an emulated Cortex-A57, the Jetson Nano's CPU, with the images' wheels, and compare the verdicts.

It needs root, and Debian's debootstrap and qemu-user-static. Its files stay in ~/.cache/qdvmd/arm.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from scripts import verdicts
from scripts.pin import NANO, PINS, ROOT, install_command
from tests import serving

WORK = Path("~/.cache/qdvmd/arm").expanduser()
PACKAGES = "python3.11,libstdc++6,libsndfile1"
START_TIMEOUT_S = 3600

# ONNX Runtime and LLVM read the CPU's model here, and qemu would show them the host's.
CPUINFO = """\
processor	: 0
Features	: fp asimd evtstrm aes pmull sha1 sha2 crc32
CPU implementer	: 0x41
CPU architecture: 8
CPU variant	: 0x1
CPU part	: 0xd07
CPU revision	: 1

"""

# The readers load their libraries only when a file needs them.
LOAD_LIBRARIES = """
import importlib, pkgutil, llvmlite.binding, qdvmd.recordings.formats as formats
for module in pkgutil.iter_modules(formats.__path__):
    importlib.import_module(f"{formats.__name__}.{module.name}")
assert llvmlite.binding.get_host_cpu_name() == "cortex-a57"
print("Every reader loads, and numba compiles for a Cortex-A57.")
"""


def debian_root() -> Path:
    """Python and its libraries, unpacked. No package's script runs, so the host needs no binfmt entry."""
    root = WORK / "root"
    cpuinfo = root / "proc" / "cpuinfo"
    if not cpuinfo.exists():
        options = ["--download-only", "--arch=arm64", "--variant=minbase", f"--include={PACKAGES}"]
        downloads = WORK / "downloads"
        subprocess.run(["debootstrap", *options, "bookworm", downloads], check=True, stdout=subprocess.DEVNULL)
        for package in downloads.glob("var/cache/apt/archives/*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, root], check=True)
        cpuinfo.write_text(CPUINFO)
    return root


def pinned_packages() -> Path:
    folder = WORK / f"pins-{hashlib.sha256(PINS.read_bytes()).hexdigest()[:12]}"
    if not folder.exists():
        partial = WORK / "partial"
        subprocess.run([*install_command(partial, *NANO), "--upgrade", "--no-deps", "-r", PINS], check=True)
        partial.rename(folder)
    return folder


def project() -> Path:
    folder = WORK / "project"
    shutil.rmtree(folder, ignore_errors=True)
    with tempfile.TemporaryDirectory() as source:  # a build in place would pick up stale files from build/
        shutil.copytree(ROOT, source, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "build", "data"))
        subprocess.run([*install_command(folder, *NANO), "--no-deps", source], check=True)
    return folder


def main() -> None:
    sys.stdout.reconfigure(line_buffering=True)
    WORK.mkdir(parents=True, exist_ok=True)
    root = debian_root()
    python = ["qemu-aarch64-static", "-cpu", "cortex-a57", "-L", root, root / "usr/bin/python3.11"]
    qdvmd = [*python, "-c", "from qdvmd.cli import main; main()"]
    env = {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": f"{pinned_packages()}:{project()}",
        "NUMBA_CACHE_DIR": str(WORK / "kernels"),
        "XDG_STATE_HOME": str(WORK / "state"),
    }
    subprocess.run([*python, "-c", LOAD_LIBRARIES], env=env, check=True)

    # Its exit status forgives a failed INT8, since the service would run without it.
    report = subprocess.check_output([*qdvmd, "doctor", "--backend", "onnx"], env=env, text=True)
    print(report)
    if "FAIL" in report:
        sys.exit("a precision fails its checks")

    expected = verdicts.ask_this_machine()
    port = serving.free_port()
    serving.START_TIMEOUT_S = START_TIMEOUT_S
    with serving.running([*qdvmd, "serve", "--port", port, *verdicts.SAME_PRECISION], port, env) as service:
        verdicts.require_same(verdicts.ask(service.url), expected)


if __name__ == "__main__":
    main()
