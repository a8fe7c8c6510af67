"""Detects state that learners share: class attributes, default arguments and global variables."""

import random
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from copy import deepcopy
from functools import cache, lru_cache
from importlib import metadata
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from agentlex.core.fingerprints import iter_names, unwrap_function
from agentlex.errors import InputError

type _Slot = tuple[str, Any, str]
"""A label, an object, and the name of its attribute that may hold state."""
type _Values = Iterable[tuple[_Slot, Any]]
type Probe = Callable[[bool], Any]
"""Runs a learner that is in no cohort, briefly if the argument is True, and returns its outcome."""

_MUTABLE_TYPES = (list, dict, set, deque, random.Random, np.random.Generator)


class SharedStateError(InputError):
    """One learner changes what the next one does, so no result of the run is valid."""


class SharedStateGuard:
    """A snapshot of what the plugins' instances can all reach, taken before a learner runs."""

    def __init__(self, plugins: Iterable[type], instances: Iterable[object] = ()) -> None:
        visited: set[int] = set()
        self._plugins = plugins = list(plugins)
        slots = [slot for plugin in plugins for slot in _iter_slots(plugin, visited)]
        slots += [
            (f"the attribute {name} of {type(instance).__name__}", instance, name)
            for instance in instances
            if _is_plugin_code(type(instance))
            for name, value in vars(instance).items()
            if isinstance(value, list | dict | set | int | float | Iterator)
            or hasattr(value, "random")
        ]
        self._snapshot: dict[tuple[int, str], tuple[_Slot, Any, bytes]] = {}
        for slot in slots:
            _, owner, name = slot
            key = id(vars(owner) if isinstance(owner, _Scope) else owner), name
            # What cannot be copied, such as a lock or an open file, is no learner's memory.
            with suppress(Exception):
                if key not in self._snapshot:
                    value = getattr(owner, name)
                    self._snapshot[key] = slot, deepcopy(value), cloudpickle.dumps(value)

    def find_changes(self) -> list[tuple[_Slot, Any]]:
        """Return each slot whose contents have changed, with its value in the snapshot."""
        changes = []
        for slot, initial, pickled in self._snapshot.values():
            with suppress(Exception):
                if cloudpickle.dumps(getattr(*slot[1:])) != pickled:
                    changes.append((slot, initial))
        return changes

    def record(self, run_probe: Probe) -> None:
        """Run a short probe learner before the first real one."""
        self._first_outcome = self.run_isolated(run_probe, is_short=True)

    def verify(self, run_probe: Probe) -> None:
        """Raise `SharedStateError` if the learners run since `record` have altered the probe's.

        That finds state of any shape. State in the snapshot is also tried with a whole learner. A
        cache or a log changes too, and passes because the result is the same without it.
        """
        changes = self.find_changes()
        for is_short in (True, False) if changes else (True,):
            expected = (
                self._first_outcome if is_short else self.run_isolated(run_probe, False, changes)
            )
            outcome = self.run_isolated(run_probe, is_short)
            if outcome == expected:
                continue
            if any(map(uses_global_randomness, self._plugins)) and outcome != self.run_isolated(
                run_probe, is_short
            ):
                # An unseeded generator changes every run, so nothing can be concluded.
                return
            _assign_slots(changes)
            shared = " and ".join(slot[0] for slot, _ in changes)
            names = ", ".join(plugin.__name__ for plugin in self._plugins)
            raise SharedStateError(
                f"All learners share {shared or f'some state, or a clock, in {names}'}, so each "
                "one changes the next one's result. Create a learner's memory in start(), as an "
                "attribute of self, or for an environment as a local variable of input()."
            )

    def run_isolated(self, run_probe: Probe, is_short: bool, values: _Values = ()) -> Any:
        """Run the probe on copies of the state, with `values` assigned, and leave no trace."""
        current = [(slot, getattr(*slot[1:])) for slot, _, _ in self._snapshot.values()]
        copied = [entry for entry in current if isinstance(entry[1], _MUTABLE_TYPES)]
        slots, contents = zip(*copied, *values, strict=True) if copied or values else ((), ())
        python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
        try:
            _assign_slots(zip(slots, deepcopy(contents), strict=True))
            random.seed(0)
            np.random.seed(0)  # noqa: NPY002
            return run_probe(is_short)
        finally:
            _assign_slots(current)
            random.setstate(python_state)
            np.random.set_state(numpy_state)  # noqa: NPY002


