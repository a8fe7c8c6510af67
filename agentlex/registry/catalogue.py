"""What is installed, with its parameters, as one table."""

import inspect
import sys
import tomllib
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

import pandas as pd

from agentlex.core.parameters import Configurable
from agentlex.core.phenomenon import Phenomenon
from agentlex.core.scenes import Scenes
from agentlex.core.shared_state import is_built_in
from agentlex.core.strategy import Strategy
from agentlex.errors import InputError
from agentlex.io.text import read_text
from agentlex.registry.about import About
from agentlex.registry.discovery import KINDS, Plugin, Registry

type _Row = dict[str, Any]

_EMPTY_ROW: _Row = {"kind": "", "name": "", "parameter": "", "default": None} | dict.fromkeys(
    ["allowed", "description", "details", "group", "needs", "duration"], ""
)


def catalogue(plugins: Registry | Iterable[Plugin] | Plugin = ()) -> pd.DataFrame:
    """Return a row for each plugin and scenario, then one for each of its parameters.

    `details` has the rest of a plugin's docstring, or of a scenario's file. `group` is a strategy's
    family or a scenario's topic, and `needs` the input or the data set that it requires.
    """
    registry = plugins if isinstance(plugins, Registry) else Registry(plugins)
    rows = [
        _EMPTY_ROW | {"kind": kind, "name": name} | row
        for kind in KINDS
        for name, item in registry.get_all(kind).items()
        for row in ([_describe_scenario(item)] if kind == "scenario" else _iter_plugin_rows(item))
    ]
    return pd.DataFrame(rows, columns=[*_EMPTY_ROW, "is_user_plugin"], dtype=object)


def _iter_plugin_rows(plugin: type[Configurable]) -> Iterator[_Row]:
    shared: _Row = {"is_user_plugin": not is_built_in(plugin)}
    details = inspect.cleandoc(plugin.__doc__ or "").partition("\n\n")[2]
    if issubclass(plugin, Phenomenon):
        details = "\n\n".join(filter(None, [details, *_describe_phenomenon(plugin)]))
    if issubclass(plugin, Strategy):
        shared |= {"group": _describe_family(plugin), "needs": _describe_input(plugin)}
    yield shared | {"description": plugin.get_summary(), "details": details}
    for key, declared in plugin.parameters.items():
        yield shared | {
            "parameter": key,
            "default": declared.default,
            "allowed": declared.expects,
            "description": declared.description,
        }


def _describe_family(strategy: type[Strategy]) -> str:
    """A family is a top-level package or file, and the first line of its docstring names it."""
    module = sys.modules.get(strategy.__module__.partition(".")[0])
    docstring = module and inspect.getdoc(module)
    return docstring.partition("\n")[0] if docstring else ""


def _describe_input(strategy: type[Strategy]) -> str:
    if strategy.observes is not Scenes:
        return strategy.observes.__name__.lower()
    return "tags" if strategy.needs_categories else ""


def _describe_phenomenon(phenomenon: type[Phenomenon]) -> Iterator[str]:
    yield phenomenon.design and f"Design: {phenomenon.design}"
    for contrast in phenomenon.contrasts:
        scores = " (people: {:.2f} and {:.2f})".format(*contrast.people) if contrast.people else ""
        yield f"Contrast: {contrast.label}{scores}"
    yield phenomenon.source and f"Source: {phenomenon.source}"


def _describe_scenario(path: Path) -> _Row:
    text = read_text(path)
    lines = text.split("\n")
    comment = [line[2:] for line in takewhile(lambda line: line.startswith("# "), lines)]
    try:
        about = About(**tomllib.loads(text).get("about", {}))
    except InputError, ValueError, TypeError, RecursionError:
        about = About()  # `load_scenario` reports the error when this scenario is used.
    return {
        "description": " ".join(comment),
        "details": "\n".join(lines[len(comment) :]).strip(),
        "group": about.topic,
        "needs": about.data,
        "duration": about.duration,
        "is_user_plugin": False,
    }
