import doctest
import subprocess
import sys
from importlib import import_module

import numpy as np
import pytest

import qdvmd


def test_every_public_name_resolves():
    assert all(getattr(qdvmd, name) for name in qdvmd.__all__)
    assert callable(qdvmd.vmd)


@pytest.mark.parametrize("module", ["qdvmd.dsp.vmd", "qdvmd.diagnosis.diagnoser"])
def test_docstring_examples_hold(module):
    failed, attempted = doctest.testmod(import_module(module), extraglobs={"np": np})
    assert attempted > failed == 0


@pytest.mark.parametrize("package", ["qdvmd", "qdvmd_train"])
def test_help_imports_nothing_heavy(package):
    program = f"import sys, {package}.cli; print(*{{'numpy', 'pydantic', 'torch'}} & set(sys.modules), end='')"
    assert subprocess.check_output([sys.executable, "-c", program]) == b""


@pytest.mark.parametrize("module", ["qdvmd.backends.onnx_runtime", "qdvmd_train.export"])
def test_onnx_runtime_is_told_to_send_no_telemetry_before_it_loads(module):
    program = f"""
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
def watch(event, arguments):
    if event == "import" and arguments[0].startswith("onnxruntime"):
        os._exit(42 if os.environ.get("ORT_DISABLE_TELEMETRY") == "1" else 1)
sys.addaudithook(watch)
import {module}
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 42
