"""How kernels are compiled. Importing this imports Numba, so only code that scores does."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import InTreeCacheLocator
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# With Numba's runtime off nothing can be allocated, but passing an array to a helper is free.
# With it on, that costs two atomic reference counts.
_BARE = {"_nrt": False, "no_cfunc_wrapper": True}
# Lets loops become vector instructions, and requires that every value be finite.
_FINITE = _BARE | {"fastmath": True}


@cache
def _checksum() -> int:
    """Of every file that compiled code or its constants come from."""
    package = Path(__file__).parent
    paths = [package / "jit.py", package / "records.py", *package.glob("text/*.py")]
    paths += package.glob("text/data/*.json")
    paths += [path for path in package.glob("model/*.py") if b".jit import" in path.read_bytes()]
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(paths)))


def _cached(**options: bool) -> Callable[[Function], Function]:
    """Compile on first use, and keep the machine code until the source of any kernel changes.

    Numba watches only the function's own file, but it names the cache after the function.
    """

    def decorate(function: Function) -> Function:
        function.__qualname__ += f"_{_checksum():08x}"
        compiler = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
        return cast(Function, compiler(function))

    return decorate


def _helper(**options: bool) -> Callable[[Function], Function]:
    """Callable from kernels, and compiled once however many call it."""
    return cast(Callable[[Function], Function], register_jitable(error_model="numpy", **options))


kernel = _cached()
bare_kernel = _cached(**_BARE)
finite_kernel = _cached(**_FINITE)

step = _helper(**_BARE)
inlined = _helper(forceinline=True, **_BARE)
finite_step = _helper(**_FINITE)
finite_inlined = _helper(forceinline=True, **_FINITE)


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
