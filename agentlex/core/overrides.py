"""Keeps a by-name method and its integer-coded counterpart in step, whichever is overridden."""

from collections.abc import Callable
from functools import wraps
from typing import Any

type Derivation = Callable[[Any], Any]
"""Given one method of a pair, it returns the other."""


def is_more_derived(cls: type, name: str, other_name: str) -> bool:
    """Whether `cls` takes `name` from a class that precedes the one that defines `other_name`."""
    for owner in cls.__mro__:
        if other_name in vars(owner):
            return False
        if name in vars(owner):
            return True
    return False


def pair_methods(
    cls: type,
    named: str,
    coded: str,
    derive_named: Derivation,
    derive_coded: Derivation,
    is_extension: bool,
) -> None:
    """Give `cls` the counterpart of the method that it overrides.

    `is_extension` says that a parent already implements the pair.
    """
    if is_more_derived(cls, coded, named):
        # A mixin may define `coded`; with both on `cls`, `named` is not mistaken for an override.
        setattr(cls, coded, getattr(cls, coded))
        setattr(cls, named, derive_named(_track_calls(getattr(cls, coded), named, False)))
    elif is_more_derived(cls, named, coded):
        override_coded_method(cls, named, coded, derive_coded)
    elif is_extension and named in vars(cls) and coded not in vars(cls)[named].__code__.co_names:
        raise TypeError(
            f"{cls.__name__} overrides both {named} and {coded}, and a run would call only "
            f"{coded}. Keep one, or put each in a subclass of its own."
        )


def override_coded_method(cls: type, named: str, coded: str, derive_coded: Derivation) -> None:
    """Route `coded` through the override of `named`.

    Called from within that override, `coded` means the inherited method, not the override again.
    """
    inherited = getattr(cls, coded)
    derived = _track_calls(derive_coded(getattr(cls, named)), named, True)

    def call(self: Any, *arguments: Any) -> Any:
        return (inherited if self._running_overrides.get(named) else derived)(self, *arguments)

    setattr(cls, coded, call)
    setattr(cls, named, wraps(getattr(cls, named))(_track_calls(getattr(cls, named), named, True)))


def _track_calls(method: Any, named: str, is_running: bool) -> Any:
    """Record, while `method` runs, whether its calls come from an override of `named`."""

    def call(self: Any, *arguments: Any, **keywords: Any) -> Any:
        was_running = self._running_overrides.get(named, False)
        self._running_overrides[named] = is_running
        try:
            return method(self, *arguments, **keywords)
        finally:
            self._running_overrides[named] = was_running

    return call
