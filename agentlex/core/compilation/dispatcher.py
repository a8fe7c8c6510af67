"""The object that `kernel` and `inlined` return."""

from contextlib import suppress
from functools import cache, cached_property
from inspect import isgeneratorfunction
from typing import Any

from numba.core import errors, sigutils, types
from numba.core.caching import NullCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from agentlex.core.compilation.cache import KernelCache, lock_compilation
from agentlex.core.compilation.entry_points import add_c_wrapper, link_entry_points
from agentlex.core.compilation.libraries import defer_machine_code
from agentlex.core.compilation.lowering import KernelCompiler


class _Helper(CPUDispatcher):
    """A kernel as other compiled code calls it: LLVM code with no wrapper."""

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """A counter's type starts as its first value, for which Numba would compile a copy."""
        general = [
            kind.literal_type if isinstance(kind, types.IntegerLiteral) else kind
            for kind in arguments
        ]
        # The function may need a constant, as an index into a tuple of mixed types does.
        with suppress(errors.TypingError, errors.ForceLiteralArg):
            return super().get_call_template(general, keywords)
        return super().get_call_template(arguments, keywords)

    def get_compile_result(self, signature: Any) -> Any:
        """Numba calls this for a function that is used as a value, which needs a C wrapper."""
        return add_c_wrapper(super().get_compile_result(signature))


class Kernel(CPUDispatcher):
    """A kernel as Python calls it: the machine code of `helper`, with entry points, cached."""

    overloads: Any
    _cache: Any
    _compiler: Any

    def __init__(self, py_func: Any, locals: Any, targetoptions: dict[str, Any]) -> None:
        super().__init__(py_func, locals, targetoptions)
        # A generator needs Numba's own wrappers.
        if not isgeneratorfunction(py_func):
            self._compiler.compile = self._compile_entry_points

    @cached_property
    def helper(self) -> Any:
        # Python resumes a generator through its wrapper, even one that another kernel returns.
        wrappers = {"no_cpython_wrapper": not isgeneratorfunction(self.py_func)}
        options = self.targetoptions | wrappers | {"no_cfunc_wrapper": True}
        return _Helper(self.py_func, self.locals, options, KernelCompiler)

    @property
    def _numba_type_(self) -> Any:
        return self.helper._numba_type_

    def get_compile_result(self, signature: Any) -> Any:
        return self.helper.get_compile_result(signature)

    @global_compiler_lock
    def compile(self, signature: Any) -> Any:
        argument_types = tuple(sigutils.normalize_signature(signature)[0])
        if argument_types in self.overloads:
            return self.overloads[argument_types].entry_point
        if isinstance(self._cache, NullCache):
            # Code typed at a prompt has no file, and there may be no writable directory.
            with suppress(RuntimeError):
                self._cache = KernelCache(self.py_func)
        with lock_compilation(self._cache, argument_types):
            return super().compile(argument_types)

    def compile_helper(self, argument_types: tuple[Any, ...]) -> Any:
        with defer_machine_code():
            self.helper.compile(argument_types)
        return self.helper.overloads[argument_types]

    def _compile_entry_points(self, argument_types: tuple[Any, ...], return_type: None) -> Any:
        return link_entry_points(self.compile_helper(argument_types))


@cache
def convert_to_kernel(function: Any) -> Kernel:
    """Give a function that Numba's own `njit` decorates the entry points of a kernel."""
    if isinstance(function, Kernel):
        return function
    return Kernel(function.py_func, function.locals, function.targetoptions)
