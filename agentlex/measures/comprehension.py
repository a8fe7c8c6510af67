"""A forced choice among referents, which depends on the order of a learner's weights alone."""

import numpy as np
lazy from scipy.sparse import csr_array
lazy from scipy.special import comb

from agentlex.core.meanings import TIE_RATIO, Meanings
from agentlex.core.measure import Checkpoint, Columns, Measure
from agentlex.core.parameters import parameter
from agentlex.core.rows import Floats, Ids, Ints, Rows
from agentlex.kernels import inlined, kernel, span
from agentlex.kernels.pairs import get_row


class Comprehension(Measure):
    """The chance of picking a word's referent from among those of other words that were heard.

    A referent is the gold features of one word. The learner picks the referent with its strongest
    feature, then with its next, and guesses among those still tied. The score is the exact mean
    over every set of foils.
    """

    name = "comprehension"
    value_range = (0, 1)
    strategy_methods = ("meanings",)

    choices: int = parameter(4, "The referents on offer, the right one included", low=2, high=50)

    def get_chance_level(self) -> float:
        return 1 / self.choices

    def start(self, learner: Checkpoint) -> None:
        self.scores = np.full(learner.gold.features.size, np.nan)

    def value(self, learner: Checkpoint) -> float | None:
        words = learner.scored
        if len(words) < self.choices:
            return None
        # Each new word is a new foil, so unchanged meanings are scored again too.
        is_all_changed = len(learner.changed.words) == len(words)
        meanings = learner.changed if is_all_changed else learner.strategy.meanings(words)
        referents = learner.gold.features.take(words)
        foils, lower, tied = _rank_referents(meanings, referents, len(learner.vocabulary.features))
        self.scores[words] = scores = _compute_accuracy(foils, lower, tied, self.choices)
        is_tested = ~np.isnan(scores)
        return float(scores[is_tested].mean()) if is_tested.any() else None

    def get_word_columns(self) -> Columns:
        return {self.name: self.scores}


def _compute_accuracy(foils: Ints, lower: Ints, tied: Ints, choices: int) -> Floats:
    """Return the chance that the target wins a random trial, or NaN if there are too few foils."""
    # Of all sets of `choices` referents, these are won by the target or by one tied with it.
    won = comb(lower + tied + 1, choices) - comb(lower, choices)
    trials = comb(foils, choices - 1)
    return np.minimum(won / (tied + 1) / np.where(trials > 0, trials, np.nan), 1.0)


def _rank_referents(meanings: Meanings, referents: Rows, feature_count: int) -> Ints:
    """Return each word's number of foils, of those that lose to its referent, and of ties."""
    width = max(feature_count, int(referents.values.max()) + 1)
    cells = np.ones(len(referents.values), bool), referents.values, referents.offsets
    columns = csr_array(cells, (referents.size, width)).tocsc()
    holders = Rows(columns.indptr.astype(np.int64), columns.indices.astype(np.uint32))
    counts = np.zeros((3, referents.size), np.int64)
    rows = meanings.starts, meanings.lengths, meanings.features, meanings.evidence
    _count_foils(
        *rows, referents, holders, np.count_nonzero(holders.lengths[:feature_count]), counts
    )
    return counts


@kernel
def _count_foils(
    starts: Ints,
    lengths: Ints,
    features: Ids,
    evidence: Floats,
    referents: Rows,
    holders: Rows,
    visible_count: int,
    counts: Ints,
) -> None:
    """`holders` has each feature's referents, and `visible_count` features are in one."""
    referent_count, width = len(starts), len(holders.offsets) - 1
    weights, listed = np.zeros(width), np.empty(width, np.uint32)
    # Flags, and not a list of the tied foils, so that each pass over them is vectorized.
    matches, is_tied = np.zeros(referent_count, np.int32), np.empty(referent_count, np.int32)
    for target in range(referent_count):
        gold = get_row(referents, target)
        listed_count, lowest = 0, np.inf
        for cell in range(starts[target], starts[target] + lengths[target]):
            if evidence[cell] > 0 and len(get_row(holders, features[cell])):
                weights[features[cell]], listed[listed_count] = evidence[cell], features[cell]
                listed_count, lowest = listed_count + 1, min(lowest, evidence[cell])
        # A weight that every feature has is a floor, and is no evidence.
        floor = lowest / TIE_RATIO if listed_count == visible_count else 0.0

        # The word is true of a referent that has all its gold features, so that is no foil.
        for feature in gold:
            _add_matches(holders, feature, matches)
        tied_count = 0
        for referent in range(referent_count):
            is_foil = matches[referent] < len(gold)
            is_tied[referent], matches[referent] = is_foil, 0
            tied_count += is_foil
        counts[0, target] = tied_count

        # Descend through the weights of the target's features, and the gaps between them.
        upper = np.inf
        while tied_count and upper > floor:
            level = floor
            for feature in gold:
                if level < weights[feature] <= upper:
                    level = weights[feature]
            gap_bottom = level / TIE_RATIO if level > floor else floor
            for lower in (gap_bottom, max(level * TIE_RATIO, floor)):
                is_empty = True
                for feature in span(listed, 0, listed_count):
                    if lower < weights[feature] <= upper:
                        _add_matches(holders, feature, matches)
                        is_empty = False
                if not is_empty:
                    tied_count, beaten_count = _keep_tied(is_tied, matches, matches[target])
                    counts[1, target] += beaten_count
                upper = min(upper, lower)
        counts[2, target] = tied_count
        for feature in span(listed, 0, listed_count):
            weights[feature] = 0.0


@inlined
def _add_matches(holders: Rows, feature: int, matches: np.ndarray) -> None:
    for referent in get_row(holders, feature):
        matches[referent] += 1


@inlined
def _keep_tied(is_tied: np.ndarray, matches: np.ndarray, own_count: int) -> tuple[int, int]:
    """Keep the foils with `own_count` matches. Count them, and those with fewer."""
    kept_count = beaten_count = 0
    for referent in range(len(matches)):
        was_tied, count = is_tied[referent], matches[referent]
        is_tied[referent], matches[referent] = was_tied & (count == own_count), 0
        kept_count += was_tied & (count == own_count)
        beaten_count += was_tied & (count < own_count)
    return kept_count, beaten_count
