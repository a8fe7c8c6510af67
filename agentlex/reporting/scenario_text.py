"""A stored run as a scenario file that repeats it, sweeps included."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import tomli_w

from agentlex.results.manifest import Manifest
from agentlex.scenario.sweeps import iter_combinations

type Table = dict[str, Any]


def format_scenario(manifest: Manifest) -> str:
    return tomli_w.dumps(
        drop_none(manifest["scenario"] | {"cohort": list(_iter_cohorts(manifest))})
    )


def drop_none(value: Any) -> Any:
    """Copy nested data without the keys whose value is None, which TOML cannot write."""
    if isinstance(value, dict):
        return {key: drop_none(item) for key, item in value.items() if item is not None}
    return [drop_none(item) for item in value] if isinstance(value, list) else value


def _iter_cohorts(manifest: Manifest) -> Iterator[Table]:
    """Yield `[[cohort]]` tables. A cohort's baseline depends on its sweep, which must be kept."""
    split = (_split_sweep(manifest, cohort) for cohort in manifest["scenario"]["cohort"])
    for (table, keys), members in groupby(split, lambda pair: (pair[0], list(pair[1]))):
        points = [point for _, point in members]
        axes = {key: list({str(p[key]): p[key] for p in points}.values()) for key in keys}
        if list(iter_combinations(axes)) == points:
            yield table | {"sweep": axes or None}
        else:
            yield from (table | {"sweep": {key: [p[key]] for key in p}} for p in points)


def _split_sweep(manifest: Manifest, cohort: Table) -> tuple[Table, Table]:
    """Return a cohort's settings without the swept ones, and its point in the sweep."""
    declared = manifest["cohorts"][cohort["name"]]
    point = declared["sweep"]
    if None in point.values():
        return cohort, {}
    unswept = {
        section: {key: value for key, value in table.items() if f"{section}.{key}" not in point}
        for section, table in cohort.items()
        if isinstance(table, dict)
    }
    fixed = {key: value for key, value in cohort.items() if key not in point}
    return fixed | unswept | {"name": declared["family"]}, point
