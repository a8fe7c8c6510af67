"""A score that is fair to learners that keep one hypothesis for each word."""

import numpy as np

from agentlex.core.environment import GoldLexicon
from agentlex.core.meanings import Meanings
from agentlex.core.measure import WordMeasure
from agentlex.core.rows import Floats, Ids, Ints
from agentlex.kernels import kernel
from agentlex.measures.ranking import TIE_TOLERANCE


class FirstChoice(WordMeasure):
    """The chance that a word's strongest feature is a gold one. Tied features share the credit."""

    name = "first_choice"
    value_range = (0, 1)

    def score(self, meanings: Meanings, gold: GoldLexicon) -> Floats:
        rows = meanings.words, meanings.starts, meanings.lengths
        return _score_first_choices(*rows, meanings.features, meanings.evidence, *gold.features)


@kernel
def _score_first_choices(
    words: Ints,
    starts: Ints,
    lengths: Ints,
    features: Ids,
    evidence: Floats,
    gold_offsets: Ints,
    gold_features: Ids,
) -> Floats:
    scores = np.zeros(len(words))
    for i in range(len(words)):
        cells, best = range(starts[i], starts[i] + lengths[i]), 0.0
        for cell in cells:
            best = max(best, evidence[cell])
        tied_count = gold_count = 0
        for cell in cells:
            if evidence[cell] > 0 and evidence[cell] >= best * (1 - TIE_TOLERANCE):
                tied_count += 1
                for entry in range(gold_offsets[words[i]], gold_offsets[words[i] + 1]):
                    gold_count += gold_features[entry] == features[cell]
        scores[i] = gold_count / max(tied_count, 1)
    return scores
