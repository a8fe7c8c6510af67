"""The meaning of a category: p(f|C), the mean of p(f|w) over its members.

Hearing a word rescales its whole meaning, so a running sum over members costs a pass over the
word's row. A category's most frequent members therefore have slots: their evidence stays out of
the pooled sum, and is added when a feature is read.
"""

from typing import NamedTuple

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

NO_CATEGORY = NO_WORD = NO_SLOT = -1
SLOT_COUNT = 8
"""One feature's slots fill one cache line."""


class Categories(NamedTuple):
    """Σ p(f|w) = `pooled_sum[C, f]` + `slot_evidence[C, f] · slot_scales[C]` + `floor_sum[C]`."""

    of_word: Ints
    size: Floats
    floor_sum: Floats
    pooled_sum: Floats
    slot_evidence: Floats
    slot_scales: Floats
    slot_words: Ints
    slot_of_word: Ints
    frequency: Ints


def create_categories(category_count: int, word_count: int, feature_count: int) -> Categories:
    sizes = {"categories": category_count, "features": feature_count, "cells": SLOT_COUNT + 1}
    check_array_size("the table of category meanings", **sizes)
    return Categories(
        of_word=np.full(word_count, NO_CATEGORY),
        size=np.zeros(category_count),
        floor_sum=np.zeros(category_count),
        pooled_sum=np.zeros((category_count, feature_count)),
        slot_evidence=np.zeros((category_count, feature_count, SLOT_COUNT)),
        slot_scales=np.zeros((category_count, SLOT_COUNT)),
        slot_words=np.full((category_count, SLOT_COUNT), NO_WORD),
        slot_of_word=np.full(word_count, NO_SLOT),
        frequency=np.zeros(word_count, np.int64),
    )


@inlined
def read_category(
    categories: Categories, category: int, features: Ids, uniform: float, meaning: Floats
) -> None:
    """Put p(f|C) for each of `features` into `meaning`."""
    if categories.size[category] == 0:
        meaning[:] = uniform
        return
    # Rounding in the running sums must not take a probability to zero or below.
    floor_sum = max(categories.floor_sum[category], 1e-100)
    per_member = 1 / categories.size[category]
    for j in range(len(features)):
        total = max(categories.pooled_sum[category, features[j]], 0.0) + floor_sum
        for slot in range(SLOT_COUNT):
            evidence = categories.slot_evidence[category, features[j], slot]
            total += evidence * categories.slot_scales[category, slot]
        meaning[j] = total * per_member


@inlined
def update_member(
    categories: Categories,
    table: Table,
    word: int,
    cue: int,
    features: Ids,
    added: Floats,
    scale: float,
    floor: float,
) -> None:
    """Account for `added` evidence, which the table has, and a new `scale` and `floor`."""
    if categories.of_word[word] == NO_CATEGORY:
        categories.of_word[word] = cue
        categories.size[cue] += 1
        categories.floor_sum[cue] += table.floor[word]
    category, slot = categories.of_word[word], categories.slot_of_word[word]
    categories.floor_sum[category] += floor - table.floor[word]
    categories.frequency[word] += 1
    if slot == NO_SLOT:
        for j in range(len(features)):
            categories.pooled_sum[category, features[j]] += added[j] * table.scale[word]
        slot = _find_slot(categories, category, word)
        pooled_scale = scale if slot == NO_SLOT else 0.0
        _add_row(categories, category, table, word, pooled_scale - table.scale[word])
        if slot == NO_SLOT:
            return
        if categories.slot_words[category, slot] != NO_WORD:
            _release_slot(categories, table, categories.slot_words[category, slot])
        categories.slot_words[category, slot], categories.slot_of_word[word] = word, slot
        # The slot is zero, so adding the whole row copies it.
        features, added = get_features(table, word), get_evidence(table, word)
    for j in range(len(added)):
        categories.slot_evidence[category, features[j], slot] += added[j]
    categories.slot_scales[category, slot] = scale


@inlined
def move_member(categories: Categories, table: Table, word: int, category: int) -> None:
    """Move a word, with its meaning, from its category to another."""
    if categories.slot_of_word[word] != NO_SLOT:
        _release_slot(categories, table, word)
    for each, sign in (categories.of_word[word], -1.0), (np.int64(category), 1.0):
        categories.size[each] += sign
        categories.floor_sum[each] += sign * table.floor[word]
        _add_row(categories, each, table, word, sign * table.scale[word])
    categories.of_word[word] = category


@inlined
def _add_row(categories: Categories, category: int, table: Table, word: int, factor: float) -> None:
    features, evidence = get_features(table, word), get_evidence(table, word)
    # A row may have gained every feature one by one, so its length does not show their order.
    is_in_order = len(features) == categories.pooled_sum.shape[1]
    for k in range(len(features) if is_in_order else 0):
        is_in_order &= features[k] == np.uint32(k)
    if is_in_order:
        # This loop is vectorised.
        for k in range(len(features)):
            categories.pooled_sum[category, k] += evidence[k] * factor
    else:
        for k in range(len(features)):
            categories.pooled_sum[category, features[k]] += evidence[k] * factor


@inlined
def _find_slot(categories: Categories, category: int, word: int) -> int:
    """The slot of a much less frequent word, if any. The margin prevents thrashing."""
    best, min_frequency = NO_SLOT, categories.frequency[word] * 2 // 3 - 4
    for slot in range(SLOT_COUNT):
        other = categories.slot_words[category, slot]
        frequency = 0 if other == NO_WORD else categories.frequency[other]
        if frequency < min_frequency:
            best, min_frequency = slot, frequency
    return best


@inlined
def _release_slot(categories: Categories, table: Table, word: int) -> None:
    category, slot = categories.of_word[word], categories.slot_of_word[word]
    for feature in get_features(table, word):
        categories.slot_evidence[category, feature, slot] = 0.0
    categories.slot_words[category, slot], categories.slot_of_word[word] = NO_WORD, NO_SLOT
    _add_row(categories, category, table, word, table.scale[word])
