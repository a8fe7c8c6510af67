"""The Bayesian learner against Bayes' rule, alone and in chains."""

import runpy
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import agentlex
from agentlex import Scene, Vocabulary
from agentlex_conventions import BayesianLexicon

STUDY = runpy.run_path(str(Path(__file__).parents[3] / "docs/studies/iterated_learning.py"))
WORDS = ["a", "bb", "ccc", "dddd"]
VOCABULARY = Vocabulary(WORDS, ["X", "Y", "Z"])
ERROR_RATE = 0.4


def compute_posterior(heard):
    posterior = np.exp(-0.5 * np.arange(1, 5))
    for word in heard:
        posterior *= np.where(np.array(WORDS) == word, 1 - ERROR_RATE, ERROR_RATE / 3)
    return posterior / posterior.sum()


def train_learner(heard, vocabulary=VOCABULARY, **params):
    learner = BayesianLexicon(vocabulary, 1, error_rate=ERROR_RATE, **params)
    for word in heard:
        learner.observe(Scene((word,), ("X",)))
    return learner


@pytest.mark.parametrize("vocabulary", [VOCABULARY, None], ids=["fixed", "growing"])
def test_weights_are_the_posterior(vocabulary):
    heard = ["ccc", "a", "ccc", "dddd", "bb", "ccc"]
    learner = train_learner(heard, vocabulary)
    assert [learner.meaning(word)["X"] for word in WORDS] == pytest.approx(compute_posterior(heard))


def test_a_sampler_draws_from_the_posterior_and_from_the_prior_of_an_unseen_object():
    heard, counts = ["dddd", "dddd", "bb"], {"X": Counter(), "Y": Counter()}
    learner = train_learner(heard)
    for _ in range(2000):
        learner.observe(Scene(("a",), ("Z",)))
        for name, count in counts.items():
            count[learner.choose_word(name, heard)] += 1
    for name, posterior in (("X", compute_posterior(heard)), ("Y", compute_posterior([]))):
        observed = [counts[name][word] for word in WORDS]
        assert stats.chisquare(observed, 2000 * posterior).pvalue > 0.001


def test_a_sampler_keeps_its_hypothesis_between_observations():
    learner = train_learner(["dddd"])
    assert len({learner.choose_word("X", ["dddd"]) for _ in range(50)}) == 1


@pytest.mark.parametrize("heard", [[], ["dddd"], ["ccc"], ["dddd", "dddd", "bb"]])
def test_a_maximiser_says_the_most_probable_word(heard):
    learner = train_learner(heard, decision="maximise", length_penalty=0.5)
    assert learner.choose_word("X", heard) == WORDS[compute_posterior(heard).argmax()]


def test_there_is_no_word_without_a_vocabulary():
    assert BayesianLexicon().choose_word("X", []) is None


def test_the_focus_is_the_least_certain_object():
    learner = train_learner(["a"] * 3)
    learner.observe(Scene(("a",), ("Y",)))
    assert learner.choose_focus(["X", "Y"]) == "Y"
    assert learner.choose_focus(["X", "Z", "Y"]) == "Z"


def test_the_exact_test_is_the_binomial_test_for_two_words():
    p = STUDY["compute_exact_p"](np.array([3, 17]), np.array([0.4, 0.6]))
    assert p == pytest.approx(stats.binomtest(3, 20, 0.4).pvalue)


def test_a_chain_of_samplers_converges_to_the_prior_and_one_of_maximisers_does_not(tmp_path):
    overrides = {"cohort.replicates": 150, "environment.generations": 10, "environment.limit": 2}
    results = agentlex.run("iterated-learning", tmp_path, overrides=overrides, jobs=1)
    samplers, maximisers = (STUDY["compute_outcome"](results, name) for name in results.cohorts)
    compute_p = STUDY["compute_exact_p"]
    assert samplers.predicted[-1] == pytest.approx(samplers.prior, abs=0.001)
    assert compute_p(samplers.counts[0], samplers.prior) < 1e-6
    assert compute_p(samplers.counts[-1], samplers.prior) > 0.01
    assert compute_p(maximisers.counts[-1], maximisers.prior) < 0.01
    for outcome in (samplers, maximisers):
        assert min(map(compute_p, outcome.counts, outcome.predicted, strict=True)) > 0.001
        assert outcome.transition_p > 0.001
