"""Many words' meanings as arrays, the form in which measures read a learner."""

from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from struct import error as PackingError
from struct import pack

import numpy as np

from agentlex.core.rows import Floats, Ids, Ints, Mask, compute_offsets, expand_spans
from agentlex.core.vocabulary import Vocabulary
from agentlex.errors import AgentlexError, NonFiniteError
lazy from agentlex.core.meaning_kernels import copy_strongest_cells

TIE_RATIO = 1 - 1e-9
"""A weight of at least this share of another is tied with it."""

FeatureCodeCache = dict[int, tuple[list[str], array[int]]]
"""For each word, the features that its mapping last had, and their codes."""


@dataclass(frozen=True, eq=False)
class Meanings:
    """The meaning of `words[i]` is the `lengths[i]` cells from `starts[i]`.

    A cell is listed when its evidence is above zero, and its weight is
    `evidence * scale[i] + floor[i]`. Of `dimensions` features in all, those not listed have the
    weight `floor[i]`. The arrays may be the learner's own, valid until it next observes.
    """

    words: Ints
    starts: Ints
    lengths: Ints
    features: Ids
    evidence: Floats
    scale: Floats
    floor: Floats
    dimensions: float = 0.0

    @classmethod
    def from_rows(cls, words: Ints, lengths: Ints, features: Ids, weights: Floats) -> Meanings:
        """Make meanings from plain weights, laid out one word after another."""
        count = len(words)
        starts = compute_offsets(lengths)[:-1]
        return cls(words, starts, lengths, features, weights, np.ones(count), np.zeros(count))

    @classmethod
    def from_matrix(cls, words: Ints, weights: Floats) -> Meanings:
        """Make meanings from a row for each of `words` and a column for every feature."""
        count, width = len(words), weights.shape[1]
        features = np.arange(width, dtype=np.uint32)[None].repeat(count, 0).ravel()
        rows = np.arange(count) * width, np.full(count, width)
        return cls(words, *rows, features, weights.ravel(), np.ones(count), np.zeros(count))

    @classmethod
    def from_mappings(
        cls,
        words: Ints,
        meanings: Sequence[Mapping[str, float]],
        vocabulary: Vocabulary,
        cache: FeatureCodeCache | None = None,
    ) -> Meanings:
        """Make meanings from a `{feature: weight}` mapping for each of `words`.

        Pass the same `cache` dict each time, and only features new to a word are looked up.
        """
        cache = {} if cache is None else cache
        features, weights = array("I"), bytearray()
        try:
            for word, meaning in zip(words.tolist(), meanings, strict=True):
                weights += pack(f"{len(meaning)}d", *meaning.values())
                features += _encode_features(list(meaning), cache, word, vocabulary)
        except KeyError as error:
            raise AgentlexError(f"meaning() lists {error}, a feature of no scene.") from None
        except (TypeError, AttributeError, PackingError) as error:
            raise AgentlexError(
                f"meaning() must return a dict of feature to number, or {{}} ({error})."
            ) from None
        lengths = np.fromiter(map(len, meanings), np.int64, len(meanings))
        cells = np.frombuffer(features, np.uint32), np.frombuffer(weights, np.float64)
        encoded = cls.from_rows(words, lengths, *cells)
        if not np.isfinite(encoded.evidence).all():
            encoded.validate(vocabulary)
        return encoded

    @classmethod
    def join(cls, parts: Sequence[Meanings]) -> Meanings:
        """Join compact meanings, in order."""
        names = ("words", "lengths", "features", "evidence", "scale", "floor")
        joined = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        starts = compute_offsets(joined["lengths"])[:-1]
        return cls(starts=starts, dimensions=parts[0].dimensions, **joined)

    def select(self, rows: Ints | Mask) -> Meanings:
        """Return some of the words' meanings, without copying cells."""
        spans = self.words[rows], self.starts[rows], self.lengths[rows]
        weights = self.evidence, self.scale[rows], self.floor[rows]
        return Meanings(*spans, self.features, *weights, self.dimensions)

    def select_strongest(self, min_weight: float = 0.0, min_share: float = 0.0) -> Meanings:
        """Return the listed cells with `min_weight` and `min_share` of their word's best weight.

        The result is compact, and its evidence is the weight.
        """
        capacity, lengths = self.lengths.sum(), np.empty(len(self.words), np.int64)
        features, weights = np.empty(capacity, np.uint32), np.empty(capacity)
        rows = self.starts, self.lengths, self.scale, self.floor
        limits, selected = (float(min_weight), float(min_share)), (lengths, features, weights)
        count = copy_strongest_cells(rows, self.features, self.evidence, *limits, selected)
        return Meanings.from_rows(self.words, lengths, features[:count], weights[:count])

    def compact(self) -> Meanings:
        """Return a copy that holds these words' cells alone, one word after another."""
        cells = expand_spans(self.starts, self.lengths)
        return replace(
            self,
            starts=compute_offsets(self.lengths)[:-1],
            features=self.features[cells],
            evidence=self.evidence[cells],
        )

    def validate(self, vocabulary: Vocabulary) -> None:
        """Raise `NonFiniteError` with the word and the value if a weight is NaN or infinite."""
        rows = np.repeat(np.arange(len(self.words)), self.lengths)
        evidence = self.evidence[expand_spans(self.starts, self.lengths)]
        for values in (evidence, self.scale[rows], self.floor[rows]):
            for cell in np.flatnonzero(~np.isfinite(values))[:1]:
                word = vocabulary.words[self.words[rows[cell]]]
                raise NonFiniteError(
                    f"the meaning of {word!r} has a weight of {values[cell]}. Look for a division "
                    "by zero, the logarithm of zero, or a product that grows without limit."
                )

    def listed(self) -> tuple[Ints, Ids, Floats]:
        """Return the row (an index into `words`), feature and weight of every listed cell."""
        cells = expand_spans(self.starts, self.lengths)
        rows = np.repeat(np.arange(len(self.words)), self.lengths)
        kept = self.evidence[cells] > 0
        rows, cells = rows[kept], cells[kept]
        weights = self.evidence[cells] * self.scale[rows] + self.floor[rows]
        return rows, self.features[cells], weights


def _encode_features(
    keys: list[str], cache: FeatureCodeCache, word: int, vocabulary: Vocabulary
) -> array[int]:
    # A dict mostly keeps its keys and gains a few, and comparing is far cheaper than looking up.
    known, codes = cache.pop(word, ([], array("I")))
    if known != keys:
        known += keys[len(known) :]
        kept = len(codes) if known == keys else 0
        codes[kept:] = array("I", map(vocabulary.feature_codes.__getitem__, keys[kept:]))
    cache[word] = keys, codes
    return codes
