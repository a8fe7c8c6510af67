"""Splits cells of text into items, and numbers the distinct items in order of first appearance."""

from collections.abc import Iterable
from itertools import batched, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agentlex.core.rows import Ids, Ints, Mask, Rows
from agentlex.kernels import inlined, kernel
from agentlex.kernels.intrinsics import prefetch

type Bytes = NDArray[np.uint8]
type Words = NDArray[np.uint64]

CELL_CHUNK_SIZE = 256
_PREFETCH_DISTANCE = 8
_BUCKET_COUNT = 1 << 19
_END_OF_CELL = 0xFF  # It never occurs in UTF-8.
_ASCII_WHITESPACE = "".join(filter(str.isspace, map(chr, range(128))))
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
# Indices are unsigned, so that they need no test for a negative one.
_ZERO: Any = np.uint64(0)
_ONE: Any = np.uint64(1)

# A name's first 16 bytes are compared as two 64-bit words. A loop over its bytes would end in a
# mispredicted branch.
_WORD_BYTES: Any = np.uint64(8)
_KEY_BYTES: Any = np.uint64(16)
_KEY_MASKS = (np.tri(17, 16, -1, np.uint8) * 0xFF).view(np.uint64)
# The columns for an item or a name: its key, its length, where it ends, and a link. That is an
# item's bucket, and the next name in a name's bucket.
_LOW, _HIGH, _LENGTH, _END, _LINK = range(5)
_COLUMN_COUNT = 5


class EncodedColumn(NamedTuple):
    """Rows of codes, assigned in order of first appearance, and the name of each code."""

    rows: Rows
    names: list[str]


