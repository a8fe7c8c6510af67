"""Trains a built-in strategy on trials that are written as in "xy:AB x:AC"."""

from collections import Counter

import numpy as np
from scipy.stats import binomtest

from agentlex import Scene, Scenes

LEARNER_COUNT = 5000
# Strict, since hundreds of outcomes are tested. It still catches a probability that is off by 0.04.
_SIGNIFICANCE_LEVEL = 1e-5


def parse_trials(text):
    return [tuple(map(tuple, trial.split(":"))) for trial in text.split()]


def train_learner(strategy, trials, seed=0, **params):
    block = trials if isinstance(trials, Scenes) else Scenes.encode(Scene(*t) for t in trials)
    learner = strategy(block.vocabulary, seed, **params)
    learner.observe_block(block)
    return learner


def get_weights(learner, read="meanings"):
    vocabulary = learner.vocabulary
    rows, features, values = getattr(learner, read)(np.arange(len(vocabulary.words))).listed()
    cells = zip(vocabulary.words[rows], vocabulary.features[features], strict=True)
    return dict(zip(cells, values.tolist(), strict=True))


def count_outcomes(strategy, text, summary, **params):
    """Count `summary(weights)` over many learners."""
    block = Scenes.encode(Scene(*trial) for trial in parse_trials(text))
    learners = (train_learner(strategy, block, seed, **params) for seed in range(LEARNER_COUNT))
    return Counter(summary(get_weights(learner)) for learner in learners)


def assert_within_sampling_error(counts, probabilities):
    assert abs(sum(probabilities.values()) - 1) < 1e-9
    assert counts.keys() <= probabilities.keys()
    for outcome, probability in probabilities.items():
        test = binomtest(counts[outcome], LEARNER_COUNT, min(probability, 1))
        assert test.pvalue > _SIGNIFICANCE_LEVEL, (
            outcome,
            counts[outcome] / LEARNER_COUNT,
            probability,
        )
