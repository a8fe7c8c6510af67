"""Random numbers inside kernels: SplitMix64 (Steele, Lea and Flood 2014).

Its state is one integer, so a kernel can give each of thousands of learners a stream of its
own, where making a NumPy generator would cost more than the learner does.
"""

import numpy as np
from numpy.typing import NDArray

from agentlex.core.compilation import inlined

RandomState = NDArray[np.uint64]


@inlined
def uniform(rng: RandomState) -> float:
    """Draw a number from 0 up to 1."""
    rng[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = rng[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


@inlined
def choose(rng: RandomState, count: int) -> int:
    """Draw an integer from 0 up to `count`."""
    return int(uniform(rng) * count)


@inlined
def choose_weighted(rng: RandomState, weights: NDArray[np.float64]) -> int:
    """Draw an index in proportion to `weights`, of which at least one is above zero."""
    total = 0.0
    for index in range(len(weights)):
        total += weights[index]
    threshold, cumulative, chosen = uniform(rng) * total, 0.0, 0
    # Counting has no branch for the processor to mispredict, as stopping early would.
    for index in range(len(weights) - 1):
        cumulative += weights[index]
        chosen += cumulative <= threshold
    return chosen