class ItemEncoder:
    """Splits cells at `separator`, one ASCII character, or else at whitespace.

    Items are stripped of whitespace, and empty ones dropped. No item becomes a Python object, and
    all chunks share one hash table: Arrow's functions take twice as long.
    """

    def __init__(self, separator: str | None = None) -> None:
        self._separator, self._is_delimiter = separator, np.zeros(256, bool)
        self._is_delimiter[[*(separator or _ASCII_WHITESPACE).encode(), _END_OF_CELL]] = True
        self._buckets = np.zeros(_BUCKET_COUNT, np.uint32)
        # Entry 0 is of no name, and ends each bucket's chain.
        self._entries, self._count = np.zeros((1, _COLUMN_COUNT), np.uint64), 0
        self._names = np.zeros(0, np.uint8)
        self._stops, self._keys = np.zeros(0, np.uint64), np.zeros((0, _COLUMN_COUNT), np.uint64)
        self._lengths, self._codes = [np.zeros(0, np.int64)], [np.zeros(0, np.uint32)]

    def add(self, cells: Iterable[str]) -> None:
        """Encode a row for each of `cells`."""
        for chunk in batched(cells, CELL_CHUNK_SIZE, strict=False):
            if not self._separator and not all(map(str.isascii, chunk)):
                chunk = tuple(" ".join(cell.split()) for cell in chunk)
            data = bytes([_END_OF_CELL]).join([*map(str.encode, chunk), bytes(_KEY_BYTES)])
            text = np.frombuffer(data, np.uint8)[: -int(_KEY_BYTES)]
            words = np.ndarray(len(text) + int(_WORD_BYTES), np.uint64, data, strides=1)
            self._stops = _reserve(self._stops, len(text))
            self._keys = _reserve(self._keys, len(text) // 2)
            self._lengths.append(np.zeros(len(chunk), np.int64))
            outputs = self._stops, self._keys, self._lengths[-1]
            item_count = _find_items(text, words, self._is_delimiter, len(self._buckets), *outputs)
            self._names = _reserve(self._names, int(self._entries[self._count, _END]) + len(text))
            self._entries = _reserve(self._entries, self._count + 1 + item_count)
            self._codes.append(np.empty(item_count, np.uint32))
            table = self._buckets, self._entries, self._names, self._count
            self._count = _look_up_items(text, self._keys, *table, self._codes[-1])

    def build_column(self) -> EncodedColumn:
        ends = self._entries[: self._count + 1, _END].tolist()
        data = self._names[: ends[-1]].tobytes()
        rows = Rows.from_lengths(np.concatenate(self._lengths), np.concatenate(self._codes))
        return _strip_names(rows, [data[start:stop].decode() for start, stop in pairwise(ends)])


def _reserve(array: NDArray[Any], length: int) -> NDArray[Any]:
    """Return `array`, or a longer copy if it has fewer than `length` entries."""
    if len(array) >= length:
        return array
    extended = np.empty((2 * length, *array.shape[1:]), array.dtype)
    extended[: len(array)] = array
    return extended


def _strip_names(rows: Rows, names: list[str]) -> EncodedColumn:
    stripped = list(map(str.strip, names))
    if stripped == names:
        return EncodedColumn(rows, names)
    codes = {name: code for code, name in enumerate(dict.fromkeys(filter(None, stripped)))}
    values = np.array([codes.get(name, -1) for name in stripped], np.int32)[rows.values]
    offsets = rows.offsets - np.flatnonzero(values < 0).searchsorted(rows.offsets)
    return EncodedColumn(Rows(offsets, values[values >= 0].view(np.uint32)), list(codes))


@kernel
def _find_items(
    text: Bytes,
    words: Words,
    is_delimiter: Mask,
    bucket_count: int,
    stops: Words,
    keys: Words,
    lengths: Ints,
) -> int:
    """Write each item's row of `keys` and each cell's length, and return the number of items.

    `words[i]` has the eight bytes from `text[i]`, and `stops` is scratch space.
    """
    stop_count = item = cell = start = _ZERO
    for position in range(np.uint64(len(text))):
        stops[stop_count] = position
        stop_count += np.uint64(is_delimiter[text[position]])
    for index in range(stop_count):
        stop = stops[index]
        if stop > start:
            key_length = min(stop - start, _KEY_BYTES)
            low = words[start] & _KEY_MASKS[key_length, 0]
            high = words[start + _WORD_BYTES] & _KEY_MASKS[key_length, 1]
            hashed = _mix_bits(_mix_bits(low) + high)
            for position in range(start + _KEY_BYTES, stop):
                hashed = _mix_bits(hashed + text[position])
            keys[item, _LOW], keys[item, _HIGH] = low, high
            keys[item, _LENGTH], keys[item, _END] = stop - start, stop
            keys[item, _LINK] = hashed & np.uint64(bucket_count - 1)
            item += _ONE
            lengths[cell] += 1
        cell += np.uint64(text[stop] == _END_OF_CELL)
        start = stop + _ONE
    return item


@kernel
def _look_up_items(
    text: Bytes, keys: Words, buckets: Ids, entries: Words, names: Bytes, count: int, codes: Ids
) -> int:
    """Write each item's code. Add new names to the `count` entries, and return their total."""
    for item in range(len(codes)):
        # A large vocabulary's table is not in the cache, so later items' parts are requested now.
        if item + 2 * _PREFETCH_DISTANCE < len(codes):
            prefetch(buckets, keys[item + 2 * _PREFETCH_DISTANCE, _LINK])
            upcoming = buckets[keys[item + _PREFETCH_DISTANCE, _LINK]] * _COLUMN_COUNT
            prefetch(entries, upcoming)
            prefetch(entries, upcoming + _LENGTH)
        low, high, length = keys[item, _LOW], keys[item, _HIGH], keys[item, _LENGTH]
        start, bucket = keys[item, _END] - length, keys[item, _LINK]
        name = np.uint64(buckets[bucket])
        while name:
            is_equal = (entries[name, _LOW] == low) & (entries[name, _HIGH] == high)
            if is_equal & (entries[name, _LENGTH] == length):
                for index in range(_KEY_BYTES, length):
                    is_equal &= text[start + index] == names[entries[name, _END] - length + index]
                if is_equal:
                    break
            name = entries[name, _LINK]
        if not name:
            end = entries[count, _END]
            count += 1
            name = np.uint64(count)
            for index in range(length):
                names[end + index] = text[start + index]
            entries[name, _LOW], entries[name, _HIGH] = low, high
            entries[name, _LENGTH], entries[name, _END] = length, end + length
            entries[name, _LINK], buckets[bucket] = buckets[bucket], name
        codes[item] = name - _ONE
    return count


@inlined
def _mix_bits(value: Any) -> Any:
    product = (value ^ (value >> np.uint64(32))) * _HASH_MULTIPLIER
    return product ^ (product >> np.uint64(32))
