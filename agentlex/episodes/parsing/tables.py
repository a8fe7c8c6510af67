"""A ground grammar as the arrays that the parser reads. All weights are natural logarithms."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import networkx as nx
lazy from scipy import sparse
lazy from scipy.sparse.linalg import splu

from agentlex.core.rows import Floats, Ints, Mask
from agentlex.episodes.frames import Frame
from agentlex.episodes.rules import GroundRule
from agentlex.errors import InputError
from agentlex.kernels import inlined, kernel

MAX_CLOSURE = 5_000_000
MAX_CLOSURE_MULTIPLICATIONS = 1_000_000_000
MAX_LOOKAHEAD_CELLS = 200_000_000
_MAX_DOUBLINGS = 64

type Records = NDArray[Any]
type Body = tuple[int, ...]

# The rules of a head share their common prefixes, as a trie of arcs. An arc awaits a `symbol`,
# and then its head may end, or continue with the arcs from `first` up to `stop`.
ARC = np.dtype(
    [(name, "i4") for name in ("head", "symbol", "first", "stop")]
    + [("weight", "f8"), ("ending", "f8")],
    align=True,
)
# The chains of rules to `symbol`: their total weight, the best, and the link `below` on the best.
LINK = np.dtype([("symbol", "i4"), ("below", "i4"), ("weight", "f8"), ("best", "f8")], align=True)


class LinkMatrix(NamedTuple):
    """A sparse matrix over symbols: row `s` is `links[offsets[s]:offsets[s + 1]]`."""

    offsets: Ints
    links: Records


class GrammarArrays(NamedTuple):
    """The kernels' view of a grammar. Arc 0 awaits the start symbol, and belongs to no rule."""

    arcs: Records
    first_arcs: Ints
    """By symbol, the first arc of its rules of two or more symbols."""
    corners: LinkMatrix
    """Stolcke's R_L: the left corners of each symbol, through any chain of rules."""
    units: LinkMatrix
    """Stolcke's R_U, transposed: what derives each symbol through unit rules alone."""
    begins: Mask
    """By next action and symbol: whether the symbol can begin with that action."""
    precedes: Mask
    """By next action and symbol: whether that action can follow the symbol."""


