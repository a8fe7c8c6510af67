"""A table that is a matrix: a row for each word heard, all with the same features in one order."""

from collections.abc import Iterator

import numpy as np

from agentlex.core.compilation import kernel
from agentlex.core.rows import Ids, Ints, make_read_only
from agentlex.core.scenes import Scenes
from agentlex.kernels import limits
from agentlex.kernels.intrinsics import span
from agentlex.kernels.pairs import Pairs, create_pairs, get_row
from agentlex.kernels.table import Table, allocate_cells, create_empty_table, measure_chunk

_ABSENT = -1


class DenseTable:
    """Owns a `Table`. Its columns are all features by code, or those seen by first occurrence."""

    def __init__(self, word_count: int, feature_count: int, seen_features_only: bool) -> None:
        self.table = create_empty_table(word_count)
        self.rows, self.columns = _Axis(word_count), _Axis(feature_count)
        self._shape = self._capacity = 0, 0
        if not seen_features_only:
            self.add_names(*(make_read_only(np.arange(n), np.uint32) for n in (0, feature_count)))

    def locate(self, scenes: Scenes) -> Iterator[Pairs]:
        """Yield `scenes` in chunks of bounded size."""
        limits.check_pair_sizes(scenes)
        self.add_names(scenes.words.values, scenes.features.values)
        start, indices = 0, (self.table.starts, self.columns.index_of_code)
        while start < len(scenes):
            stop, cell_offsets, cells = _find_cells(
                *scenes.words, *scenes.features, start, *indices
            )
            yield create_pairs(scenes.between(start, stop), cell_offsets, cells)
            start = stop

    def add_names(self, words: Ids, features: Ids) -> None:
        """Give a row to each of `words`, and a column to each of `features`, that has none."""
        old_height, old_width = self._shape
        height, width = self.rows.add_codes(words), self.columns.add_codes(features)
        if (height, width) == self._shape:
            return
        limits.check_array_size("the table", words=height, features=width)
        if height > self._capacity[0] or width > self._capacity[1]:
            self._grow_arrays(height, width)
        evidence, cell_features = (each.reshape(self._capacity) for each in self.table[:2])
        evidence[:old_height, old_width:width] = evidence[old_height:height, :width] = 0.0
        cell_features[:old_height, old_width:width] = self.columns.codes[old_width:]
        cell_features[old_height:height, :width] = self.columns.codes
        self.table.starts[self.rows.codes] = np.arange(height) * self._capacity[1]
        self.table.lengths[self.rows.codes] = width
        self._shape = height, width

    def _grow_arrays(self, height: int, width: int) -> None:
        row_capacity, stride = self._capacity
        if width > stride:
            stride = min(max(width, stride * 3 // 2), len(self.columns.index_of_code))
        # Spare rows are only address space: pages cost nothing until they are written.
        max_rows = min(len(self.table.starts), limits.MAX_CELLS // max(width, 1))
        capacity = min(max(row_capacity, 4 * height), max_rows), stride
        evidence, features = allocate_cells(capacity[0] * stride)
        used = np.s_[: self._shape[0], : self._shape[1]]
        evidence.reshape(capacity)[used] = self.table.evidence.reshape(self._capacity)[used]
        features.reshape(capacity)[used] = self.table.features.reshape(self._capacity)[used]
        self.table, self._capacity = Table(evidence, features, *self.table[2:]), capacity


class _Axis:
    """The words of the rows, or the features of the columns, by first occurrence."""

    def __init__(self, code_count: int) -> None:
        self.index_of_code = np.full(code_count, _ABSENT)
        self._buffer = np.empty(code_count, np.uint32)
        self.codes = self._buffer[:0]

    def add_codes(self, codes: Ids) -> int:
        """Append those of `codes` that are new. Return the length of the axis."""
        length = _append_absent(codes, self.index_of_code, self._buffer, len(self.codes))
        self.codes = self._buffer[:length]
        return len(self.codes)


@kernel
def _append_absent(codes: Ids, index_of_code: Ints, buffer: Ids, length: int) -> int:
    for code in codes:
        if index_of_code[code] == _ABSENT:
            index_of_code[code], buffer[length] = length, code
            length += 1
    return length


@kernel
def _find_cells(
    word_offsets: Ints,
    words: Ids,
    feature_offsets: Ints,
    features: Ids,
    first: int,
    starts: Ints,
    column_of_feature: Ints,
) -> tuple[int, Ints, Ids]:
    """Take a chunk from pair `first`. Return where it stops, and its tokens' offsets and cells."""
    utterances, scenes = (word_offsets, words), (feature_offsets, features)
    stop, cell_count = measure_chunk(utterances, scenes, first)
    cell_offsets = np.empty(word_offsets[stop] - word_offsets[first] + 1, np.int64)
    cells, token, cell_offsets[0] = np.empty(cell_count, np.uint32), 0, 0
    for pair in range(first, stop):
        scene = get_row(scenes, pair)
        for word in get_row(utterances, pair):
            found = span(cells, cell_offsets[token], len(scene))
            for index in range(len(scene)):
                found[index] = starts[word] + column_of_feature[scene[index]]
            cell_offsets[token + 1] = cell_offsets[token] + len(scene)
            token += 1
    return stop, cell_offsets, cells
