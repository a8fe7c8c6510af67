"""Strategies whose whole memory is a set of words for each object, as in the naming game."""

from typing import Any, ClassVar

import numpy as np
from numba import typeof, types
from numba.extending import is_jitted

from agentlex.core.compilation import kernel
from agentlex.core.meanings import Meanings
from agentlex.core.rows import Ids, Ints
from agentlex.core.scenes import Scenes
from agentlex.errors import InputError
from agentlex.kernels.native import call_kernel, compile_to_address
from agentlex.kernels.random import RandomState
from agentlex.kernels.strategy import CompiledStrategy


class InventoryStrategy(CompiledStrategy):
    """A strategy that is one compiled function: `update(words, length, word, params, rng)`.

    In a population it needs no table, which makes it the fastest kind of agent.
    """

    update: ClassVar[Any]
    """The kernel, called when `word` is heard with an object. `words[:length]` is that object's
    inventory, without repeats, and has room for one more. It returns the new length."""

    def start(self) -> None:
        super().start()
        self._inventories = np.zeros((len(self.vocabulary.features), 0), np.uint32)
        self._lengths = np.zeros(len(self.vocabulary.features), np.int64)

    def get_update_address(self) -> int:
        words, rng = types.uint32[::1], types.uint64[::1]
        signature = words, types.int64, types.int64, typeof(self.params), rng
        address, return_type = compile_to_address(type(self).update, signature)
        if types.unliteral(return_type) != types.int64:
            raise InputError(f"{self.name}'s update must return the inventory's length.")
        return address

    def extend_vocabulary(self, vocabulary: Any) -> None:
        inventories = self._inventories
        super().extend_vocabulary(vocabulary)
        self._inventories = np.pad(
            inventories, [(0, len(self._lengths) - len(inventories)), (0, 0)]
        )

    def observe_block(self, block: Scenes) -> None:
        is_compiled = is_jitted(_observe_pairs)
        pair, update = 0, self.get_update_address() if is_compiled else type(self).update
        while True:
            memory = self._inventories, self._lengths, self.params, self._random
            pair = _observe_pairs(update, *block.words, *block.features, pair, *memory)
            if pair == len(block):
                return
            self._inventories = np.pad(self._inventories, [(0, 0), (0, memory[0].shape[1] + 4)])

    def meanings(self, words: Ints) -> Meanings:
        features, columns = np.nonzero(
            np.arange(self._inventories.shape[1]) < self._lengths[:, None]
        )
        owners = self._inventories[features, columns]
        order = owners.argsort(kind="stable")
        starts, stops = (owners[order].searchsorted(words, side) for side in ("left", "right"))
        cells, ones = features[order].astype(np.uint32), np.ones(len(words))
        return Meanings(words, starts, stops - starts, cells, np.ones(len(cells)), ones, 0 * ones)


@kernel
def _observe_pairs(
    update: int,
    word_offsets: Ints,
    words: Ids,
    feature_offsets: Ints,
    features: Ids,
    first_pair: int,
    inventories: Ids,
    lengths: Ints,
    params: Any,
    rng: RandomState,
) -> int:
    """Return the first pair for which `inventories` may be too narrow, or else the pair count."""
    for pair in range(first_pair, len(word_offsets) - 1):
        heard = words[word_offsets[pair] : word_offsets[pair + 1]]
        scene = features[feature_offsets[pair] : feature_offsets[pair + 1]]
        for feature in scene:
            if lengths[feature] + len(heard) > inventories.shape[1]:
                return pair
        for feature in scene:
            for word in heard:
                arguments = inventories[feature], lengths[feature], np.int64(word), params, rng
                lengths[feature] = call_kernel(update, arguments)
    return len(word_offsets) - 1
