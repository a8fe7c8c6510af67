"""The decorators of kernels. They are Numba's `njit`, with less to compile and a safer cache."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from threading import get_ident
from types import FunctionType
from typing import Any

from numba import config
from numba.core import event

from agentlex.core.compilation.dispatcher import Kernel

_OPTIONS = {"nopython": True, "error_model": "numpy"}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use, and keep the machine code until it or a helper changes.

    Division follows NumPy: by zero it gives infinity or NaN, and raises nothing.
    """
    return _create_kernel(function, _OPTIONS)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a small helper into the kernels that call it, so that the call costs nothing."""
    return _create_kernel(function, _OPTIONS | {"forceinline": True})


def _create_kernel(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    if not isinstance(function, FunctionType):
        raise TypeError(f"A kernel must be an undecorated function, not {function!r}.")
    return function if config.DISABLE_JIT else Kernel(function, {}, options)  # type: ignore[attr-defined]


def call_before_compiling(callback: Callable[[], None]) -> AbstractContextManager[Any]:
    """In this context, call `callback` whenever this thread starts to compile a function."""
    thread = get_ident()

    class Listener(event.Listener):
        def on_start(self, compilation: Any) -> None:
            if get_ident() == thread:
                callback()

        def on_end(self, compilation: Any) -> None:
            pass

    return event.install_listener("numba:compile", Listener())
