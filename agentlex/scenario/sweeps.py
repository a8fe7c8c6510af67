"""Expands a sweep into the combinations of its values."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from typing import Any

from agentlex.core.parameters import ParameterError
from agentlex.scenario.sections import SECTIONS

MAX_COHORTS = 10_000
_SWEPT_SECTIONS = ("environment", "params", "group", *SECTIONS)
_EXAMPLE = "environment.noise = [0.0, 0.2] or params.smoothing = [1e-5, 1e-3]"


def read_sweep(table: Mapping[str, Any] | None) -> dict[str, list[Any]]:
    """Return the values to try, by keys such as `environment.noise`."""
    if table is None:
        return {}
    axes = dict(_flatten_keys(table))
    if not axes:
        raise ParameterError("sweep", f"it is empty. Remove it, or add {_EXAMPLE}.")
    for key, values in axes.items():
        section, _, name = key.partition(".")
        if key != "learners" and (section not in _SWEPT_SECTIONS or not name):
            raise ParameterError(f"sweep.{key}", f"unknown key. Write it as {_EXAMPLE}.")
        if not isinstance(values, list) or not values:
            raise ParameterError(f"sweep.{key}", "there is nothing to try. Give a list of values.")
        if len(set(map(str, values))) < len(values):
            raise ParameterError(f"sweep.{key}", "a value is repeated. List each once.")
    return axes


def list_swept_keys(table: object) -> list[str]:
    return [key for key, _ in _flatten_keys(table)] if isinstance(table, dict) else []


def iter_combinations(axes: Mapping[str, list[Any]]) -> Iterator[dict[str, Any]]:
    if math.prod(map(len, axes.values())) > MAX_COHORTS:
        raise ParameterError("sweep", f"it makes over {MAX_COHORTS:,} cohorts. Try fewer values.")
    return (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))


def get_section(point: Mapping[str, Any], section: str) -> dict[str, Any]:
    """Return the values that a combination gives to one table, such as `environment`."""
    prefix = f"{section}."
    return {key.removeprefix(prefix): point[key] for key in point if key.startswith(prefix)}


def format_cohort_name(family: str, point: Mapping[str, Any]) -> str:
    settings = ((key.partition(".")[2] or key, value) for key, value in point.items())
    return f"{family} ({_format_settings(settings)})" if point else family


def format_value(value: Any) -> str:
    """Write a table whose first value is text as a call: `barabasi_albert_graph(m=3)`."""
    if not isinstance(value, dict):
        return str(value)
    items = list(value.items())
    name = items.pop(0)[1] if items and isinstance(items[0][1], str) else ""
    return f"{name}({_format_settings(items)})" if items or not name else name


def _format_settings(items: Iterable[tuple[str, Any]]) -> str:
    return ", ".join(f"{key}={format_value(value)}" for key, value in items)


def _flatten_keys(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict) and value:
            yield from _flatten_keys(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
