"""The rule by which a learner attends by cues, for learning and for choosing.

`probabilities[code]` is the chance of following that cue, independently of the others. A learner
sees the features that the cues it follows mark, or the whole scene if they mark none.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from agentlex.core.compilation import inlined, kernel
from agentlex.core.rows import Floats, Ids, Ints, Mask
from agentlex.kernels.details import (
    cues_of,
    guess_of,
    parts_of,
    speaker_of,
    token_count,
    token_of,
    value_of,
)
from agentlex.kernels.intrinsics import convert_like, drop_last_field, span
from agentlex.kernels.pairs import (
    IS_PART,
    PART_OFFSETS,
    PARTS,
    SECTION_COUNT,
    SPEAKERS,
    TOKEN_OFFSETS,
    TOKENS,
    PairDetails,
    Pairs,
    categories_of,
    cells_of,
    features_of,
    pair_count,
    pairs_between,
    words_of,
)
from agentlex.kernels.random import RandomState, uniform
from agentlex.kernels.table import Table

# In each strategy's copy of `learn` and `weigh`, these are that strategy's own kernels.
wrapped_learn: Any = None
wrapped_weigh: Any = None


def learn(block: Pairs, table: Table, state: Any, params: Any, rng: RandomState) -> None:
    start = np.int64(0)
    while start < pair_count(block):
        pairs = _attend_from(block, start, params.cue_attention, rng)
        wrapped_learn(pairs, table, state, drop_last_field(params), rng)
        start += pair_count(pairs)


def weigh(
    display: Pairs, position: int, table: Table, state: Any, params: Any, weights: Floats
) -> None:
    wrapped_weigh(display, position, table, state, drop_last_field(params), weights)
    mix_weights(display, 0, params.cue_attention, weights)


@inlined
def keep_weights(
    display: Pairs, position: int, table: Table, state: Any, params: Any, weights: Floats
) -> None:
    """The `wrapped_weigh` of a strategy that has no `weigh`."""


@kernel
def select_features(pairs: Pairs, probabilities: Floats, seeds: NDArray[np.uint64]) -> Mask:
    """Mark those of `pairs.features` that the learner sees, with a seed for each pair."""
    is_seen = np.ones(len(pairs.features), np.bool_)
    for pair in range(pair_count(pairs)):
        cues = _find_selective_cues(pairs, pair, probabilities)
        followed = _draw_followed_cues(pairs, pair, cues, probabilities, span(seeds, pair, 1))
        if followed:
            for index in range(len(features_of(pairs, pair))):
                is_seen[pairs.feature_offsets[pair] + index] = (
                    cues_of(pairs, pair, index) & followed != 0
                )
    return is_seen


@kernel
def mix_weights(pairs: Pairs, pair: int, probabilities: Floats, weights: Floats) -> None:
    """Replace `weights` by the chance of each choice, summed over the sets of cues followed."""
    cues = _find_selective_cues(pairs, pair, probabilities)
    if not cues:
        return
    mixed, followed = np.zeros(len(weights)), cues
    while True:
        chance = 1.0
        for code in range(_count_bits(cues)):
            if cues >> code & 1:
                chance *= probabilities[code] if followed >> code & 1 else 1 - probabilities[code]
        total, count = 0.0, 0
        for index in range(len(weights)):
            if not followed or cues_of(pairs, pair, index) & followed:
                total, count = total + weights[index], count + 1
        for index in range(len(weights)):
            if not followed or cues_of(pairs, pair, index) & followed:
                mixed[index] += chance * (weights[index] / total if total else 1 / count)
        if not followed:
            break
        followed = (followed - 1) & cues  # the next smaller subset
    for index in range(len(weights)):
        weights[index] = mixed[index]


@inlined
def _count_bits(mask: int) -> int:
    """`mask.bit_length()`, which Numba lacks."""
    count = 0
    while mask >> count:
        count += 1
    return count


@inlined
def _find_selective_cues(pairs: Pairs, pair: int, probabilities: Floats) -> int:
    """The mask of this pair's cues that may be followed: 0 if all of them mark every feature."""
    on_any, on_all = 0, -1
    for index in range(len(features_of(pairs, pair)) if len(pairs.details.cues) else 0):
        on_any, on_all = on_any | cues_of(pairs, pair, index), on_all & cues_of(pairs, pair, index)
    for code in range(_count_bits(on_any)):
        if probabilities[code] == 0:
            on_any &= ~(1 << code)
    return on_any if on_any & ~on_all else 0


