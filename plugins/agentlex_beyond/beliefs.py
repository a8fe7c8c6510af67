"""The noisy-OR learner's state, and how a belief follows from it.

A word's row of the table holds its candidate features, each with the belief that the word has it:

    odds(w,f) = prior odds(f | category of w) × likelihood ratio(w,f)
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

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

BELIEF_THRESHOLD = 0.5
NO_WORD = -1

COUNTERS = np.dtype([(name, np.int64) for name in ("time", "known", "expected", "found")])


class State(NamedTuple):
    ratio: NDArray[np.float32]
    """For each word and candidate, the likelihood ratio."""

    core_length: Ints
    """A row begins with this many candidates that were not unlikely at its last hearing."""

    frequency: Ints
    category: Ints
    last_present: Ints
    """When each word was last heard, or was last tested as a latent cause of a scene."""
    known: Ints
    """The words in the order first heard."""

    members: Floats
    holders: Floats
    """For each category and feature, the sum of the members' beliefs."""

    scene_count: Ints
    leak_count: Floats
    """For each feature, the expected number of scenes in which no word accounted for it."""
    indicated_word: Ints
    """For each feature, the last word that had it as its rarest believed feature."""
    scene_index: Ids
    """Each feature's index in the current scene, from 1. Absent features share index 0."""

    counters: NDArray[Any]


def create_state(words: int, categories: int, features: int, candidates: int) -> State:
    check_array_size("the table of priors", categories=categories, features=features)
    return State(
        ratio=np.zeros((words, candidates), np.float32),
        core_length=np.zeros(words, np.int64),
        frequency=np.zeros(words, np.int64),
        category=np.zeros(words, np.int64),
        last_present=np.zeros(words, np.int64),
        known=np.zeros(words, np.int64),
        members=np.zeros(categories),
        holders=np.zeros((categories, features)),
        scene_count=np.zeros(features, np.int64),
        leak_count=np.zeros(features),
        indicated_word=np.full(features, NO_WORD),
        scene_index=np.zeros(features, np.uint32),
        counters=np.zeros(1, np.dtype((np.record, COUNTERS))),
    )


@inlined
def compute_belief(ratio: float, holders: float, others: float, params: Any) -> float:
    """`holders` of the category's `others` have the feature. A word is never its own prior."""
    weight = ratio * (holders + params.prior_holders)
    return weight / (weight + others - holders + params.prior_others)


@inlined
def update_beliefs(word: int, table: Table, state: State, params: Any) -> None:
    """Bring a word's beliefs up to date with what its category has learned since."""
    features, beliefs = get_features(table, word), get_evidence(table, word)
    holders, category = state.holders, np.uint64(state.category[word])
    others = state.members[category] - 1
    for k in range(len(features)):
        rest = holders[category, features[k]] - beliefs[k]
        beliefs[k] = compute_belief(state.ratio[word, k], rest, others, params)
        holders[category, features[k]] = rest + beliefs[k]
