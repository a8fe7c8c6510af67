"""Importing the packages that only an extra installs."""

import re
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
lazy from importlib import metadata

from agentlex.errors import AgentlexError
from agentlex.io.sources import get_data_directory


def import_data_extra(name: str) -> ModuleType:
    """Import a module, or raise an error that says how to install it."""
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise _build_error("data", error.name) from None


def require_extra(extra: str, *packages: str) -> None:
    """Raise an error that says how to install `extra`, unless `packages` can be imported."""
    for package in packages:
        if not find_spec(package):
            raise _build_error(extra, package)


def _build_error(extra: str, package: str | None) -> AgentlexError:
    """Name the extra's requirements, since a user may have no clone to install the extra from."""
    declared = (each.partition(";") for each in metadata.requires("agentlex") or ())
    requirements = [
        f'"{requirement.strip()}"'
        for requirement, _, marker in declared
        if re.search(rf"extra == .{extra}\b", marker)
    ]
    return AgentlexError(
        f'This needs the package {package}, of the extra "{extra}". '
        f"Install it with: pip install {' '.join(requirements) or package}"
    )


def import_nltk() -> ModuleType:
    """Import NLTK, and have it look in the data directory before its default paths."""
    nltk = import_data_extra("nltk")
    directory = str(get_data_directory().absolute() / "nltk_data")
    if directory not in nltk.data.path:
        nltk.data.path.insert(0, directory)
    return nltk
