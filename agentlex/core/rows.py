"""Rows of unequal length in two flat arrays, the form in which kernels read utterances."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ids = NDArray[np.uint32]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


class Rows(NamedTuple):
    """Row `i` is `values[offsets[i]:offsets[i + 1]]`."""

    offsets: Ints
    values: Ids

    @classmethod
    def from_lengths(cls, lengths: ArrayLike, values: ArrayLike) -> Rows:
        return cls(compute_offsets(lengths), np.ascontiguousarray(values, np.uint32))

    @classmethod
    def from_lists(cls, rows: Iterable[Sequence[int]]) -> Rows:
        rows = list(rows)
        values = np.fromiter(chain.from_iterable(rows), np.uint32)
        return cls.from_lengths([len(row) for row in rows], values)

    @classmethod
    def from_names(cls, rows: Iterable[Collection[Any]], codes: Mapping[Any, int]) -> Rows:
        """Encode each name by `codes`: the inverse of `named`."""
        rows = list(rows)
        values = np.fromiter(map(codes.__getitem__, chain.from_iterable(rows)), np.uint32)
        return cls.from_lengths(list(map(len, rows)), values)

    @classmethod
    def concatenate(cls, parts: Sequence[Rows]) -> Rows:
        lengths = np.concatenate([part.lengths for part in parts])
        return cls.from_lengths(lengths, np.concatenate([part.values for part in parts]))

    @property
    def size(self) -> int:
        """The number of rows."""
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def owners(self) -> Ints:
        """For each value, its row."""
        return np.repeat(np.arange(self.size), self.lengths)

    def row(self, index: int) -> Ids:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    def between(self, start: int, stop: int) -> Rows:
        offsets = self.offsets[start : stop + 1]
        return Rows(offsets - offsets[0], self.values[offsets[0] : offsets[-1]])

    def take(self, indices: Ints) -> Rows:
        """Return the rows at `indices`, in that order."""
        starts = self.offsets[:-1][indices]
        lengths = self.offsets[1:][indices] - starts
        return Rows.from_lengths(lengths, self.values[expand_spans(starts, lengths)])

    def to_lists(self) -> list[list[int]]:
        values = self.values.tolist()
        return [values[start:stop] for start, stop in pairwise(self.offsets.tolist())]

    def named(self, names: NDArray[np.object_]) -> list[tuple[Any, ...]]:
        """Return each row as a tuple of the names that its values stand for."""
        flat = tuple(names.take(self.values).tolist())
        return [flat[start:stop] for start, stop in pairwise(self.offsets.tolist())]


def compute_offsets(lengths: ArrayLike) -> Ints:
    """Return where rows of these lengths start, and where the last one ends."""
    counts = np.asarray(lengths, np.int64)
    offsets = np.zeros(len(counts) + 1, np.int64)
    counts.cumsum(out=offsets[1:])
    return offsets


def expand_spans(starts: Ints, lengths: Ints) -> Ints:
    """Return `lengths[i]` consecutive indices from each `starts[i]`, joined."""
    offsets = compute_offsets(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def freeze_rows(rows: Rows) -> Rows:
    return Rows(make_read_only(rows.offsets, np.int64), make_read_only(rows.values, np.uint32))


def make_read_only(array: ArrayLike, dtype: type) -> NDArray[Any]:
    """Return a view that cannot be written to: cohorts share their input."""
    view: NDArray[Any] = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view
