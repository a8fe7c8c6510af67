"""The learners' one kernel. The table holds assoc(w,f), with `scale` and `floor` set so that

p(f|w)  = (assoc(w,f) + λ) / (Σ assoc(w,·) + βλ)
a(w|f)  = g · share of p(f|w) in the utterance + (1 − g) · share of p(f|category(w))
assoc(w,f) += a(w|f)

Without categories, g = 1. With a `Memory`, assoc(w,f) is computed from its traces.
"""

from typing import Any, NamedTuple

import numpy as np

from agentlex.kernels import (
    Floats,
    Ints,
    Pairs,
    Table,
    categories_of,
    cells_of,
    compute_max_sizes,
    features_of,
    inlined,
    kernel,
    pair_count,
    span,
    words_of,
)
from agentlex_cross_situational.categories import Categories, read_category, update_member
from agentlex_cross_situational.forgetting import (
    Memory,
    recall_associations,
    refresh_table,
    store_alignments,
)
from agentlex_cross_situational.smoothing import compute_scale_and_floor


class State(NamedTuple):
    total: Floats
    time: Ints
    categories: Categories | None
    memory: Memory | None


@kernel
def learn(pairs: Pairs, table: Table, state: State, params: Any, rng: Any) -> None:
    _align_pairs(pairs, table, state, state.categories, state.memory, params)


@inlined
def _align_pairs(
    pairs: Pairs,
    table: Table,
    state: State,
    categories: Categories | None,
    memory: Memory | None,
    params: Any,
) -> None:
    """The compiler knows when the argument `categories` or `memory` is None, and drops its code."""
    assoc, beta, epsilon = table.evidence, params.feature_bound, params.epsilon
    smoothing = params.smoothing, params.smoothing_schedule, beta
    by_word = _create_shares(pairs, params.alpha * epsilon)
    if categories is not None:
        by_category = _create_shares(pairs, params.alpha * epsilon)

    for pair in range(pair_count(pairs)):
        words, features = words_of(pairs, pair), features_of(pairs, pair)
        cues, width = categories_of(pairs, pair), len(features)
        state.time[0] += 1
        time = state.time[0]

        for i in range(len(words)):
            cells, claims = cells_of(pairs, pair, i), span(by_word.claims, i * width, width)
            if memory is not None:
                recall_associations(memory, table, words[i], features, cells, time, params)
            scale, floor = table.scale[words[i]], table.floor[words[i]]
            for j in range(width):
                p = assoc[cells[j]] * scale + floor
                claims[j] = p + epsilon
                by_word.total[j] += p
            if categories is not None:
                claims = span(by_category.claims, i * width, width)
                read_category(categories, cues[i], features, 1 / beta, claims)
                for j in range(width):
                    by_category.total[j] += claims[j]
                    claims[j] += epsilon
        _invert_totals(by_word, width)
        if categories is not None:
            _invert_totals(by_category, width)

        for i in range(len(words)):
            word, cells = words[i], cells_of(pairs, pair, i)
            claims, added = span(by_word.claims, i * width, width), 0.0
            if memory is not None:
                for j in range(width):
                    claims[j] *= by_word.inverse_total[j]
                store_alignments(memory, word, features, claims, time, params)
                continue
            if categories is not None:
                n = categories.frequency[word] + params.count_present
                g, category_claims = n / (n + 1), span(by_category.claims, i * width, width)
                for j in range(width):
                    claims[j] *= g * by_word.inverse_total[j]
                    claims[j] += (1 - g) * category_claims[j] * by_category.inverse_total[j]
            for j in range(width):
                a = claims[j] * by_word.inverse_total[j] if categories is None else claims[j]
                assoc[cells[j]] += a
                added += a
            state.total[word] += added
            scale, floor = compute_scale_and_floor(state.total[word], time, smoothing)
            if categories is not None:
                update_member(categories, table, word, cues[i], features, claims, scale, floor)
            table.scale[word], table.floor[word] = scale, floor
    if memory is not None:
        refresh_table(memory, table, state.time[0], params)


class _Shares(NamedTuple):
    """A word's share of a feature is its claim, p + ε, over the total, Σ p + αε."""

    claims: Floats
    total: Floats
    inverse_total: Floats
    unclaimed: float


@inlined
def _create_shares(pairs: Pairs, unclaimed: float) -> _Shares:
    _, max_features, max_cells = compute_max_sizes(pairs)
    total = np.full(max_features, unclaimed)
    return _Shares(np.empty(max_cells), total, np.empty(max_features), unclaimed)


@inlined
def _invert_totals(shares: _Shares, width: int) -> None:
    for j in range(width):
        shares.inverse_total[j], shares.total[j] = 1 / shares.total[j], shares.unclaimed
