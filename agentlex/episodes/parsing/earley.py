"""The inner loops of Stolcke's probabilistic Earley parser, in logarithms.

Column j holds the items that await a symbol from action j on. It is filled only when action j
is known, and keeps only what that action can continue. This changes no probability, and makes
most right recursion linear. Completed constituents are never stored: tracing the best tree
repeats the completion of each column once.
"""

from typing import NamedTuple

import numpy as np

from agentlex.core.rows import Floats, Ints
from agentlex.episodes.parsing.tables import GrammarArrays, Records
from agentlex.kernels import inlined, kernel

LOG_ZERO = -np.inf
# This many entries are scanned in the time of one step, which is a sum in logarithms.
_SCANS_PER_STEP = 8

# An item is an `arc` of a head that began at `origin`. Its forward probability is `context`
# (of that head beginning there) times `inside`. `back` is the previous item of the `best` parse.
# The rest is scratch for one column: the item's weights once moved over its symbol, the item
# that completed that symbol (`child`), and the next moved item of the same origin.
ITEM = np.dtype(
    [(name, "f8") for name in ("context", "inside", "best", "moved_inside", "moved_best")]
    + [(name, "i4") for name in ("arc", "origin", "back", "child", "next_moved")],
    align=True,
)
# An accumulator sums by arc or by symbol. Its `key` fields list the entries in use, in order.
ACCUMULATOR = np.dtype([("total", "f8"), ("best", "f8"), ("item", "i4"), ("key", "i4")], align=True)


class Chart(NamedTuple):
    """Column j is `items[columns[j]:columns[j + 1]]`. The other arrays are per-column scratch."""

    items: Records
    columns: Ints
    actions: Ints
    moved: Ints
    """By origin, the first item that has moved over its symbol, or -1."""
    visits: Ints
    """Each origin that the last completion visited, latest first, with its first moved item."""
    by_arc: Records
    by_head: Records
    by_symbol: Records


@inlined
def _accumulate(sums: Records, size: int, key: int, total: float, best: float, item: int) -> int:
    """Add one more derivation to `sums[key]`, and return the number of entries in use."""
    entry = sums[key]
    if entry.total == LOG_ZERO:
        entry.total, entry.best, entry.item = total, best, item
        sums[size].key = key
        return size + 1
    entry.total = max(entry.total, total) + np.log1p(np.exp(-abs(entry.total - total)))
    if best > entry.best:
        entry.best, entry.item = best, item
    return size


@inlined
def _clear_sums(sums: Records, size: int) -> None:
    for slot in range(size):
        sums[sums[slot].key].total = LOG_ZERO


@inlined
def _store_item(
    items: Records, count: int, arc: int, origin: int, back: int, weights: tuple[float, ...]
) -> int:
    """Store an item if `items` has the capacity, and count it either way."""
    if count < len(items):
        item = items[count]
        item.arc, item.origin, item.back = arc, origin, back
        item.context, item.inside, item.best = weights
    return count + 1


@kernel
def complete_column(
    grammar: GrammarArrays, chart: Chart, column: int, lookahead: int, count: int
) -> tuple[int, int, int]:
    """Complete all that ends at `column`, and store the items that continue from index `count`.

    Returns the new item count, the number of steps, and the number of origins visited.
    """
    items, columns, actions, moved, visits, by_arc, by_head, by_symbol = chart
    arcs, (unit_offsets, units) = grammar.arcs, grammar.units
    begins, precedes = grammar.begins[lookahead], grammar.precedes[lookahead]
    items[0].moved_inside = LOG_ZERO
    steps = scans = pending_count = visit_count = 0
    # From the shortest span to the longest, so that every sum is final before it is used.
    next_origin = column - 1
    while next_origin >= 0:
        origin, next_origin, scans = next_origin, next_origin - 1, scans + 1
        arc_count = head_count = symbol_count = 0
        if origin == column - 1:
            head_count = _accumulate(by_head, head_count, actions[origin], 0.0, 0.0, -1)
        elif moved[origin] < 0:
            continue

        index, moved[origin] = moved[origin], -1
        visits[visit_count, 0], visits[visit_count, 1] = origin, index
        visit_count += 1
        while index >= 0:
            item = items[index]
            inside, best = item.moved_inside, item.moved_best
            arc_count = _accumulate(by_arc, arc_count, item.arc, inside, best, index)
            index, pending_count = item.next_moved, pending_count - 1
        if pending_count == 0:
            next_origin = -1  # Skip to the latest origin of an item that moves in this visit.

        for slot in range(arc_count):
            arc, entry = arcs[by_arc[slot].key], by_arc[by_arc[slot].key]
            if arc.ending > LOG_ZERO and precedes[arc.head]:
                inside, best = entry.total + arc.ending, entry.best + arc.ending
                head_count = _accumulate(by_head, head_count, arc.head, inside, best, entry.item)

        for slot in range(head_count):
            head = by_head[slot].key
            entry = by_head[head]
            steps += unit_offsets[head + 1] - unit_offsets[head] - 1
            for cell in range(unit_offsets[head], unit_offsets[head + 1]):
                link = units[cell]
                if precedes[link.symbol]:
                    inside, best, child = (
                        entry.total + link.weight,
                        entry.best + link.best,
                        entry.item,
                    )
                    symbol_count = _accumulate(
                        by_symbol, symbol_count, link.symbol, inside, best, child
                    )

        first, stop = columns[origin], columns[origin + 1 if symbol_count else origin]
        scans += stop - first
        for index in range(first, stop):
            item = items[index]
            entry = by_symbol[arcs[item.arc].symbol]
            if entry.total == LOG_ZERO:
                continue
            steps += 1
            inside, best = item.inside + entry.total, item.best + entry.best
            item.moved_inside, item.moved_best, item.child = inside, best, entry.item
            if item.origin == origin:
                # A rule's first symbol. The rule cannot end here: unit rules have no arcs.
                arc_count = _accumulate(by_arc, arc_count, item.arc, inside, best, index)
            else:
                item.next_moved, moved[item.origin] = moved[item.origin], index
                pending_count, next_origin = pending_count + 1, max(next_origin, item.origin)

        for slot in range(arc_count):
            arc, entry = arcs[by_arc[slot].key], by_arc[by_arc[slot].key]
            context = items[entry.item].context
            scans += arc.stop - arc.first
            for next_arc in range(arc.first, arc.stop):
                if begins[arcs[next_arc].symbol]:
                    weight = arcs[next_arc].weight
                    weights = context, entry.total + weight, entry.best + weight
                    count = _store_item(items, count, next_arc, origin, entry.item, weights)

        _clear_sums(by_arc, arc_count)
        _clear_sums(by_head, head_count)
        _clear_sums(by_symbol, symbol_count)
    return count, steps + scans // _SCANS_PER_STEP, visit_count


