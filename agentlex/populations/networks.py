"""Who may speak to whom: graphs from NetworkX, as each node's neighbours."""

import inspect
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
lazy import networkx as nx
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.csgraph import connected_components

from agentlex.core.parameters import ParameterError
from agentlex.core.rows import Rows
from agentlex.errors import suggest_name

MAX_EDGES = 20_000_000
_PROBE_SIZES = (500, 1000)
_PROBABILITY_KEYS = ("p", "q", "p1", "p2", "p_in", "p_out")
# In these, `p` is a distance, a prime or a norm.
_OTHER_P_GENERATORS = ("navigable", "paley", "chordal", "random_geometric", "soft", "thresholded")


def generate_network(table: Mapping[str, Any], size: int, seed: int) -> Rows:
    """Return each node's neighbours. `table` has `generator`, and that function's arguments."""
    arguments = dict(table)
    generate = _find_generator(str(arguments.pop("generator", "")))
    parameters = inspect.signature(generate).parameters
    for key, value in arguments.items():
        if key not in parameters or key in ("create_using", "seed"):
            known = set(parameters) - {"create_using", "seed", "backend", "backend_kwargs"}
            raise ParameterError(f"network.{key}", f"unknown key. {suggest_name(key, known)}")
        if (
            key in _PROBABILITY_KEYS
            and isinstance(value, int | float)
            and not 0 <= value <= 1
            and not generate.__name__.startswith(_OTHER_P_GENERATORS)
        ):
            raise ParameterError(f"network.{key}", f"{value} is no probability. Give 0 to 1.")
        if isinstance(value, int) and value > size:
            raise ParameterError(f"network.{key}", f"{value:,} is over the {size:,} learners.")
    if "seed" in parameters:
        arguments["seed"] = seed
    if "n" in parameters:
        _check_node_count(generate, arguments, size)
    if "n" in parameters and arguments.setdefault("n", size) == size:
        _check_edge_count(generate, arguments, size)
    try:
        graph = generate(**arguments)
    except Exception as error:
        raise ParameterError(
            "network", f"{generate.__name__} refused its arguments: {error}"
        ) from None
    if not isinstance(graph, nx.Graph):
        raise ParameterError("network.generator", f"{generate.__name__} returns no graph.")
    return list_neighbours(graph)


def _find_generator(name: str) -> Callable[..., Any]:
    """Only NetworkX's generators can be named, so that a scenario runs no other code."""
    generators = {
        key: value
        for key, value in vars(nx.generators).items()
        if callable(value) and value.__module__.startswith("networkx.generators.")
    }
    if name not in generators:
        hint = suggest_name(name, generators)
        raise ParameterError("network.generator", f"NetworkX has no generator {name!r}. {hint}")
    generator: Callable[..., Any] = generators[name]
    return generator


def _check_node_count(generate: Callable[..., Any], arguments: dict[str, Any], size: int) -> None:
    """In some generators `n` is an exponent, and would give more nodes than memory holds."""
    base = 0.0
    with suppress(Exception):
        base = len(generate(**arguments | {"n": 6})) / len(generate(**arguments | {"n": 5}))
    if base > 1.9 and arguments.get("n", size) > math.log(size, base) + 3:
        raise ParameterError("network.n", f"it is an exponent here. Give one for {size:,} nodes.")


def _check_edge_count(generate: Callable[..., Any], arguments: dict[str, Any], size: int) -> None:
    """Extrapolate from two small graphs, since a dense one would fill memory before it is seen."""
    if size**2 / 2 <= MAX_EDGES:
        return
    estimate = 0.0
    with suppress(nx.NetworkXException, TypeError, ValueError, ZeroDivisionError, AttributeError):
        small, large = (generate(**arguments | {"n": n}).number_of_edges() for n in _PROBE_SIZES)
        estimate = large * (size / _PROBE_SIZES[1]) ** min(2, round(math.log2(large / small)))
    if estimate > MAX_EDGES:
        raise ParameterError(
            "network",
            f"it would have about {estimate:,.0f} edges, over the limit of {MAX_EDGES:,}. "
            'Use a sparser graph, or network = "complete", which stores none.',
        )


def list_neighbours(graph: nx.Graph) -> Rows:
    """Agents are numbered in the graph's order of nodes. Self-loops and weights are ignored."""
    codes = {node: code for code, node in enumerate(graph)}
    adjacency = [neighbours for _, neighbours in graph.adjacency()]
    targets = np.fromiter(map(codes.__getitem__, chain.from_iterable(adjacency)), np.uint32)
    owners = np.arange(len(codes)).repeat(list(map(len, adjacency)))
    is_kept = owners != targets
    return Rows.from_lengths(np.bincount(owners[is_kept], minlength=len(codes)), targets[is_kept])


def count_components(neighbours: Rows) -> int:
    ones, size = np.ones(len(neighbours.values), np.int8), neighbours.size
    matrix = csr_array((ones, neighbours.values, neighbours.offsets), (size, size))
    return int(connected_components(matrix, connection="weak")[0])


def validate_network(neighbours: Rows, size: int, must_be_connected: bool) -> None:
    """Raise `ParameterError` if a population of `size` cannot play on the network."""
    if neighbours.size != size:
        raise ParameterError(
            "network",
            f"it has {neighbours.size:,} nodes, and the cohort has {size:,} learners. "
            "Make them equal. In a file, check that a header or comment is not read as an edge.",
        )
    if isolated_count := np.count_nonzero(neighbours.lengths == 0):
        raise ParameterError(
            "network",
            f"it is disconnected: {isolated_count:,} of its nodes have no neighbour to speak to. "
            "Use a connected graph.",
        )
    if must_be_connected and (count := count_components(neighbours)) > 1:
        raise ParameterError(
            "network",
            f"it is disconnected, in {count:,} components, so there can be no consensus. "
            'Use a connected graph, or remove until = "consensus".',
        )
