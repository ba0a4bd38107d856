"""Functions that exist only inside kernels, and are compiled no further than a kernel needs them.

Numba would optimise each one and turn it into machine code, and then do both again within every caller, at every
depth. Only the outermost copy ever runs. Leaving out the others saves a third of a first run.
"""

from collections.abc import Callable
from typing import Any, NoReturn

from numba.core import codegen, compiler, registry, types


def inner_function(function: Callable[..., Any], **options: Any) -> Any:
    """What `numba.njit(**options)` makes of `function`, for callers that are compiled themselves."""
    options |= {"nopython": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return _InnerDispatcher(function, targetoptions=options, pipeline_class=_Compiler)


class _InnerDispatcher(registry.CPUDispatcher):  # type: ignore[misc]
    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        # Numba types a constant argument as a literal, and would compile a separate copy for each such value.
        return super().get_call_template(tuple(map(types.unliteral, arguments)), keywords)

    def add_overload(self, result: Any) -> None:
        # The base class would also register machine code for calls from Python, and there is none.
        self.overloads[result.signature.args] = result


class _Compiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        def entry_point(*_: Any) -> NoReturn:  # Numba also finds the compiled function by this object.
            raise TypeError(f"only a kernel can call {function.__name__}")

        self.state.flags.no_compile = True
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        result = super().compile_extra(function)
        result.target_context.insert_user_function(entry_point, result.fndesc, [result.library])
        return result._replace(entry_point=entry_point)


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """LLVM's code for a function and its callees, ready to be linked into a kernel."""

    def _optimize_final_module(self) -> None:
        """Skipped: the code is optimised once, as part of the kernel that calls it."""

    def _finalize_final_module(self) -> None:
        self._finalized = True
