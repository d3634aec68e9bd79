"""How kernels are compiled. Importing this imports Numba, so only code that scores does."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the machine code on disk."""
    return cast(Function, numba.njit(cache=True, error_model="numpy")(function))


def inline(function: Function) -> Function:
    """Compile into each kernel that calls it."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))
