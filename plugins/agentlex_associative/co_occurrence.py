"""M ← C·M, then M[W,O] += 1."""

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
    kernel,
    pair_count,
    words_of,
)
from agentlex_associative.decay import apply_decay


class Counts(NamedTuple):
    unit: Floats
    frequency: Ints


@kernel
def count_pairs(pairs: Pairs, table: Table, state: Counts, params: Any, rng: Any) -> None:
    for pair in range(pair_count(pairs)):
        apply_decay(table, state.unit, params.decay)
        words, increment = words_of(pairs, pair), 1 / state.unit[0]
        for i in range(len(words)):
            state.frequency[words[i]] += 1
            for cell in cells_of(pairs, pair, i):
                table.evidence[cell] += increment
    table.scale[:] = state.unit[0]


class CoOccurrence(KernelStrategy):
    """Counts how often each word is heard with each feature, and may let old counts fade.

    The baseline of Kachergis and Frank's comparison of cross-situational learners (XSLmodels).
    """

    name = "co-occurrence"
    learn = count_pairs

    decay: float = parameter(1.0, "C, the share of every count kept at each pair", low=0.1, high=1)

    def initial_state(self) -> Counts:
        return Counts(np.ones(1), np.zeros(len(self.vocabulary.words), np.int64))
