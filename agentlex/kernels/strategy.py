"""The base class of compiled strategies."""

from collections.abc import Hashable, Mapping
from functools import cache
from typing import Any, ClassVar

import numpy as np
from numba import typeof, types
from numba.extending import is_jitted

from agentlex.core.compilation import kernel
from agentlex.core.growth import count_new_names, extend_arrays
from agentlex.core.meanings import Meanings
from agentlex.core.overrides import is_more_derived
from agentlex.core.rows import (
    Floats,
    Ids,
    Ints,
    Mask,
    Rows,
    compute_offsets,
    expand_spans,
    make_read_only,
)
from agentlex.core.scenes import Scenes
from agentlex.core.strategy import BlockStrategy
from agentlex.core.vocabulary import Vocabulary
from agentlex.errors import InputError
from agentlex.kernels.dense_table import DenseTable
from agentlex.kernels.drivers import call_driver, get_type_key
from agentlex.kernels.fixed_table import FixedTable
from agentlex.kernels.limits import check_array_size, create_state
from agentlex.kernels.native import call_kernel, compile_to_address
from agentlex.kernels.pairs import Pairs, create_pairs, pair_count, pairs_between, words_of
from agentlex.kernels.random import RandomState
from agentlex.kernels.table import GrowingTable, Table

type Storage = DenseTable | FixedTable | GrowingTable


class CompiledStrategy(BlockStrategy):
    """A strategy whose kernel gets its parameters as a record, and a random stream of its own."""

    params: np.void

    def start(self) -> None:
        self._random = np.array([self._seed], np.uint64)
        self.params = _build_record(self.kernel_parameters())

    def set_parameters(self, values: Mapping[str, Any]) -> None:
        super().set_parameters(values)
        self.params = _build_record(self.kernel_parameters())

    def _reseed(self, seed: int) -> None:
        super()._reseed(seed)
        self._random[0] = seed

    def is_stochastic(self) -> bool:
        return super().is_stochastic() or int(self._random[0]) != self._seed

    def kernel_parameters(self) -> dict[str, float]:
        """Return the fields of `params`: numbers and flags. A choice is its index, None is NaN."""
        fields: dict[str, float] = {}
        for name, declared in self.parameters.items():
            value = getattr(self, name)
            if declared.choices:
                fields[name] = declared.choices.index(value)
            elif declared.type in (bool, int, float):
                fields[name] = declared.type(value)
            elif declared.type in (float | None, int | None):
                fields[name] = np.nan if value is None else float(value)
        return fields


