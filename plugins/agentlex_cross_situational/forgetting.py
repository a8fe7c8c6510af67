"""Each alignment is a trace that decays as a power of its age, the faster the weaker it is:

a           = a(w|f) · (1 − (t − last(w) + 1)^−δ),    or a(w|f) at a word's first hearing
assoc(w,f)  = ln(1 + Σ a / (t − t_a + 1)^(d/a))

A word keeps a bounded number of traces, so a hearing takes bounded time.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from agentlex.kernels import (
    Floats,
    Ids,
    Ints,
    Table,
    check_array_size,
    get_evidence,
    get_features,
    inlined,
)
from agentlex_cross_situational.smoothing import compute_scale_and_floor

# A trace never falls below exp(this), so that a word that is not heard keeps its features.
_MIN_LOG_STRENGTH = -500.0
# A weaker trace is gone after one step all the same, and its exponent would cause rounding errors.
_MIN_ALIGNMENT, _MAX_EXPONENT = 1e-100, 1e3
# The significant bits of a word's age when its row is written: exact up to 32, then within 1/16.
_AGE_BITS = 5


class Memory(NamedTuple):
    """At time t, a trace has the strength exp(log_strength − exponent · ln(t − onset))."""

    features: Ids
    log_strengths: Floats
    exponents: Floats
    onsets: Floats
    trace_counts: Ints
    last_heard: Ints
    refresh_times: Ints
    """When each word's row in the table becomes out of date. 0 for a word never heard."""
    full_refresh_time: Ints
    """Before this time, only the rows of the words just heard are read."""
    sums: Floats
    """Scratch space for each feature, which is zero between uses."""


def create_memory(word_count: int, feature_count: int, capacity: int) -> Memory:
    check_array_size("the memory", words=word_count, traces=capacity, fields=4)
    shape = word_count, capacity
    return Memory(
        features=np.zeros(shape, np.uint32),
        log_strengths=np.zeros(shape),
        exponents=np.zeros(shape),
        onsets=np.zeros(shape),
        trace_counts=np.zeros(word_count, np.int64),
        last_heard=np.zeros(word_count, np.int64),
        refresh_times=np.zeros(word_count, np.int64),
        full_refresh_time=np.zeros(1, np.int64),
        sums=np.zeros(feature_count),
    )


@inlined
def recall_associations(
    memory: Memory, table: Table, word: int, features: Ids, cells: Ids, time: int, params: Any
) -> None:
    """Write the word's present p(f|w) to the table, for these features and their cells."""
    _sum_traces(memory, word, time)
    for j in range(len(features)):
        table.evidence[cells[j]] = math.log1p(memory.sums[features[j]])
    _normalise_row(memory, table, word, time, params)


@inlined
def store_alignments(
    memory: Memory, word: int, features: Ids, alignments: Floats, time: int, params: Any
) -> None:
    last_heard, capacity = memory.last_heard[word], memory.features.shape[1]
    novelty = 1 - (time - last_heard + 1) ** -params.novelty_decay if last_heard else 1.0
    memory.last_heard[word] = memory.refresh_times[word] = time
    for j in range(len(features)):
        if memory.trace_counts[word] == capacity:
            _merge_traces(memory, word, time)
        strength = max(alignments[j] * novelty, _MIN_ALIGNMENT)
        exponent = min(params.decay / strength, _MAX_EXPONENT)
        _append_trace(memory, word, features[j], math.log(strength), exponent, time - 1.0)


@inlined
def refresh_table(memory: Memory, table: Table, time: int, params: Any) -> None:
    """Rewrite each word's row as of its age rounded down, which few rows need at any one time."""
    earliest = time if time < memory.full_refresh_time[0] else 0
    for word in range(len(memory.refresh_times)):
        if not 0 < memory.refresh_times[word] <= time or memory.last_heard[word] < earliest:
            continue
        age, step = time - memory.last_heard[word], 1
        while age >= step << _AGE_BITS:
            step *= 2
        rounded_time = time - age % step
        memory.refresh_times[word] = rounded_time + step
        _sum_traces(memory, word, rounded_time)
        features, evidence = get_features(table, word), get_evidence(table, word)
        for k in range(len(features)):
            total = memory.sums[features[k]]
            evidence[k] = math.log1p(total) if total else 0.0
        _normalise_row(memory, table, word, rounded_time, params)


