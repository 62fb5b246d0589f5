"""A double of pycuda.driver. Its every public name is checked against the real one."""

import ctypes
import enum
import functools
import threading

import fake_gpu as gpu
import numpy as np

_pinned = []


class Error(Exception):
    pass


class device_attribute(enum.IntEnum):  # noqa: N801
    MULTIPROCESSOR_COUNT = 16


def init():
    if gpu.setting("no_device"):
        raise Error("cuInit failed: no CUDA-capable device is detected")
    Device._initialised = True


def get_version():
    return (*gpu.setting("cuda"), 0)


class Device:
    _initialised = False

    def __init__(self, number):
        gpu.rule(Device._initialised and number == 0, "a device before init")

    def name(self):
        return gpu.setting("name")

    def compute_capability(self):
        return tuple(gpu.setting("capability"))

    def get_attribute(self, attribute):
        return {device_attribute.MULTIPROCESSOR_COUNT: gpu.setting("multiprocessors")}[attribute]

    def retain_primary_context(self):
        return Context()


class Context:
    def push(self):
        gpu.pushed_by.append(threading.get_ident())

    @staticmethod
    def pop():
        gpu.needs_context("pop")
        gpu.pushed_by.pop()
        gpu.record("pop")

    def detach(self):
        gpu.rule(not gpu.pushed_by, "a context was released while it was current")

    @staticmethod
    def synchronize():
        gpu.needs_context("synchronize")
        if getattr(gpu, "is_ruined", False):
            raise Error("cuCtxSynchronize failed: an illegal memory access was encountered")


class Stream(gpu.OwnedByContext):
    def __init__(self):
        gpu.needs_context("a stream")
        gpu.streams[self.handle] = []

    @property
    def handle(self):
        return id(self)

    def synchronize(self):
        queue = gpu.streams[self.handle]
        while queue:
            queue.pop(0)()


class DeviceAllocation(gpu.OwnedByContext):
    def __init__(self, size):
        self._memory = np.full(size, 0xFF, np.uint8)  # NaN, to whoever reads before writing
        gpu.allocations[int(self)] = size

    def __int__(self):
        return self._memory.ctypes.data

    def __del__(self):
        super().__del__()
        del gpu.allocations[int(self)]


def mem_alloc(size):
    gpu.needs_context("mem_alloc")
    gpu.record("allocate")
    return DeviceAllocation(size)


def pagelocked_zeros(shape, dtype):
    gpu.needs_context("pagelocked_zeros")
    gpu.record("allocate")
    _pinned.append(np.zeros(shape, dtype))
    return _pinned[-1]


def memcpy_htod_async(dest, src, stream):
    _check_copy(src, dest)
    gpu.enqueue(stream.handle, functools.partial(ctypes.memmove, int(dest), src.ctypes.data, src.nbytes))


def memcpy_dtoh_async(dest, src, stream):
    _check_copy(dest, src)
    gpu.enqueue(stream.handle, functools.partial(ctypes.memmove, dest.ctypes.data, int(src), dest.nbytes))


def _check_copy(host, device):
    gpu.needs_context("a copy")
    gpu.needs_memory(int(device), host.nbytes)
    gpu.rule(host.flags.c_contiguous, "a copy of scattered memory")
    gpu.rule(any(host.base is array or host is array for array in _pinned), "a copy of pageable memory")
