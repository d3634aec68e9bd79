"""How kernels are compiled. Importing this imports Numba, so only code that scores does."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import InTreeCacheLocator

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the machine code on disk."""
    return cast(Function, numba.njit(cache=True, error_model="numpy")(function))


def inline(function: Function) -> Function:
    """Compile into each kernel that calls it."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


class ReadOnlyCache(InTreeCacheLocator):  # type: ignore[misc]  # Numba is untyped.
    """For an image whose kernels are all compiled: name it in NUMBA_CACHE_LOCATOR_CLASSES.

    Numba's own locators pass over a folder that they cannot write to, even to load from it.
    """

    def ensure_cache_path(self) -> None:
        with suppress(OSError):
            super().ensure_cache_path()

    def get_source_stamp(self) -> int:
        """Older Numbas use the file's time, which image layers do not keep."""
        return zlib.crc32(Path(self._py_file).read_bytes())
