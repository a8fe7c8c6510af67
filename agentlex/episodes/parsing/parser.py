"""Intention recognition: an incremental probabilistic Earley parser over actions."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import heappop, heappush
from typing import NamedTuple, Protocol

import numpy as np
lazy import networkx as nx

from agentlex.core.rows import Floats, Ints
from agentlex.episodes.frames import Frame, Tree
from agentlex.episodes.parsing import earley
from agentlex.episodes.parsing.earley import ACCUMULATOR, ITEM, LOG_ZERO, Chart
from agentlex.episodes.parsing.lattices import (
    Intention,
    Layer,
    build_lattice,
    iter_layers,
    predict_symbols,
)
from agentlex.episodes.parsing.tables import ParseTables
from agentlex.episodes.rules import Rule
from agentlex.errors import InputError

MAX_ITEMS = 1 << 23
MAX_STEPS = 200_000_000
MAX_TREE_NODES = 1 << 22
_STEP_CHUNK_SIZE = 5_000_000


class ChartLimitError(InputError):
    """An episode exceeds the parser's limit on steps, chart items or tree nodes."""


class CompiledGrammar(Protocol):
    """The attributes of a `Grammar` that parsing reads."""

    rules: tuple[Rule, ...]
    roles: dict[str, tuple[str, ...]]

    @property
    def tables(self) -> ParseTables: ...


class Recognition(NamedTuple):
    """The best `tree` over those actions that the grammar explains, which may be none.

    `places[i]` is action i's index among the tree's actions, or -1 if it was skipped.
    `parsed` says whether the whole episode is one that the grammar generates.
    """

    tree: Tree | None
    places: Sequence[int]
    parsed: bool

    def path(self, action: int) -> tuple[Frame, ...]:
        """Return the vertical path to an action: empty if it was skipped."""
        index = self.places[action]
        return self.tree.path(index) if self.tree and index >= 0 else ()

    def list_intentions(self) -> list[tuple[Frame, range]]:
        """Return each intention of the tree, in preorder, with its span in the whole episode."""
        if not self.tree:
            return []
        explained = [at for at, index in enumerate(self.places) if index >= 0]
        frames, (starts, stops) = self.tree.frames, self.tree.spans()
        return [
            (frames[node], range(explained[starts[node]], explained[stops[node] - 1] + 1))
            for node in dict.fromkeys(self.tree.parents[1:])
            if not frames[node].is_helper
        ]


