"""How the length-aware kernels are compiled, and a logarithm that is fast inside them."""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Fast maths lets loops become vector instructions, and requires that every value be finite.
# With Numba's runtime off nothing can be allocated, but passing an array costs nothing.
_OPTIONS = {"fastmath": True, "_nrt": False, "error_model": "numpy"}

_MANTISSA_BITS = 23
_ROOT_HALF = int(np.float32(math.sqrt(0.5)).view(np.int32))
_LOG_TWO = np.float32(math.log(2))
_ONE = np.float32(1)
_SERIES = tuple(np.float32(2 / power) for power in (1, 3, 5, 7))


def finite_kernel(function: Function) -> Function:
    """A kernel that meets only finite numbers and allocates nothing."""
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))


def finite_inline(function: Function) -> Function:
    """A helper of such kernels, which leaves no call behind."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


@finite_inline
def quick_log(x: np.float32) -> np.float32:
    """The logarithm of a positive number, to single precision and without a library call.

    With x = m·2^e and m near 1, it is e·log 2 + 2·artanh((m - 1) / (m + 1)).
    """
    bits = np.float32(x).view(np.int32)
    exponent = np.int32(bits - _ROOT_HALF) >> _MANTISSA_BITS
    mantissa = np.int32(bits - (exponent << _MANTISSA_BITS)).view(np.float32)
    ratio = (mantissa - _ONE) / (mantissa + _ONE)
    square = ratio * ratio
    series = _SERIES[0] + square * (_SERIES[1] + square * (_SERIES[2] + square * _SERIES[3]))
    return np.float32(np.float32(np.int32(exponent)) * _LOG_TWO + ratio * series)