@inlined
def _append_trace(
    memory: Memory, word: int, feature: int, log_strength: float, exponent: float, onset: float
) -> None:
    trace = memory.trace_counts[word]
    memory.features[word, trace], memory.log_strengths[word, trace] = feature, log_strength
    memory.exponents[word, trace], memory.onsets[word, trace] = exponent, onset
    memory.trace_counts[word] += 1


@inlined
def _compute_strength(memory: Memory, word: int, trace: int, log_age: float) -> float:
    log_strength = memory.log_strengths[word, trace] - memory.exponents[word, trace] * log_age
    return math.exp(max(log_strength, _MIN_LOG_STRENGTH))


@inlined
def _sum_traces(memory: Memory, word: int, time: int) -> None:
    """Fill in `sums`, which `_normalise_row` clears."""
    onset, log_age = -1.0, 0.0
    for trace in range(memory.trace_counts[word]):
        # The traces of one hearing are consecutive, and share a logarithm.
        if memory.onsets[word, trace] != onset:
            onset = memory.onsets[word, trace]
            log_age = math.log(time - onset)
        memory.sums[memory.features[word, trace]] += _compute_strength(memory, word, trace, log_age)


@inlined
def _normalise_row(memory: Memory, table: Table, word: int, time: int, params: Any) -> None:
    total = 0.0
    for trace in range(memory.trace_counts[word]):
        feature = memory.features[word, trace]
        if memory.sums[feature]:
            total += math.log1p(memory.sums[feature])
            memory.sums[feature] = 0.0
    smoothing = params.smoothing, params.smoothing_schedule, params.feature_bound
    table.scale[word], table.floor[word] = compute_scale_and_floor(total, time, smoothing)


@inlined
def _merge_traces(memory: Memory, word: int, time: int) -> None:
    """Merge each feature's traces into one, and keep the strongest half of the capacity.

    A merged trace has the present strength of its parts, and their mean exponent and log age,
    weighted by strength. Where exponents are equal and small, it also has their distant future.
    """
    capacity, feature_count = memory.trace_counts[word], 0
    features, totals = np.empty(capacity, np.uint32), np.zeros((3, capacity))
    strengths, exponents, log_ages = totals[0], totals[1], totals[2]
    for trace in range(capacity):
        feature = memory.features[word, trace]
        if not memory.sums[feature]:
            features[feature_count] = feature
            feature_count += 1
            memory.sums[feature] = feature_count
        index, log_age = int(memory.sums[feature]) - 1, math.log(time - memory.onsets[word, trace])
        strength = _compute_strength(memory, word, trace, log_age)
        strengths[index] += strength
        exponents[index] += strength * memory.exponents[word, trace]
        log_ages[index] += strength * log_age
    for index in range(feature_count):
        memory.sums[features[index]] = 0.0
    memory.trace_counts[word] = 0
    threshold = _find_threshold(strengths, capacity // 2)
    for index in range(feature_count):
        if strengths[index] > threshold:
            exponent, log_age = (
                exponents[index] / strengths[index],
                log_ages[index] / strengths[index],
            )
            log_strength = math.log(strengths[index]) + exponent * log_age
            onset = time - math.exp(log_age)
            _append_trace(memory, word, features[index], log_strength, exponent, onset)


@inlined
def _find_threshold(values: Floats, max_count: int) -> float:
    """Return a value that at most `max_count` of `values` exceed. A sort is slow to compile."""
    low, high = _MIN_LOG_STRENGTH - 1, -_MIN_LOG_STRENGTH
    for _ in range(24):
        middle, count = (low + high) / 2, 0
        threshold = math.exp(middle)
        for index in range(len(values)):
            count += values[index] > threshold
        low, high = (middle, high) if count > max_count else (low, middle)
    return math.exp(high)
