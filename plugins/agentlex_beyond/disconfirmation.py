"""Words compete for objects, and a pairing fades when either half comes without the other.

For the words W and objects O of a trial, with s = 1 + M:

    pull(w,o)   = s(w,o)² / Σ_w' s(w',o)                        w' over the words heard so far
    share(w,o)  ∝ pull(w,o) · Π_{w' in W, w' ≠ w} (1 − share(w',o))     twice, from share ∝ pull
    M[w,o] ×= 1 − a  for w in W and o not in O;   M[w,o] ×= 1 − b  for o in O and w not in W
    need(w)     ∝ 1 / max_o s(w,o)
    M[w,o] += X · need(w) · share(w,o) · √s(w,o)

At test, a word's weight for an object is s(w,o)^τ / Σ_w' s(w',o)^τ.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from agentlex import Meanings, parameter
from agentlex.kernels import (
    Floats,
    Ints,
    KernelStrategy,
    Mask,
    Pairs,
    Table,
    cells_of,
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

_ITERATION_COUNT = 2
# Above zero, so that no share is 0/0 when other words have all of every object.
_MIN_AVAILABLE = 1e-9
# Rescaling takes a pass over the table, so it is deferred until a unit is near underflow.
_MIN_UNIT, _MIN_DEFERRED_UNIT = 1e-60, 1e-200
# Decay would otherwise end in subnormal numbers, which are slow.
_MIN_STRENGTH = 1e-100


class State(NamedTuple):
    heard: Mask
    units: Floats
    """M is a cell times its feature's unit, so that a column decays without a pass over it."""
    deferred: Floats
    """The part of each unit that is due to be multiplied into the feature's cells."""
    totals: Floats
    """The sum of each feature's cells."""


@kernel
def learn(pairs: Pairs, table: Table, state: State, params: Any, rng: Any) -> None:
    heard, units, _, totals = state
    height, width, _ = compute_max_sizes(pairs)
    before, pull = np.empty((height, width)), np.empty((height, width))
    share, available, need = np.empty((height, width)), np.empty((height, width)), np.empty(height)
    heard_count = _count_heard(state)

    for pair in range(pair_count(pairs)):
        words, features = words_of(pairs, pair), features_of(pairs, pair)
        for word in words:
            heard_count += not heard[word]
            heard[word] = True
        for j in range(len(features)):
            feature = features[j]
            column_sum = heard_count + totals[feature] * units[feature]
            for i in range(len(words)):
                before[i, j] = table.evidence[cells_of(pairs, pair, i)[j]] * units[feature]
                pull[i, j] = (1 + before[i, j]) ** 2 / column_sum
            _decay_column(table, state, feature, 1 - params.object_alone)
        _compute_shares(pull, len(words), len(features), available, share)

        total_need = 0.0
        for i in range(len(words)):
            strongest = _decay_row(table, state, words[i], 1 - params.word_alone)
            for j in range(len(features)):
                strongest = max(strongest, before[i, j])
            need[i] = 1 / (1 + strongest)
            total_need += need[i]
        for i in range(len(words)):
            attention, cells = params.attention * need[i] / total_need, cells_of(pairs, pair, i)
            for j in range(len(features)):
                after = before[i, j] + attention * share[i, j] * math.sqrt(1 + before[i, j])
                scaled = after / units[features[j]]
                totals[features[j]] += scaled - table.evidence[cells[j]]
                table.evidence[cells[j]] = scaled


@inlined
def _compute_shares(
    pull: Floats, height: int, width: int, available: Floats, share: Floats
) -> None:
    """Divide each word among the objects, and then again given the other words' shares."""
    for iteration in range(_ITERATION_COUNT + 1):
        for j in range(width):
            # The product over all other words is a prefix product times a suffix product.
            prefix = suffix = 1.0
            for i in range(height):
                available[i, j] = prefix
                prefix *= 1 - share[i, j] if iteration else 1.0
            for i in range(height - 1, -1, -1):
                available[i, j] = available[i, j] * suffix + _MIN_AVAILABLE
                suffix *= 1 - share[i, j] if iteration else 1.0
        for i in range(height):
            total = 0.0
            for j in range(width):
                total += pull[i, j] * available[i, j]
            for j in range(width):
                share[i, j] = pull[i, j] * available[i, j] / total


@inlined
def _count_heard(state: State) -> int:
    count = 0
    for word in range(len(state.heard)):
        count += state.heard[word]
    return count


