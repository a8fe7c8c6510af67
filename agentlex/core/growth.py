"""Extends a plugin's arrays when its vocabulary grows."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from agentlex.core.vocabulary import Vocabulary
from agentlex.errors import InputError

type Insertions = Mapping[int, int]
"""For an axis of the given length, the index at which new entries go, if not at the end."""


def count_new_names(vocabulary: Vocabulary, previous: Vocabulary) -> set[int]:
    """Return the numbers of words, features and categories that were added."""
    kinds = ("words", "features", "categories")
    return {len(getattr(vocabulary, kind)) - len(getattr(previous, kind)) for kind in kinds}


def extend_arrays(
    state: Any,
    initial: Any,
    increments: Collection[int] | None,
    insertions: Insertions | None = None,
) -> Any:
    """Return `state` with each array extended by the new entries of its counterpart in `initial`.

    `initial` is the initial state for the larger vocabulary. An axis may grow only by one of
    `increments`: in a flattened matrix, existing entries would change their index.
    """
    if isinstance(state, tuple) and isinstance(initial, tuple) and len(state) == len(initial):
        parts = (
            extend_arrays(*p, increments, insertions) for p in zip(state, initial, strict=True)
        )
        return getattr(state, "_make", tuple)(parts)
    if not (isinstance(state, np.ndarray) and isinstance(initial, np.ndarray)):
        return state
    if state.ndim != initial.ndim or state.shape == initial.shape:
        return state
    indices = []
    for length, new_length in zip(state.shape, initial.shape, strict=True):
        increment = new_length - length
        if increment < 0:
            return state
        if increment and increments is not None and increment not in increments:
            raise InputError(
                f"an array of shape {state.shape} would become {initial.shape}, so the vocabulary "
                "cannot grow. Index each axis by one word, feature or category, or override "
                "extend_vocabulary."
            )
        indices.append(np.arange(length))
        indices[-1][(insertions or {}).get(length, length) :] += increment
    initial[np.ix_(*indices)] = state
    return initial
