"""The F-score of a lexicon at the threshold that suits the gold pairs best."""

import numpy as np

from agentlex.core.measure import Checkpoint, Measure
from agentlex.core.rows import Floats
from agentlex.kernels import kernel
from agentlex.measures.commitments import match_gold
from agentlex.measures.ranking import TIE_TOLERANCE

_CUTOFF_MARGIN = 1.2
_CUTOFF_DECAY = 0.9


class BestFScore(Measure):
    """The F-score of the pairs above one threshold on weight, chosen knowing the gold pairs.

    This is optimistic, since no learner could choose that threshold. It is how Frank, Goodman
    and Tenenbaum (2009) scored the models that they compared theirs with.
    """

    name = "best_f_score"
    needs_full_meanings = True
    value_range = (0, 1)
    strategy_methods = ("meanings",)

    def start(self, learner: Checkpoint) -> None:
        self._gold, self._cutoff = learner.gold, 0.0

    def value(self, learner: Checkpoint) -> float:
        meanings = learner.strategy.meanings(learner.heard)
        gold_count = self._gold.features.lengths[learner.heard].sum()
        # Most weights are far below the best threshold, so it is first sought above a cutoff.
        for cutoff in self._cutoff, 0.0:
            strongest = meanings.select_strongest(cutoff * (1 - TIE_TOLERANCE))
            gold_weights = np.sort(match_gold(strongest, self._gold)[2])
            weights = np.sort(strongest.evidence)
            score = _find_best_score(weights, gold_weights, gold_count, cutoff)
            # A lower threshold would at best add all missing gold pairs to these wrong ones.
            wrong_count = np.count_nonzero(weights >= cutoff) - len(gold_weights)
            if not cutoff or 2 * gold_count < score * (2 * gold_count + wrong_count):
                break
        # The next cutoff is that of a multiple of the fewest pairs that prove this score.
        rank = int(_CUTOFF_MARGIN * gold_count * (2 / score - 1)) if score else len(weights)
        self._cutoff = float(weights[-rank]) if rank < len(weights) else cutoff * _CUTOFF_DECAY
        return score


@kernel
def _find_best_score(
    weights: Floats, gold_weights: Floats, gold_count: int, cutoff: float
) -> float:
    """Return the best F-score at a threshold of `cutoff` or more. The weights are ascending."""
    best, rejected_count, missed_count = 0.0, 0, 0
    # Lowering the threshold can only raise the score where it admits a gold pair.
    for gold_weight in gold_weights:
        threshold = gold_weight * (1 - TIE_TOLERANCE)
        if gold_weight >= cutoff:
            while weights[rejected_count] < threshold:
                rejected_count += 1
            while gold_weights[missed_count] < threshold:
                missed_count += 1
            hits, admitted = len(gold_weights) - missed_count, len(weights) - rejected_count
            best = max(best, 2 * hits / (admitted + gold_count))
    return best
