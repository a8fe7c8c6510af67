"""Scores for how high a meaning ranks the gold features."""

from weakref import WeakKeyDictionary

import numpy as np

from agentlex.core.environment import GoldLexicon
from agentlex.core.meanings import Meanings
from agentlex.core.measure import WordMeasure
from agentlex.core.rows import Floats, Ids, Ints
from agentlex.kernels import inlined, kernel, span

TIE_TOLERANCE = 1e-9
_CHUNK_SIZE = 32

# One pass gives both scores, and measures at one checkpoint get the same `Meanings`.
_score_cache: WeakKeyDictionary[Meanings, tuple[GoldLexicon, Floats]] = WeakKeyDictionary()


class Acquisition(WordMeasure):
    """Mean precision at every cut-off down to the last gold feature found, times the share found.

    The score of Alishahi and Fazly (2010), extended to meanings that miss gold features.
    """

    name = "acquisition"
    needs_full_meanings = True
    value_range = (0, 1)

    def score(self, meanings: Meanings, gold: GoldLexicon) -> Floats:
        return _compute_scores(meanings, gold)[0]


class AveragePrecision(WordMeasure):
    """The mean, over gold features, of the precision at the end of each one's tie."""

    name = "average_precision"
    needs_full_meanings = True
    value_range = (0, 1)

    def score(self, meanings: Meanings, gold: GoldLexicon) -> Floats:
        return _compute_scores(meanings, gold)[1]


def _compute_scores(meanings: Meanings, gold: GoldLexicon) -> Floats:
    cached = _score_cache.get(meanings)
    if cached is None or cached[0] is not gold:
        scores = np.zeros((2, len(meanings.words)))
        rows = meanings.words, meanings.starts, meanings.lengths
        cells = meanings.features, meanings.evidence
        _score_rankings(*rows, *cells, *gold.features, gold.feature_count, scores)
        cached = _score_cache[meanings] = gold, scores
    return cached[1]


@kernel
def _score_rankings(
    words: Ints,
    starts: Ints,
    lengths: Ints,
    features: Ids,
    evidence: Floats,
    gold_offsets: Ints,
    gold_features: Ids,
    feature_count: int,
    scores: Floats,
) -> None:
    is_gold = np.zeros(feature_count, np.bool_)
    max_length = 0
    for length in lengths:
        max_length = max(max_length, length)
    found, competitors = np.empty(max_length), np.empty(max_length + 1)
    for i in range(len(words)):
        gold_start, gold_stop = gold_offsets[words[i]], gold_offsets[words[i] + 1]
        gold = span(gold_features, gold_start, gold_stop - gold_start)
        row = span(evidence, starts[i], lengths[i])
        count = _collect_gold_evidence(
            span(features, starts[i], lengths[i]), row, gold, is_gold, found
        )
        if not count:
            continue
        # Few features reach the weakest gold one, and only they affect a rank.
        competitor_count = _select_at_least(
            row, found[count - 1] * (1 - TIE_TOLERANCE), competitors
        )
        precision_sum = cutoff_sum = 0.0
        cutoff = 0
        for k in range(count):
            tie_floor = found[k] * (1 - TIE_TOLERANCE)
            gold_above = _count_at_least(span(found, 0, count), tie_floor)
            all_above = _count_at_least(span(competitors, 0, competitor_count), tie_floor)
            precision_sum += gold_above / all_above
            rank = k + 1 + all_above - gold_above
            while cutoff < rank:
                cutoff += 1
                cutoff_sum += (k + (cutoff == rank)) / cutoff
        scores[0, i] = cutoff_sum / cutoff * count / len(gold)
        scores[1, i] = precision_sum / len(gold)


@inlined
def _collect_gold_evidence(
    features: Ids, evidence: Floats, gold: Ids, is_gold: np.ndarray, found: Floats
) -> int:
    """Put the evidence for the listed gold features into `found`, best first, and count them."""
    count = missing = np.int64(0)  # A literal would compile `_insert_sorted` twice.
    for feature in gold:
        # A full row has each feature at its own code, and needs no search.
        if feature < len(features) and features[feature] == feature:
            count = _insert_sorted(evidence[feature], found, count)
        else:
            is_gold[feature] = True
            missing += 1
    for cell in range(len(features)):
        if not missing:
            break
        if is_gold[features[cell]]:
            count = _insert_sorted(evidence[cell], found, count)
            missing -= 1
    for feature in gold:
        is_gold[feature] = False
    return int(count)


@inlined
def _insert_sorted(value: float, found: Floats, count: int) -> int:
    if not value > 0:
        return count
    index = count
    while index and found[index - 1] < value:
        found[index] = found[index - 1]
        index -= 1
    found[index] = value
    return count + 1


@inlined
def _select_at_least(values: Floats, floor: float, kept: Floats) -> int:
    count, tail_start = 0, len(values) - len(values) % _CHUNK_SIZE
    for start in range(0, len(values), _CHUNK_SIZE):
        # Counting is vectorised, and most chunks have none to keep.
        if start == tail_start or _count_at_least(span(values, start, _CHUNK_SIZE), floor):
            for value in span(values, start, min(_CHUNK_SIZE, len(values) - start)):
                kept[np.uint64(count)] = value
                count += value >= floor
    return count


@inlined
def _count_at_least(values: Floats, floor: float) -> int:
    count = 0
    for k in range(len(values)):
        count += values[k] >= floor
    return count
