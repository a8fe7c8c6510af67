"""Each pair multiplies a cell by δ (both present), 1 (neither) or α (one of them).

With counts n, the product is δ^n(w,o) · α^(n(w) + n(o) − 2n(w,o)). Normalising a column
cancels n(o), so the learner only has to count:

    p(w|o) ∝ (δ/α²)^n(w,o) · α^n(w)
"""

import math
from typing import Any

import numpy as np

from agentlex import Meanings, parameter
from agentlex.kernels import (
    Floats,
    Ids,
    Ints,
    KernelStrategy,
    Mask,
    Pairs,
    Table,
    check_array_size,
    features_of,
    get_evidence,
    get_features,
    inlined,
    kernel,
    span,
    words_of,
)
from agentlex_associative.co_occurrence import Counts, count_pairs

# The logarithm of a term too small to change a sum, even when a million words have it.
_MIN_LOG_TERM = -55.0
_NO_COLUMN = -1


@kernel
def weigh(
    display: Pairs, position: int, table: Table, state: Counts, params: Any, weights: Floats
) -> None:
    shown, order = features_of(display, 0), np.empty(len(state.frequency), np.int64)
    for word in range(len(order)):
        order[word] = word
    words, logs = np.empty(1, np.int64), (params.log_alpha, params.log_gain)
    words[0], columns = words_of(display, 0)[position], np.empty(len(shown), np.uint32)
    for column in range(len(shown)):
        columns[column] = shown[column]
    rows = span(order, 0, 1)  # the one row, 0
    _compute_beliefs(table, state.frequency, order, logs, words, rows, columns, weights)
    # A test may offer one object twice, and only its last column is computed.
    for column in range(len(shown)):
        for later in range(column + 1, len(shown)):
            if shown[later] == shown[column]:
                weights[column] = weights[later]


class BayesianDecay(KernelStrategy):
    """Holds a belief about which word names each feature, and discounts it when they come apart.

    Stephen Denton's (2010) model, as Kachergis and Frank compare it (XSLmodels).
    """

    name = "bayesian-decay"
    partial_meanings = "shares each feature among the words"
    learn = count_pairs
    weigh = weigh
    weigh_replaces_weights = True
    dense_meanings = True

    apart: float = parameter(
        0.5, "α, the likelihood of a word without its feature, or the reverse", low=1e-3, high=1
    )
    together: float = parameter(
        1.0, "δ, the likelihood of a word with its feature", low=0.01, high=100, log=True
    )
    # Raising α and δ to this power does the same, so fitting it too would find nothing new.
    exponent: float = parameter(
        1.0, "The power that beliefs are raised to when read", low=0.01, high=100, fit=False
    )

    def kernel_parameters(self) -> dict[str, float]:
        log_alpha = self.exponent * math.log(self.apart)
        log_gain = self.exponent * math.log(self.together) - 2 * log_alpha
        return {"log_alpha": log_alpha, "log_gain": log_gain, "decay": 1.0}

    def adjusts_weights(self) -> bool:
        # `meanings` gives the same weights, in one pass over the table for all questions.
        cls = type(self)
        is_own = cls.weigh is weigh and cls.adjust_weights is KernelStrategy.adjust_weights
        return not is_own and super().adjusts_weights()

    def initial_state(self) -> Counts:
        return Counts(np.ones(1), np.zeros(len(self.vocabulary.words), np.int64))

    def meanings(self, words: Ints) -> Meanings:
        frequency, is_seen = self.state.frequency, np.zeros(len(self.vocabulary.features), bool)
        _mark_seen(self.table, is_seen)
        features, heard = is_seen.nonzero()[0].astype(np.uint32), frequency.nonzero()[0]
        check_array_size("the matrix of beliefs", words=len(words), features=len(features))
        logs = float(self.params["log_alpha"]), float(self.params["log_gain"])
        order = heard[frequency[heard].argsort(kind="stable")]
        rows, beliefs = frequency[words].argsort(), np.empty(len(words) * len(features))
        _compute_beliefs(self.table, frequency, order, logs, words, rows, features, beliefs)
        lengths = np.full(len(words), len(features))
        return Meanings.from_rows(words, lengths, np.tile(features, len(words)), beliefs)


