"""How kernels are compiled. Importing this imports Numba, so only code that scores does."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, InTreeCacheLocator
from numba.extending import register_jitable

from streamfilter.kernels.helpers import HelperCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

# With Numba's runtime off nothing can be allocated, but passing an array to a helper is free.
# With it on, that costs two atomic reference counts.
_BARE = {"_nrt": False, "no_cfunc_wrapper": True}
# Lets loops become vector instructions, and requires that every value be finite.
_FINITE = _BARE | {"fastmath": True}


_PACKAGE = Path(__file__).parents[1]


def _has_kernels(path: Path) -> bool:
    return b".jit import" in path.read_bytes()


@cache
def _checksum(*folder: str) -> int:
    """Of every file that the kernels in a folder of the package take code or constants from."""
    paths = [*_PACKAGE.glob("kernels/*.py"), *_PACKAGE.glob("text/families.py")]
    if folder == ("text",):
        paths += [*_PACKAGE.glob("text/**/*.py"), *_PACKAGE.glob("text/data/*.json")]
    else:
        folders = [_PACKAGE.joinpath(*folder[: depth + 1]) for depth in range(len(folder))]
        paths += [path for each in folders for path in each.glob("*.py") if _has_kernels(path)]
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(paths)))


class _Cache(FunctionCache):  # type: ignore[misc]  # Numba is untyped.
    """A folder that cannot be read, or a full disk, only costs a compilation."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


@cache
def can_cache() -> bool:
    """Whether Numba finds a folder to keep machine code in. If not, each start compiles."""
    try:
        _Cache(_checksum.__wrapped__)
    except RuntimeError:
        return False
    return True


def _cached(**options: bool) -> Callable[[Function], Function]:
    """Compile on first use, and keep the machine code until a kernel of its folder changes.

    Numba watches only the function's own file, but it names the cache after the function.
    """

    def decorate(function: Function) -> Function:
        function.__qualname__ += f"_{_checksum(*function.__module__.split('.')[1:-1]):08x}"
        compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
        with suppress(RuntimeError):  # Numba found no folder that it can write to.
            compiled._cache = _Cache(function)
        return cast(Function, compiled)

    return decorate


def _helper(**options: bool) -> Callable[[Function], Function]:
    """Callable from kernels, and compiled once however many call it."""
    decorator = register_jitable(pipeline_class=HelperCompiler, error_model="numpy", **options)
    return cast(Callable[[Function], Function], decorator)


kernel = _cached()
bare_kernel = _cached(**_BARE)
finite_kernel = _cached(**_FINITE)

# A helper otherwise inherits `forceinline` from its caller, and a vast function compiles slowly.
step = _helper(forceinline=False, **_BARE)
inlined = _helper(forceinline=True, **_BARE)
finite_step = _helper(forceinline=False, **_FINITE)
finite_inlined = _helper(forceinline=True, **_FINITE)


class ReadOnlyCache(InTreeCacheLocator):  # type: ignore[misc]  # Numba is untyped.
    """For an image whose kernels are all compiled: name it in NUMBA_CACHE_LOCATOR_CLASSES.

    Numba's own locators pass over a folder that they cannot write to, even to load from it.
    """

    def ensure_cache_path(self) -> None:
        with suppress(OSError):
            super().ensure_cache_path()
