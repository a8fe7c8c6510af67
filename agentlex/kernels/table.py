"""A sparse word × feature table, with a cell for each word and feature that have co-occurred."""

import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentlex.core.compilation import inlined, kernel
from agentlex.core.rows import Floats, Ids, Ints, expand_spans
from agentlex.core.scenes import Scenes
from agentlex.errors import InputError
from agentlex.kernels import limits
from agentlex.kernels.intrinsics import prefetch, span
from agentlex.kernels.pairs import Pairs, create_pairs, get_row

_CELL_CHUNK_SIZE = 1 << 20
_NO_CELL = 0xFFFF_FFFF
_MAX_RESERVED_CELLS = 1 << 22
_MAX_ADDRESSABLE_CELLS = 1 << 31


class Table(NamedTuple):
    """A word's row is the `lengths[word]` cells from `starts[word]`. Cells start at zero.

    A kernel writes `evidence`, and `scale` and `floor` if it normalises: the weight of a cell is
    `evidence[cell] * scale[word] + floor[word]`. A row already has its cells for later pairs of
    the block, and rows move between blocks: store features, never cells or lengths.
    """

    evidence: Floats
    features: Ids
    starts: Ints
    lengths: Ints
    scale: Floats
    floor: Floats


@inlined
def get_evidence(table: Table, word: int) -> Floats:
    """The evidence in a word's row, as a `span`."""
    return span(table.evidence, table.starts[word], table.lengths[word])


@inlined
def get_features(table: Table, word: int) -> Ids:
    """The feature of each cell in a word's row, as a `span`."""
    return span(table.features, table.starts[word], table.lengths[word])


def create_empty_table(word_count: int) -> Table:
    rows = np.zeros(word_count, np.int64), np.zeros(word_count, np.int64)
    return Table(*allocate_cells(0), *rows, np.ones(word_count), np.zeros(word_count))


def allocate_cells(cell_count: int) -> tuple[Floats, Ids]:
    """Return uninitialised arrays for a table's `evidence` and `features`."""
    limits.check_array_size("the table's storage", _MAX_ADDRESSABLE_CELLS, cells=cell_count)
    try:
        # One large NumPy array gets huge pages. Small pages would cost more than the learning.
        memory = np.empty(3 * cell_count, np.uint32)
    except MemoryError:
        raise InputError(
            f"a table of {cell_count:,} cells is over this process's memory limit. Use less input."
        ) from None
    return memory[: 2 * cell_count].view(np.float64), memory[2 * cell_count :]


class _Layout(NamedTuple):
    """A row whose length equals its capacity is full: it has every feature, in order."""

    capacities: Ints
    lookup_counts: Ints
    token_counts: Ints
    cell_of_feature: Ids
    used: Ints
    max_lookups: int
    max_full_start: int