@kernel
def _mark_seen(table: Table, is_seen: Mask) -> None:
    for word in range(len(table.starts)):
        features, counts = get_features(table, word), get_evidence(table, word)
        for k in range(len(counts)):
            is_seen[features[k]] |= counts[k] > 0


@kernel
def _compute_beliefs(
    table: Table,
    frequency: Ints,
    order: Ints,
    logs: tuple[float, float],
    words: Ints,
    rows: Ints,
    features: Ids,
    beliefs: Floats,
) -> None:
    """Fill the flat matrix `beliefs` with p(w|o) for `words` × `features`, among the words heard.

    `logs` is ln α and ln(δ/α²). Words of one frequency share their terms where n(w,o) = 0, so it is
    fastest if `order` (all words heard) and `rows` (indices into `words`) are sorted by frequency.
    """
    width, (log_alpha, log_gain), code_count = len(features), logs, 0
    for feature in features:
        code_count = max(code_count, feature + 1)
    column_of_feature = np.empty(code_count, np.int64)
    column_of_feature.fill(_NO_COLUMN)
    peak, total, nonzero_counts = np.empty(width), np.empty(width), np.empty(width)
    is_seen, group_size = np.empty(width, np.int64), 0
    for column in range(width):
        column_of_feature[features[column]], peak[column] = column, -np.inf
        total[column] = nonzero_counts[column] = is_seen[column] = 0
    for rank in range(len(order)):
        word = order[rank]
        if not frequency[word]:
            continue
        base, group_size = frequency[word] * log_alpha, group_size + 1
        for cell in range(table.starts[word], table.starts[word] + table.lengths[word]):
            column = _get_column(table, cell, column_of_feature)
            if column != _NO_COLUMN:
                is_seen[column] = True
                nonzero_counts[column] += 1
                _add_term(peak, total, column, base + log_gain * table.evidence[cell], 1.0)
        if rank + 1 == len(order) or frequency[order[rank + 1]] != frequency[word]:
            for column in range(width):
                if group_size > nonzero_counts[column]:
                    _add_term(peak, total, column, base, group_size - nonzero_counts[column])
                nonzero_counts[column] = 0
            group_size = 0
    shared, shared_frequency = np.empty(width), -1
    for row in rows:
        word, own = words[row], span(beliefs, row * width, width)
        base = frequency[word] * log_alpha
        for column in range(width if frequency[word] != shared_frequency else 0):
            is_defined = frequency[word] and is_seen[column]
            shared[column] = math.exp(base - peak[column]) / total[column] if is_defined else 0.0
        shared_frequency = frequency[word]
        for column in range(width):
            own[column] = shared[column]
        for cell in range(table.starts[word], table.starts[word] + table.lengths[word]):
            column = _get_column(table, cell, column_of_feature)
            if column != _NO_COLUMN:
                log_term = base + log_gain * table.evidence[cell]
                own[column] = math.exp(log_term - peak[column]) / total[column]


@inlined
def _get_column(table: Table, cell: int, column_of_feature: Ints) -> int:
    """The column of the cell's feature, or `_NO_COLUMN` if it has none or n(w,o) = 0."""
    feature = table.features[cell]
    has_column = table.evidence[cell] > 0 and feature < len(column_of_feature)
    return column_of_feature[feature] if has_column else _NO_COLUMN


@inlined
def _add_term(peak: Floats, total: Floats, column: int, log_term: float, count: float) -> None:
    """Add `count` · exp(`log_term`) to a column's sum, which is `total` · exp(`peak`)."""
    gap = log_term - peak[column]
    if gap > 0:
        peak[column], total[column] = log_term, total[column] * math.exp(-gap) + count
    elif gap > _MIN_LOG_TERM:
        total[column] += count * math.exp(gap)
