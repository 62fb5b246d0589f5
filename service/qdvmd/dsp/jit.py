"""How every numba kernel is compiled: serial, without the GIL, and cached where the disk allows."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])

# Enough for LLVM to vectorise a sum, without the licence to assume that no value is NaN or infinite.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(function: Function) -> Function:
    """Compile `function` at its first call.

    numba's cache watches the kernel's own file only, so a kernel calls no kernel from another file.
    """
    compiled = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    with suppress(RuntimeError):  # no writable cache folder: compile at each start
        compiled.enable_caching()
    return cast(Function, compiled)
