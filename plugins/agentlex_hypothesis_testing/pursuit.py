"""Test a word's best hypothesis. If present, A += γ(1 − A). If not, A ×= 1 − γ, and try another."""

from typing import Any, NamedTuple

import numpy as np

from agentlex import Meanings, parameter
from agentlex.kernels import (
    Floats,
    Ids,
    Ints,
    Mask,
    Pairs,
    Table,
    cells_of,
    choose,
    features_of,
    get_evidence,
    get_features,
    inlined,
    kernel,
    pair_count,
    span,
    words_of,
)
from agentlex_hypothesis_testing import hypotheses
from agentlex_hypothesis_testing.hypotheses import NO_GUESS, HypothesisTester

_NOT_LISTED = -1


class State(NamedTuple):
    best: Ints
    """Each word's strongest feature, with a tie broken before the word is next heard."""
    rival_bounds: Floats
    """No other hypothesis of the word is stronger than this."""
    hypothesis_counts: Ints
    seen: Mask
    tried: Mask
    """The features that some word has a strength for."""


@kernel
def learn(pairs: Pairs, table: Table, state: State, params: Any, rng: Any) -> None:
    listed, listed_count = span(pairs.cells, 0, 0), np.int64(_NOT_LISTED)
    for pair in range(pair_count(pairs)):
        words, features = words_of(pairs, pair), features_of(pairs, pair)
        if not len(features):
            continue
        for j in range(len(features)):
            state.seen[features[j]] = True
        for i in range(len(words)):
            word, cells, best_strength = words[i], cells_of(pairs, pair, i), 0.0
            best, index = state.best[word], hypotheses.get_own_guess(pairs, pair, i, params)
            if best != NO_GUESS:
                tested = hypotheses.find_index(best, features)
                cell = np.int64(cells[tested]) if tested >= 0 else _find_cell(table, word, best)
                table.evidence[cell] *= 1 if tested >= 0 else 1 - params.rate
                best_strength = table.evidence[cell]
                if index == NO_GUESS:
                    alternative = choose(rng, len(cells))
                    index = alternative if tested < 0 else tested
            elif index == NO_GUESS:
                claims, listed, listed_count = _compute_claims(
                    table, state, features, listed, listed_count
                )
                index = hypotheses.choose_least_claimed(features, claims, rng)
            if not table.evidence[cells[index]]:
                state.hypothesis_counts[word] += 1
                if listed_count != _NOT_LISTED:
                    listed[listed_count] = cells[index]
                    listed_count += 1
            hypotheses.reward_cell(table, cells[index], params.rate)
            state.tried[features[index]] = True
            if features[index] != best:
                strengths = best_strength, table.evidence[cells[index]]
                _update_best(table, state, word, features[index], strengths, rng)


@inlined
def _find_cell(table: Table, word: int, feature: int) -> int:
    offset, features = 0, get_features(table, word)
    while features[offset] != feature:
        offset += 1
    return int(table.starts[word] + offset)


@inlined
def _update_best(
    table: Table, state: State, word: int, rewarded: int, strengths: tuple[float, float], rng: Any
) -> None:
    """`strengths` are those of the word's best feature so far and of the `rewarded` one."""
    bound = max(state.rival_bounds[word], min(strengths[0], strengths[1]))
    # Where one of the two is above all others, the row needs no search.
    if strengths[1] > bound:
        state.best[word] = rewarded
    elif strengths[0] <= bound:
        strongest = hypotheses.choose_strongest(get_evidence(table, word), rng)
        state.best[word] = get_features(table, word)[strongest]
        bound = hypotheses.find_top_two(get_evidence(table, word))[1]
    state.rival_bounds[word] = bound


@kernel
def weigh(
    display: Pairs, position: int, table: Table, state: State, params: Any, weights: Floats
) -> None:
    features, best = features_of(display, 0), state.best[words_of(display, 0)[position]]
    if best == NO_GUESS:
        claims, _, _ = _compute_claims(table, state, features, display.cells, np.int64(_NOT_LISTED))
        hypotheses.mark_least_claimed(features, claims, weights)
    else:
        for j in range(len(features)):
            weights[j] = features[j] == best
    for j in range(len(features)):
        weights[j] = params.retrieval * weights[j] + (1 - params.retrieval) / len(features)


@inlined
def _compute_claims(
    table: Table, state: State, features: Ids, listed: Ids, listed_count: int
) -> tuple[Floats, Ids, int]:
    """Return an array in which the least claimed of `features` have the smallest values.

    Also return all words' hypotheses and their count, which are listed when first needed.
    """
    claims, has_untried = np.empty(len(state.tried)), False
    for j in range(len(features)):
        claims[features[j]] = state.tried[features[j]]
        has_untried |= not state.tried[features[j]]
    # An untried feature has the minimum claim, so most new words need no list.
    if not has_untried:
        if listed_count == _NOT_LISTED:
            listed, listed_count = np.empty(len(table.evidence), np.uint32), 0
            for word in range(len(state.best)):
                if state.best[word] != NO_GUESS:
                    exact = span(listed, 0, listed_count + state.hypothesis_counts[word])
                    listed_count = hypotheses.list_hypotheses(table, word, exact, listed_count)
        claims.fill(0.0)
        hypotheses.raise_claims(table, span(listed, 0, listed_count), claims)
    return claims, listed, listed_count


class Pursuit(HypothesisTester):
    """Remembers every hypothesis that it has tried for a word, and tests only the strongest.

    Stevens, Gleitman, Trueswell and Yang (2017), The pursuit of word meanings, Cognitive
    Science 41(S4).
    """

    name = "pursuit"
    partial_meanings = "keeps one guess or a few for each word"
    learn = learn
    weigh = weigh
    changes_unheard_words = False

    rate: float = parameter(0.02, "γ, the learning rate", low=1e-3, high=0.999, log=True)
    # Not fitted by default: no data can tell it from the response model's lapse.
    retrieval: float = parameter(
        0.75, "The chance of retrieving the best hypothesis at a choice", low=0, high=1, fit=False
    )
    # These two decide what the learner commits to, and no choice at test.
    smoothing: float = parameter(
        0.001, "λ, added to each strength when committing", low=0, high=1, fit=False
    )
    threshold: float = parameter(
        0.79, "τ, the share of a word's strength needed to commit", low=0, high=1, fit=False
    )

    def initial_state(self) -> State:
        words, features = len(self.vocabulary.words), len(self.vocabulary.features)
        masks = np.zeros(features, bool), np.zeros(features, bool)
        return State(np.full(words, NO_GUESS), np.zeros(words), np.zeros(words, np.int64), *masks)

    def commitments(self, words: Ints) -> Meanings:
        """Commit where (A + λ) / Σ(A + λ), summed over the features seen, is above τ."""
        rows, features, strengths = self.meanings(words).listed()
        totals = np.bincount(rows, strengths) + self.smoothing * self.state.seen.sum()
        shares = (strengths + self.smoothing) / totals[rows]
        kept = shares > self.threshold
        lengths = np.bincount(rows[kept], minlength=len(words))
        return Meanings.from_rows(words, lengths, features[kept], shares[kept])
