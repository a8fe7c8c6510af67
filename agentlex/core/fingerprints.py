"""A checksum of what code does: its bytecode, its constants, and those of the helpers it calls."""

import hashlib
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_CONSTANTS = (bool, int, float, str, bytes, type(None), np.generic, np.dtype)


def compute_fingerprint(code: type | FunctionType) -> str:
    """Helpers count if they are compiled, or defined in the same module."""
    return hashlib.sha256(repr(list(_iter_parts(code, set()))).encode()).hexdigest()


def _iter_parts(value: Any, visited: set[int]) -> Iterator[Any]:
    value = unwrap_function(value)
    if isinstance(value, _CONSTANTS):
        yield value
    elif isinstance(value, frozenset):
        yield sorted(map(repr, value))
    elif isinstance(value, tuple):
        yield [list(_iter_parts(item, visited)) for item in value]
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield value.shape, hashlib.sha256(value.tobytes()).digest()
    elif isinstance(value, CodeType):
        yield value.co_code, value.co_names, *_iter_parts(value.co_consts, visited)
    elif isinstance(value, type | FunctionType) and id(value) not in visited:
        visited.add(id(value))
        for member in _iter_members(value):
            yield from _iter_parts(member, visited)


def _iter_members(owner: type | FunctionType) -> Iterator[Any]:
    if isinstance(owner, type):
        yield from (item for item in vars(owner).items() if not item[0].startswith("__"))
        return
    yield owner.__code__, owner.__defaults__
    names = list(iter_names(owner.__code__))
    used = [cell.cell_contents for cell in owner.__closure__ or ()]
    used += [owner.__globals__[name] for name in names if name in owner.__globals__]
    for module in [value for value in used if isinstance(value, ModuleType) and value is not np]:
        used += [getattr(module, name, None) for name in names]
    for value in used:
        foreign = isinstance(value, type | FunctionType) and value.__module__ != owner.__module__
        yield getattr(value, "_fields", None) if foreign else value


def unwrap_function(value: Any) -> Any:
    """Look through Numba's dispatchers, and through methods and properties."""
    if isinstance(value, type | ModuleType) or not (callable(value) or hasattr(value, "__get__")):
        return value
    for inner in ("py_func", "__func__", "__wrapped__", "fget", "func"):
        value = getattr(value, inner, value)
    return value


def iter_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from iter_names(constant)
