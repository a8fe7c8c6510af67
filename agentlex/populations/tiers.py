"""Prepares a strategy for the compiled game: its kernel's address and its memory's layout."""

from typing import Any

import numpy as np
from numba import typeof, types
from numpy.typing import NDArray

from agentlex.core.growth import extend_arrays
from agentlex.core.scenes import Scene, Scenes
from agentlex.core.strategy import Strategy
from agentlex.core.vocabulary import Names, Vocabulary
from agentlex.errors import InputError
from agentlex.kernels.batch import iter_leaves, pack_arrays
from agentlex.kernels.inventory import InventoryStrategy
from agentlex.kernels.native import compile_to_address, describe_layout
from agentlex.kernels.strategy import KernelStrategy, compile_weigh
from agentlex.populations.state import INVENTORY, PYTHON, TABLE
from agentlex.populations.table_agents import call_learn, call_weigh

_MIN_WORD_CAPACITY = 4
_CHOICE_METHODS = ("option_weights", "adjust_weights", "choose_word", "choose_referent")


class TierBuilder:
    """Fills in the tier records of one strategy with one set of parameters.

    It owns the arrays whose addresses those records hold. A strategy that needs its Python
    methods, or the names of its words, gets the kind `PYTHON`.
    """

    def __init__(
        self,
        strategy: type[Strategy],
        params: dict[str, Any],
        records: NDArray[Any],
        features: Names,
        categories: list[str],
    ) -> None:
        self.strategy, self.params = strategy, params
        self._records, self._features, self._categories = records, features, categories
        self._arrays: list[Any] = []
        self._previous: tuple[Any, NDArray[np.uint64]] | None = None
        record, untrained = records[0], self._create_untrained(0)
        record.kind = self._choose_kind(untrained)
        record.learns_from_success = untrained.learns_from_success
        record.changes_unheard_words = untrained.changes_unheard_words
        record.overrides_speech = strategy.choose_word is not Strategy.choose_word
        if isinstance(untrained, InventoryStrategy) and record.kind == INVENTORY:
            record.kernel = untrained.get_update_address()
            record.params = self._retain_array(np.array([untrained.params]))
        elif record.kind == TABLE:
            self.build_tier(0, untrained)

    def build_tier(self, level: int, untrained: Any = None) -> None:
        untrained, record = untrained or self._create_untrained(level), self._records[level]
        table, capacity = untrained.table, len(untrained.vocabulary.words)
        (arrays, state), buffer = packed = pack_arrays(self._list_arrays(untrained))
        base = buffer.ctypes.data
        record.word_capacity, record.byte_count = capacity, buffer.nbytes
        record.row_length, record.is_dense = untrained.row_length, untrained.dense
        record.initial, record.params = (
            self._retain_array(buffer),
            self._retain_array(np.array([untrained.params])),
        )
        record.layout = self._retain_array(np.array([*describe_layout(state, base), 0]))
        record.growth_map = self._retain_array(self._map_growth((arrays, state), buffer))
        self._previous = packed
        pairs = next(untrained._storage.locate(_create_example(untrained.vocabulary)))
        arguments = pairs, table, state, untrained.params, untrained._random
        signature: tuple[Any, ...] = tuple(map(typeof, arguments))
        record.kernel, return_type = compile_to_address(untrained.__class__.learn, signature)
        if return_type != types.none:
            raise InputError(f"{untrained.name}'s learn must return None.")
        signature = types.CPointer(signature[2]), *[types.int64] * 6
        record.adapter, _ = compile_to_address(call_learn, signature)
        record.weigh = compile_weigh(untrained, pairs)
        if record.weigh:
            record.weigh_adapter, _ = compile_to_address(call_weigh, signature)

    def _create_untrained(self, level: int) -> Strategy:
        """The words are placeholders: each agent assigns its own to the codes."""
        capacity = max(_MIN_WORD_CAPACITY, len(self._categories)) << level
        tags = [*self._categories, *self._categories[:1] * (capacity - len(self._categories))]
        vocabulary = Vocabulary([f"#{code}" for code in range(capacity)], self._features, tags)
        return self.strategy(vocabulary, 0, **self.params)

    def _choose_kind(self, untrained: Strategy) -> int:
        names_words = any(
            isinstance(value, list | dict | str)
            and value != untrained.parameters[key].default
            and not untrained.parameters[key].choices
            for key, value in untrained.settings.items()
        )
        if untrained.is_stochastic() or names_words:
            return PYTHON
        if isinstance(untrained, InventoryStrategy):
            methods = ("observe_block", "meanings", *_CHOICE_METHODS)
            is_plain = all(
                getattr(type(untrained), m) is getattr(InventoryStrategy, m) for m in methods
            )
            return (
                INVENTORY
                if is_plain and not untrained.meanings(np.arange(4)).lengths.any()
                else PYTHON
            )
        example = _create_example(untrained.vocabulary)
        if not (
            isinstance(untrained, KernelStrategy)
            and untrained.runs_compiled(*_CHOICE_METHODS)
            and type(untrained).extend_vocabulary is KernelStrategy.extend_vocabulary
            and untrained.has_stateless_prepare
            and untrained.prepare(example) is example
            and not untrained.hidden_words
            and (untrained.row_length or not len(untrained.table.evidence))
            and all(isinstance(leaf, np.ndarray | None) for leaf in iter_leaves(untrained.state))
        ):
            return PYTHON
        return TABLE

    def _list_arrays(self, untrained: KernelStrategy) -> tuple[Any, Any]:
        evidence, features, starts, *by_word = untrained.table
        fixed_rows = (evidence, features) if untrained.row_length else ()
        return (starts, *by_word, np.zeros_like(starts), *fixed_rows), untrained.state

    def _map_growth(self, views: tuple[Any, Any], buffer: NDArray[np.uint64]) -> NDArray[np.int32]:
        """For each byte of the block, the index of its source in the previous level's, or -1."""
        sources = np.full(buffer.nbytes, -1, np.int32)
        if self._previous is None:
            return sources
        old_views, old_buffer = self._previous
        increment = len(views[0][0]) - len(old_views[0][0])
        for part, increments in enumerate((None, {increment})):
            leaves = zip(iter_leaves(old_views[part]), iter_leaves(views[part]), strict=True)
            for old, new in leaves:
                if new is None or not new.size:
                    continue
                start, old_start = (
                    new.ctypes.data - buffer.ctypes.data,
                    old.ctypes.data - old_buffer.ctypes.data,
                )
                indices = np.arange(old.nbytes).reshape(*old.shape, old.itemsize) + old_start
                target = sources[start : start + new.nbytes].reshape(*new.shape, new.itemsize)
                try:
                    target[...] = extend_arrays(indices, target, increments)
                except InputError as error:
                    raise InputError(f"{self.strategy.name}: {error}") from None
        return sources

    def _retain_array(self, array: NDArray[Any]) -> int:
        self._arrays.append(array)
        return array.ctypes.data


def _create_example(vocabulary: Vocabulary) -> Scenes:
    return Scenes.encode([Scene((vocabulary.words[0],), (vocabulary.features[0],))], vocabulary)
