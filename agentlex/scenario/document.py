"""A scenario as plain data: its TOML file, with `--set` overrides applied."""

import json
import shlex
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from agentlex.errors import InputError, suggest_name
from agentlex.io.text import read_text
from agentlex.scenario.sweeps import list_swept_keys

MAX_BYTES = 4 << 20
MAX_DEPTH = 12


def read_document(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, MAX_BYTES))
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path}: not valid TOML: {error}. Put text in straight quotes, write decimals with a "
            "point, and write paths with / or in 'single quotes'."
        ) from None


def copy_as_plain_data(value: Any, depth: int = 0) -> Any:
    """Copy nested data, turning paths, tuples and arrays into TOML's types."""
    if depth > MAX_DEPTH:
        raise InputError(f"the scenario is nested over {MAX_DEPTH} levels deep. Flatten it.")
    if isinstance(value, Mapping):
        return {str(key): copy_as_plain_data(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [copy_as_plain_data(item, depth + 1) for item in value]
    if isinstance(value, Path):
        return value.as_posix()  # A swept path is in its cohort's name, and so in its seeds.
    return value.tolist() if hasattr(value, "tolist") else value


def parse_overrides(assignments: Iterable[str], cohorts: list[str] | None = None) -> dict[str, Any]:
    """Read each `KEY=VALUE`, and the names of `--cohort`. A value that is not TOML is text."""
    overrides: dict[str, Any] = {"only": cohorts} if cohorts else {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip():
            raise InputError(f"--set {assignment}: write KEY=VALUE, as in environment.limit=500.")
        try:
            overrides[key.strip()] = tomllib.loads(f"value = {text}")["value"]
        except ValueError, RecursionError:
            overrides[key.strip()] = text.strip()
    return overrides


def apply_override(
    document: dict[str, Any], key: str, value: Any, cohort_keys: Iterable[str]
) -> None:
    """Set a dotted key. `cohort.NAME.KEY` and `cohort.0.KEY` reach one cohort, `cohort.KEY` all."""
    targets, rest = [document], key
    if key.startswith("cohort.") and isinstance(document.get("cohort"), list):
        cohorts = [cohort for cohort in document["cohort"] if isinstance(cohort, dict)]
        targets, rest = _select_cohorts(cohorts, key.removeprefix("cohort."), cohort_keys)
    for table in (document, *targets):
        if rest in list_swept_keys(table.get("sweep")):
            owner = "" if table is document else key.removesuffix(rest)
            # With these separators, JSON is TOML on one line.
            values = json.dumps([value], separators=(", ", " = "), ensure_ascii=False, default=str)
            replacement = shlex.quote(f"{owner}sweep.{rest}={values}")
            raise InputError(f"--set {key}: a sweep sets this. Use --set {replacement}.")
    *parents, last = rest.split(".")
    for table in targets:
        for parent in parents:
            table = table.setdefault(parent, {})
            if not isinstance(table, dict):
                raise InputError(f"--set {key}: {parent} holds no keys. Set {parent} itself.")
        table[last] = copy_as_plain_data(value, len(parents))


def _select_cohorts(
    cohorts: list[dict[str, Any]], key: str, cohort_keys: Iterable[str]
) -> tuple[list[dict[str, Any]], str]:
    by_name = {str(cohort.get("name", cohort.get("strategy"))): cohort for cohort in cohorts}
    for name, cohort in [*by_name.items(), *enumerate(cohorts)]:
        if key.startswith(f"{name}."):
            return [cohort], key.removeprefix(f"{name}.")
    key = key.removeprefix("*.")
    first = key.partition(".")[0]
    if first not in cohort_keys:
        hint = suggest_name(first, [*by_name, *cohort_keys])
        raise InputError(f"--set cohort.{key}: {first!r} is no cohort, and no key of one. {hint}")
    return cohorts, key
