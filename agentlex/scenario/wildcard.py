"""Selects a scenario's cohorts: a wildcard stands for several, and `only` keeps some."""

from collections.abc import Mapping, Sequence
from typing import Any

from agentlex.core.parameters import ParameterError
from agentlex.core.shared_state import is_built_in
from agentlex.errors import InputError, suggest_name
from agentlex.registry.discovery import Registry

type Table = Mapping[str, Any]

WILDCARD = "*"
USER_WILDCARD = "user:*"
MIXED_COHORT_NAME = "mixed"
_PLUGINS_HINT = "For a strategy in a file of your own, pass --plugins with its directory."


def is_wildcard(table: Table) -> bool:
    return table.get("strategy") in (WILDCARD, USER_WILDCARD)


def get_cohort_name(table: Table) -> str:
    name = table.get("name") or table.get("strategy") or MIXED_COHORT_NAME
    return str(getattr(name, "name", name))


def expand_wildcard(
    table: Table, tables: Sequence[Table], registry: Registry, only: Sequence[str] | None
) -> tuple[list[Table], list[str]]:
    """Return a copy of `table` for each strategy, and a note on each that is left out.

    A strategy is skipped if one of `tables` already has its name.
    """
    wildcard = table["strategy"]
    for key in table.keys() & {"name", "params", "group"}:
        problem = f'it cannot hold for every strategy. Remove it, or replace "{wildcard}".'
        raise ParameterError(key, problem)
    strategies = registry.get_all("strategy")
    names = [
        name for name in strategies if wildcard == WILDCARD or not is_built_in(strategies[name])
    ]
    expanded: list[Table] = []
    notes = list(registry.problems)
    if not names:
        notes.append(f"No strategy of your own was found. {_PLUGINS_HINT}")
    taken = set(map(get_cohort_name, tables))
    for name in (name for name in names if name not in taken):
        try:
            # A cohort that `only` names is validated later, as if it were written out.
            if only is None:
                registry.get("strategy", name).resolve({})
        except InputError as error:
            notes.append(describe_omission(name, error))
        else:
            expanded.append({**table, "strategy": name})
    return expanded, notes


def validate_selection(only: Sequence[str], names: Sequence[str], registry: Registry) -> None:
    """Raise `InputError` if `only` is empty, or has a name that is not in `names`."""
    if not only:
        raise ParameterError("only", "it is empty. Remove it, or list the cohorts to keep.")
    for name in (name for name in only if name not in names):
        hints = [suggest_name(name, names), *[_PLUGINS_HINT] * (not registry.paths)]
        raise InputError(
            f"there is no cohort called {name!r}. {' '.join(hints)}{registry.describe_problems()}"
        )


def describe_omission(cohort: str, error: InputError) -> str:
    return f"The cohort {cohort} is left out: {error}"
