"""What the doubles of TensorRT and pycuda share: the test's settings, a journal, and CUDA's rules.

Like the worker, the doubles must run on Python 3.6. Device memory is ordinary memory at its real address.
"""

import atexit
import json
import os
import threading
from pathlib import Path

FOLDER = Path(os.environ["FAKE_GPU"])

pushed_by = []
allocations = {}
streams = {}


def setting(name, default=None):
    """Read anew each time, so that a test can change it under a running worker."""
    return json.loads((FOLDER / "settings.json").read_text()).get(name, default)


def record(event):
    with (FOLDER / "journal").open("a") as journal:
        journal.write(event + "\n")


def rule(holds, violation):
    """The real libraries answer these with a crash or silent garbage, so they must not be caught."""
    if not holds:
        record("violation: " + violation)
        os.abort()


def needs_context(action):
    if not REAL_PYCUDA:
        rule(pushed_by[-1:] == [threading.get_ident()], action + " without a current context")


def needs_memory(address, size):
    if not REAL_PYCUDA:
        rule(allocations.get(address, -1) >= size, "device memory is freed or too small")


def enqueue(stream_handle, work):
    """Nothing happens before the stream is synchronised, so a missing wait gives stale results."""
    if REAL_PYCUDA:
        work()
    else:
        rule(stream_handle in streams, "no such stream")
        streams[stream_handle].append(work)


class OwnedByContext:
    __slots__ = ()

    def __del__(self):
        needs_context("freeing " + type(self).__name__)


REAL_PYCUDA = setting("real_pycuda")
atexit.register(lambda: rule(not pushed_by, "a context was left pushed"))
record(f"start {os.getpid()}")