@inlined
def _decay_column(table: Table, state: State, feature: int, factor: float) -> None:
    _, units, deferred, totals = state
    units[feature] *= factor
    if units[feature] < _MIN_UNIT * deferred[feature]:
        deferred[feature] = units[feature]
    if units[feature] < _MIN_DEFERRED_UNIT:
        for word in range(len(state.heard)):
            features, row = get_features(table, word), get_evidence(table, word)
            for k in range(len(row)):
                row[k] *= deferred[features[k]]
        for other in range(len(units)):
            totals[other] *= deferred[other]
            units[other], deferred[other] = units[other] / deferred[other], 1.0


@inlined
def _decay_row(table: Table, state: State, word: int, factor: float) -> float:
    """Return the row's strongest M."""
    _, units, deferred, totals = state
    features, row, strongest = get_features(table, word), get_evidence(table, word), 0.0
    for k in range(len(row)):
        feature, cell = features[k], row[k]
        row[k] = decayed = cell * factor * (cell * deferred[feature] > _MIN_STRENGTH)
        totals[feature] += decayed - cell
        strongest = max(strongest, decayed * units[feature])
    return strongest


@kernel
def _compute_claims(table: Table, state: State, tau: float, sums: Floats) -> Floats:
    """Return s(w,o)^τ / Σ_w' s(w',o)^τ for each cell of the table that has a strength, or else 0.

    `sums` has the number of words for each feature that is needed, and 0 for the others. Their
    strengths are added to it.
    """
    claims = np.empty(len(table.evidence))
    for word in range(len(state.heard)):
        features, row = get_features(table, word), get_evidence(table, word)
        powers = span(claims, table.starts[word], len(row))
        for k in range(len(row)):
            feature, powers[k] = features[k], 0.0
            if sums[feature] and row[k] * state.deferred[feature] > 0:
                # Most strengths have decayed to s = 1, which needs no power.
                strength = 1 + row[k] * state.units[feature]
                powers[k] = strength**tau if strength > 1 else 1.0
                sums[feature] += powers[k] - 1
    for word in range(len(state.heard)):
        features = get_features(table, word)
        powers = span(claims, table.starts[word], len(features))
        for k in range(len(features)):
            powers[k] /= max(sums[features[k]], 1.0)
    return claims


@kernel
def weigh(
    display: Pairs, position: int, table: Table, state: State, params: Any, weights: Floats
) -> None:
    word, shown = words_of(display, 0)[position], features_of(display, 0)
    sums, word_count = np.zeros(len(state.units)), _count_heard(state) + (not state.heard[word])
    for feature in shown:
        sums[feature] = word_count
    claims, total = _compute_claims(table, state, params.sharpness, sums), 0.0
    for j in range(len(shown)):
        weights[j] = 1 / sums[shown[j]]
        for cell in range(table.starts[word], table.starts[word] + table.lengths[word]):
            if table.features[cell] == shown[j] and claims[cell]:
                weights[j] = claims[cell]
        total += weights[j]
    for j in range(len(weights)):
        weights[j] = (1 - params.lapse) * weights[j] / total + params.lapse / len(weights)


class Disconfirmation(KernelStrategy):
    """Lets words compete for objects, and weakens a pairing when either half comes alone.

    A trial's attention goes mostly to its least known words. Each of them leans to the objects
    that it is tied to and that other words have little claim on. At test the learner chooses by
    those claims, and sometimes just guesses. The form and the defaults were chosen to match people
    in 44 laboratory conditions.
    """

    name = "disconfirmation"
    partial_meanings = "shares each feature among the words"
    learn = learn
    weigh = weigh
    weigh_replaces_weights = True

    word_alone: float = parameter(
        0.405, "a, the share lost when the word comes without the object", low=0, high=0.9
    )
    object_alone: float = parameter(
        0.233, "b, the share lost when the object comes without the word", low=0, high=0.9
    )
    sharpness: float = parameter(
        1.99, "τ, the power that strengths are raised to at test", low=0.3, high=6
    )
    # Not fitted by default: no data can tell it from the response model's lapse.
    lapse: float = parameter(0.228, "The chance of guessing at a test", low=0, high=0.5, fit=False)
    attention: float = parameter(
        2.0, "X, the attention that a trial shares out", low=0.01, high=100, log=True, fit=False
    )

    def initial_state(self) -> State:
        words, features = len(self.vocabulary.words), len(self.vocabulary.features)
        return State(
            np.zeros(words, bool), np.ones(features), np.ones(features), np.zeros(features)
        )

    def meanings(self, words: Ints) -> Meanings:
        sums = np.full(len(self.state.units), float(self.state.heard.sum()))
        claims = _compute_claims(self.table, self.state, float(self.sharpness), sums)
        return replace(super().meanings(words), evidence=claims)
