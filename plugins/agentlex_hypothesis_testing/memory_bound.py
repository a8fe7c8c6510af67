"""Pursuit in a small buffer. The table holds the buffer's strengths, below 1, and the lexicon."""

import math
from dataclasses import replace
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
    choose_weighted,
    features_of,
    get_evidence,
    get_features,
    inlined,
    kernel,
    pair_count,
    span,
    uniform,
    words_of,
)
from agentlex_hypothesis_testing import hypotheses
from agentlex_hypothesis_testing.hypotheses import NO_GUESS, HypothesisTester

LEARNED = 100.0
SIZE, CAPACITY = range(2)


class State(NamedTuple):
    sizes: Ints
    """The buffer's SIZE and CAPACITY."""
    buffer: Ints
    exposures: Ints
    """Since a word entered the buffer. Zero for a word that is not in it."""
    top_two: Floats
    """For each word in the buffer, its two largest strengths outside the lexicon."""
    heard: Mask
    in_lexicon: Mask
    learned: Mask
    """The features in the lexicon."""


@kernel
def learn(pairs: Pairs, table: Table, state: State, params: Any, rng: Any) -> None:
    sizes, exposures, top_two = state.sizes, state.exposures, state.top_two
    if not sizes[CAPACITY]:
        normal = math.sqrt(-2 * math.log(1 - uniform(rng))) * math.cos(math.tau * uniform(rng))
        sizes[CAPACITY] = max(1, int(params.capacity + params.capacity_sd * normal + 0.5))

    scratch, eviction_weights = np.empty(len(state.learned)), np.empty(sizes[CAPACITY])
    listed, count = _list_buffer(table, state)
    for pair in range(pair_count(pairs)):
        words, features = words_of(pairs, pair), features_of(pairs, pair)
        for i in range(len(words)):
            word, cells, is_known = words[i], cells_of(pairs, pair, i), False
            for j in range(len(cells) if state.in_lexicon[word] else 0):
                is_known |= table.evidence[cells[j]] == LEARNED
            if is_known:
                continue
            if not exposures[word]:
                if sizes[SIZE] == sizes[CAPACITY]:
                    slot = _choose_evicted_slot(state, eviction_weights, rng)
                    count = _remove_word(table, state, slot, span(listed, 0, count))
                state.buffer[sizes[SIZE]], state.heard[word] = word, True
                sizes[SIZE] += 1
            exposures[word] += 1
            if not len(features):
                continue
            index = hypotheses.get_own_guess(pairs, pair, i, params)
            if index == NO_GUESS and exposures[word] == 1:
                _compute_claims(table, state, features, span(listed, 0, count), scratch)
                index = hypotheses.choose_least_claimed(features, scratch, rng)
            elif index == NO_GUESS:
                # A word in the lexicon tests a learned meaning, which is absent here.
                if top_two[word, 0] and not state.in_lexicon[word]:
                    own, strengths = _read_hypotheses(table, word, span(listed, 0, count), scratch)
                    index = hypotheses.find_index(own[choose_weighted(rng, strengths)], cells)
                index = choose(rng, len(cells)) if index < 0 else index
            if not table.evidence[cells[index]]:
                count = _insert_cell(listed, count, cells[index])
            hypotheses.reward_cell(table, cells[index], params.rate)
            _, strengths = _read_hypotheses(table, word, span(listed, 0, count), scratch)
            top_two[word, 0], top_two[word, 1] = hypotheses.find_top_two(strengths)
        count = _update_lexicon(table, state, params, span(listed, 0, count), scratch)


@kernel
def weigh(
    display: Pairs, position: int, table: Table, state: State, params: Any, weights: Floats
) -> None:
    word, features = words_of(display, 0)[position], features_of(display, 0)
    if not state.heard[word]:
        claims, (listed, count) = np.empty(len(state.learned)), _list_buffer(table, state)
        _compute_claims(table, state, features, span(listed, 0, count), claims)
        hypotheses.mark_least_claimed(features, claims, weights)
    elif state.in_lexicon[word]:
        is_known = False
        for k, feature in enumerate(get_features(table, word)):
            if get_evidence(table, word)[k] == LEARNED:
                index = hypotheses.find_index(feature, features)
                if index >= 0:
                    if not is_known:
                        weights.fill(0.0)
                    weights[index], is_known = 1.0, True


@inlined
def _list_buffer(table: Table, state: State) -> tuple[Ids, int]:
    """Return the cells of the buffer's hypotheses, ascending, with spare room, and their count."""
    listed, count = np.empty(len(table.evidence), np.uint32), np.int64(0)
    for slot in range(state.sizes[SIZE]):
        count = hypotheses.list_hypotheses(table, state.buffer[slot], listed, count)
    for index in range(count):
        _insert_cell(listed, index, listed[index])
    return listed, int(count)


@inlined
def _insert_cell(listed: Ids, count: int, cell: int) -> int:
    """Insert `cell` into the ascending `listed[:count]`. Return the new count."""
    index = count
    while index and listed[index - 1] > cell:
        listed[index] = listed[index - 1]
        index -= 1
    listed[index] = cell
    return count + 1