@inlined
def _draw_followed_cues(
    pairs: Pairs, pair: int, cues: int, probabilities: Floats, rng: RandomState
) -> int:
    """A learner follows no cues that would hide a feature which it has itself chosen."""
    if not _covers_guesses(pairs, pair, cues):
        return 0
    followed = 0
    for code in range(_count_bits(cues)):
        if cues >> code & 1 and (probabilities[code] == 1 or uniform(rng) < probabilities[code]):
            followed |= 1 << code
    return followed if _covers_guesses(pairs, pair, followed) else 0


@inlined
def _covers_guesses(pairs: Pairs, pair: int, cues: int) -> bool:
    for position in range(len(words_of(pairs, pair))):
        guess = guess_of(pairs, pair, position)
        if guess >= 0 and not cues_of(pairs, pair, guess) & cues:
            return False
    return True


@kernel
def _attend_from(pairs: Pairs, start: int, probabilities: Floats, rng: RandomState) -> Pairs:
    """Return what is seen of the pairs from `start`, up to the next that needs a draw.

    They are learned before that draw, so the order of draws is the same for any blocks.
    """
    cues = _find_selective_cues(pairs, start, probabilities)
    followed, stop = _draw_followed_cues(pairs, start, cues, probabilities, rng), start + 1
    if followed:
        return _narrow_pair(pairs, start, followed)
    while stop < pair_count(pairs) and not _find_selective_cues(pairs, stop, probabilities):
        stop += 1
    return pairs_between(pairs, start, stop)


@inlined
def _narrow_pair(pairs: Pairs, pair: int, cues: int) -> Pairs:
    """Return a block of one pair, with only the features that one of `cues` marks."""
    words, scene, details = words_of(pairs, pair), features_of(pairs, pair), pairs.details
    height, width = len(words), 0
    # The offsets of words, features and cells, and then each feature's new index.
    integers = np.empty(height + 5 + len(scene), np.int64)
    new_indices = span(integers, height + 5, len(scene))
    for index in range(len(scene)):
        is_seen = cues_of(pairs, pair, index) & cues != 0
        new_indices[index] = width if is_seen else -1
        width += is_seen
    row_width = width if len(pairs.cells) else 0
    integers[0], integers[1], integers[2], integers[3], integers[4] = 0, height, 0, width, 0
    features, marks = np.empty(width, np.uint32), np.empty(width, np.uint32)
    cells, guesses = np.empty(height * row_width, np.uint32), np.empty(height, np.int32)
    values = np.empty(width, np.float64)
    for index in range(len(scene)):
        new = new_indices[index]
        if new >= 0:
            features[new], marks[new] = scene[index], cues_of(pairs, pair, index)
            values[new] = value_of(pairs, pair, index)
            for position in range(height if row_width else 0):
                cells[position * width + new] = cells_of(pairs, pair, position)[index]
    for position in range(height):
        guess = guess_of(pairs, pair, position)
        guesses[position] = new_indices[guess] if guess >= 0 else -1
        integers[5 + position] = (position + 1) * row_width
    structure = marks[:0]
    if len(details.structure):
        structure = _narrow_structure(pairs, pair, new_indices, width)
    rows = integers[:2], words, categories_of(pairs, pair), integers[2:4], features
    narrowed = PairDetails(marks, values, structure, details.vectors)
    return convert_like(Pairs(*rows, integers[4 : height + 5], cells, guesses, narrowed, 0), pairs)


@inlined
def _narrow_structure(pairs: Pairs, pair: int, new_indices: Ints, width: int) -> Ids:
    """`PairDetails.structure` for one pair. Its parts come last, as their number is not known."""
    count, max_parts = token_count(pairs, pair), 0
    for index in range(len(new_indices)):
        max_parts += len(parts_of(pairs, pair, index))
    tokens = SECTION_COUNT + 3
    offsets, is_part = tokens + count, tokens + count + width + 1
    parts = is_part + width
    packed = np.empty(parts + max_parts, np.uint32)
    packed[SPEAKERS], packed[TOKEN_OFFSETS], packed[TOKENS] = tokens - 3, tokens - 2, tokens
    packed[PART_OFFSETS], packed[IS_PART], packed[PARTS] = offsets, is_part, parts
    for index in range(SECTION_COUNT, parts):
        packed[index] = 0
    packed[tokens - 3], packed[tokens - 1] = speaker_of(pairs, pair) + 1, count
    for token in range(count):
        packed[tokens + token] = token_of(pairs, pair, token)
    filled = 0
    for index in range(len(new_indices)):
        if new_indices[index] >= 0:
            for part in parts_of(pairs, pair, index):
                if new_indices[part] >= 0:
                    packed[parts + filled], packed[is_part + new_indices[part]] = (
                        new_indices[part],
                        1,
                    )
                    filled += 1
            packed[offsets + new_indices[index] + 1] = filled
    return packed
