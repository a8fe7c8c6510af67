"""Precision, recall and F-score of the word–feature pairs that a learner commits to."""

from typing import ClassVar
from weakref import WeakKeyDictionary

import numpy as np

from agentlex.core.environment import GoldLexicon
from agentlex.core.meanings import Meanings
from agentlex.core.measure import Checkpoint, Columns, Measure
from agentlex.core.rows import Floats, Ids, Ints, Rows
from agentlex.core.strategy import Strategy
from agentlex.kernels import kernel

_count_cache: WeakKeyDictionary[Checkpoint, tuple[Ints, Ints, Ints]] = WeakKeyDictionary()


@kernel
def _count_pairs(
    rows: tuple[Ints, Ints, Ints],
    cells: tuple[Ids, Floats],
    gold: Rows,
    last_owner: Ints,
    counts: Ints,
    gold_evidence: Floats,
) -> int:
    words, starts, lengths = rows
    features, evidence = cells
    gold_count = 0
    for row in range(len(words)):
        for entry in range(gold.offsets[words[row]], gold.offsets[words[row] + 1]):
            last_owner[gold.values[entry]] = row
        first, listed_count = gold_count, 0
        for cell in range(starts[row], starts[row] + lengths[row]):
            is_listed, gold_evidence[gold_count] = evidence[cell] > 0, evidence[cell]
            # An unlisted cell's feature may be a marker such as -1.
            gold_count += is_listed and last_owner[features[cell]] == row
            listed_count += is_listed
        counts[0, row], counts[1, row] = gold_count - first, listed_count
    return gold_count


def match_gold(meanings: Meanings, gold: GoldLexicon) -> tuple[Ints, Ints, Floats]:
    """Return each word's number of listed gold pairs and of all listed ones, and the former's
    evidence."""
    counts = np.empty((2, len(meanings.words)), np.int64)
    gold_evidence = np.empty(meanings.lengths.sum() + 1)
    rows = meanings.words, meanings.starts, meanings.lengths
    cells, last_owner = (meanings.features, meanings.evidence), np.full(gold.feature_count, -1)
    gold_count = _count_pairs(rows, cells, gold.features, last_owner, counts, gold_evidence)
    return counts[0], counts[1], gold_evidence[:gold_count]


def _count_commitments(learner: Checkpoint) -> tuple[Ints, Ints, Ints]:
    """Return the words whose commitments may have changed, and their correct and total counts."""
    if learner not in _count_cache:
        follows_meanings = type(learner.strategy).commitments is Strategy.commitments
        words = learner.select_changed(learner.heard) if follows_meanings else learner.heard
        correct, committed, _ = match_gold(learner.strategy.commitments(words), learner.gold)
        _count_cache[learner] = words, correct, committed
    return _count_cache[learner]


class _CommitmentScore(Measure):
    """Correct pairs over a weighted mean of committed and gold pairs, pooled over words."""

    value_range = (0, 1)
    strategy_methods = ("commitments",)

    _committed_weight: ClassVar[float]

    def start(self, learner: Checkpoint) -> None:
        self._gold_counts = learner.gold.features.lengths
        self._correct, self._total = np.zeros((2, len(self._gold_counts)))

    def value(self, learner: Checkpoint) -> float:
        words, correct, committed = _count_commitments(learner)
        weight = self._committed_weight
        self._correct[words] = correct
        self._total[words] = weight * committed + (1 - weight) * self._gold_counts[words]
        return float(self._correct.sum() / (self._total.sum() or 1))

    def get_word_columns(self) -> Columns:
        return {self.name: self._correct / np.where(self._total > 0, self._total, np.nan)}


class Precision(_CommitmentScore):
    """The share of the word–feature pairs committed to that are gold."""

    name = "precision"
    _committed_weight = 1.0


class Recall(_CommitmentScore):
    """The share of the heard words' gold pairs that are committed to."""

    name = "recall"
    needs_full_meanings = True
    _committed_weight = 0.0


class FScore(_CommitmentScore):
    """The harmonic mean of precision and recall."""

    name = "f_score"
    needs_full_meanings = True
    _committed_weight = 0.5
