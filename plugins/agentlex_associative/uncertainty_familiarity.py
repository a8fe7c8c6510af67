"""A pair has X of attention to share, and it goes to what is familiar and to what is uncertain.

T(w,o) = M(w,o) · exp(B · (H(w) + H(o)))
M ← C·M, then M[W,O] += X · T / ΣT
"""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from agentlex import parameter
from agentlex.kernels import (
    Floats,
    Ids,
    Ints,
    KernelStrategy,
    Pairs,
    Table,
    cells_of,
    choose_weighted,
    compute_max_sizes,
    features_of,
    get_evidence,
    get_features,
    inlined,
    kernel,
    pair_count,
    span,
    words_of,
)
from agentlex_associative.decay import apply_decay

ENTROPY, NOVELTY = range(2)
# The statistics of each row and column of M. With Σm and Σ m·ln m, an entropy takes no pass.
COUNT, SUM, SUM_OF_M_LOG_M = range(3)


class State(NamedTuple):
    unit: Floats
    rows: Floats
    columns: Floats
    heard_words: Ids
    """The first `heard_count[0]` entries are in use."""
    heard_count: Ints


@kernel
def learn(pairs: Pairs, table: Table, state: State, params: Any, rng: Any) -> None:
    unit, rows, columns, _, _ = state
    max_words, max_features, _ = compute_max_sizes(pairs)
    word_bias, feature_bias = np.empty(max_words), np.empty(max_features)
    attention, sampled = np.empty((max_words, max_features)), np.empty(max_features)

    for pair in range(pair_count(pairs)):
        words, features = words_of(pairs, pair), features_of(pairs, pair)
        width = len(features)
        _count_items(table, state, words, features, params.initial_strength / unit[0])
        _compute_bias(rows, words, params, word_bias)
        _compute_bias(columns, features, params, feature_bias)

        total = 0.0
        for i in range(len(words)):
            cells = cells_of(pairs, pair, i)
            for j in range(width):
                familiarity = table.evidence[cells[j]] if params.familiarity else 1.0
                attention[i, j] = familiarity * feature_bias[j]
            if params.samples and width:
                sampled.fill(0.0)
                for _ in range(params.samples):
                    sampled[choose_weighted(rng, attention[i, :width])] = 1.0
                for j in range(width):
                    attention[i, j] *= sampled[j]
            for j in range(width):
                attention[i, j] *= word_bias[i]
                total += attention[i, j]

        if apply_decay(table, unit, params.decay):
            _recompute_sums(table, rows, columns)
        for i in range(len(words)):
            cells = cells_of(pairs, pair, i)
            for j in range(width):
                if attention[i, j] > 0:
                    old = table.evidence[cells[j]]
                    gain = params.attention * (attention[i, j] / total) / unit[0]
                    new = table.evidence[cells[j]] = old + gain
                    change = new * math.log(new) - old * math.log(old)
                    _add_to_sums(rows, columns, words[i], features[j], gain, change)
    table.scale.fill(unit[0])


@inlined
def _count_items(table: Table, state: State, words: Ids, features: Ids, initial: float) -> None:
    """Count a pair's items. A cell is set to `initial` when the later of its two items is new."""
    _, rows, columns, heard_words, heard_count = state
    m_log_m = initial * math.log(initial)
    for word in words:
        if not rows[word, COUNT]:
            heard_words[heard_count[0]] = word
            heard_count[0] += 1
            row_features, strengths = get_features(table, word), get_evidence(table, word)
            for column in range(len(row_features)):
                if columns[row_features[column], COUNT]:
                    strengths[column] = initial
                    _add_to_sums(rows, columns, word, row_features[column], initial, m_log_m)
        rows[word, COUNT] += 1
    for feature in features:
        if heard_count[0] and not columns[feature, COUNT]:
            column, row_features = 0, get_features(table, heard_words[0])
            while row_features[column] != feature:
                column += 1
            for other in span(heard_words, 0, heard_count[0]):
                get_evidence(table, other)[column] = initial
                _add_to_sums(rows, columns, other, feature, initial, m_log_m)
        columns[feature, COUNT] += 1


@inlined
def _compute_bias(statistics: Floats, items: Ids, params: Any, bias: Floats) -> None:
    """Put exp(B·H) for each item into `bias`, divided by the largest so that none overflows."""
    maximum = 0.0
    for i in range(len(items)):
        total, m_log_m = statistics[items[i], SUM], statistics[items[i], SUM_OF_M_LOG_M]
        if params.uncertainty == NOVELTY:
            bias[i] = 1 / (1 + statistics[items[i], COUNT])
        else:
            bias[i] = (math.log(total) - m_log_m / total) / math.log(2)
        maximum = max(maximum, bias[i])
    for i in range(len(items)):
        bias[i] = math.exp(params.uncertainty_weight * (bias[i] - maximum))


@inlined
def _add_to_sums(
    rows: Floats, columns: Floats, word: int, feature: int, m: float, m_log_m: float
) -> None:
    rows[word, SUM] += m
    rows[word, SUM_OF_M_LOG_M] += m_log_m
    columns[feature, SUM] += m
    columns[feature, SUM_OF_M_LOG_M] += m_log_m


@inlined
def _recompute_sums(table: Table, rows: Floats, columns: Floats) -> None:
    for statistics in (rows, columns):
        for item in range(len(statistics)):
            statistics[item, SUM] = statistics[item, SUM_OF_M_LOG_M] = 0.0
    for word in range(len(rows)):
        features, strengths = get_features(table, word), get_evidence(table, word)
        for column in range(len(features)):
            m = strengths[column]
            if m > 0:
                _add_to_sums(rows, columns, np.uint32(word), features[column], m, m * math.log(m))


class UncertaintyFamiliarity(KernelStrategy):
    """Shares a fixed amount of attention, favouring familiar pairings and uncertain items.

    Kachergis, Yu and Shiffrin (2012), An associative model of adaptive inference for learning
    word–referent mappings, Psychonomic Bulletin & Review 19(2).
    """

    name = "uncertainty-familiarity"
    learn = learn
    dense = seen_features_only = True

    attention: float = parameter(
        0.1, "X, the strength that each pair shares out", low=1e-3, high=100, log=True
    )
    uncertainty_weight: float = parameter(
        1.0, "B, the pull of uncertainty against familiarity", low=0, high=30
    )
    decay: float = parameter(1.0, "C, the share of every strength kept each pair", low=0.5, high=1)
    uncertainty: Literal["entropy", "novelty"] = parameter(
        "entropy", 'H: the entropy of an item\'s strengths, or with "novelty" 1/(1 + its count)'
    )
    familiarity: bool = parameter(True, "Let a pairing's strength draw attention to it")
    samples: int = parameter(
        0, "K: each word attends only to this many draws from the scene; 0 is all", low=0, high=100
    )
    # Only its ratio to X changes what is learned.
    initial_strength: float = parameter(
        0.01, "The strength between two items when they are new", low=1e-9, high=1, fit=False
    )

    def initial_state(self) -> State:
        words, features = len(self.vocabulary.words), len(self.vocabulary.features)
        heard = np.zeros(words, np.uint32), np.zeros(1, np.int64)
        return State(np.ones(1), np.zeros((words, 3)), np.zeros((features, 3)), *heard)
