"""The keys of a scenario that the page can change, and the scenario file that it saves.

A change edits the scenario's document, which is then loaded like a file. So the page accepts what
`agentlex run` does, and a saved file keeps the sweeps and other keys that have no control.
"""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import tomli_w

from agentlex.core.environment import Environment
from agentlex.core.parameters import Parameter
from agentlex.errors import InputError
from agentlex.scenario.loading import CohortKeys, ScenarioKeys, load_scenario
from agentlex.scenario.resolved import Cohort, Scenario
from agentlex.scenario.sections import SECTIONS
from agentlex.scenario.sweeps import get_section
from agentlex.scenario.wildcard import USER_WILDCARD, WILDCARD, get_cohort_name, is_wildcard

type Table = dict[str, Any]
type Keys = tuple[str | int, ...]

_SHARE = Parameter(..., "The other groups divide the rest", 0, 1, name="share", type=float)


@dataclass(frozen=True)
class Setting:
    """A parameter of the table at `keys`, which start at the cohort unless it `is_shared`."""

    keys: Keys
    parameter: Parameter
    value: Any
    is_shared: bool = False
    is_swept: bool = False


@dataclass(frozen=True)
class Section:
    title: str
    summary: str
    settings: list[Setting]
    is_open: bool = True


def iter_sections(scenario: Scenario, cohort: Cohort) -> Iterator[Section]:
    """Yield every setting that bears on `cohort`, from the declarations of its plugins."""
    document = scenario.document
    table = document["cohort"][_find_table_index(document, cohort)]

    def list_settings(keys: Keys, declared: Mapping[str, Parameter], given: Table) -> list[Setting]:
        return [_create_setting(cohort, keys, each, given) for each in declared.values()]

    if "group" not in table:
        strategy = cohort.strategy
        settings = list_settings(("params",), strategy.parameters, table.get("params", {}))
        yield Section(f"Strategy: {strategy.name}", strategy.get_summary(), settings)
    for index, (own, group) in enumerate(zip(table.get("group", ()), cohort.groups, strict=False)):
        inherited = {} if "strategy" in own else table.get("params", {})
        declared = group.strategy.parameters if group.strategy else {}
        given = inherited | own.get("params", {})
        is_swept = bool(get_section(cohort.sweep, "group"))
        share = group.size / sum(each.size for each in cohort.groups) if is_swept else own["share"]
        settings = [Setting(("group", index), _SHARE, share, is_swept=is_swept)]
        settings *= len(cohort.groups) > 1
        settings += list_settings(("group", index, "params"), declared, given)
        summary = (
            f"Its strategy is {group.strategy.name}." if group.strategy else "It is committed."
        )
        yield Section(f"Group: {group.name}", summary, settings)
    yield from _iter_environment_sections(document, table, cohort)
    yield from _iter_phase_sections(table, cohort)
    for name, owner in () if cohort.groups else SECTIONS.items():
        prefix = f"{name}."
        in_use = (key for key in (*cohort.params, *cohort.distributions) if key.startswith(prefix))
        keys = [*owner.parameters, *(key.removeprefix(prefix) for key in in_use)]
        declared = {key: owner.get_parameter(key) for key in keys}
        if settings := list_settings((name,), declared, table.get(name, {})):
            yield Section(name.capitalize(), "", settings, is_open=name in table)
    sizes = ["learners", "replicates"] if cohort.groups else ["learners"]
    declared = {key: CohortKeys.parameters[key] for key in sizes}
    settings = list_settings((), declared, table) * (cohort.environment.participant_count is None)
    for key in ("seed", "measure_every"):
        parameter = ScenarioKeys.parameters[key]
        settings.append(Setting((), parameter, getattr(scenario, key), is_shared=True))
    yield Section("Run", "", settings)


def _iter_environment_sections(document: Table, table: Table, cohort: Cohort) -> Iterator[Section]:
    own, shared = table.get("environment", {}), document.get("environment", {})
    has_own_kind = own.get("kind") not in (None, shared.get("kind"))
    given = own if has_own_kind else shared | own

    def build_section(title: str, environment: Environment, values: Table, *parent: str) -> Section:
        settings = []
        for key, parameter in environment.parameters.items():
            if key not in environment.nested:
                setting = _create_setting(cohort, ("environment", *parent), parameter, values)
                is_shared = not has_own_kind and (*parent, key)[0] not in own
                settings.append(replace(setting, is_shared=is_shared))
        return Section(f"{title}: {environment.name}", environment.get_summary(), settings)

    yield build_section("Environment", cohort.environment, given)
    for key, nested in cohort.environment.nested.items():
        values = cohort.environment.get_nested_defaults() | given.get(key, {})
        yield build_section(key.capitalize(), nested, values, key)


