"""A learner retrieves its earlier guesses, and otherwise guesses an object that no word claims.

For a word w that was last heard t trials ago, and a learner with engagement θ:

    claim(o)  = Σ S(w',o) over the other words w'
    guess(o)  ∝ 1 / (1 + θκ · claim(o))                       sums to 1 over the objects in view
    P(o)      ∝ (guess(o) + θγ · S(w,o) · t^(−λ)) · (1 + θ)^(c · cues(o)) / (1 + θκ)^taken(o)

`taken` counts the other words for which o was chosen on this trial. After the choice o*, each
of the trial's W words updates the strengths S:

    S(w,o)  ×= 1 − d    for o ≠ o*, and so does S(w',o*) for the word w' that last chose o*
    S(w,o)  += attention(o) / (W · (1 + claim(o)))            1 for o*; the others share a

ln θ varies between people. The state holds its posterior given the choices of earlier trials,
and P is averaged over that, so no random number is drawn for θ.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from agentlex import parameter
from agentlex.kernels import (
    Floats,
    Ints,
    KernelStrategy,
    Pairs,
    Table,
    cells_of,
    choose_weighted,
    compute_max_sizes,
    cues_of,
    features_of,
    get_features,
    guess_of,
    inlined,
    kernel,
    pair_count,
    span,
    words_of,
)

NO_WORD = -1
# ln θ is −2, −1, 0, 1 or 2 times `variability`, with probabilities from the normal density.
LEVEL_COUNT = 5
# Decay would otherwise end in subnormal numbers, which are slow.
_MIN_STRENGTH = 1e-100
# Above zero, so that a choice that is impossible at every level leaves the posterior defined.
_MIN_LIKELIHOOD = 1e-12


class State(NamedTuple):
    trial_count: Ints
    posterior: Floats
    """The probability of each level of engagement."""
    last_heard: Ints
    """The `trial_count` before each word's last trial."""
    totals: Floats
    """The sum of all words' strengths on each feature."""
    last_chooser: Ints


@kernel
def learn(pairs: Pairs, table: Table, state: State, params: Any, rng: Any) -> None:
    height, width, _ = compute_max_sizes(pairs)
    choices, scratch = np.empty(height, np.int64), np.empty((LEVEL_COUNT + 2, width))
    by_level, taken = scratch[:LEVEL_COUNT], scratch[LEVEL_COUNT]
    for pair in range(pair_count(pairs)):
        words, count = words_of(pairs, pair), len(features_of(pairs, pair))
        word_count, weights = len(words) if count else 0, span(scratch[-1], 0, count)
        taken.fill(0.0)
        for position in range(word_count):
            for j, cell in enumerate(cells_of(pairs, pair, position)):
                weights[j] = table.evidence[cell]
            _predict_choice(pairs, pair, words[position], state, params, taken, by_level, weights)
            chosen = np.int64(guess_of(pairs, pair, position))
            choices[position] = chosen = choose_weighted(rng, weights) if chosen < 0 else chosen
            taken[chosen] += 1
            _update_posterior(state.posterior, by_level, chosen)
        for position in range(word_count):
            _update_strengths(pairs, pair, position, choices[position], table, state, params)
        state.trial_count[0] += 1


@kernel
def weigh(
    display: Pairs, position: int, table: Table, state: State, params: Any, weights: Floats
) -> None:
    words, scratch = words_of(display, 0), np.zeros((LEVEL_COUNT + 1, len(weights)))
    by_level, taken = scratch[:LEVEL_COUNT], scratch[LEVEL_COUNT]
    for other in range(len(words)):
        if other != position and guess_of(display, 0, other) >= 0:
            taken[guess_of(display, 0, other)] += 1
    _predict_choice(display, 0, words[position], state, params, taken, by_level, weights)