class GrowingTable:
    """Owns a `Table`, and finds the cells of each block before the kernel runs.

    A row lists features in order of first occurrence. With `any_order`, a word that has looked
    up more cells than there are features gets a full row, which needs no lookup.
    """

    def __init__(self, word_count: int, feature_count: int, any_order: bool = False) -> None:
        self.table = create_empty_table(word_count)
        self._layout = _Layout(
            capacities=np.full(word_count, -1),
            lookup_counts=np.zeros(word_count, np.int64),
            token_counts=np.zeros(word_count, np.int64),
            cell_of_feature=np.full(feature_count, _NO_CELL, np.uint32),
            used=np.zeros(1, np.int64),
            max_lookups=feature_count if any_order else sys.maxsize,
            # Optional full rows must not use up the limit.
            max_full_start=limits.MAX_SPARSE_CELLS // 2,
        )

    def locate(self, scenes: Scenes) -> Iterator[Pairs]:
        """Yield `scenes` in chunks of bounded size. Use each before asking for the next."""
        limits.check_pair_sizes(scenes)
        start, pair_count, layout = 0, len(scenes), self._layout
        max_new_rows = min(len(scenes.words.values), len(self.table.starts))
        if (
            layout.used.item() + max_new_rows * len(layout.cell_of_feature)
            > limits.MAX_SPARSE_CELLS
        ):
            self._check_growth(scenes)
        while start < pair_count:
            rows = *scenes.words, *scenes.features
            stop, cell_offsets, cells, pending = _plan_chunk(*rows, start, self.table, layout)
            done = 0
            while done < len(pending[0]):
                if layout.used.item() + len(layout.cell_of_feature) >= len(self.table.evidence):
                    self._grow_arrays(len(cells) * (pair_count - start) // (stop - start))
                done = _locate_cells(*pending, done, *scenes.features, self.table, layout, cells)
            yield create_pairs(scenes.between(start, stop), cell_offsets, cells)
            start = stop

    def _check_growth(self, scenes: Scenes) -> None:
        """Raise `InputError` if `scenes` would take the table over its limit."""
        words, table, feature_count = scenes.words, self.table, len(self._layout.cell_of_feature)
        scene_sizes, limit = scenes.features.lengths, limits.MAX_SPARSE_CELLS
        lookups = np.bincount(words.values, scene_sizes[words.owners], len(table.lengths))
        if np.minimum(table.lengths + lookups, feature_count).sum() > limit:
            # The upper bound is over the limit, so count exactly.
            order, cell_count = words.values.argsort(), int(table.lengths.sum())
            distinct, firsts = np.unique(words.values[order], return_index=True)
            groups = np.split(words.owners[order], firsts[1:])
            for word, pairs in zip(distinct, groups, strict=False):
                is_new = np.zeros(feature_count, bool)
                tokens = expand_spans(scenes.features.offsets[pairs], scene_sizes[pairs])
                is_new[scenes.features.values[tokens]] = True
                is_new[table.features[table.starts[word] :][: table.lengths[word]]] = False
                cell_count += int(is_new.sum())
                limits.check_array_size("the table", limit, cells=cell_count)

    def _grow_arrays(self, remaining_lookups: int) -> None:
        used, max_capacity = self._layout.used.item(), len(self._layout.cell_of_feature) + 1
        size = 3 * (used + max_capacity) + min(remaining_lookups, _MAX_RESERVED_CELLS)
        evidence, features = allocate_cells(size)
        if used:
            evidence[:used] = self.table.evidence[:used]
            features[:used] = self.table.features[:used]
        self.table = Table(evidence, features, *self.table[2:])


@inlined
def measure_chunk(
    utterances: tuple[Ints, Ids], scenes: tuple[Ints, Ids], first: int
) -> tuple[int, int]:
    """Return the pair at which a chunk from pair `first` stops, and its number of cells."""
    stop, cell_count = first, 0
    while stop < len(utterances[0]) - 1 and cell_count < _CELL_CHUNK_SIZE:
        cell_count += len(get_row(utterances, stop)) * len(get_row(scenes, stop))
        stop += 1
    return stop, cell_count


@kernel
def _plan_chunk(
    word_offsets: Ints,
    words: Ids,
    feature_offsets: Ints,
    features: Ids,
    first: int,
    table: Table,
    layout: _Layout,
) -> tuple[int, Ints, Ids, tuple[Ids, Ints, Ints, Ints]]:
    """Take a chunk from pair `first`. Fill in the cells of full rows; group the other tokens."""
    utterances, scenes = (word_offsets, words), (feature_offsets, features)
    stop, cell_count = measure_chunk(utterances, scenes, first)
    tokens = span(words, word_offsets[first], word_offsets[stop] - word_offsets[first])
    counts, lookup_counts, lengths = layout.token_counts, layout.lookup_counts, table.lengths

    # A counting sort over the words present: its cost must not depend on the vocabulary's size.
    pending, word_count = np.empty(len(tokens) + 1, np.uint32), 0
    for word in tokens:
        is_sparse = lengths[word] != layout.capacities[word]
        pending[word_count] = word
        word_count += is_sparse & (counts[word] == 0)
        counts[word] += is_sparse
    offsets = np.zeros(word_count + 1, np.int64)
    for index in range(word_count):
        offsets[index + 1] = offsets[index] + counts[pending[index]]
        counts[pending[index]] = offsets[index]

    pairs, first_cells = np.empty(offsets[-1], np.int64), np.empty(offsets[-1], np.int64)
    cells, cell_offsets = np.empty(cell_count, np.uint32), np.zeros(len(tokens) + 1, np.int64)
    token = filled = 0
    for pair in range(first, stop):
        scene = get_row(scenes, pair)
        for word in get_row(utterances, pair):
            if lengths[word] == layout.capacities[word]:
                _find_in_full_row(scene, table.starts[word], span(cells, filled, len(scene)))
            else:
                pairs[counts[word]], first_cells[counts[word]] = pair, filled
                counts[word] += 1
                lookup_counts[word] += len(scene)
            token, filled = token + 1, filled + len(scene)
            cell_offsets[token] = filled
    for index in range(word_count):
        counts[pending[index]] = 0
    return stop, cell_offsets, cells, (pending[:word_count], offsets, pairs, first_cells)


@kernel
def _locate_cells(
    words: Ids,
    offsets: Ints,
    pairs: Ints,
    first_cells: Ints,
    done: int,
    feature_offsets: Ints,
    scene_features: Ids,
    table: Table,
    layout: _Layout,
    cells: Ids,
) -> int:
    """Fill in `cells` for `words[done:]`, adding new ones. Return the index of the first word
    for which the table's arrays are too short.

    It goes word by word, not pair by pair: one small array then indexes the current row, with
    no hashing, no search and no unpredictable branch.
    """
    evidence, features, cell_of_feature = table.evidence, table.features, layout.cell_of_feature
    scenes, feature_count = (feature_offsets, scene_features), len(cell_of_feature)
    # One spare cell lets a feature be written before it is known to be new.
    max_capacity = feature_count + 1
    for index in range(done, len(words)):
        free_start = layout.used[0]
        if free_start + max_capacity > len(evidence):
            return index
        word, first, stop = words[index], offsets[index], offsets[index + 1]
        start, length, capacity = table.starts[word], table.lengths[word], layout.capacities[word]
        old_features, old_evidence = span(features, start, length), span(evidence, start, length)

        if layout.lookup_counts[word] > layout.max_lookups and free_start < layout.max_full_start:
            start, length, capacity = free_start, feature_count, feature_count
            _clear_full_row(span(features, start, length), span(evidence, start, length))
            for k in range(len(old_features)):
                evidence[start + old_features[k]] = old_evidence[k]
            for token in range(first, stop):
                scene = get_row(scenes, pairs[token])
                _find_in_full_row(scene, start, span(cells, first_cells[token], len(scene)))
            layout.used[0] += max_capacity
        else:
            _index_row(old_features, start, cell_of_feature)
            token, moved = first, False
            while token < stop:
                scene = get_row(scenes, pairs[token])
                if min(length + len(scene) + 1, max_capacity) > capacity:
                    # The row may exceed its capacity: move it to the free cells and restart.
                    _copy_array(span(features, start, length), span(features, free_start, length))
                    start, capacity, moved, token = free_start, max_capacity, True, first
                    _index_row(span(features, start, length), start, cell_of_feature)
                    continue
                # A word's tokens lie far apart, so the processor would not prefetch them.
                ahead = min(token + 4, len(pairs) - 1)
                for line in (0, 16, 32):
                    prefetch(cells, first_cells[ahead] + line)
                    prefetch(scene_features, feature_offsets[pairs[ahead]] + line)
                found, end = span(cells, first_cells[token], len(scene)), np.uint64(start + length)
                for j in range(len(scene)):
                    feature = scene[j]
                    cell = np.uint64(cell_of_feature[feature])
                    is_new = np.uint64(cell - np.uint64(start) >= np.uint64(capacity))
                    # Branchless, since the processor cannot predict whether a feature is new.
                    cell ^= (cell ^ end) & (np.uint64(0) - is_new)
                    features[end] = feature
                    cell_of_feature[feature] = found[j] = cell
                    end += is_new
                length, token = np.int64(end) - start, token + 1
            old_length = len(old_evidence)
            if moved:
                _copy_array(old_evidence, span(evidence, start, old_length))
                # Most words are rare, so only a row that has moved before gets spare capacity.
                capacity = min(max_capacity, 2 * length + 1 if old_length else length + 1)
                layout.used[0] += capacity
            span(evidence, start + old_length, length - old_length)[:] = 0.0
        table.starts[word], table.lengths[word], layout.capacities[word] = start, length, capacity
    return len(words)


@inlined
def _clear_full_row(features: Ids, evidence: Floats) -> None:
    for feature in range(len(features)):
        features[feature], evidence[feature] = feature, 0.0


@inlined
def _index_row(row: Ids, start: int, cell_of_feature: Ids) -> None:
    # Never cleared: rows do not overlap, so an entry left by another row is out of range.
    for index in range(len(row)):
        cell_of_feature[row[index]] = start + index


@inlined
def _find_in_full_row(scene: Ids, start: int, found: Ids) -> None:
    for index in range(len(scene)):
        found[index] = np.uint32(start) + scene[index]


@inlined
def _copy_array(source: NDArray[Any], target: NDArray[Any]) -> None:
    # Slice assignment takes Numba seconds to compile.
    for index in range(len(source)):
        target[index] = source[index]