def _iter_phase_sections(table: Table, cohort: Cohort) -> Iterator[Section]:
    """Yield the keys that each phase overrides. The cohort's own settings do not change those."""
    for index, phase in enumerate(cohort.phases):
        declared = {
            "params": cohort.strategy.parameters,
            "environment": phase.environment.parameters,
        }
        settings = [
            Setting(("phase", index, name), parameters[key], value, "phase" not in table)
            for name, parameters in declared.items()
            for key, value in getattr(phase.keys, name).items()
            if key in parameters
        ]
        if settings:
            summary = "While it lasts, these values replace those above."
            yield Section(f"Phase: {phase.name}", summary, settings)


def _create_setting(cohort: Cohort, keys: Keys, parameter: Parameter, given: Table) -> Setting:
    dotted_key = ".".join(map(str, (*keys, parameter.name)))
    if dotted_key in cohort.sweep:
        return Setting(keys, parameter, cohort.sweep[dotted_key], is_swept=True)
    parent = cohort.sweep.get(dotted_key.rpartition(".")[0])
    value = (parent or given).get(parameter.name, parameter.default)
    if inner := get_section(cohort.sweep, dotted_key):
        return Setting(keys, parameter, value | inner, is_swept=True)
    return Setting(keys, parameter, value, is_swept=parent is not None)


def _find_table_index(document: Table, cohort: Cohort) -> int:
    names = [get_cohort_name(table) for table in document["cohort"]]
    if cohort.family in names:
        return names.index(cohort.family)
    return names.index(WILDCARD if WILDCARD in names else USER_WILDCARD)


def apply_setting(scenario: Scenario, cohort: Cohort, setting: Setting, value: Any) -> Scenario:
    """Return the scenario with one key set, or raise `InputError`. None removes the key."""
    document = deepcopy(scenario.document)
    table: Any = document
    if not setting.is_shared:
        table = document["cohort"][index := _find_table_index(document, cohort)]
        if is_wildcard(table):
            # The wildcard skips a strategy that has a cohort of its own.
            table = deepcopy(table) | {"strategy": cohort.family}
            document["cohort"].insert(index + 1, table)
    if setting.parameter == _SHARE:
        _rescale_shares(table["group"], setting, _SHARE.check(value))
    for key in setting.keys:
        table = table[key] if isinstance(key, int) else table.setdefault(key, {})
    table[setting.parameter.name] = value
    if value is None:
        del table[setting.parameter.name]
    try:
        changed = load_scenario(document, None, scenario.plugin_paths, scenario.directory)
    except InputError as error:
        # Each cohort of a sweep may report the same value.
        raise InputError(str(error).removeprefix("scenario: ").split("\nscenario: ")[0]) from None
    return replace(changed, name=scenario.name)


def _rescale_shares(groups: list[Table], setting: Setting, share: float) -> None:
    """Scale the other groups' shares, so that with `share` they add up to 1."""
    others = [group for index, group in enumerate(groups) if index != setting.keys[-1]]
    total = sum(group["share"] for group in others)
    for group in others:
        proportion = group["share"] / total if total else 1 / len(others)
        group["share"] = round((1 - share) * proportion, 12)


def save_scenario(scenario: Scenario) -> Path:
    """Write a new file, in the directory that the scenario's relative paths start from."""
    text = f"# Saved by `agentlex serve`.\n{tomli_w.dumps(scenario.document)}".encode()
    for number in count(1):
        path = scenario.directory / f"{scenario.name}-live-{number}.toml"
        try:
            with path.open("xb") as file:
                file.write(text)
        except FileExistsError:
            continue
        except OSError as error:
            raise InputError(
                f"{path}: could not write it ({error.strerror}). Serve a copy of the scenario "
                "from a directory that you can write to."
            ) from None
        break
    return path
