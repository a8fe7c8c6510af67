"""The particle filter of a compiled strategy. Each particle is one stretch of a shared buffer.

The filter is compiled once for all strategies. It calls by address the two loops over
particles into which a strategy's own kernels are compiled.
"""

from typing import Any, NamedTuple

import numpy as np

from agentlex.core.choice_kernels import (
    PROPORTIONAL,
    apply_response_model,
    find_cell,
    get_weight,
    read_question,
    sum_object_weights,
)
from agentlex.core.compilation import inlined, kernel
from agentlex.core.particle_steps import (
    mix_probabilities,
    record_guess,
    resample_particles,
    reweight_particles,
)
from agentlex.core.response_model import ResponseSettings
from agentlex.core.responses import MIN_PROBABILITY, NO_RESPONSE
from agentlex.core.rows import Floats, Ids, Ints
from agentlex.kernels.inlining import call_inlined
from agentlex.kernels.intrinsics import borrowed, span
from agentlex.kernels.native import call_kernel, unpack_layout, view_memory
from agentlex.kernels.pairs import Pairs, features_of, pairs_between, words_of
from agentlex.kernels.random import RandomState, choose_weighted, uniform
from agentlex.kernels.table import Table

# SplitMix64's increment times 2**32: a step of this size starts a stream that overlaps no other.
_STREAM_STRIDE = 0x7F4A7C15_00000000

_FILTER, _PROBE, _SIMULATE = range(3)


class Learner(NamedTuple):
    """Addresses and sizes. `weigh_all` is 0 where the strategy has none."""

    run_filter: int
    learn_all: int
    weigh_all: int
    params: int
    layout: int
    initial: int
    """The untrained `scale`, `floor` and state, with which each particle starts."""
    initial_size: int
    word_count: int
    feature_count: int
    has_fixed_rows: int


class Particles(NamedTuple):
    """After its `initial_size` words, a particle has its evidence, and any rows that it writes."""

    address: int
    size: int
    count: int  # type: ignore[assignment]
    initial_size: int
    has_fixed_rows: int


@inlined
def _get_address(particles: Particles, particle: int) -> int:
    return particles.address + 8 * particles.size * particle


@inlined
def _get_table(particles: Particles, particle: int, shared: Table) -> Table:
    address, height = _get_address(particles, particle), len(shared.starts)
    cell_count, own_rows = len(shared.evidence), particles.has_fixed_rows
    evidence = address + 8 * particles.initial_size
    lengths = evidence + 8 * cell_count if own_rows else np.int64(shared.lengths.ctypes.data)
    features = lengths + 8 * height if own_rows else np.int64(shared.features.ctypes.data)
    return Table(
        view_memory(evidence, cell_count, np.float64),
        view_memory(features, cell_count, np.uint32),
        shared.starts,
        view_memory(lengths, height, np.int64),
        view_memory(address, height, np.float64),
        view_memory(address + 8 * height, height, np.float64),
    )


@kernel
def learn_all(
    layout: Any,
    learn: int,
    params: int,
    particles: Particles,
    pairs: Pairs,
    shared: Table,
    rng: RandomState,
) -> int:
    """Return whether a particle drew a random number."""
    stream, has_drawn = rng[0], False
    for particle in range(particles.count):
        # A stream for each particle and trial keeps common random numbers in step.
        stream += np.uint64(_STREAM_STRIDE)
        rng[0] = stream
        state = unpack_layout(layout, _get_address(particles, particle))
        call_inlined(learn, (pairs, _get_table(particles, particle, shared), state, params, rng))
        has_drawn |= rng[0] != stream
    rng[0] = stream
    return np.int64(has_drawn)  # type: ignore[return-value]


@kernel
def weigh_all(
    layout: Any,
    weigh: int,
    params: int,
    particles: Particles,
    display: Pairs,
    position: int,
    shared: Table,
    weights: Floats,
) -> None:
    count = len(features_of(display, 0))
    for particle in range(particles.count):
        state = unpack_layout(layout, _get_address(particles, particle))
        table, own = _get_table(particles, particle, shared), span(weights, particle * count, count)
        call_inlined(weigh, (display, position, table, state, params, own))


@inlined
def _copy_particle(particles: Particles, source: int, target: int) -> None:
    words = view_memory(_get_address(particles, source), particles.size, np.uint64)
    copies = view_memory(_get_address(particles, target), particles.size, np.uint64)
    for index in range(len(words)):
        copies[index] = words[index]


@inlined
def _start_particles(learner: Learner, particles: Particles, shared: Table) -> None:
    initial = view_memory(learner.initial, learner.initial_size, np.uint64)
    words = view_memory(particles.address, particles.size, np.uint64)
    for index in range(len(words)):
        words[index] = initial[index] if index < len(initial) else np.uint64(0)
    lengths = _get_table(particles, 0, shared).lengths
    for word in range(len(lengths)):
        lengths[word] = shared.lengths[word]
    for particle in range(1, particles.count):
        _copy_particle(particles, 0, particle)


@inlined
def _read_shared_cells(
    particles: Particles, shared: Table, word: int, options: Ids, weights: Floats
) -> None:
    """All particles have an option's weight in the same cell, which is searched for only once."""
    count = len(options)
    for index in range(count):
        found = find_cell(shared, word, options[index])
        for particle in range(particles.count):
            weight = get_weight(_get_table(particles, particle, shared), word, found)
            weights[np.uint64(particle * count + index)] = weight


