"""How the tokenizer's many small functions become one cached kernel."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Nothing here allocates, so Numba's runtime is off. With it on, each array passed to a helper
# costs two atomic reference counts.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def step(function: Function) -> Function:
    """Make a function callable from the kernel. It is compiled once, however many call it."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A step that leaves no call behind, for inner loops."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def entry_point(function: Function) -> Function:
    """Compile on first use, and keep the machine code until any file of this package changes.

    Numba watches only the function's own file, but it names the cache after the function.
    """
    folder = Path(__file__).parent
    checksum = 0
    for path in sorted([*folder.glob("*.py"), *folder.glob("data/*.json")]):
        checksum = zlib.crc32(path.read_bytes(), checksum)
    function.__qualname__ += f"_{checksum:08x}"
    return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
