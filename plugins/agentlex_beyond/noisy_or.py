"""The noisy-OR learner. `beliefs.py` and `salience.py` have its state, and `background.py` has b.

A feature is in view if a heard word has it and it is noticed (its salience, r), or if the
background puts it there (b). With e the probability that another heard word has it, a
scene multiplies a word's likelihood ratio for the feature by

    in view:      (b + (1 − b)·r) / (b + (1 − b)·r·e)
    out of view:  1 − r
"""

from typing import Any, NamedTuple

import numpy as np

from agentlex import parameter
from agentlex.kernels import (
    Floats,
    Ids,
    Ints,
    KernelStrategy,
    Pairs,
    Table,
    categories_of,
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
from agentlex_beyond.background import (
    View,
    add_latent,
    count_leaks,
    index_scene,
    list_latents,
    negate_belief,
)
from agentlex_beyond.beliefs import (
    BELIEF_THRESHOLD,
    State,
    compute_belief,
    create_state,
    update_beliefs,
)
from agentlex_beyond.salience import (
    Salience,
    compute_power,
    compute_salience,
    create_salience,
    infer_features,
    set_mean_salience,
)

# A word heard this often counts towards the mean of r, which starts as 9 features out of 10.
_MIN_FREQUENCY, _PRIOR_FOUND, _PRIOR_EXPECTED = 5, 9, 10
# Beliefs are bounded below 1, so that they can fall again.
_MAX_RATIO = 1e12
# Pruning thresholds: smaller values have a negligible effect on rankings.
_MIN_BELIEF, _MIN_NEW_RATIO = 1e-5, 1e-4
# Only the candidates above this belief show whether an unheard word is in view.
_MIN_CORE_BELIEF = 0.05


class Memory(NamedTuple):
    beliefs: State
    salience: Salience


class _Candidates(NamedTuple):
    """The heard words' candidates. Those of word i start at `starts[i]`."""

    starts: Ints
    features: Ids
    ratios: Floats
    beliefs: Floats


@kernel
def learn(pairs: Pairs, table: Table, memory: Memory, params: Any, rng: Any) -> None:
    scratch = _create_scratch(pairs, params.candidates)
    # A call of its own makes `scratch` an argument, whose references are not counted.
    _learn_pairs(pairs, table, memory, scratch, params)


@kernel
def _learn_pairs(
    pairs: Pairs, table: Table, memory: Memory, scratch: tuple[View, _Candidates], params: Any
) -> None:
    (state, salience), (view, candidates) = memory, scratch
    counters = state.counters[0]
    for pair in range(pair_count(pairs)):
        words, scene = words_of(pairs, pair), features_of(pairs, pair)
        r = (counters.found + _PRIOR_FOUND) / (counters.expected + _PRIOR_EXPECTED)
        set_mean_salience(salience, r, params)
        index_scene(scene, view, state, salience, params)
        counters.time += 1

        for i in range(len(words)):
            _register_word(words[i], categories_of(pairs, pair)[i], state)
            _collect_candidates(words[i], i, scene, r, candidates, view, table, state, params)
        for k in range(list_latents(scene, view, state) if params.unheard_words > 0 else 0):
            add_latent(view.latents[k], view, table, state, params)
        for j in range(1, len(scene) + 1):
            view.background[j] = 1 - (1 - view.leak_rate[j]) * view.no_latent[j]

        for i in range(len(words)):
            _update_ratios(i, candidates, view, state, salience)
        for i in range(len(words)):
            _count_sightings(words[i], table, state, salience)
            _store_row(words[i], i, candidates, table, state, params)
        count_leaks(scene, view, state)
        for step in range(params.reconsidered if counters.known else 0):
            rank = (counters.time * params.reconsidered + step) % counters.known
            update_beliefs(state.known[rank], table, state, params)
            infer_features(state.known[rank], r, table, state, salience, params)


@inlined
def _create_scratch(pairs: Pairs, row_length: int) -> tuple[View, _Candidates]:
    max_words, max_features, max_cells = compute_max_sizes(pairs)
    size, capacity = max_features + 1, max_cells + max_words * row_length + 1
    values, words = np.ones((5, size)), np.empty((2, size), np.int64)
    view = View(values[0], values[1], values[2], values[3], values[4], words[0], words[1])
    starts = np.zeros(max_words + 1, np.int64)
    features = np.empty(capacity, np.uint32)
    return view, _Candidates(starts, features, np.empty(capacity), np.empty(capacity))


@inlined
def _register_word(word: int, cue: int, state: State) -> None:
    counters = state.counters[0]
    state.last_present[word] = counters.time
    if state.frequency[word] == 0:
        state.category[word] = cue
        state.members[cue] += 1
        state.known[counters.known] = word
        counters.known += 1


@inlined
def _collect_candidates(
    word: int,
    i: int,
    scene: Ids,
    r: float,
    candidates: _Candidates,
    view: View,
    table: Table,
    state: State,
    params: Any,
) -> None:
    """List the word's candidates, old and new, and let it claim those in view."""
    features, beliefs = get_features(table, word), get_evidence(table, word)
    holders, category = state.holders, np.uint64(state.category[word])
    end = np.uint64(candidates.starts[i])
    for k in range(len(features)):
        index = state.scene_index[features[k]]
        candidates.features[end], candidates.ratios[end] = features[k], state.ratio[word, k]
        candidates.beliefs[end] = beliefs[k]
        end += np.uint64(1)
        view.last_holder[index] = word
        view.unclaimed[index] *= negate_belief(beliefs[k])
    # Index 0 is written to and never read, which avoids a branch. It must not underflow.
    view.unclaimed[0] = 1.0

    frequency, others = state.frequency[word], state.members[category] - 1
    for j in range(len(scene) if (1 - r) ** frequency > _MIN_NEW_RATIO else 0):
        # A new candidate was out of view at every earlier hearing.
        ratio = compute_power(1 - view.salience[j + 1], frequency)
        prior = compute_belief(ratio, holders[category, scene[j]], others, params)
        # One scene multiplies the odds by 1 / leak_rate at most.
        is_new = (view.last_holder[j + 1] != word) & (prior > _MIN_BELIEF * view.leak_rate[j + 1])
        candidates.features[end], candidates.ratios[end] = scene[j], ratio
        candidates.beliefs[end] = prior
        end += np.uint64(is_new)
        view.unclaimed[j + 1] *= negate_belief(prior * is_new)
    candidates.starts[i + 1] = end


@inlined
def _update_ratios(
    i: int, candidates: _Candidates, view: View, state: State, salience: Salience
) -> None:
    for k in range(np.uint64(candidates.starts[i]), np.uint64(candidates.starts[i + 1])):
        index = state.scene_index[candidates.features[k]]
        r = view.salience[index] if index else compute_salience(salience, candidates.features[k])
        b, e = (
            view.background[index],
            1 - view.unclaimed[index] / negate_belief(candidates.beliefs[k]),
        )
        factor = (b + (1 - b) * r) / (b + (1 - b) * r * e) if index else 1 - r
        candidates.ratios[k] = min(candidates.ratios[k] * factor, _MAX_RATIO)


@inlined
def _count_sightings(word: int, table: Table, state: State, salience: Salience) -> None:
    """Count which of the features believed before this scene are in view."""
    features, beliefs = get_features(table, word), get_evidence(table, word)
    weight, expected, found = 1 / max(state.frequency[word], 1), 0, 0
    for k in range(len(features)):
        is_believed = beliefs[k] > BELIEF_THRESHOLD
        is_found = is_believed & (state.scene_index[features[k]] > 0)
        salience.expected[features[k]] += weight * is_believed
        salience.found[features[k]] += weight * is_found
        expected, found = expected + is_believed, found + is_found
    if state.frequency[word] >= _MIN_FREQUENCY:
        state.counters[0].expected += expected
        state.counters[0].found += found


@inlined
def _store_row(
    word: int, i: int, candidates: _Candidates, table: Table, state: State, params: Any
) -> None:
    """Write the likeliest candidates back to the word's row."""
    holders, category = state.holders, np.uint64(state.category[word])
    others = state.members[category] - 1
    first, count = candidates.starts[i], candidates.starts[i + 1] - candidates.starts[i]
    features = span(candidates.features, first, count)
    beliefs, ratios = span(candidates.beliefs, first, count), span(candidates.ratios, first, count)
    for k in range(table.lengths[word]):
        holders[category, features[k]] -= beliefs[k]
    for k in range(count):
        beliefs[k] = compute_belief(ratios[k], holders[category, features[k]], others, params)

    # A threshold keeps or drops ties together, so the order of a scene's features is no cue.
    threshold = _MIN_BELIEF
    while count > params.candidates and _count_above(beliefs, threshold) > params.candidates:
        # Multiply the odds by 1.5. The added term lets the threshold exceed beliefs of 1.
        threshold = 1.5 * threshold / (1 + 0.5 * threshold) + _MIN_BELIEF**2
    start, length = np.uint64(table.starts[word]), np.uint64(0)
    min_scene_count = time = state.counters[0].time
    for k in range(count):
        # In place and without a branch, since the processor cannot predict which are kept.
        features[length], beliefs[length], ratios[length] = features[k], beliefs[k], ratios[k]
        length += np.uint64(beliefs[length] > threshold)
    table.lengths[word] = length
    front, back = np.uint64(0), length
    for k in range(length):
        is_core = beliefs[k] > _MIN_CORE_BELIEF
        back -= np.uint64(not is_core)
        cell = front if is_core else back
        front += np.uint64(is_core)
        table.features[start + cell], table.evidence[start + cell] = features[k], beliefs[k]
        state.ratio[word, cell] = ratios[k]
        holders[category, features[k]] += beliefs[k]
        scene_count = state.scene_count[features[k]]
        min_scene_count = min(
            min_scene_count, scene_count + time * (beliefs[k] <= BELIEF_THRESHOLD)
        )
    for k in range(length):
        if (state.scene_count[features[k]] == min_scene_count) & (beliefs[k] > BELIEF_THRESHOLD):
            state.indicated_word[features[k]] = word
    state.core_length[word] = front
    state.frequency[word] += 1


@inlined
def _count_above(values: Floats, threshold: float) -> int:
    count = 0
    for k in range(len(values)):
        count += values[k] > threshold
    return count


class NoisyOr(KernelStrategy):
    """Believes that a word has a feature as far as nothing else explains it being in view.

    The other explanations are the other words heard, known words that were not heard, and the
    feature's own leak rate. The prior is the share of the word's category that has the feature.
    A feature that is seldom in view counts little against a word when it is missing, so a word
    may be believed to have one that was never seen with it.
    Without tags, all words are one category.
    """

    name = "noisy-or"
    learn = learn

    prior_holders: float = parameter(
        0.7, "Pseudo-count of category members with a feature", low=1e-3, high=100, log=True
    )
    prior_others: float = parameter(
        5.0, "Pseudo-count of category members without it", low=1e-3, high=1e4, log=True
    )
    prior_scenes: float = parameter(
        100.0, "Pseudo-count of scenes without a feature", low=1, high=1e6, log=True
    )
    prior_hearings: float = parameter(
        0.3,
        "Pseudo-count that draws a feature's salience to the mean",
        low=1e-3,
        high=1e9,
        log=True,
    )
    typical_share: float = parameter(
        0.03,
        "A feature of this share of a category is a candidate for all",
        low=0,
        high=1,
        fit=False,
    )
    unheard_words: float = parameter(
        2.0, "How often a word is in view unheard, for each time heard", low=0, high=100
    )
    reconsidered: int = parameter(
        2, "Known words whose prior is brought up to date after each pair", low=0, high=1000
    )
    candidates: int = parameter(96, "The most features kept for a word", low=1, high=10_000)

    def start(self) -> None:
        self.row_length = self.candidates
        super().start()
        self.table.lengths[:] = 0

    def initial_state(self) -> Memory:
        words, features = len(self.vocabulary.words), len(self.vocabulary.features)
        categories = max(1, len(self.vocabulary.categories))
        beliefs = create_state(words, categories, features, self.candidates)
        return Memory(beliefs, create_salience(categories, features))
