"""Versions and checksums of plugins' code, so that edited code is never mixed into old results."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from importlib import metadata
from pathlib import Path

from agentlex.core.fingerprints import compute_fingerprint
from agentlex.registry.discovery import BASES
from agentlex.registry.plugin_files import find_local_dependencies, list_python_files
from agentlex.scenario.resolved import Scenario


def describe_plugins(scenario: Scenario) -> dict[str, dict[str, str | None]]:
    classes: dict[str, type] = {"framework": Scenario}
    for plugin in scenario.list_plugins():
        kind = next(kind for kind, base in BASES.items() if issubclass(plugin, base))
        classes[f"{kind} {vars(plugin)['name']}"] = plugin
    directories = {path if path.is_dir() else path.parent for path in scenario.plugin_paths}
    hash_source = cache(_hash_source)
    return {
        name: {
            "version": _read_versions().get(plugin.__module__.partition(".")[0]),
            "checksum": _hash_plugin(plugin, directories, hash_source),
        }
        for name, plugin in classes.items()
    }


@cache
def _read_versions() -> dict[str, str]:
    """Return the version of each top-level package that has plugins."""
    entries = metadata.entry_points(group="agentlex")
    versions = {each.module.partition(".")[0]: each.dist.version for each in entries if each.dist}
    return versions | {"agentlex": metadata.version("agentlex")}


def _hash_plugin(plugin: type, directories: set[Path], hash_source: Callable[[Path], str]) -> str:
    """Cover the class, its bases, and what their files import from a plugin directory."""
    checksums = set()
    # The framework's own code has an entry to itself.
    bases = (base for base in plugin.__mro__[1:-1] if not base.__module__.startswith("agentlex."))
    for owner in (plugin, *bases):
        package = owner.__module__.partition(".")[0]
        file = getattr(sys.modules.get(package), "__file__", None)
        if package == "__main__" or file is None or not Path(file).exists():
            checksums.add(compute_fingerprint(owner))
        else:
            source = Path(file).parent if hasattr(sys.modules[package], "__path__") else Path(file)
            checksums.update(map(hash_source, find_local_dependencies(source, directories)))
    return hashlib.sha256("".join(sorted(checksums)).encode()).hexdigest()


def _hash_source(source: Path) -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, list_python_files(source)))).hexdigest()
