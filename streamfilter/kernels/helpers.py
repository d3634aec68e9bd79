"""How the helpers that kernels call are compiled: to LLVM's intermediate code, and no further.

Numba optimises each function together with all that it calls, and makes machine code of it. With
helpers many levels deep that is done many times over, though only the kernel's copy ever runs.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _HelperLibrary(JITCodeLibrary):  # type: ignore[misc]  # Numba is untyped.
    """Holds a helper's code until it is linked into its callers."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            is_ours = "streamfilter" in function.name and not function.is_declaration
            if is_ours and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")  # One vast function is slow to optimise.
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class HelperCompiler(Compiler):  # type: ignore[misc]  # Numba is untyped.
    """Numba's compiler, with a library that makes no machine code."""

    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        super().__init__(typing, target, _HelperLibrary(target.codegen(), "helper"), *rest)
