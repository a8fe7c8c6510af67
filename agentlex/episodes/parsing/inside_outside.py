"""Inside–outside on the Earley chart (Stolcke 1995): rules' expected counts in episodes.

The outside pass repeats each column's completion, last column first, and follows it backwards.
It carries posterior probabilities, so that only the inside weights need logarithms.
"""

from collections.abc import Sequence

import numpy as np
lazy from scipy import sparse

from agentlex.core.rows import Floats
from agentlex.episodes.frames import Frame
from agentlex.episodes.parsing.earley import LOG_ZERO, Chart, complete_column
from agentlex.episodes.parsing.parser import CompiledGrammar, Parser
from agentlex.episodes.parsing.tables import GrammarArrays, Records
from agentlex.kernels import inlined, kernel

# For one origin: the posterior probability of a symbol or an arc there, and its inside weight.
_POSTERIOR = np.dtype([("probability", "f8"), ("inside", "f8")], align=True)


def compute_expected_counts(
    grammar: CompiledGrammar, episodes: Sequence[Sequence[Frame | str]]
) -> tuple[Floats, float, int]:
    """Return each rule's expected count, and the parsed episodes' log probability and length."""
    parser, tables, arrays = Parser(grammar), grammar.tables, grammar.tables.arrays
    endings, chains = np.zeros(len(arrays.arcs)), np.zeros(len(arrays.units.links))
    by_arc, by_symbol = np.zeros(len(arrays.arcs), _POSTERIOR), np.zeros(tables.size, _POSTERIOR)
    log_probability, action_count = 0.0, 0
    for actions in episodes:
        parser.restart()
        parser.read(actions)
        if parser.length == len(actions) and (inside := parser.log_probability()) > LOG_ZERO:
            # The last completion looks ahead to the end, as the others do to an action.
            parser.chart.actions[len(actions)] = tables.end
            _run_outside(arrays, parser.chart, len(actions), by_arc, by_symbol, endings, chains)
            log_probability, action_count = log_probability + inside, action_count + len(actions)
    return _sum_by_rule(grammar, endings, chains), log_probability, action_count


def _sum_by_rule(grammar: CompiledGrammar, endings: Floats, chains: Floats) -> Floats:
    tables, (offsets, links) = grammar.tables, grammar.tables.arrays.units
    closure = sparse.csr_array((np.exp(links["weight"]), links["symbol"], offsets))
    # The derivative of R = (I - P)⁻¹ distributes each chain's count among its unit rules.
    gradient = sparse.csr_array((chains / closure.data, links["symbol"], offsets), copy=True)
    gradient.eliminate_zeros()
    unit_gradient = dict((closure.T @ gradient @ closure.T).todok().items())
    counts = np.zeros(len(grammar.rules) + 1)  # The last is for the choice of a variable's value.
    for rule in tables.ground_rules:
        head, body = tables.encode_rule(rule)
        if len(body) == 1:
            derivative = unit_gradient.get((body[0], head), 0.0)
        else:
            derivative = endings[tables.ending_arcs[head, body]] / tables.bodies[head][body]
        counts[rule.rule] += derivative * rule.probability
    return counts[:-1]


@inlined
def _count_chains(
    grammar: GrammarArrays, head: int, inside: float, by_symbol: Records, chains: Floats
) -> float:
    """Return the posterior of this derivation of `head`, over all chains of unit rules above it."""
    offsets, units = grammar.units
    total = 0.0
    for cell in range(offsets[head], offsets[head + 1]):
        entry = by_symbol[units[cell].symbol]
        if entry.probability > 0:
            share = entry.probability * np.exp(inside + units[cell].weight - entry.inside)
            chains[cell] += share
            total += share
    return total


@kernel
def _run_outside(
    grammar: GrammarArrays,
    chart: Chart,
    length: int,
    by_arc: Records,
    by_symbol: Records,
    endings: Floats,
    chains: Floats,
) -> None:
    """Add the expected count of each arc's ending, and of each link of `grammar.units`."""
    items, columns, actions, arcs = chart.items, chart.columns, chart.actions, grammar.arcs
    # The posterior probability that an item is used at all, and that it moves at this column.
    used, moving = np.zeros(columns[length]), np.zeros(columns[length])
    by_arc[0].probability = 1.0
    for column in range(length, 0, -1):
        visit_count = complete_column(grammar, chart, column, actions[column], len(items))[2]
        # This column's items are ordered by origin, latest first, and its predictions follow.
        stop = columns[column + 1] if column < length else columns[column]
        while stop > columns[column] and items[stop - 1].origin == column:
            stop -= 1
        for visit in range(visit_count - 1, -1, -1):
            origin, moved = chart.visits[visit, 0], chart.visits[visit, 1]
            first = stop
            while first > columns[column] and items[first - 1].origin == origin:
                first -= 1
                entry = by_arc[items[items[first].back].arc]
                entry.probability += used[first]
                entry.inside = items[first].inside - arcs[items[first].arc].weight

            for index in range(columns[origin], columns[origin + 1]):
                item = items[index]
                if item.origin == origin:
                    moving[index] = by_arc[item.arc].probability
                if moving[index] > 0:
                    entry = by_symbol[arcs[item.arc].symbol]
                    entry.probability += moving[index]
                    entry.inside = item.moved_inside - item.inside

            if origin == column - 1:
                _count_chains(grammar, actions[origin], 0.0, by_symbol, chains)
            while moved >= 0:
                item = items[moved]
                arc, entry = arcs[item.arc], by_arc[item.arc]
                if arc.ending > LOG_ZERO:
                    inside = item.moved_inside + arc.ending
                    moving[moved] = _count_chains(grammar, arc.head, inside, by_symbol, chains)
                    endings[item.arc] += moving[moved]
                if entry.probability > 0:
                    moving[moved] += entry.probability * np.exp(item.moved_inside - entry.inside)
                moved = item.next_moved

            for index in range(columns[origin], columns[origin + 1]):
                if moving[index] > 0:
                    by_symbol[arcs[items[index].arc].symbol].probability = 0.0
                    used[index] += moving[index]
                    moving[index] = 0.0
            for index in range(first, stop):
                by_arc[items[items[index].back].arc].probability = 0.0
            by_arc[0].probability, stop = 0.0, first
