"""Calls a driver: a compiled loop of the framework's that calls a strategy's `learn` by address."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np
from numba import typeof, types
from numba.extending import is_jitted

from agentlex.core.compilation import kernel
from agentlex.core.compilation.entry_points import convert_to_references
from agentlex.kernels.native import call_kernel, compile_to_address

_entry_points: dict[Hashable, Callable[..., Any]] = {}


def call_driver(driver: Any, learn: Any, arguments: tuple[Any, ...], *others: Any) -> None:
    """Call the kernel `driver(learn, *arguments, *others)`. `learn` may be a `weigh`.

    `arguments` are those of `learn`, in which `state` and `params` precede the last. The driver
    may only pass `learn`, `state` and `params` on to `call_kernel`. It must always get the same
    types of `others`.
    """
    if not is_jitted(driver):
        driver(learn, *arguments, *others)
        return
    # Looking up every argument's type would cost more than most calls do.
    key = (
        driver,
        learn,
        get_type_key(arguments[-3]),
        arguments[-2].dtype,
        get_type_key(arguments[-1]),
    )
    if key not in _entry_points:
        own_types, other_types = tuple(map(typeof, arguments)), tuple(map(typeof, others))
        # As addresses, `state` and `params` have one type, so all strategies share the driver.
        address = types.int64
        signature = address, *own_types[:-3], address, address, own_types[-1], *other_types
        addresses = (
            compile_to_address(driver, signature)[0],
            compile_to_address(learn, own_types)[0],
        )
        references = types.Tuple(convert_to_references((*own_types, *other_types), False))
        call = _call_address.compile((address, address, references))
        _entry_points[key] = partial(call, *addresses)
    _entry_points[key]((*arguments, *others))


@kernel
def _call_address(driver: int, learn: int, arguments: tuple[Any, ...]) -> None:
    call_kernel(driver, (learn, *arguments))


def get_type_key(state: Any) -> Hashable:
    """Return a key that determines the Numba type of `state`, faster than `typeof` does."""
    if isinstance(state, tuple):
        return type(state), *map(get_type_key, state)
    if isinstance(state, np.ndarray):
        return state.dtype, state.ndim, state.flags.num
    return typeof(state)