@inlined
def _predict_all(
    learner: Learner,
    particles: Particles,
    display: Pairs,
    shared: Table,
    question: tuple[int, bool],
    response_model: ResponseSettings,
    scratch: tuple[Floats, Floats, Floats],
) -> None:
    """Fill in a row of `probabilities` for each particle."""
    (prompt, asks_for_word), (zeros, totals, probabilities) = question, scratch
    words, features = words_of(display, 0), features_of(display, 0)
    options = words if asks_for_word else features
    code, count = np.int64(features[prompt] if asks_for_word else words[prompt]), len(options)
    if particles.count > 1 and not (particles.has_fixed_rows or asks_for_word or len(totals)):
        _read_shared_cells(particles, shared, code, options, probabilities)
    else:
        for particle in range(particles.count):
            table = _get_table(particles, particle, shared)
            if len(totals):
                sum_object_weights(table, learner.word_count, totals)
            own = span(probabilities, particle * count, count)
            read_question(table, code, asks_for_word, options, zeros, totals, own)
    if learner.weigh_all and not asks_for_word:
        addresses = learner.layout, np.int64(0), learner.params
        call_kernel(
            learner.weigh_all, (*addresses, particles, display, prompt, shared, probabilities)
        )
    for particle in range(particles.count):
        own = span(probabilities, particle * count, count)
        apply_response_model(own, response_model, PROPORTIONAL)


@kernel
def filter_sessions(
    learner: Learner,
    buffer: Any,
    count: int,
    response_model: ResponseSettings,
    layouts: Ints,
    seeds: Ints,
    offsets: Ints,
    predicted: Floats,
    log_likelihoods: Floats,
) -> bool:
    """Filter each session, or with a `count` of 0 simulate it. Return whether any was random."""
    address, is_any_random = np.int64(buffer.ctypes.data), False
    for index in range(len(layouts)):
        outputs = (
            span(predicted, offsets[index], offsets[index + 1] - offsets[index]),
            span(log_likelihoods, index, 1),
        )
        # One particle is exact, until it draws a random number.
        size, mode = np.int64(1), np.int64(_PROBE if count else _SIMULATE)
        while True:
            arguments = layouts[index], learner, address, size, response_model, seeds[index], mode
            is_random = call_kernel(learner.run_filter, (*arguments, *outputs)) != 0
            is_any_random |= is_random
            if mode != _PROBE or not is_random:
                break
            size, mode = count, np.int64(_FILTER)  # type: ignore[assignment]
    return is_any_random


@kernel
def run_filter(
    layout: Any,
    learner: Learner,
    address: int,
    count: int,
    response_model: ResponseSettings,
    seed: int,
    mode: int,
    predicted: Floats,
    log_likelihood: Floats,
) -> int:
    """Fill in each option's probability given the earlier responses. Return whether it is random.

    A simulation draws each response, and writes it to the questions and the training pairs.
    """
    training_arrays, display_arrays, shared, questions = unpack_layout(layout, np.int64(0))
    training, displays = Pairs(*training_arrays, np.int64(0)), Pairs(*display_arrays, np.int64(0))  # type: ignore[call-arg]
    cell_count, has_fixed_rows = len(shared.evidence), learner.has_fixed_rows
    size = learner.initial_size + cell_count
    size += (len(shared.starts) + (cell_count + 1) // 2) * has_fixed_rows
    particles = Particles(address, size, count, learner.initial_size, has_fixed_rows)
    offsets, max_options, simulates = questions.option_offsets, 0, mode == _SIMULATE
    log_likelihood[0] = 0.0
    for question in range(len(questions.prompts)):
        max_options = max(max_options, offsets[question + 1] - offsets[question])
    weights, probabilities = np.full(count, 1 / count), np.empty(count * max_options)
    sources, targets = np.empty(count, np.int64), np.empty(count, np.int64)
    zeros = np.zeros(learner.feature_count)
    totals = np.zeros(learner.feature_count * response_model.is_share_of_words)
    shown_guesses, own_guesses = displays.guesses, training.guesses
    for token in range(len(shown_guesses)):
        shown_guesses[token] = NO_RESPONSE
    _start_particles(learner, particles, shared)
    rng, pair, is_random = np.full(1, seed, np.uint64), 0, False
    for trial in range(len(questions.is_training)):
        display = pairs_between(displays, trial, trial + 1)
        for question in range(questions.offsets[trial], questions.offsets[trial + 1]):
            if questions.responses[question] == NO_RESPONSE and not simulates:
                continue
            prompt = questions.prompts[question], questions.asks_for_word[question]
            scratch = borrowed(zeros), borrowed(totals), borrowed(probabilities)
            _predict_all(learner, particles, display, shared, prompt, response_model, scratch)
            mixture = predicted[offsets[question] : offsets[question + 1]]
            mix_probabilities(probabilities, weights, mixture)
            if simulates:
                questions.responses[question] = choose_weighted(rng, mixture)
                if questions.is_training[trial]:
                    record_guess(questions, question, training.word_offsets[pair], own_guesses)
            response = questions.responses[question]
            log_likelihood[0] += np.log(np.maximum(mixture[response], MIN_PROBABILITY))
            reweight_particles(probabilities, len(mixture), response, weights)
            record_guess(questions, question, displays.word_offsets[trial], shown_guesses)
        if questions.is_training[trial]:
            for copy in range(resample_particles(weights, uniform(rng), sources, targets)):
                _copy_particle(particles, sources[copy], targets[copy])
            addresses = learner.layout, np.int64(0), learner.params
            block = pairs_between(training, pair, pair + 1)
            is_random |= (
                call_kernel(learner.learn_all, (*addresses, particles, block, shared, rng)) != 0
            )
            pair += 1
            if is_random and mode == _PROBE:
                break
    return np.int64(is_random)  # type: ignore[return-value]
