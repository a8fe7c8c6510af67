"""The lattice of intentions that are live at one action, read from the parser's chart.

An intention's probability is that of its beginning where it does (`predicted`), times that of
its going on to cover the actions since (`covering`), over the prefix probability.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
lazy import networkx as nx

from agentlex.core.rows import Floats, Ints, expand_spans
from agentlex.episodes.frames import Frame
from agentlex.episodes.parsing.earley import LOG_ZERO, Chart
from agentlex.episodes.parsing.tables import LinkMatrix, ParseTables, Records


class Intention(NamedTuple):
    """A frame, and the index of the action that it began with."""

    frame: Frame
    start: int


class Layer(NamedTuple):
    """The live symbols that began at `start`, and the older items that await them."""

    start: int
    probabilities: dict[int, float]
    predicted: Floats
    awaiting: Records


def iter_layers(tables: ParseTables, chart: Chart, at: int, prefix: float) -> Iterator[Layer]:
    """Yield the layers of the lattice at action `at`, whose log prefix probability is `prefix`."""
    arcs = tables.arrays.arcs
    pending: dict[int, list[tuple[Ints, Floats]]] = defaultdict(list)
    pending[at].append((chart.actions[at : at + 1], np.zeros(1)))
    while pending:
        start = max(pending)
        heads, insides = map(np.concatenate, zip(*pending.pop(start), strict=True))
        covering = _multiply_vector(tables.corner_parents, heads, insides)
        column = chart.items[chart.columns[start] : chart.columns[start + 1]]
        older = column[column["origin"] < start]
        predicted = predict_symbols(tables, older if start else column[:1])
        symbols = np.flatnonzero(predicted + covering > LOG_ZERO)
        counts = np.exp(predicted[symbols] + covering[symbols] - prefix)
        awaiting = older[covering[arcs["symbol"][older["arc"]]] > LOG_ZERO]
        values = np.minimum(counts / tables.self_nesting[symbols], 1.0).tolist()
        yield Layer(start, dict(zip(symbols.tolist(), values, strict=True)), predicted, awaiting)
        for origin in np.unique(awaiting["origin"]).tolist():
            items = awaiting[awaiting["origin"] == origin]
            awaited = arcs[items["arc"]]
            pending[origin].append((awaited["head"], items["inside"] + covering[awaited["symbol"]]))


def build_lattice(
    tables: ParseTables, roles: Mapping[str, Sequence[str]], layers: Iterator[Layer]
) -> nx.DiGraph:
    graph, helpers = nx.DiGraph(), []
    for layer in layers:
        for symbol, probability in layer.probabilities.items():
            node = Intention(frame := tables.frames[symbol], layer.start)
            names = roles.get(frame.action) or map(str, range(1, len(frame.objects) + 1))
            objects = dict(zip(names, frame.objects, strict=True))
            graph.add_node(node, **node._asdict(), roles=objects, probability=probability)
            if tables.is_hidden[symbol]:
                helpers.append(node)
        for head, start, symbol, forward in _iter_edges(tables, layer):
            child = Intention(tables.frames[symbol], layer.start)
            share = float(np.exp(forward - layer.predicted[symbol]))
            _add_share(graph, Intention(tables.frames[head], start), child, share)
    for helper in helpers:
        _contract_helper(graph, helper)
    return graph


def predict_symbols(tables: ParseTables, items: Records) -> Floats:
    """Return each symbol's log forward probability of beginning in the column of `items`."""
    symbols = tables.arrays.arcs["symbol"][items["arc"]]
    return _multiply_vector(tables.arrays.corners, symbols, items["context"] + items["inside"])


def _iter_edges(tables: ParseTables, layer: Layer) -> Iterator[tuple[int, int, int, float]]:
    """Yield a parent, its start, a child, and its term in the child's forward probability."""
    items, symbols = layer.awaiting, np.fromiter(layer.probabilities, np.int64)
    arcs, forward = tables.arrays.arcs[items["arc"]], items["context"] + items["inside"]
    yield from zip(arcs["head"], items["origin"].tolist(), arcs["symbol"], forward, strict=True)
    heads, links = _select_rows(tables.first_children, symbols)
    is_live = np.isin(links["symbol"], symbols)
    for head, link in zip(heads[is_live], links[is_live], strict=True):
        yield head, layer.start, link["symbol"], layer.predicted[head] + link["weight"]


def _select_rows(matrix: LinkMatrix, rows: Ints) -> tuple[Ints, Records]:
    """Return the row of each link in `rows`, and the links."""
    lengths = matrix.offsets[rows + 1] - matrix.offsets[rows]
    return np.repeat(rows, lengths), matrix.links[expand_spans(matrix.offsets[rows], lengths)]


def _multiply_vector(matrix: LinkMatrix, symbols: Ints, weights: Floats) -> Floats:
    """Multiply a sparse vector by a matrix, in logarithms."""
    vector, product = np.full((2, len(matrix.offsets) - 1), LOG_ZERO)
    np.logaddexp.at(vector, symbols, weights)
    rows, links = _select_rows(matrix, np.flatnonzero(vector > LOG_ZERO))
    np.logaddexp.at(product, links["symbol"], vector[rows] + links["weight"])
    return product


def _add_share(graph: nx.DiGraph, parent: Intention, child: Intention, share: float) -> None:
    previous = graph.get_edge_data(parent, child, {"share": 0.0})["share"]
    graph.add_edge(parent, child, share=previous + share)


def _contract_helper(graph: nx.DiGraph, helper: Intention) -> None:
    """Remove a helper, and join its children to its parents."""
    exit_share = 1 - graph.get_edge_data(helper, helper, {"share": 0.0})["share"]
    for parent, _, parent_share in list(graph.in_edges(helper, data="share")):
        for _, child, child_share in list(graph.out_edges(helper, data="share")):
            if helper not in (parent, child):
                _add_share(graph, parent, child, parent_share * child_share / exit_share)
    graph.remove_node(helper)
