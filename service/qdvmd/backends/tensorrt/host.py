"""The machine around TensorRT: the Python that has it, the board, and the cure when it cannot start."""

import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

from qdvmd.backends import BackendError

PYTHON_VARIABLE = "QDVMD_TENSORRT_PYTHON"
SYSTEM_PYTHON = "/usr/bin/python3"
ROOT = Path("/")

# It looks without importing, which would take seconds. A mere folder named tensorrt has no location.
_PROBE = "import importlib.util as u, sys; s = u.find_spec('tensorrt'); sys.exit(not (s and s.has_location))"
_PROBE_TIMEOUT_S = 30
_GPU_DEVICES = ("dev/nvmap", "dev/nvhost-ctrl-gpu", "dev/nvgpu/igpu0/ctrl", "dev/nvidiactl", "dev/dxg")
_CONTAINER_MARKS = (".dockerenv", "run/.containerenv")
_JETPACK_OF_L4T = {32: "4", 34: "5", 35: "5", 36: "6", 38: "7", 39: "7"}


def find_python() -> str:
    """The interpreter that the worker runs on. Raises `BackendError` where none has TensorRT."""
    if named := os.environ.get(PYTHON_VARIABLE):
        try:
            if _has_tensorrt(named):
                return named
        except OSError as error:
            raise BackendError(f"{PYTHON_VARIABLE}: cannot run {named}: {error.strerror}") from None
        raise unavailable(f"{named} has no module named tensorrt")
    if (spec := importlib.util.find_spec("tensorrt")) and spec.has_location:
        return sys.executable
    if os.access(SYSTEM_PYTHON, os.X_OK) and _has_tensorrt(SYSTEM_PYTHON):
        return SYSTEM_PYTHON
    raise unavailable(f"{sys.executable} has no module named tensorrt, nor has {SYSTEM_PYTHON}")


def unavailable(problem: str) -> BackendError:
    return BackendError(f"TensorRT cannot start: {problem}\nCure: {cure(problem)}")


def cure(problem: str) -> str:
    """The usual mistakes, in the order in which they hide each other."""
    devices = [ROOT / name for name in _GPU_DEVICES if (ROOT / name).exists()]
    in_container = any((ROOT / name).exists() for name in _CONTAINER_MARKS)
    lacks_library = re.search(r"cannot open shared object file|file too short", problem)
    lacks_tensorrt = re.search(r"[Nn]o module named '?tensorrt", problem)
    if not devices and in_container:
        return (
            "this container sees no GPU. Start it with the nvidia runtime (`runtime: nvidia` in compose, or "
            "`docker run --runtime nvidia`) and NVIDIA_VISIBLE_DEVICES=all, or use --backend onnx."
        )
    if not devices:
        return "this machine shows no NVIDIA GPU. Install its driver, or use --backend onnx."
    if not all(os.access(path, os.R_OK | os.W_OK) for path in devices) or re.search(
        r"NvRm.*Permission denied", problem
    ):
        how = "`group_add: [video]` in compose" if in_container else "`sudo usermod -aG video $USER`"
        return f"this user may not open the GPU. Add it to the video group: {how}."
    if in_container and (lacks_library or lacks_tensorrt):
        return (
            "the host's libraries are not mounted. Use the image for the host's JetPack, and run `sudo apt "
            "install nvidia-jetpack` on the host. On JetPack 4, set NVIDIA_REQUIRE_JETPACK=csv-mounts=all."
        )
    if lacks_library or lacks_tensorrt:
        return (
            "install TensorRT: `sudo apt install nvidia-jetpack` on a Jetson, or qdvmd's tensorrt extra. "
            f"If another Python has it, name that one in {PYTHON_VARIABLE}."
        )
    if re.search(r"No module named '?(pycuda|numpy)", problem):
        return "install pycuda and numpy for the Python that has TensorRT. Python 3.6 needs pycuda==2022.1."
    if "out of memory" in problem:
        return "CUDA needs about 1 GB to start. Stop other programs, or raise the container's memory limit."
    return "check that the driver, CUDA and TensorRT come from one JetPack or fit each other, then reboot."


def board() -> str | None:
    """Such as `NVIDIA Jetson Nano Developer Kit`. Docker hides it from a container."""
    return _read("proc/device-tree/model").strip("\0\n") or None


def jetpack() -> str | None:
    """Such as `4 (L4T 32.7.1)`."""
    release = re.search(r"R(\d+) \(release\), REVISION: ([\d.]+)", _read("etc/nv_tegra_release"))
    return release and f"{_JETPACK_OF_L4T.get(int(release[1]), 'unknown')} (L4T {release[1]}.{release[2]})"


def _has_tensorrt(python: str) -> bool:
    try:
        probe = subprocess.run(
            [python, "-c", _PROBE], stdin=subprocess.DEVNULL, capture_output=True, timeout=_PROBE_TIMEOUT_S
        )
    except subprocess.TimeoutExpired:
        raise BackendError(f"{python} did not start in {_PROBE_TIMEOUT_S} s") from None
    return probe.returncode == 0


def _read(name: str) -> str:
    try:
        return (ROOT / name).read_text(errors="replace")
    except OSError:
        return ""
