"""The word-learning strategy my-name, compiled with Numba."""

from typing import Any

import numpy as np

import agentlex
from agentlex import kernels


@kernels.kernel
def learn(pairs: kernels.Pairs, table: kernels.Table, state: Any, params: Any, rng: Any) -> None:
    # A block may end after any pair, so all memory is in `table` and `state`.
    # For random numbers, use kernels.uniform(rng) and kernels.choose(rng, count).
    (hearings,) = state
    for pair in range(kernels.pair_count(pairs)):
        for position, word in enumerate(kernels.words_of(pairs, pair)):
            hearings[word] += 1
            # The word has a cell for each feature of the scene.
            for cell in kernels.cells_of(pairs, pair, position):
                table.evidence[cell] += 1
            # A weight is evidence[cell] * scale[word], so normalising takes no loop.
            table.scale[word] = 1 / (hearings[word] + params.caution)


class MyName(kernels.KernelStrategy):
    """Weighs each feature by the share of a word's scenes that it was in."""

    # Scenarios use this name, and `agentlex list` shows the docstring above.
    name = "my-name"
    learn = learn

    # Declared once. It is then params.caution, and scenarios can set, sweep or fit it.
    caution: float = agentlex.parameter(1.0, "Empty scenes assumed for each word", low=0, high=100)

    # Scoring is faster with this. Remove it if a meaning can change while its word is not heard.
    changes_unheard_words = False

    def initial_state(self) -> tuple[np.ndarray, ...]:
        # Each learner's memory outside the table, as a tuple of arrays.
        return (np.zeros(len(self.vocabulary.words)),)
