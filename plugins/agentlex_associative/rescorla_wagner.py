"""M[W,o] += rate · (present(o) − Σ_{w in W} M[w,o]), for every feature o."""

from typing import Any

import numpy as np

from agentlex import InputError, parameter
from agentlex.kernels import (
    Ints,
    KernelStrategy,
    Pairs,
    Table,
    cells_of,
    kernel,
    pair_count,
    span,
    words_of,
)

# Ten times the asymptote.
_MAX_STRENGTH = 10.0
_TILE_WIDTH = 1024


class DivergenceError(InputError):
    """Has `rate` and the utterance's length as arguments: a kernel cannot format a message."""

    def __str__(self) -> str:
        rate, word_count = self.args
        return (
            f"rescorla-wagner diverges with rate = {rate:g}: an utterance of {word_count} words "
            f"took a strength beyond ±{_MAX_STRENGTH:g}. Lower rate to under 2 / the number of "
            f"words in the longest utterance, here {2 / word_count:.3g} or less."
        )


@kernel
def learn(pairs: Pairs, table: Table, state: tuple[Ints], params: Any, rng: Any) -> None:
    # The columns after the last one seen are neither present nor predicted, so their error is zero.
    (width,), widths = state, np.empty(pair_count(pairs), np.int64)
    for pair in range(pair_count(pairs)):
        if len(words_of(pairs, pair)):
            for cell in cells_of(pairs, pair, 0):
                width[0] = max(width[0], cell - table.starts[words_of(pairs, pair)[0]] + 1)
        widths[pair] = width[0]
    # Columns are independent. A tile of them takes all pairs in turn, while it is in the cache.
    scratch, rate = np.empty(_TILE_WIDTH, np.float64), params.rate
    for first in range(0, width[0], _TILE_WIDTH):
        for pair in range(pair_count(pairs)):
            words, count = words_of(pairs, pair), min(widths[pair] - first, _TILE_WIDTH)
            if not len(words) or count <= 0:
                continue
            error = span(scratch, 0, count)
            for column in range(count):
                error[column] = 0.0
            for cell in cells_of(pairs, pair, 0):
                column = cell - table.starts[words[0]] - first
                if np.uint64(column) < np.uint64(count):
                    error[column] = 1.0
            for word in words:
                strengths = span(table.evidence, table.starts[word] + first, count)
                for column in range(count):
                    error[column] -= strengths[column]
            for word in words:
                strengths = span(table.evidence, table.starts[word] + first, count)
                for column in range(count):
                    strengths[column] += rate * error[column]
                # With rate · |W| < 2 an update reduces the error, so it cannot diverge.
                for column in range(count if rate * len(words) >= 2 else 0):
                    if abs(strengths[column]) > _MAX_STRENGTH:
                        raise DivergenceError(rate, len(words))


class RescorlaWagner(KernelStrategy):
    """Predicts the scene from the words, and corrects each of them by the error that they share.

    Rescorla and Wagner (1972), A theory of Pavlovian conditioning, with words as the cues.
    """

    name = "rescorla-wagner"
    learn = learn
    dense = seen_features_only = True
    changes_unheard_words = False

    rate: float = parameter(
        0.05, "The share of the error that each word takes up", low=1e-4, high=1, log=True
    )

    def initial_state(self) -> tuple[Ints]:
        return (np.zeros(1, np.int64),)