class ParseTables:
    """Symbol `s` is `frames[s]`. The visible actions come first, and then the `start`.

    Two more action codes serve as lookahead: the `end` of the episode, and `any_action`.
    """

    def __init__(self, ground_rules: Sequence[GroundRule], source: str) -> None:
        self.ground_rules, self.source = ground_rules, source
        heads = dict.fromkeys(rule.head for rule in ground_rules)
        actions = dict.fromkeys(f for rule in ground_rules for f in rule.body if f not in heads)
        self.frames = [*actions, *heads]
        self.size, self.start = len(self.frames), len(actions)
        self.end, self.any_action = len(actions), len(actions) + 1
        self._check_limit(self.size * len(actions), MAX_LOOKAHEAD_CELLS, "frames times actions")
        self._codes = codes = {frame: code for code, frame in enumerate(self.frames)}
        # An action without objects is also known by its plain name, as NLTK's terminals are.
        self.action_codes: dict[Frame | str, int] = {action: codes[action] for action in actions}
        self.action_codes |= {each.action: codes[each] for each in actions if not each.objects}
        self.is_open = np.array([frame.is_open for frame in self.frames])
        self.is_hidden = self.is_open | [frame.is_helper for frame in self.frames]
        self.bodies: list[dict[Body, float]] = [defaultdict(float) for _ in self.frames]
        for rule in ground_rules:
            head, body = self.encode_rule(rule)
            self.bodies[head][body] += rule.probability
        self._rules = [(h, *pair) for h, each in enumerate(self.bodies) for pair in each.items()]
        self._first = self._build_matrix((head, body[0], p) for head, body, p in self._rules)
        self._corners = self._compute_closure(self._first)
        corners, units = _to_links(self._corners), self._build_units()
        self.arrays = GrammarArrays(*self._build_arcs(), corners, units, *self._build_lookahead())

    @cached_property
    def first_children(self) -> LinkMatrix:
        """Stolcke's P_L: what each symbol begins with in one step."""
        return _to_links(self._first)

    @cached_property
    def corner_parents(self) -> LinkMatrix:
        """R_L, transposed: what can begin with each symbol."""
        return _to_links(self._corners.T.tocsr())

    @cached_property
    def self_nesting(self) -> Floats:
        """The expected number of times that a symbol begins at an action where it begins at all."""
        return self._corners.diagonal()

    @cached_property
    def expected_counts(self) -> dict[Frame, float]:
        """The mean number of times that each frame occurs in an episode."""
        children = self._build_matrix((c, head, p) for head, body, p in self._rules for c in body)
        root = (np.arange(self.size) == self.start).astype(float)
        try:
            counts = splu((sparse.eye_array(self.size) - children).tocsc()).solve(root)
        except RuntimeError:  # The matrix is singular.
            counts = -root
        if not np.isfinite(counts).all() or counts.min() < -1e-9:
            raise InputError(
                f"{self.source}: its episodes have no finite mean length, so it gives no prior. "
                "Lower the weights of the recursive rules."
            )
        return self.label_values(counts)

    def encode_rule(self, rule: GroundRule) -> tuple[int, Body]:
        return self._codes[rule.head], tuple(map(self._codes.__getitem__, rule.body))

    def label_values(self, values: Floats) -> dict[Frame, float]:
        """Return the positive values by frame, without hidden frames."""
        symbols = np.flatnonzero((values > 0) & ~self.is_hidden).tolist()
        return {self.frames[symbol]: float(values[symbol]) for symbol in symbols}

    def _build_matrix(self, cells: Iterable[tuple[int, int, float]]) -> sparse.csr_array:
        rows, columns, values = np.fromiter(cells, np.dtype((float, 3))).T
        indices = rows.astype(np.int32), columns.astype(np.int32)
        return sparse.csr_array((values, indices), shape=(self.size, self.size))

    def _compute_closure(self, power: sparse.csr_array) -> sparse.csr_array:
        """Return I + P + P² + …, doubling the terms each time. Nothing is subtracted or dense."""
        total = sparse.eye_array(self.size, format="csr")
        for _ in range(_MAX_DOUBLINGS):
            previous_size, total = total.nnz, total + self._multiply_matrices(power, total)
            self._check_limit(total.nnz, MAX_CLOSURE, "pairs of a frame and a left corner")
            if total.nnz == previous_size and power.data.max(initial=0) < 1e-20:
                return total
            if total.data.max() > 1e15:
                break
            power = self._multiply_matrices(power, power)
        raise InputError(
            f"{self.source}: a cycle of rules has a probability too close to 1. "
            "Raise the weight of a rule that leaves the cycle."
        )

    def _multiply_matrices(self, left: sparse.csr_array, right: sparse.csr_array) -> Any:
        """Multiply in blocks of rows, so that a product over the limit is never allocated whole."""
        work = np.r_[0, np.diff(right.indptr)[left.indices].cumsum()][left.indptr]
        if work[-1] <= MAX_CLOSURE:
            return left @ right
        self._check_limit(work[-1], MAX_CLOSURE_MULTIPLICATIONS, "multiplications for left corners")
        blocks, boundaries = [], np.flatnonzero(np.diff(work[:-1] // MAX_CLOSURE)) + 1
        for start, stop in pairwise([0, *boundaries, self.size]):
            blocks.append(left[start:stop] @ right)
            size = sum(block.nnz for block in blocks)
            self._check_limit(size, MAX_CLOSURE, "pairs of a frame and a left corner")
        return sparse.vstack(blocks, format="csr")

    def _build_arcs(self) -> tuple[Records, Ints]:
        # Each arc's weight is its share of the rules through the previous arc, so that a
        # rule's probability applies as early as its symbols distinguish it from the others.
        queue = [(self.start, self.start, 1, 1.0, [((self.start,), 1.0)])]

        def queue_branches(head: int, depth: int, mass: float, rules: Iterable[Any]) -> None:
            by_symbol = defaultdict(list)
            for body, probability in rules:
                if len(body) > max(depth, 1):
                    by_symbol[body[depth]].append((body, probability))
            queue.extend((head, s, depth + 1, mass, group) for s, group in by_symbol.items())

        first_arcs, arcs = [1], []
        for head, bodies in enumerate(self.bodies):
            queue_branches(head, 0, 1.0, bodies.items())
            first_arcs.append(len(queue))
        self.ending_arcs: dict[tuple[int, Body], int] = {}
        for arc, (head, symbol, depth, parent_mass, rules) in enumerate(queue):
            mass = ending = 0.0
            for body, probability in rules:
                mass += probability
                if len(body) == depth > 1:
                    ending, self.ending_arcs[head, body] = probability, arc
            first = len(queue)
            queue_branches(head, depth, mass, rules)
            weights = math.log(mass / parent_mass), math.log(ending / mass) if ending else -math.inf
            arcs.append((head, symbol, first, len(queue), *weights))
        return np.array(arcs, ARC), np.array(first_arcs, np.int64)

    def _build_units(self) -> LinkMatrix:
        edges = [(body[0], head, p) for head, body, p in self._rules if len(body) == 1]
        units = _to_links(self._compute_closure(self._build_matrix(edges)))
        graph = nx.DiGraph()
        graph.add_weighted_edges_from((*edge, max(0.0, -math.log(p))) for *edge, p in edges)
        for symbol in (symbol for symbol, degree in graph.out_degree if degree):
            below, costs = nx.dijkstra_predecessor_and_distance(graph, symbol)
            first, stop = units.offsets[symbol : symbol + 2].tolist()
            row = units.links[first:stop]
            cells = {head: cell for cell, head in enumerate(row["symbol"].tolist(), first)}
            row["best"] = [-costs[head] for head in cells]
            row["below"] = [cells[below[head][0]] if head != symbol else -1 for head in cells]
        return units

    def _build_lookahead(self) -> tuple[Mask, Mask]:
        begins, precedes = np.zeros((2, self.any_action + 1, self.size), bool)
        begins[self._corners[:, : self.start].T.nonzero()] = True
        begins[self.any_action] = precedes[self.any_action] = True
        neighbours = {pair for _, body, _ in self._rules for pair in pairwise(body)}
        previous = self._build_matrix((right, left, 1.0) for left, right in neighbours)
        last = self._build_matrix((head, body[-1], 1.0) for head, body, _ in self._rules)
        _fill_precedes(precedes, begins, self.start, _to_links(previous), _to_links(last))
        return begins, precedes

    def _check_limit(self, count: int, limit: int, unit: str) -> None:
        if count > limit:
            raise InputError(
                f"{self.source}: it exceeds the parser's limit of {limit:,} {unit}. "
                "Use fewer rules or values."
            )


@inlined
def _push_unmarked(matrix: LinkMatrix, row: int, marked: Mask, stack: Ints, depth: int) -> int:
    for cell in range(matrix.offsets[row], matrix.offsets[row + 1]):
        link = matrix.links[cell]
        if not marked[link.symbol]:
            marked[link.symbol], stack[depth], depth = True, link.symbol, depth + 1
    return depth


@kernel
def _fill_precedes(
    precedes: Mask, begins: Mask, start: int, previous: LinkMatrix, last: LinkMatrix
) -> None:
    """For each action, and for the end of the episode, mark the symbols that it can follow."""
    stack, end = np.empty(precedes.shape[1], np.int64), len(precedes) - 2
    for action in range(end + 1):
        marked, depth = precedes[action], 0
        if action == end:
            marked[start], stack[0], depth = True, start, 1
        for symbol in range(len(marked)):
            if begins[action, symbol]:
                depth = _push_unmarked(previous, symbol, marked, stack, depth)
        # What follows a symbol also follows the last symbol of each of its rules.
        while depth:
            depth = _push_unmarked(last, stack[depth - 1], marked, stack, depth - 1)


def _to_links(matrix: sparse.csr_array) -> LinkMatrix:
    links = np.zeros(matrix.nnz, LINK)
    links["symbol"], links["weight"], links["below"] = matrix.indices, np.log(matrix.data), -1
    return LinkMatrix(matrix.indptr.astype(np.int64), links)