class KernelStrategy(CompiledStrategy):
    """A strategy that is one compiled function: `learn(pairs, table, state, params, rng)`.

    All that the learner remembers is in `table` and `state`, so the framework can stop it after
    any pair, and can call it from compiled code.
    """

    learn: ClassVar[Any]
    """The kernel. It updates `table` and `state` for each of `pairs`, in order."""

    weigh: ClassVar[Any] = None
    """An optional kernel, `weigh(display, position, table, state, params, weights)`.

    It is the compiled `adjust_weights`: `display` has one pair and no cells, and `weights` has an
    entry for each of its features. It must change nothing else. A subclass that overrides what a
    word means, or how options are weighted, does not inherit it.
    """

    weigh_replaces_weights: ClassVar[bool] = False
    """Set to True if `weigh` ignores the weights that it gets, and so what `meanings` returns."""

    dense: ClassVar[bool] = False
    """Give every word heard a cell for every feature, at `table.starts[word] + feature`."""

    seen_features_only: ClassVar[bool] = False
    """With `dense`, rows may omit the features not seen so far. All rows still have the same
    features in one order. A class that overrides `learn` does not inherit True."""

    dense_meanings: ClassVar[bool] = False
    """Whether `meanings` returns a weight for every feature seen, which the size limit counts."""

    any_order: ClassVar[bool] = False
    """Set to True if the order of a row's cells never matters, and frequent words are faster."""

    row_length: int = 0
    """Give every word this many cells, which never move and whose features the kernel writes.

    The kernel may lower `table.lengths[word]` to the cells in use, so that measures read fewer.
    """

    hidden_words: int = 0
    """Rows of the table beyond the vocabulary's, for words that `prepare` adds."""

    dimensions: float = 0.0
    """How many features a meaning's `floor` is spread over."""

    has_stateless_prepare: ClassVar[bool] = True
    """Whether `prepare` depends on its argument and the parameters alone, so that `fit` may share
    its result between learners. A class that overrides `prepare` does not inherit True."""

    state: Any

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if is_more_derived(cls, "prepare", "has_stateless_prepare"):
            cls.has_stateless_prepare = False
        if is_more_derived(cls, "learn", "seen_features_only"):
            cls.seen_features_only = False
        if any(is_more_derived(cls, name, "weigh") for name in ("meanings", "option_weights")):
            cls.weigh, cls.weigh_replaces_weights = None, False

    @classmethod
    def runs_compiled(cls, *other_methods: str) -> bool:
        """Whether compiled code may call `learn` and read the table, as no override is bypassed."""
        methods = ("observe_block", "meanings", *other_methods)
        return (is_jitted(cls.learn) or not is_jitted(_learn_and_copy)) and all(
            getattr(cls, name) is getattr(KernelStrategy, name) for name in methods
        )

    @classmethod
    def answers_compiled(cls, asks_for_words: bool) -> bool:
        """Whether compiled code may also answer tests, some of which may ask for a word."""
        methods = ["observe_block", "option_weights", "adjust_weights"]
        methods += ["meanings"] * (asks_for_words or not cls.weigh_replaces_weights)
        return all(is_jitted(each) for each in (cls.learn, cls.weigh or cls.learn)) and all(
            getattr(cls, name) is getattr(KernelStrategy, name) for name in methods
        )

    def initial_state(self) -> Any:
        """Return a tuple or named tuple of arrays: the kernel's memory outside the table."""
        return ()

    def prepare(self, scenes: Scenes) -> Scenes:
        """Return the scenes that the kernel is to get, one for each of `scenes`."""
        return scenes

    def start(self) -> None:
        self._storage = create_storage(self)
        super().start()
        self.state = create_state(self.initial_state)

    @property
    def table(self) -> Table:
        return self._storage.table

    def observe_block(self, block: Scenes) -> None:
        for pairs in self._storage.locate(self.prepare(block)):
            type(self).learn(pairs, self.table, self.state, self.params, self._random)

    def meanings(self, words: Ints) -> Meanings:
        evidence, features, starts, lengths, scale, floor = self.table
        rows = starts[words], lengths[words]
        return Meanings(
            words, *rows, features, evidence, scale[words], floor[words], self.dimensions
        )

    def adjusts_weights(self) -> bool:
        is_overridden = type(self).adjust_weights is not KernelStrategy.adjust_weights
        return is_overridden or type(self).weigh is not None

    def adjust_weights(self, displays: Scenes, positions: Ints, weights: Floats) -> None:
        if (weigh := type(self).weigh) is None:
            return
        pairs = create_pairs(displays)
        arguments = pairs, 0, self.table, self.state, self.params, weights
        if is_jitted(weigh):
            compile_weigh(self, pairs)  # It checks the return type.
            call_driver(_weigh_displays, weigh, arguments, np.array(positions, np.int64))
            return
        for index in np.flatnonzero(positions >= 0).tolist():
            own = weights[displays.features.offsets[index] : displays.features.offsets[index + 1]]
            weigh(pairs_between(pairs, index, index + 1), positions[index], *arguments[2:5], own)

    def extend_vocabulary(self, vocabulary: Vocabulary) -> None:
        previous, hidden = self.vocabulary, self.hidden_words
        word_count, feature_count = len(previous.words), len(previous.features)
        if hidden and word_count and len(vocabulary.categories) > len(previous.categories):
            raise InputError(f"{self.name} cannot add a category to its vocabulary. List it first.")
        if (
            hidden
            and len(vocabulary.words) > word_count
            and len(vocabulary.features) > feature_count
        ):
            # In two steps, so that an axis of words is told from one of features by its growth.
            self.extend_vocabulary(previous.extend(features=vocabulary.features))
            self.extend_vocabulary(vocabulary)
            return
        untrained = type(self)(vocabulary, self._seed, **self.settings)
        added = len(vocabulary.words) - word_count
        insertions = {word_count + hidden: word_count} if added else {}
        rows = np.arange(word_count + hidden)
        rows[word_count:] += added
        _copy_rows(self._storage, rows, untrained._storage, vocabulary)
        increments = count_new_names(vocabulary, previous)
        state = extend_arrays(self.state, untrained.state, increments, insertions)
        self.state, self.params, self._storage = (), untrained.params, untrained._storage
        self._extend_attributes(untrained)
        self.state, self.vocabulary, self.dimensions = state, vocabulary, untrained.dimensions

    def trace(self, block: Scenes, watched: Mask) -> tuple[Ints, Meanings]:
        if not self.runs_compiled() or not len(block):
            return super().trace(block, watched)
        learn, parts = type(self).learn, []
        watched = np.concatenate([watched, np.zeros(self.hidden_words, bool)])
        for pairs in self._storage.locate(self.prepare(block)):
            words = pairs.words[watched[pairs.words]].astype(np.int64)
            lengths = self.table.lengths[words]
            cell_count = len(words) * self.row_length or lengths.sum()
            check_array_size("the trace of meanings", cells=int(cell_count))
            features, evidence = np.empty(cell_count, np.uint32), np.empty(cell_count)
            scale, floor = np.empty(len(words)), np.empty(len(words))
            arguments = pairs, self.table, self.state, self.params, self._random
            copies = features, evidence, scale, floor
            call_driver(_learn_and_copy, learn, arguments, watched, lengths, *copies)
            offsets = compute_offsets(lengths)
            copies = features[: offsets[-1]], evidence[: offsets[-1]], scale, floor
            parts.append(Meanings(words, offsets[:-1], lengths, *copies, self.dimensions))
        owners = block.words.owners[watched[block.words.values]]
        return owners, parts[0] if len(parts) == 1 else Meanings.join(parts)