@inlined
def _predict_choice(
    pairs: Pairs,
    pair: int,
    word: int,
    state: State,
    params: Any,
    taken: Floats,
    by_level: Floats,
    weights: Floats,
) -> None:
    """Replace the word's strengths in `weights` by P(o), and write P(o | θ) into `by_level`."""
    features, max_cues = features_of(pairs, pair), 0
    lag = max(state.trial_count[0] - state.last_heard[word], 1)
    memory = params.memory * float(lag) ** -params.decay
    for j in range(len(features)):
        max_cues = max(max_cues, _count_cues(pairs, pair, j))
    for level in range(LEVEL_COUNT):
        engagement = math.exp(params.variability * (level - LEVEL_COUNT // 2))
        exclusion, guess_total, total = engagement * params.exclusion, 0.0, 0.0
        for j in range(len(features)):
            claim = max(state.totals[features[j]] - weights[j], 0.0)
            by_level[level, j] = 1 / (1 + exclusion * claim)
            guess_total += by_level[level, j]
        for j in range(len(features)):
            weight = by_level[level, j] / guess_total + engagement * memory * weights[j]
            # Relative to the most cued object, so that the power cannot overflow.
            missing_cues = max_cues - _count_cues(pairs, pair, j)
            if missing_cues:
                weight *= (1 + engagement) ** (-params.cue_weight * missing_cues)
            if taken[j]:
                weight *= max((1 + exclusion) ** -taken[j], _MIN_STRENGTH)
            by_level[level, j] = weight
            total += weight
        for j in range(len(features)):
            by_level[level, j] /= total
    for j in range(len(features)):
        weights[j] = 0.0
        for level in range(LEVEL_COUNT):
            weights[j] += state.posterior[level] * by_level[level, j]


@inlined
def _count_cues(pairs: Pairs, pair: int, index: int) -> int:
    mask, count = np.int64(cues_of(pairs, pair, index)), 0
    while mask:
        mask, count = mask & (mask - 1), count + 1
    return count


@inlined
def _update_posterior(posterior: Floats, by_level: Floats, chosen: int) -> None:
    total = 0.0
    for level in range(LEVEL_COUNT):
        likelihood = by_level[level, chosen] + _MIN_LIKELIHOOD
        posterior[level] = max(posterior[level] * likelihood, _MIN_STRENGTH)
        total += posterior[level]
    for level in range(LEVEL_COUNT):
        posterior[level] /= total


@inlined
def _update_strengths(
    pairs: Pairs, pair: int, position: int, chosen: int, table: Table, state: State, params: Any
) -> None:
    words, features = words_of(pairs, pair), features_of(pairs, pair)
    word, cells, choice = words[position], cells_of(pairs, pair, position), features[chosen]
    start, stop = table.starts[word], table.starts[word] + table.lengths[word]
    _weaken_cells(start, np.int64(cells[chosen]), table, state, params)
    _weaken_cells(np.int64(cells[chosen]) + 1, stop, table, state, params)
    rival = state.last_chooser[choice]
    if rival != NO_WORD and rival != word:
        offset, rival_features = 0, get_features(table, rival)
        while rival_features[offset] != choice:
            offset += 1
        cell = table.starts[rival] + offset
        _weaken_cells(cell, cell + 1, table, state, params)
    for j in range(len(cells)):
        attention = 1.0 if j == chosen else params.spread / (len(cells) - 1)
        claim = max(state.totals[features[j]] - table.evidence[cells[j]], 0.0)
        gain = attention / (len(words) * (1 + claim))
        table.evidence[cells[j]] += gain
        state.totals[features[j]] += gain
    state.last_chooser[choice], state.last_heard[word] = word, state.trial_count[0]


@inlined
def _weaken_cells(start: int, stop: int, table: Table, state: State, params: Any) -> None:
    features, kept = span(table.features, start, stop - start), 1 - params.suppression
    strengths = span(table.evidence, start, stop - start)
    for k in range(len(strengths)):
        strength = strengths[k]
        strengths[k] = weakened = strength * kept * (strength > _MIN_STRENGTH)
        state.totals[features[k]] += weakened - strength


class CompetitiveRetrieval(KernelStrategy):
    """Remembers its own guesses best, avoids other words' objects, and suppresses rival pairings.

    People differ in how strongly memory, exclusion and cues control their choices. The form and
    the defaults were chosen to predict people's choices, trial by trial, in three studies.
    """

    name = "competitive-retrieval"
    learn = learn
    weigh = weigh
    partial_meanings = "attends mostly to one object for each word"

    memory: float = parameter(
        8.19, "γ, the odds of retrieving a guess on the next trial", low=0.01, high=100, log=True
    )
    decay: float = parameter(0.91, "λ, the exponent of forgetting", low=0, high=3)
    spread: float = parameter(
        0.115, "a, the attention that the objects not chosen share", low=0, high=2
    )
    suppression: float = parameter(
        0.444, "d, the share that a pairing loses when a rival is chosen", low=0, high=1
    )
    exclusion: float = parameter(
        10.3, "κ, how strongly other words' objects are avoided", low=0.01, high=100, log=True
    )
    cue_weight: float = parameter(6.67, "c, how strongly a cue draws a choice", low=0, high=20)
    variability: float = parameter(
        1.47, "The standard deviation of log engagement between people", low=0, high=3
    )

    def initial_state(self) -> State:
        words, features = len(self.vocabulary.words), len(self.vocabulary.features)
        density = np.exp(-((np.arange(LEVEL_COUNT) - LEVEL_COUNT // 2) ** 2) / 2)
        return State(
            trial_count=np.zeros(1, np.int64),
            posterior=density / density.sum(),
            last_heard=np.zeros(words, np.int64),
            totals=np.zeros(features),
            last_chooser=np.full(features, NO_WORD),
        )
