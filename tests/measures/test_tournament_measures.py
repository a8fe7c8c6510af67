from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_curve

import agentlex
from agentlex.measures.best_threshold import BestFScore
from agentlex.measures.first_choice import FirstChoice

VOCABULARY = agentlex.Vocabulary(list("xyz"), list("ABCD"))
LEXICONS = st.fixed_dictionaries(
    {
        word: st.dictionaries(st.sampled_from("ABCD"), st.sampled_from([0.0, 0.1, 0.5, 2.0]))
        for word in "xyz"
    }
)
GOLD = {"x": {"A": 1.0, "B": 1.0}, "y": {"C": 1.0, "never seen": 1.0}, "z": {}}


class FixedLexicon(agentlex.Strategy):
    def meaning(self, word):
        return self.lexicon[word]


def compute_value(measure, lexicon):
    learner, heard = FixedLexicon(VOCABULARY), np.ones(3, np.int64)
    learner.lexicon = lexicon
    truth = agentlex.Truth(agentlex.GoldLexicon.encode(GOLD, VOCABULARY))
    checkpoint = agentlex.Checkpoint(learner, truth, 1, heard, heard > 0)
    measure.start(checkpoint)
    return measure.value(checkpoint)


@given(LEXICONS)
def test_best_f_score_agrees_with_scikit_learn(lexicon):
    pairs = [(f in GOLD[w], x) for w, row in lexicon.items() for f, x in row.items() if x > 0]
    expected, found = 0.0, sum(is_gold for is_gold, _ in pairs)
    if found:
        precision, recall, _ = precision_recall_curve(*zip(*pairs, strict=True))
        recall = recall * found / 4
        expected = max(2 * p * r / (p + r) for p, r in zip(precision, recall, strict=True) if r)
    assert compute_value(BestFScore(), lexicon) == pytest.approx(expected)


@pytest.mark.parametrize("strategy", ["cross-situational", "co-occurrence", "pursuit"])
def test_best_f_score_is_exact_at_every_checkpoint(strategy):
    """It searches above a cutoff that it carries from one checkpoint to the next."""
    environment = {"kind": "speech", "limit": 400, "distractors": 1}
    cohort = {"strategy": strategy, "measures": ["best_f_score"]}
    document = {"measure_every": 40, "environment": environment, "cohort": [cohort]}
    model = agentlex.WordLearningModel(agentlex.load_scenario(document))
    (agent,) = model.learners
    while model.running:
        model.step()
        heard, gold = agent.checkpoint.heard, agent.checkpoint.gold
        rows, features, weights = agent.strategy.meanings(heard).listed()
        keys = gold.features.owners * gold.feature_count + gold.features.values
        is_gold = np.isin(heard[rows] * gold.feature_count + features, keys)
        precision, recall, _ = precision_recall_curve(is_gold, np.log(weights).round(10))
        recall = recall * is_gold.sum() / gold.features.lengths[heard].sum()
        expected = (2 * precision * recall / (precision + recall + 1e-300)).max()
        assert agent.scores["best_f_score"] == pytest.approx(expected, abs=1e-12)


@given(st.integers(0, 1000), st.sampled_from([0, 0.5, 3]), st.sampled_from([0, 0.5, 1]))
def test_the_strongest_cells_are_those_over_both_limits(seed, min_weight, min_share):
    rng = np.random.default_rng(seed)
    evidence = rng.choice([-1, 0, 0.1, 1, 4], (4, rng.integers(50)), p=[0.1, 0.2, 0.6, 0.07, 0.03])
    meanings = agentlex.Meanings.from_matrix(np.arange(4), evidence)
    meanings = replace(meanings, scale=rng.random(4) + 0.5, floor=rng.random(4) / 10)
    rows, _, weights = listed = meanings.listed()
    best = np.array([weights[rows == row].max(initial=0) for row in range(4)])
    is_kept = (weights >= min_weight) & (weights >= best[rows] * min_share)
    selected = meanings.select_strongest(min_weight, min_share).listed()
    for found, expected in zip(selected, listed, strict=True):
        assert found.tolist() == expected[is_kept].tolist()


@given(LEXICONS)
def test_first_choice_is_the_share_of_gold_among_the_strongest(lexicon):
    shares = []
    for word in "xy":
        row = lexicon[word]
        strongest = [f for f in row if row[f] == max(row.values()) > 0]
        shares.append(np.mean([f in GOLD[word] for f in strongest]) if strongest else 0)
    assert compute_value(FirstChoice(), lexicon) == pytest.approx(np.mean(shares))
