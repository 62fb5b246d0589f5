"""The worker can use no name that the doubles lack, and the doubles have none that the real bindings lack."""

import json
import subprocess
import sys

import pytest

from qdvmd.backends import BackendError
from qdvmd.backends.tensorrt import own_worker
from qdvmd.backends.tensorrt.engines import Engines
from tests.backends.boards import DOUBLE, NANO, ORIN, TOOLS, WORKSTATION, check_inputs

pytestmark = pytest.mark.tools

PYCUDA = TOOLS / "pycuda" / "lib" / "python3.11" / "site-packages"

# Each public name, with a function's parameters: from its signature, or from pybind11's docstring.
LIST_NAMES = r"""
import importlib, inspect, json, re, sys

def parameters(member):
    if inspect.isfunction(member):
        return [list(inspect.signature(member).parameters)]
    return [re.findall(r"(\w+): ", line) for line in re.findall(r"\w\((self: .*)\) ->", member.__doc__ or "")]

names = {}
for name, value in vars(importlib.import_module(sys.argv[1])).items():
    if name[0] != "_" and not inspect.ismodule(value):
        names[name] = []
        if inspect.isclass(value):
            for member in (each for each in dir(value) if each[0] != "_"):
                if any(member in vars(base) for base in value.__mro__ if base.__module__ != "builtins"):
                    names[name + "." + member] = parameters(getattr(value, member, None))
            names.update({name + "." + member: [] for member in getattr(value, "__members__", ())})
print(json.dumps(names))
"""


def names_in(board, module):
    return json.loads(subprocess.check_output([board.python, "-c", LIST_NAMES, module]))


def use_real(board, major, **variables):
    tensorrt = TOOLS / f"tensorrt-{major}"
    libraries = f"{tensorrt / 'lib'}:{TOOLS / 'pycuda' / 'lib'}"
    board.use_python(sys.executable, [tensorrt, PYCUDA], LD_LIBRARY_PATH=libraries, **variables)


@pytest.fixture(scope="module")
def libcuda(tmp_path_factory):
    library = tmp_path_factory.mktemp("driver") / "libcuda.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, DOUBLE / "libcuda.c"], check=True)
    return library


@pytest.mark.parametrize(("kind", "major"), [(NANO, 8), (ORIN, 10), (WORKSTATION, 11)])
def test_tensorrt_has_each_name_with_the_same_parameters(board, kind, major):
    """No wheel of 8.2 is published, so 8.6 stands in for it."""
    board.set(**kind)
    double = names_in(board, "tensorrt")
    use_real(board, major)
    real = names_in(board, "tensorrt")
    assert {"Builder.build_serialized_network", "BuilderFlag.TF32"} < double.keys()
    assert double.keys() - real.keys() == set()
    for name, signatures in double.items():
        for parameters in signatures:
            assert parameters in [overload[: len(parameters)] for overload in real[name]], name


def test_pycuda_has_each_name(board):
    double = names_in(board, "pycuda.driver")
    use_real(board, 10)
    assert "Device.retain_primary_context" in double
    assert double.keys() - names_in(board, "pycuda.driver").keys() == set()


@pytest.mark.parametrize("kind", [NANO, ORIN])
def test_the_worker_runs_on_the_real_pycuda(board, bearing, libcuda, kind, caplog):
    board.set(**kind, real_pycuda=True)
    libraries = TOOLS / "pycuda" / "lib"
    board.use_python(sys.executable, [DOUBLE / "bindings", PYCUDA], LD_LIBRARY_PATH=libraries, LD_PRELOAD=libcuda)
    with caplog.at_level("INFO"), own_worker() as worker:
        assert (worker.start().capability, worker.start().multiprocessors) == ("8.7", 8)
        engine = Engines(worker, bearing).open(check_inputs())
        assert len(engine.run(check_inputs(100))) == 100
        board.set(failing_builds=["float32"])
        with pytest.raises(BackendError, match="TensorRT built no engine"):
            Engines(worker, bearing).build("float32")
    # pycuda complains on its way out of a context left pushed, or of memory that it could not free.
    assert "PyCUDA" not in caplog.text


@pytest.mark.parametrize("major", [8, 10, 11])
def test_real_bindings_with_no_gpu_behind_them_give_an_error_and_a_cure(board, libcuda, major):
    use_real(board, major, LD_PRELOAD=libcuda)
    with pytest.raises(BackendError, match=r"status 1: TypeError: .* returned nullptr\nCure: "), own_worker():
        pass