def create_storage(strategy: KernelStrategy, learner_count: int = 1) -> Storage:
    """Return an empty table for a strategy's vocabulary, with rows for `learner_count` learners."""
    height = learner_count * (len(strategy.vocabulary.words) + strategy.hidden_words)
    width = len(strategy.vocabulary.features)
    if strategy.row_length:
        return FixedTable(height, strategy.row_length)
    if strategy.dense:
        return DenseTable(height, width, strategy.seen_features_only)
    return GrowingTable(height, width, strategy.any_order)


def get_layout_key(strategy: KernelStrategy) -> tuple[int, ...]:
    """Return the attributes that `create_storage` reads: equal keys give equal tables."""
    flags = strategy.dense, strategy.seen_features_only, strategy.any_order
    return *flags, strategy.hidden_words, strategy.row_length


_weigh_addresses: dict[Hashable, int] = {}


def compile_weigh(strategy: KernelStrategy, display: Pairs) -> int:
    """Return the address of the strategy's `weigh`, for `call_kernel`: 0 if it has none."""
    if (weigh := type(strategy).weigh) is None:
        return 0
    key = weigh, get_type_key(strategy.state), strategy.params.dtype
    if key not in _weigh_addresses:
        arguments = display, 0, strategy.table, strategy.state, strategy.params, np.zeros(0)
        address, return_type = compile_to_address(weigh, tuple(map(typeof, arguments)))
        if return_type != types.none:
            raise InputError(f"{strategy.name}'s weigh must return None.")
        _weigh_addresses[key] = address
    return _weigh_addresses[key]


@kernel
def _weigh_displays(
    weigh: int,
    displays: Pairs,
    _: int,
    table: Table,
    state: Any,
    params: Any,
    weights: Floats,
    positions: Ints,
) -> None:
    for index in range(len(positions)):
        if positions[index] >= 0:
            own = weights[displays.feature_offsets[index] : displays.feature_offsets[index + 1]]
            display = pairs_between(displays, index, index + 1)
            call_kernel(weigh, (display, positions[index], table, state, params, own))


def _copy_rows(previous: Storage, rows: Ints, storage: Storage, vocabulary: Vocabulary) -> None:
    """Copy each row of `previous` to the row of the unused `storage` that `rows` names."""
    if isinstance(previous, DenseTable) and isinstance(storage, DenseTable):
        codes = rows[previous.rows.codes], previous.columns.codes
        storage.add_names(*(make_read_only(each, np.uint32) for each in codes))
    source, target = previous.table, storage.table
    cells = expand_spans(source.starts, source.lengths)
    target.scale[rows], target.floor[rows] = source.scale, source.floor
    if not isinstance(storage, GrowingTable):
        target_cells = expand_spans(target.starts[rows], source.lengths)
        target.evidence[target_cells] = source.evidence[cells]
        target.features[target_cells] = source.features[cells]
        if isinstance(storage, FixedTable):
            target.lengths[rows] = source.lengths
        return
    # One pair for each row, with the row's features as its scene, gives the rows their cells.
    used = source.lengths > 0
    words = Rows.from_lengths(np.ones(used.sum()), rows[used])
    features = Rows.from_lengths(source.lengths[used], source.features[cells])
    for pairs in storage.locate(Scenes(vocabulary, words, features, words.values)):
        storage.table.evidence[pairs.cells] = source.evidence[cells[: len(pairs.cells)]]
        cells = cells[len(pairs.cells) :]


def _build_record(fields: dict[str, float]) -> np.void:
    values = tuple(fields.values())
    return np.array([values], _get_record_dtype(tuple(fields), tuple(map(type, values))))[0]


@cache
def _get_record_dtype(names: tuple[str, ...], field_types: tuple[type, ...]) -> np.dtype[np.void]:
    # A record has its fields as attributes in uncompiled code too.
    return np.dtype((np.record, np.dtype(list(zip(names, field_types, strict=True)), align=True)))


@kernel
def _learn_and_copy(
    learn: int,
    pairs: Pairs,
    table: Table,
    state: Any,
    params: Any,
    rng: RandomState,
    watched: Mask,
    lengths: Ints,
    features: Ids,
    evidence: Floats,
    scale: Floats,
    floor: Floats,
) -> None:
    learned = copied = filled = 0
    for pair in range(pair_count(pairs)):
        for word in words_of(pairs, pair):
            if not watched[word]:
                continue
            if learned <= pair:
                block = pairs_between(pairs, learned, pair + 1)
                call_kernel(learn, (block, table, state, params, rng))
                learned = pair + 1
            for cell in range(table.starts[word], table.starts[word] + table.lengths[word]):
                features[filled], evidence[filled] = table.features[cell], table.evidence[cell]
                filled += 1
            lengths[copied] = table.lengths[word]
            scale[copied], floor[copied] = table.scale[word], table.floor[word]
            copied += 1
    block = pairs_between(pairs, learned, pair_count(pairs))
    call_kernel(learn, (block, table, state, params, rng))
