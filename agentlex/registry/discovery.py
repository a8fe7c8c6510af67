"""Finds strategies, environments, measures, phenomena and scenarios through pluggy."""

import importlib
import inspect
import pkgutil
import re
import sys
import traceback
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import redirect_stdout
from contextvars import ContextVar
from functools import lru_cache, partial
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from types import LazyImportType, ModuleType
from typing import Any, Literal

import pluggy

from agentlex import environments, measures
from agentlex.core import hooks
from agentlex.core.environment import Environment
from agentlex.core.measure import Measure
from agentlex.core.parameters import ParameterError
from agentlex.core.phenomenon import Phenomenon, validate_contrasts
from agentlex.core.strategy import Strategy
from agentlex.errors import InputError, suggest_name
from agentlex.registry.plugin_files import find_plugin_files, import_file, import_recording_files

Kind = Literal["strategy", "environment", "measure", "phenomenon", "scenario"]
Plugin = str | Path | ModuleType | type
"""A directory of plugin files, one such file, a module, or a class."""

_HOOKS: dict[Kind, str] = {
    "strategy": "agentlex_strategies",
    "environment": "agentlex_environments",
    "measure": "agentlex_measures",
    "phenomenon": "agentlex_phenomena",
    "scenario": "agentlex_scenarios",
}
KINDS = tuple(_HOOKS)
BASES: dict[Kind, type] = {
    "strategy": Strategy,
    "environment": Environment,
    "measure": Measure,
    "phenomenon": Phenomenon,
}
_MISSING_NAME = 'needs a name of its own. Add name = "my-name" to it.'
_is_loading = ContextVar("loading", default=False)
_PACKAGE = Path(__file__).parents[1]


class _BundledScenarios:
    @hooks.hookimpl
    def agentlex_scenarios(self) -> list[Path]:
        # A wheel has them inside the package, and a checkout beside it.
        inside = _PACKAGE / "scenarios"
        return sorted((inside if inside.is_dir() else _PACKAGE.parent / "scenarios").glob("*.toml"))


