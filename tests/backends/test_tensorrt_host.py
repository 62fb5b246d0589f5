import sys

import pytest

from qdvmd.backends import BackendError
from qdvmd.backends.tensorrt import host

NO_TENSORRT = "/usr/bin/python3 has no module named tensorrt"
NO_LIBRARY = "ImportError: libnvdla_compiler.so: cannot open shared object file: No such file or directory"
NO_DEVICE = "pycuda._driver.RuntimeError: cuInit failed: no CUDA-capable device is detected"


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(host, "ROOT", tmp_path)

    def put(name, content=""):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)

    return put


@pytest.mark.parametrize(
    ("files", "problem", "cure"),
    [
        ([], NO_TENSORRT, "no NVIDIA GPU"),
        ([".dockerenv"], NO_TENSORRT, "runtime: nvidia"),
        ([".dockerenv"], NO_LIBRARY, "runtime: nvidia"),
        ([".dockerenv", "dev/nvmap"], NO_TENSORRT, "csv-mounts=all"),
        (["run/.containerenv", "dev/nvmap"], NO_LIBRARY, "libraries are not mounted"),
        (
            [".dockerenv", "dev/nvmap"],
            "ImportError: libcuda.so.1: file too short",
            "libraries are not mounted",
        ),
        (
            [".dockerenv", "dev/nvmap"],
            f"NvRmMemInitNvmap failed with Permission denied: {NO_DEVICE}",
            "group_add",
        ),
        (["dev/nvmap"], NO_TENSORRT, "apt install nvidia-jetpack"),
        (["dev/nvmap"], "ModuleNotFoundError: No module named 'pycuda'", "pycuda==2022.1"),
        (["dev/nvidiactl"], "cuDevicePrimaryCtxRetain failed: out of memory", "memory limit"),
        (["dev/nvidiactl"], NO_DEVICE, "driver, CUDA and TensorRT"),
    ],
)
def test_each_usual_mistake_has_its_cure(root, files, problem, cure):
    for name in files:
        root(name)
    assert cure in host.cure(problem)


def test_a_device_that_cannot_be_opened_needs_the_video_group(root, monkeypatch):
    root("dev/nvhost-ctrl-gpu")
    monkeypatch.setattr(host.os, "access", lambda *_: False)  # root may open anything
    assert "usermod -aG video" in host.cure(NO_DEVICE)


def test_the_board_and_its_jetpack_are_read(root):
    assert (host.board(), host.jetpack()) == (None, None)
    root("proc/device-tree/model", "NVIDIA Jetson Nano Developer Kit\0")
    root(
        "etc/nv_tegra_release",
        "# R32 (release), REVISION: 7.1, GCID: 29818004, BOARD: t210ref, EABI: aarch64\n",
    )
    assert (host.board(), host.jetpack()) == ("NVIDIA Jetson Nano Developer Kit", "4 (L4T 32.7.1)")


def test_the_python_is_the_named_one_then_this_one_then_the_systems(board, tmp_path, monkeypatch):
    assert host.find_python() == str(board.python)
    monkeypatch.delenv(host.PYTHON_VARIABLE)
    monkeypatch.setattr(host, "SYSTEM_PYTHON", str(board.python))
    assert host.find_python() == str(board.python)
    (tmp_path / "tensorrt.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    assert host.find_python() == sys.executable


def test_a_folder_of_engines_is_not_taken_for_the_library(tmp_path, monkeypatch):
    (tmp_path / "tensorrt").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delenv(host.PYTHON_VARIABLE, raising=False)
    monkeypatch.setattr(host, "SYSTEM_PYTHON", sys.executable)
    with pytest.raises(BackendError, match="has no module named tensorrt"):
        host.find_python()


def test_a_named_python_that_does_not_exist_is_said(tmp_path, monkeypatch):
    monkeypatch.setenv(host.PYTHON_VARIABLE, str(tmp_path / "python"))
    with pytest.raises(BackendError, match=r"QDVMD_TENSORRT_PYTHON: cannot run .*: No such file"):
        host.find_python()
