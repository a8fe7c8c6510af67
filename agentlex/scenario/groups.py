"""Reads a population's `[[cohort.group]]` tables, and divides its agents among them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from agentlex.core.parameters import Configurable, ParameterError, parameter
from agentlex.core.population import Group
from agentlex.core.strategy import Strategy
from agentlex.errors import suggest_name
from agentlex.scenario.distributions import describe_params, read_params

_SHARE_TOLERANCE = 1e-6


class _GroupKeys(Configurable):
    share: float = parameter(..., "The group's share of the agents", low=0, high=1)
    strategy: Any = parameter(None, "By default, the cohort's, with the cohort's params")
    params: dict[str, Any] = parameter({}, "The strategy's parameters")
    word: str | None = parameter(None, "A word that its agents start with")
    exposures: int = parameter(1, "How often they have heard that word", low=1, high=10_000)
    committed: bool = parameter(False, "Whether they always say that word, and never learn")


# `name` is taken on every configurable class, so it cannot be declared like the others.
_GroupKeys.parameters["name"] = replace(parameter(None), name="name", type=str)


def read_groups(
    tables: Sequence[Mapping[str, Any]],
    size: int,
    strategy: type[Strategy] | None,
    params: Mapping[str, Any],
    find_strategy: Callable[[Any], type[Strategy]],
    swept_shares: Mapping[str, Any],
) -> list[Group]:
    """`strategy` and `params` are the cohort's, for a group that names no strategy.

    `swept_shares` has keys such as `minority.share`.
    """
    groups: list[Group] = []
    for index, table in enumerate(tables):
        try:
            keys = _GroupKeys(**table)
            group_strategy = strategy if keys.strategy is None else find_strategy(keys.strategy)
            given = (dict(params) if keys.strategy is None else {}) | keys.params
            if keys.committed and not keys.word:
                raise ParameterError("word", "a committed group needs the word that it says.")
            if "exposures" in table and not keys.word:
                raise ParameterError("exposures", "it counts the group's word. Add the key word.")
            if not keys.committed and group_strategy is None:
                raise ParameterError("strategy", "a value is required, here or in the cohort.")
            group_strategy = None if keys.committed else group_strategy
            try:
                values = read_params(group_strategy, given) if group_strategy else ({}, {})
            except ParameterError as error:
                raise ParameterError(f"params.{error.key}", error.problem) from None
        except ParameterError as error:
            key = f"group.{table.get('name', index)}.{error.key}"
            raise ParameterError(key, error.problem) from None
        name = keys.name or (group_strategy.name if group_strategy else "committed")
        if name in [group.name for group in groups]:
            raise ParameterError(f"group.{name}.name", "two groups have it. Give each its own.")
        groups.append(
            Group(name, 0, group_strategy, *values, keys.word, keys.exposures, keys.committed)
        )
    if not any(group.strategy for group in groups):
        raise ParameterError("group", "every group is committed. Add one that learns.")
    shares = {group.name: table["share"] for group, table in zip(groups, tables, strict=True)}
    sizes = _divide_agents(list(_replace_shares(shares, swept_shares).values()), size)
    return [replace(group, size=count) for group, count in zip(groups, sizes, strict=True)]


def _replace_shares(shares: dict[str, float], swept_shares: Mapping[str, Any]) -> dict[str, float]:
    """The groups that are not swept divide the remainder in proportion to their shares."""
    names, swept = {f"{name}.share": name for name in shares}, {}
    for key, value in swept_shares.items():
        location = f"sweep.group.{key}"
        if key not in names:
            raise ParameterError(location, f"unknown key. {suggest_name(key, names)}")
        swept[names[key]] = replace(_GroupKeys.parameters["share"], name=location).check(value)
    others = sum(share for name, share in shares.items() if name not in swept)
    scale = max(1 - sum(swept.values()), 0) / others if swept and others else 1
    return {name: swept.get(name, share * scale) for name, share in shares.items()}


def _divide_agents(shares: list[float], size: int) -> list[int]:
    """Round by largest remainder, so that the sizes add up to `size`."""
    if not math.isclose(sum(shares), 1, abs_tol=_SHARE_TOLERANCE):
        raise ParameterError("group", f"the shares add up to {sum(shares):g}. Make them sum to 1.")
    quotas = np.round(np.array(shares) / sum(shares) * size, 6)
    sizes = quotas.astype(np.int64)
    sizes[np.argsort(sizes - quotas, kind="stable")[: size - sizes.sum()]] += 1
    for index in np.flatnonzero((sizes == 0) & (quotas > 0)):
        problem = f"{shares[index]:g} of {size:,} learners is no agent. Raise one of them."
        raise ParameterError(f"group.{index}.share", problem)
    return sizes.tolist()


def describe_group(group: Group, population_size: int) -> dict[str, Any]:
    """Return the table that `read_groups` reads back as this group."""
    table = {"name": group.name, "share": group.size / population_size}
    if group.strategy:
        params = describe_params(group.params, group.distributions)
        table |= {"strategy": group.strategy.name, "params": params}
    if group.word:
        table |= {"word": group.word, "exposures": group.exposures, "committed": group.committed}
    return table