@inlined
def _read_hypotheses(table: Table, word: int, listed: Ids, scratch: Floats) -> tuple[Ids, Floats]:
    """Return the word's part of `listed` and, in `scratch`, its strengths outside the lexicon."""
    first = stop = 0
    for cell in listed:
        first += cell < table.starts[word]
        stop += cell < table.starts[word] + table.lengths[word]
    own = span(listed, first, stop - first)
    for k in range(len(own)):
        scratch[k] = table.evidence[own[k]] if table.evidence[own[k]] < LEARNED else 0.0
    return own, span(scratch, 0, len(own))


@inlined
def _compute_claims(table: Table, state: State, features: Ids, listed: Ids, claims: Floats) -> None:
    """Write each of `features`' strongest link to a word. The rest of `claims` is undefined."""
    for j in range(len(features)):
        claims[features[j]] = LEARNED * state.learned[features[j]]
    hypotheses.raise_claims(table, listed, claims)


@inlined
def _update_lexicon(table: Table, state: State, params: Any, listed: Ids, scratch: Floats) -> int:
    """Move clear winners to the lexicon. Return the count of cells that remain in `listed`."""
    # A single hypothesis is compared with a new one, or, below capacity, penalised once.
    is_full = state.sizes[SIZE] == state.sizes[CAPACITY]
    default_second = params.rate * (1 if is_full else 1 - params.rate)
    for slot in range(state.sizes[SIZE] - 1, -1, -1):
        word = state.buffer[slot]
        best, second = state.top_two[word, 0], state.top_two[word, 1]
        if best > params.margin * (second if second else default_second):
            own, strengths = _read_hypotheses(table, np.uint32(word), listed, scratch)
            for k in range(len(own)):
                if strengths[k] == best:
                    table.evidence[own[k]], strengths[k] = LEARNED, 0.0
                    state.learned[table.features[own[k]]] = True
            state.in_lexicon[word] = True
            state.top_two[word, 0], state.top_two[word, 1] = hypotheses.find_top_two(strengths)
            if params.frees_slot:
                listed = span(listed, 0, _remove_word(table, state, slot, listed))
    return len(listed)


@inlined
def _choose_evicted_slot(state: State, eviction_weights: Floats, rng: Any) -> int:
    for slot in range(len(eviction_weights)):
        eviction_weights[slot] = 1 / state.exposures[state.buffer[slot]]
    return choose_weighted(rng, eviction_weights)


@inlined
def _remove_word(table: Table, state: State, slot: int, listed: Ids) -> int:
    """Take a word out of the buffer and of `listed`, and forget its hypotheses but those learned.

    Return the count of cells that remain in `listed`.
    """
    word, count = state.buffer[slot], 0
    for cell in listed:
        if not table.starts[word] <= cell < table.starts[word] + table.lengths[word]:
            listed[count] = cell
            count += 1
        elif table.evidence[cell] != LEARNED:
            table.evidence[cell] = 0.0
    state.exposures[word] = state.top_two[word, 0] = state.top_two[word, 1] = 0
    state.sizes[SIZE] -= 1
    state.buffer[slot] = state.buffer[state.sizes[SIZE]]
    return count


class MemoryBoundPursuit(HypothesisTester):
    """Pursues hypotheses for only a few words at a time, and moves clear winners to a lexicon.

    Soh and Yang (2021), Memory constraints on cross situational word learning, Proceedings of
    the Cognitive Science Society. The rules are those of the authors' code.
    """

    name = "memory-bound-pursuit"
    partial_meanings = "keeps one guess or a few for each word"
    learn = learn
    weigh = weigh

    capacity: float = parameter(7.0, "The mean number of words that fit the buffer", low=1, high=30)
    capacity_sd: float = parameter(
        1.0, "The standard deviation of capacity between learners", low=0, high=10, fit=False
    )
    rate: float = parameter(0.05, "γ, the learning rate", low=1e-3, high=0.5, fit=False)
    margin: float = parameter(
        2.0, "How many times the next hypothesis the best must exceed", low=1, high=10, fit=False
    )
    frees_slot: bool = parameter(
        False, "A word leaves the buffer when it enters the lexicon", fit=False
    )

    def initial_state(self) -> State:
        words, features = len(self.vocabulary.words), len(self.vocabulary.features)
        return State(
            sizes=np.zeros(2, np.int64),
            buffer=np.zeros(words, np.int64),
            exposures=np.zeros(words, np.int64),
            top_two=np.zeros((words, 2)),
            heard=np.zeros(words, bool),
            in_lexicon=np.zeros(words, bool),
            learned=np.zeros(features, bool),
        )

    def commitments(self, words: Ints) -> Meanings:
        """Commit to the lexicon, and to nothing in the buffer, whose weights are at most 1."""
        meanings = self.meanings(words).compact()
        return replace(meanings, evidence=np.where(meanings.evidence > 1, meanings.evidence, 0.0))