class Registry:
    """Everything installed, and the given plugins. A broken plugin only adds to `problems`."""

    def __init__(self, plugins: Iterable[Plugin] | Plugin = ()) -> None:
        if _is_loading.get():
            raise RuntimeError(
                'it uses agentlex while it is imported. Put that under if __name__ == "__main__":'
            )
        self.plugins = [plugins] if isinstance(plugins, Plugin) else list(plugins)
        self.problems: list[str] = []
        self.report_hooks: list[Callable[[], Any]] = []
        """Each plugin's `agentlex_report_sections`, uncalled, as sections import Matplotlib."""
        self._found: dict[Kind, dict[str, Any]] = {kind: {} for kind in _HOOKS}
        self._owners: dict[tuple[Kind, str], str] = {}
        self._clashes: dict[tuple[Kind, str], str] = {}
        self._nameless: list[type] = []
        self._add("agentlex", _BundledScenarios)
        for package in (environments, measures):
            for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
                self._add(module.name, partial(importlib.import_module, module.name))
        entries = _list_entry_points()
        for entry in entries:
            self._add(entry.value, partial(import_recording_files, entry.load, entry.module))
        self._installed = {entry.value.partition(":")[0].partition(".")[0] for entry in entries}
        for plugin in self.plugins:
            self._load(plugin)

    @property
    def paths(self) -> list[Path]:
        """The plugins that were given as files or directories."""
        return [Path(p).expanduser().resolve() for p in self.plugins if isinstance(p, str | Path)]

    def get_all(self, kind: Kind) -> dict[str, Any]:
        """Return the classes of one kind, or the scenario files, by name."""
        return dict(sorted(self._found[kind].items()))

    def get(self, kind: Kind, name: str) -> Any:
        """Return one of `get_all(kind)`, or raise `InputError`."""
        if clash := self.find_clash(kind, name):
            raise InputError(clash)
        if name not in self._found[kind]:
            hint = suggest_name(name, self._found[kind])
            if kind != "scenario" and not self.plugins:
                hint += " For one in a file of your own, pass --plugins with its directory."
            raise InputError(
                f"there is no {kind} called {name!r}. {hint}{self.describe_problems()}"
            )
        return self._found[kind][name]

    def create_plugins(self, kind: Kind, key: str, entries: Iterable[Any] | None) -> list[Any]:
        """Return an instance for each name, class or table that a scenario lists under `key`.

        With None, there is one of every plugin of this kind, in the order of registration.
        """
        instances: dict[str, Any] = {}
        for entry in list(self._found[kind]) if entries is None else entries:
            table = dict(entry) if isinstance(entry, dict) else {"name": entry}
            plugin = self.resolve_name(kind, key, table.pop("name", None))
            if plugin.name in instances:
                raise ParameterError(key, f"{plugin.name} is listed twice. List it once.")
            try:
                instances[plugin.name] = plugin(**table)
            except ParameterError as error:
                raise ParameterError(f"{key}.{plugin.name}.{error.key}", error.problem) from None
        return list(instances.values())

    def resolve_name(self, kind: Kind, key: str, name: Any) -> Any:
        """Return the class that a scenario names or holds under `key`, or raise an error there."""
        try:
            if isinstance(name, type):
                return self.include(kind, name)
            if not isinstance(name, str):
                known = ", ".join(self.get_all(kind))
                raise InputError(f"the {kind}'s name is missing. Give one of {known}, in quotes.")
            return self.get(kind, name)
        except InputError as error:
            raise ParameterError(key, str(error)) from None

    def find_clash(self, kind: Kind, name: str) -> str | None:
        """Say which plugins take this name, if several do."""
        return self._clashes.get((kind, name))

    def describe_problems(self) -> str:
        """Return a line for each reason why something may be missing."""
        unused = [found for found in self._nameless if not found.__subclasses__()]
        nameless = (f"The class {found.__name__} {_MISSING_NAME}" for found in unused)
        return "".join(f"\n{line}" for line in (*self.problems, *nameless))

    def include(self, kind: Kind, plugin: type) -> Any:
        """Register a class that a scenario holds instead of a name, and return it."""
        if not issubclass(plugin, BASES[kind]):
            base = BASES[kind].__name__
            raise InputError(f"{plugin.__name__} is no {kind}. Derive it from agentlex.{base}.")
        if not vars(plugin).get("name"):
            raise InputError(f"the class {plugin.__name__} {_MISSING_NAME}")
        self._load(plugin)
        return self.get(kind, vars(plugin)["name"])

    def add(self, plugin: Plugin) -> list[tuple[Kind, Any]]:
        """Load one more plugin, and return all that it offers, even under a name that is taken."""
        self.plugins.append(plugin)
        return self._load(plugin)

    def _load(self, plugin: Plugin) -> list[tuple[Kind, Any]]:
        if isinstance(plugin, ModuleType | type):
            return self._add(plugin.__name__, lambda: plugin)
        if not isinstance(plugin, str | Path):
            raise InputError(
                f"{plugin!r:.80} is no plugin. Give a class, module, file or directory."
            )
        files = find_plugin_files(Path(plugin), self._installed)
        return [item for file in files for item in self._add(str(file), partial(import_file, file))]

    def _add(self, label: str, load: Callable[[], Any]) -> list[tuple[Kind, Any]]:
        try:
            # Standard output may be a table that is being piped.
            with _is_loading.set(True), redirect_stdout(sys.stderr):
                offered = self._list_offers(load())
        except (Exception, SystemExit) as error:
            self.problems.append(f"The plugin {label} failed to load: {_format_error(error)}")
            return []
        for kind, item in offered:
            self._register(kind, item, label)
        return offered

    def _list_offers(self, plugin: Any) -> list[tuple[Kind, Any]]:
        hooked: dict[Kind, list[Any]] = {}
        if isinstance(plugin, type):
            if not issubclass(plugin, tuple(BASES.values())):
                raise TypeError(
                    "it is no strategy, environment, measure or phenomenon. Derive it from one."
                )
            classes = [plugin]
        else:
            hooked = self._call_hooks(plugin) if _may_have_hooks(plugin) else {}
            # A hook decides for its own kind, and the other kinds' classes are found as usual.
            decided = tuple(base for kind, base in BASES.items() if kind in hooked)
            own = [found for found in _list_own_classes(plugin) if not issubclass(found, decided)]
            if not getattr(plugin, "__name__", "").startswith("agentlex."):
                self._nameless += [found for found in own if not vars(found).get("name")]
            classes = [found for found in dict.fromkeys(own) if vars(found).get("name")]
        offers = {
            kind: [found for found in classes if issubclass(found, base)]
            for kind, base in BASES.items()
        } | hooked
        return [(kind, _validate_offer(kind, item)) for kind in offers for item in offers[kind]]

    def _call_hooks(self, plugin: Any) -> dict[Kind, list[Any]]:
        """Return what the plugin offers of each kind that it has a hook for."""
        # A manager for each plugin, so that one that fails takes no other with it.
        manager = pluggy.PluginManager("agentlex")
        manager.add_hookspecs(hooks)
        manager.register(plugin)
        manager.check_pending()
        implementations = manager.hook.agentlex_report_sections.get_hookimpls()
        self.report_hooks += [each.function for each in implementations]
        callers = {kind: getattr(manager.hook, name) for kind, name in _HOOKS.items()}
        return {
            kind: [item for items in caller() for item in items]
            for kind, caller in callers.items()
            if caller.get_hookimpls()
        }

    def _register(self, kind: Kind, item: Any, label: str) -> None:
        name = item.stem if kind == "scenario" else item.name
        owner = self._owners.setdefault((kind, name), label)
        known = self._found[kind].setdefault(name, item)
        if known == item or _is_same_definition(known, item):
            self._found[kind][name] = item
            return
        problem = f"The plugin {label} takes the {kind} name {name!r}, as {owner} does."
        if owner == label:
            problem = f"The plugin {label} gives the {kind} name {name!r} twice."
        self._clashes[kind, name] = f"{problem} Rename or remove one."
        if self._clashes[kind, name] not in self.problems:
            self.problems.append(self._clashes[kind, name])