def is_built_in(plugin: type) -> bool:
    """Whether agentlex ships the class, in which case its tests show that it shares nothing."""
    return plugin.__module__.partition(".")[0] in _list_built_in_packages()


@cache
def _list_built_in_packages() -> set[str]:
    entries = metadata.distribution("agentlex").entry_points.select(group="agentlex")
    return {"agentlex", *(entry.module for entry in entries)}


@lru_cache(maxsize=64)
def uses_global_randomness(plugin: type) -> bool:
    """Whether its code names `random` or `np.random`, which statistics must allow for."""
    for _, owner, name in _iter_slots(plugin, set()):
        if name == "__defaults__":
            names = set(iter_names(owner.__code__))
            for value in (owner.__globals__.get(each) for each in names):
                if (
                    value is random
                    or value is np.random.default_rng
                    or value is np.random
                    or (value is np and "random" in names)
                    or isinstance(
                        getattr(value, "__self__", None), random.Random | np.random.RandomState
                    )
                ):
                    return True
    return False


def _assign_slots(values: _Values) -> None:
    for (_, owner, name), value in values:
        if getattr(owner, name) is not value:
            setattr(owner, name, value)


def _is_plugin_code(code: type | FunctionType | ModuleType) -> bool:
    name = code.__name__ if isinstance(code, ModuleType) else code.__module__ or ""
    package = name.partition(".")[0]
    if package.startswith("agentlex"):
        return package != "agentlex"
    file = getattr(sys.modules.get(package), "__dict__", {}).get("__file__") or ""
    return package not in sys.stdlib_module_names and "site-packages" not in file


def _iter_slots(code: type | FunctionType, visited: set[int]) -> Iterator[_Slot]:
    """Yield the slots of a class or function, and of the plugin code that it refers to."""
    if id(code) in visited:
        return
    visited.add(id(code))
    for slot in _list_class_slots(code) if isinstance(code, type) else _list_function_slots(code):
        _, owner, name = slot
        value = unwrap_function(
            vars(owner)[name] if isinstance(owner, type) else getattr(*slot[1:])
        )
        if not isinstance(value, type | FunctionType | ModuleType):
            yield slot
        elif not isinstance(value, ModuleType) and (
            _is_plugin_code(value) or value.__module__ == code.__module__
        ):
            yield from _iter_slots(value, visited)


def _list_class_slots(cls: type) -> list[_Slot]:
    return [
        (f"the class attribute {owner.__name__}.{name}", owner, name)
        for owner in cls.__mro__[:-1]
        if owner.__module__.partition(".")[0] not in ("agentlex", *sys.stdlib_module_names)
        for name in vars(owner)
        if name != "parameters" and (name == "__init__" or not name.startswith("__"))
    ]


def _list_function_slots(function: FunctionType) -> list[_Slot]:
    label = f"a default argument of {function.__qualname__}"
    slots: list[_Slot] = [(label, function, name) for name in ("__defaults__", "__kwdefaults__")]
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    for name, cell in cells:
        with suppress(ValueError):  # The variable is unassigned.
            cell.cell_contents  # noqa: B018
            slots.append((f"the variable {name}", cell, "cell_contents"))
    names = set(iter_names(function.__code__))
    scopes: list[Any] = [_Scope(function.__globals__)]
    used = [vars(scopes[0])[name] for name in names & vars(scopes[0]).keys()]
    scopes += [value for value in used if isinstance(value, ModuleType) and _is_plugin_code(value)]
    return slots + [
        (f"the global variable {name}", scope, name)
        for scope in scopes
        for name in sorted(names & vars(scope).keys())
    ]


class _Scope:
    """Attribute access to a function's globals, which in a notebook or worker have no module."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.__dict__ = namespace
