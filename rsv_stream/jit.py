"""The one way kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def _compile(function: Function, **options: Any) -> Function:
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # no folder is writable, so each process compiles for itself
        return cast(Function, numba.njit(**options)(function))


def kernel(function: Function) -> Function:
    """Compile a function so that it releases the GIL and is cached on disk."""
    return _compile(function)


def inline_kernel(function: Function) -> Function:
    """A kernel that is merged into its callers, which spares hot loops the counting of array references."""
    return _compile(function, inline="always")


def fused_kernel(function: Function) -> Function:
    """A kernel that may fuse a multiplication with an addition. Sums keep their order."""
    return _compile(function, fastmath={"contract"})