def _list_entry_points() -> EntryPoints:
    """Installing or removing a distribution changes the modification time of its directory."""
    directories = [Path(entry).absolute() for entry in sys.path]
    return _read_entry_points(tuple((d, d.stat().st_mtime_ns) for d in directories if d.exists()))


@lru_cache(maxsize=1)
def _read_entry_points(cache_key: Hashable) -> EntryPoints:
    return entry_points(group="agentlex")


def _may_have_hooks(plugin: Any) -> bool:
    """Few modules have any, and pluggy would resolve their lazy imports to find out."""
    return not isinstance(plugin, ModuleType) or any(
        inspect.isroutine(value) and hasattr(value, "agentlex_impl")
        for value in _resolve_attributes(plugin)
    )


def _list_own_classes(plugin: Any) -> list[type]:
    """The classes that a module defines, or that a package imports from its own modules."""
    if not isinstance(plugin, ModuleType):
        return []
    return [
        found
        for found in _resolve_attributes(plugin)
        if inspect.isclass(found)
        and issubclass(found, tuple(BASES.values()))
        and f"{found.__module__}.".startswith(f"{plugin.__name__}.")
    ]


def _resolve_attributes(module: ModuleType) -> Iterator[Any]:
    """What a package imports lazily from its own modules is imported now, and nothing else."""
    for name, value in list(vars(module).items()):
        if not isinstance(value, LazyImportType):
            yield value
        elif re.search(rf"'(\.|{re.escape(module.__name__)}\.)", repr(value)):
            yield getattr(module, name)


def _validate_offer(kind: Kind, item: Any) -> Any:
    if kind == "scenario":
        if not Path(item).is_file():
            raise FileNotFoundError(f"its scenario {item} is missing.")
        return Path(item).resolve()
    if not (inspect.isclass(item) and issubclass(item, BASES[kind])):
        raise TypeError(f"{_HOOKS[kind]} must return {kind} classes, and gave {item!r:.80}.")
    name = vars(item).get("name")
    if not name or not isinstance(name, str):
        raise TypeError(f"the class {item.__name__} {_MISSING_NAME}")
    if issubclass(item, Phenomenon):
        validate_contrasts(item)
    return item


def _is_same_definition(one: Any, other: Any) -> bool:
    """Whether both are one class, loaded from a plugin directory and by an import of the user's."""
    if not inspect.isclass(one) or one.__module__ == other.__module__:
        return False
    files = [getattr(sys.modules.get(each.__module__), "__file__", None) for each in (one, other)]
    return (
        one.__qualname__ == other.__qualname__
        and all(files)
        and len({Path(str(file)).resolve() for file in files}) == 1
    )


def _format_error(error: BaseException) -> str:
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"
    ]
    location = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{location}"