class Parser:
    """Reads an episode's actions, one at a time or many. `restart` begins another episode."""

    def __init__(self, grammar: CompiledGrammar) -> None:
        self.grammar, self.tables = grammar, grammar.tables
        items, empty = np.empty(1024, ITEM), np.zeros(0, np.int64)
        items[0], items[0]["back"] = 0, -1
        sizes = len(self.tables.arrays.arcs), self.tables.size, self.tables.size
        sums = [np.zeros(size, ACCUMULATOR) for size in sizes]
        for each in sums:
            each["total"] = LOG_ZERO
        self.chart, self._prefixes = Chart(items, empty, empty, empty, empty, *sums), np.zeros(0)
        self._reserve_columns(1)
        self.restart()

    def restart(self) -> None:
        """Forget the actions read."""
        self.length = self._steps = 0

    def read(self, actions: Iterable[Frame | str]) -> Floats:
        """Read more actions, and return the log prefix probability after each.

        Reading stops at an action that no intention explains: from there on the values are
        -inf. The parser is then positioned before that action, and can continue without it.
        """
        codes, first = self._encode_actions(actions), self.length
        self._read_codes(codes)
        self._prefixes[self.length : first + len(codes)] = LOG_ZERO
        return self._prefixes[first : first + len(codes)].copy()

    def log_probability(self) -> float:
        """Return the log probability of the actions as a whole episode, over all its trees."""
        return self._complete_episode()[0]

    def best_log_probability(self) -> float:
        """Return the log probability of the best tree."""
        return self._complete_episode()[1]

    def best_tree(self) -> Tree | None:
        """Return the likeliest tree of the actions as a whole episode, or None if there is none."""
        return self._trace_tree() if self.log_probability() > LOG_ZERO else None

    def best_tree_so_far(self) -> Tree | None:
        """Return the likeliest tree of the actions as a prefix, its last intentions unfinished."""
        if not self.length:
            return None
        self._link_unfinished_items()
        return self._trace_tree()

    def follow(self, actions: Sequence[Frame | str]) -> list[int]:
        """Read more actions, skipping unexplained ones. Return each one's new index, or -1."""
        codes, indices = self._encode_actions(actions), list[int]()
        while len(indices) < len(codes):
            first = self.length
            self._read_codes(codes[len(indices) :])
            indices += [*range(first, self.length), -1]
        return indices[: len(codes)]

    def recognize(self, actions: Sequence[Frame | str]) -> Recognition:
        """Parse a new episode, as far as the grammar explains it."""
        self.restart()
        indices, tree = self.follow(actions), self.best_tree()
        is_parsed = tree is not None and self.length == len(actions)
        return Recognition(tree or self.best_tree_so_far(), indices, is_parsed)

    def intentions(self, at: int = -1) -> dict[Intention, float]:
        """Return the probability of each intention behind an action, given those up to it."""
        return {
            Intention(self.tables.frames[symbol], layer.start): probability
            for layer in self._iter_layers(at)
            for symbol, probability in layer.probabilities.items()
            if not self.tables.is_hidden[symbol]
        }

    def lattice(self, at: int = -1) -> nx.DiGraph:
        """Return `intentions(at)` as a graph, with edges from intentions to their parts.

        Nodes have a `frame`, its `roles`, a `start` and a `probability`. An edge's `share` is
        the probability of the parent given the child.
        """
        return build_lattice(self.tables, self.grammar.roles, self._iter_layers(at))

    def expected(self) -> dict[Frame, float]:
        """Return the probability that each intention or action begins with the next action."""
        tables, first = self.tables, int(self.chart.columns[self.length])
        count = self._complete_column(tables.any_action, max(first, 1))
        if count > len(self.chart.items):
            self._grow_items(count, self.length)
            self._complete_column(tables.any_action, max(first, 1))
        prefix = self._prefixes[self.length - 1] if self.length else 0.0
        predicted = predict_symbols(tables, self.chart.items[first:count])
        return tables.label_values(np.exp(predicted - prefix) / tables.self_nesting)

    def _encode_actions(self, actions: Iterable[Frame | str]) -> Ints:
        # Nothing begins with the end of the episode, so its code also serves for unknown actions.
        codes, unknown = self.tables.action_codes, self.tables.end
        keys = (Frame.parse(a) if isinstance(a, str) and a not in codes else a for a in actions)
        return np.array([codes.get(key, unknown) for key in keys], np.int64)

    def _read_codes(self, codes: Ints) -> None:
        first, stop, is_unexplained = self.length, self.length + len(codes), False
        self._reserve_columns(stop + 1)
        while self.length < stop and not is_unexplained:
            start, remaining = self.length, codes[self.length - first :]
            self.length, count, steps, is_unexplained = earley.fill_columns(
                self.tables.arrays, self.chart, start, remaining, _STEP_CHUNK_SIZE, self._prefixes
            )
            self._steps = projected_steps = self._steps + steps
            if steps >= _STEP_CHUNK_SIZE:
                # Refuse now what would exceed the limit at the current cost of an action.
                projected_steps += steps * (stop - self.length) // max(self.length - start, 1)
            self._check_limit(projected_steps, MAX_STEPS, "steps", stop)
            if count > len(self.chart.items):
                self._grow_items(count, stop)

    def _reserve_columns(self, count: int) -> None:
        if count > len(self._prefixes):
            padding = np.zeros(max(count, 256), np.int64)
            self._prefixes = np.append(self._prefixes, padding)
            self.chart = self.chart._replace(
                columns=np.append(self.chart.columns, padding),
                actions=np.append(self.chart.actions, padding),
                moved=np.full(len(self._prefixes), -1, np.int64),
                visits=np.empty((len(self._prefixes), 2), np.int64),
            )

    def _grow_items(self, count: int, length: int) -> None:
        self._check_limit(count, MAX_ITEMS, "chart items", length)
        items = np.empty(min(4 * count, MAX_ITEMS), ITEM)
        items[: len(self.chart.items)] = self.chart.items
        self.chart = self.chart._replace(items=items)

    def _check_limit(self, count: int, limit: int, unit: str, length: int) -> None:
        if count > limit:
            raise ChartLimitError(
                f"{self.tables.source}: an episode of {length:,} actions exceeds the parser's "
                f"limit of {limit:,} {unit}. Split the episode, or simplify the grammar: "
                "`walk -> step walk` costs far less than `walk -> walk walk`."
            )

    def _complete_column(self, lookahead: int, count: int) -> int:
        arrays = self.tables.arrays
        return earley.complete_column(arrays, self.chart, self.length, lookahead, count)[0]

    def _complete_episode(self) -> tuple[float, float]:
        self._complete_column(self.tables.end, len(self.chart.items))
        inside, best = self.chart.items[0][["moved_inside", "moved_best"]].item()
        return inside, best if inside > LOG_ZERO else LOG_ZERO

    def _iter_layers(self, at: int) -> Iterator[Layer]:
        if not -self.length <= at < self.length:
            raise InputError(f"There is no action {at}: the parser has read {self.length}.")
        at %= self.length
        return iter_layers(self.tables, self.chart, at, self._prefixes[at])

    def _link_unfinished_items(self) -> None:
        """Link the likeliest chain of items from the last action up to item 0 (Dijkstra)."""
        arcs, (offsets, units) = self.tables.arrays.arcs, self.tables.arrays.units
        columns, items = self.chart.columns, self.chart.items
        frontier = [(0.0, -1, -1, int(self.chart.actions[self.length - 1]), self.length - 1)]
        visited = set()
        while True:
            cost, index, child, symbol, origin = heappop(frontier)
            if index != 0 and (symbol, origin) in visited:
                continue
            visited.add((symbol, origin))
            if index >= 0:
                items["child"][index] = child
            if index == 0:
                return
            links = units[offsets[symbol] : offsets[symbol + 1]]
            unit_weights = np.full(self.tables.size, LOG_ZERO)
            unit_weights[links["symbol"]] = links["best"]
            column = items[columns[origin] : columns[origin + 1]]
            costs = cost - column["best"] - unit_weights[arcs["symbol"][column["arc"]]]
            for offset in np.flatnonzero(costs < np.inf).tolist():
                arc, start = column[offset][["arc", "origin"]].item()
                parent, head = int(columns[origin]) + offset, int(arcs["head"][arc])
                heappush(frontier, (costs[offset], parent, index, head, start))

    def _trace_tree(self) -> Tree:
        children = self.chart.items["child"][: self.chart.columns[self.length]]
        saved_children, capacity = children.copy(), 8 * self.length
        stack = np.empty((self.length, 3), np.int64)
        while True:
            nodes = np.empty((min(capacity, MAX_TREE_NODES), 3), np.int64)
            count = earley.trace_tree(self.tables.arrays, self.chart, self.length, nodes, stack)
            if count >= 0:
                break
            self._check_limit(capacity + 1, MAX_TREE_NODES, "tree nodes", self.length)
            children[:], capacity = saved_children, 4 * capacity
        symbols, parents, starts = nodes[:count].T
        # A frame with a variable is replaced by its one child. Neither is ever the root.
        is_open = self.tables.is_open[symbols]
        parents = np.where(is_open[parents], parents[parents], parents)
        # Nodes that start together are ancestors of one another, and were written top down.
        order = starts.argsort(kind="stable")
        order = order[~is_open[order]]
        new_indices = np.full(count + 1, -1)
        new_indices[order] = np.arange(len(order))
        frames = map(self.tables.frames.__getitem__, symbols[order].tolist())
        return Tree(tuple(frames), tuple(new_indices[parents[order]].tolist()))
