"""Limits on a compiled learner's memory. Each is checked before the memory is allocated."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from agentlex.core.scenes import Scenes
from agentlex.core.vocabulary import Vocabulary
from agentlex.errors import InputError

MAX_CELLS = 200_000_000
# Lower, because a sparse row that grows is moved and leaves its old cells unused.
MAX_SPARSE_CELLS = 100_000_000
MAX_PAIR_CELLS = 10_000_000


def check_array_size(name: str, limit: int | None = None, /, **sizes: int) -> None:
    """Raise `InputError` if the product of `sizes` is over `limit`, by default `MAX_CELLS`."""
    limit = limit or MAX_CELLS
    if math.prod(sizes.values()) > limit:
        shape = " × ".join(f"{size:,} {axis}" for axis, size in sizes.items())
        raise InputError(
            f"{name} needs {shape}, which is over the limit of {limit:,} cells. "
            "Reduce that size, or choose another strategy."
        )


def check_input(strategy: Any, vocabulary: Vocabulary, blocks: Iterable[Scenes]) -> None:
    """Check a `KernelStrategy`'s whole input in advance. With a small vocabulary, read none of it.

    A table sees one block at a time, so it would grow up to its limit before refusing.
    """
    word_count, feature_count = len(vocabulary.words), len(vocabulary.features)
    if word_count * feature_count <= MAX_SPARSE_CELLS:
        return
    # A word's largest scene is a lower bound on the length of its row.
    lengths, is_seen = np.full(word_count, -1), np.zeros(feature_count, bool)
    for scenes in blocks:
        check_pair_sizes(scenes)
        np.maximum.at(lengths, scenes.words.values, scenes.features.lengths[scenes.words.owners])
        is_seen[scenes.features.values] = True
    if strategy.seen_features_only or not strategy.dense:
        feature_count = int(is_seen.sum())
    if strategy.dense or strategy.dense_meanings:
        check_array_size("the table", words=int((lengths >= 0).sum()), features=feature_count)
    if not (strategy.dense or strategy.row_length):
        check_array_size("the table", MAX_SPARSE_CELLS, cells=lengths.clip(0).sum())


def check_pair_sizes(scenes: Scenes) -> None:
    """A kernel may allocate scratch arrays with a cell for each word and feature of a pair."""
    if len(scenes.words.values) * len(scenes.features.values) > MAX_PAIR_CELLS:
        words, features = scenes.words.lengths, scenes.features.lengths
        pair = (words * features).argmax()
        check_array_size("one pair", MAX_PAIR_CELLS, words=words[pair], features=features[pair])


def create_state(initial_state: Callable[[], Any]) -> Any:
    """Return `initial_state()` if it is within the limit. `np.zeros` has used no memory yet."""
    try:
        state = initial_state()
    except MemoryError as error:
        raise InputError(f"initial_state(): {error}. The limit is {MAX_CELLS:,} cells.") from None
    # Drivers pass the state as one pointer, which a number or a typed container is not.
    if not isinstance(state, tuple | np.ndarray | None):
        raise InputError(
            f"initial_state() returned a {type(state).__name__}. Return a tuple of arrays."
        )
    check_array_size("initial_state()", cells=_count_cells(state))
    return state


def _count_cells(state: Any) -> int:
    return sum(map(_count_cells, state)) if isinstance(state, tuple) else getattr(state, "size", 0)