@kernel
def fill_columns(
    grammar: GrammarArrays, chart: Chart, column: int, codes: Ints, max_steps: int, prefixes: Floats
) -> tuple[int, int, int, bool]:
    """Fill a column for each action in `codes`, and write its prefix probability.

    It stops early when the chart is full or after `max_steps`. Returns the first column not
    filled, the item capacity needed, the number of steps, and whether an action was unexplained.
    """
    items, columns, actions, _, _, _, awaited, predicted = chart
    arcs, first_arcs, (corner_offsets, corners) = grammar.arcs, grammar.first_arcs, grammar.corners
    count, steps = columns[column], 0
    for action in codes:
        actions[column], begins, first = action, grammar.begins[action], columns[column]
        count, column_steps, _ = complete_column(grammar, chart, column, action, max(first, 1))
        steps += column_steps
        if count > len(items):
            break

        awaited_count = head_count = scans = 0
        for index in range(first, count):
            symbol, forward = (
                arcs[items[index].arc].symbol,
                items[index].context + items[index].inside,
            )
            awaited_count = _accumulate(awaited, awaited_count, symbol, forward, 0.0, 0)
        for slot in range(awaited_count):
            symbol = awaited[slot].key
            scans += corner_offsets[symbol + 1] - corner_offsets[symbol]
            for cell in range(corner_offsets[symbol], corner_offsets[symbol + 1]):
                link = corners[cell]
                if begins[link.symbol]:
                    forward = awaited[symbol].total + link.weight
                    head_count = _accumulate(predicted, head_count, link.symbol, forward, 0.0, 0)
        for slot in range(head_count):
            head = predicted[slot].key
            scans += first_arcs[head + 1] - first_arcs[head]
            for arc in range(first_arcs[head], first_arcs[head + 1]):
                if begins[arcs[arc].symbol]:
                    weights = predicted[head].total, arcs[arc].weight, arcs[arc].weight
                    count = _store_item(items, count, arc, column, -1, weights)
        prefixes[column] = predicted[action].total
        _clear_sums(awaited, awaited_count)
        _clear_sums(predicted, head_count)

        steps += scans // _SCANS_PER_STEP
        if count > len(items):
            break
        if prefixes[column] == LOG_ZERO:
            return column, count, steps, True
        column += 1
        columns[column] = count
        if steps >= max_steps:
            break
    return column, count, steps, False


@kernel
def trace_tree(grammar: GrammarArrays, chart: Chart, length: int, nodes: Ints, stack: Ints) -> int:
    """Write the best tree's symbols, parents and starts into `nodes`, last children first.

    The `child` fields must lead from item 0 to the last action. Returns the number of nodes, or
    -1 if they do not fit. A row of `stack` is an item, its symbol's end column, and a parent.
    """
    items, columns, actions = chart.items, chart.columns, chart.actions
    arcs, (unit_offsets, units) = grammar.arcs, grammar.units
    index, end, parent = 0, length, -1
    count = depth = 0
    while True:
        item = items[index]
        start = np.searchsorted(columns[:end], index, "right") - 1
        if item.back >= 0:
            stack[depth, 0], stack[depth, 1], stack[depth, 2] = item.back, start, parent
            depth += 1
        cell = unit_offsets[arcs[items[item.child].arc].head if item.child >= 0 else actions[start]]
        while units[cell].symbol != arcs[item.arc].symbol:
            cell += 1
        while cell >= 0:
            if count == len(nodes):
                return -1
            nodes[count, 0], nodes[count, 1], nodes[count, 2] = units[cell].symbol, parent, start
            parent, count, cell = count, count + 1, units[cell].below
        if item.child >= 0:
            index = item.child
        elif depth == 0:
            return count
        else:
            depth -= 1
            index, end, parent = stack[depth, 0], stack[depth, 1], stack[depth, 2]
            complete_column(grammar, chart, end, actions[end], len(items))
