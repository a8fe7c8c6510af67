from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import agentlex
from agentlex import InputError
from agentlex_associative import BayesianDecay, CoOccurrence, RescorlaWagner, UncertaintyFamiliarity

from .. import oracles
from ..training import get_weights, parse_trials, train_learner


def build_subsets(letters):
    return st.lists(st.sampled_from(letters), unique=True, max_size=4).map(tuple)


TRIALS = st.lists(
    st.tuples(build_subsets("uvwxyz"), build_subsets("ABCDEFG")), min_size=1, max_size=15
)


def assert_same_weights(learner, expected, tolerance=1e-9):
    found = get_weights(learner)
    for cell in found.keys() | expected.keys():
        # A strength of zero or less is no evidence, and is not listed.
        expected_weight = max(expected.get(cell, 0), 0)
        assert found.get(cell, 0) == pytest.approx(expected_weight, rel=tolerance, abs=1e-14), cell


@given(TRIALS, st.floats(0.1, 1))
def test_co_occurrence_follows_its_rule(trials, decay):
    assert_same_weights(
        train_learner(CoOccurrence, trials, decay=decay), oracles.run_co_occurrence(trials, decay)
    )


@given(TRIALS, st.floats(0.001, 0.5))
def test_rescorla_wagner_follows_its_rule(trials, rate):
    assert_same_weights(
        train_learner(RescorlaWagner, trials, rate=rate), oracles.run_rescorla_wagner(trials, rate)
    )


@given(TRIALS, st.floats(0.01, 1), st.floats(0.1, 10), st.floats(0.1, 3))
def test_bayesian_decay_follows_its_rule(trials, apart, together, exponent):
    params = {"apart": apart, "together": together, "exponent": exponent}
    assert_same_weights(
        train_learner(BayesianDecay, trials, **params), oracles.run_bayesian_decay(trials, **params)
    )


@pytest.mark.parametrize("uncertainty", ["entropy", "novelty"])
@pytest.mark.parametrize("familiarity", [True, False])
@given(TRIALS, st.floats(0.001, 10), st.floats(0, 5), st.floats(0.5, 1))
def test_uncertainty_familiarity_follows_its_rule(uncertainty, familiarity, trials, x, b, c):
    params = {"attention": x, "uncertainty_weight": b, "decay": c}
    params |= {"uncertainty": uncertainty, "familiarity": familiarity}
    expected = oracles.run_uncertainty_familiarity(trials, **params)
    assert_same_weights(train_learner(UncertaintyFamiliarity, trials, **params), expected, 1e-7)


@pytest.mark.parametrize(
    ("strategy", "oracle"),
    [
        (CoOccurrence, oracles.run_co_occurrence),
        (UncertaintyFamiliarity, oracles.run_uncertainty_familiarity),
    ],
)
def test_decay_is_right_after_the_table_is_rescaled(strategy, oracle):
    # Halving passes 1e-60, where the cells are rewritten, at every 200th pair.
    rng = np.random.default_rng(0)
    trials = [
        tuple(tuple(rng.choice(list(items), 2, replace=False).tolist()) for items in ("xyz", "ABC"))
        for _ in range(403)
    ]
    assert_same_weights(train_learner(strategy, trials, decay=0.5), oracle(trials, decay=0.5), 1e-6)


def test_rescorla_wagner_shows_blocking():
    alone = get_weights(train_learner(RescorlaWagner, parse_trials("xy:A " * 10), rate=0.2))
    blocked = get_weights(
        train_learner(RescorlaWagner, parse_trials("x:A " * 20 + "xy:A " * 10), rate=0.2)
    )
    # Each compound trial leaves 1 - 2·rate of the error, and y gets half of what is removed.
    assert alone["y", "A"] == pytest.approx((1 - 0.6**10) / 2)
    assert blocked["y", "A"] == pytest.approx(0.8**20 * (1 - 0.6**10) / 2)


def test_rescorla_wagner_refuses_a_rate_at_which_it_diverges():
    with pytest.raises(InputError, match="Lower rate"):
        train_learner(RescorlaWagner, parse_trials("wxyz:A " * 100), rate=1.0)


def test_uncertainty_draws_attention_to_a_new_word_and_a_new_object():
    # Nothing links y to B but that both are new: mutual exclusivity, with no rule for it.
    trials = parse_trials("x:A " * 6 + "xy:AB")
    biased = get_weights(train_learner(UncertaintyFamiliarity, trials, uncertainty_weight=3.0))
    unbiased = get_weights(train_learner(UncertaintyFamiliarity, trials, uncertainty_weight=0.0))
    assert biased["y", "B"] > 2 * biased["y", "A"]
    assert unbiased["y", "B"] == pytest.approx(unbiased["y", "A"])


@pytest.mark.parametrize("rate", [0.4, 0.5])
def test_divergence_stops_a_run(tmp_path, rate):
    cohort = {"strategy": "rescorla-wagner", "learners": 1, "params": {"rate": rate}}
    scenario = {"environment": {"kind": "speech", "limit": 5000}, "cohort": [cohort]}
    with pytest.raises(InputError, match=f"diverges with rate = {rate}"):
        agentlex.run(scenario, tmp_path, jobs=1)


def test_divergence_stops_a_prediction():
    environment = {"kind": "experiment", "designs": [{}]}
    scenario = {"environment": environment, "cohort": [{"strategy": "rescorla-wagner"}]}
    with pytest.raises(InputError, match="diverges with rate = 1: an utterance of 4 words"):
        agentlex.predict(scenario, {"rate": 1.0})


def test_a_large_strength_at_a_stable_rate_is_not_divergence():
    # The only solution has a(n) = a(n - 1) + 1, with b(n) = -a(n).
    trials = [(("a0",), ("A",))]
    for n in range(11):
        trials += [((f"a{n}", f"b{n}"), ()), ((f"b{n}", f"a{n + 1}"), ("A",))]
    learner = train_learner(RescorlaWagner, trials * 1000, rate=0.9)
    assert learner.meaning("a11") == {"A": pytest.approx(12)}


def test_decay_keeps_the_ranking_of_a_word_that_is_not_heard():
    meaning = train_learner(
        CoOccurrence, parse_trials("x:AB x:AC " + "y:D " * 3000), decay=0.5
    ).meaning("x")
    assert [meaning[feature] / meaning["B"] for feature in "AC"] == pytest.approx([3, 2])


def test_the_weigh_kernel_of_bayesian_decay_agrees_with_its_meanings():
    trials = parse_trials("xy:AB x:AC yz:BCD w: zx:D")
    learner = train_learner(BayesianDecay, trials, apart=0.3, together=2.0, exponent=0.7)
    display = agentlex.Scene(("w", "x", "y", "z"), ("D", "A", "B"))
    displays, weights = agentlex.Scenes.encode([display] * 4, learner.vocabulary), np.zeros(12)
    learner.adjust_weights(displays, np.arange(4), weights)
    expected = [learner.meaning(word)[name] for word in display.words for name in display.features]
    assert weights.tolist() == pytest.approx(expected, rel=1e-12)


def test_rescorla_wagner_follows_its_rule_across_tiles_of_columns():
    rng = np.random.default_rng(0)
    words, features = list("uvwxyz"), list(map(str, range(1400)))
    trials = [
        (
            tuple(rng.choice(words, 2, False).tolist()),
            tuple(rng.choice(features, 150, False).tolist()),
        )
        for _ in range(15)
    ]
    assert_same_weights(
        train_learner(RescorlaWagner, trials, rate=0.2), oracles.run_rescorla_wagner(trials, 0.2)
    )


@pytest.mark.parametrize(
    ("strategy", "oracle"),
    [
        (RescorlaWagner, partial(oracles.run_rescorla_wagner, rate=0.05)),
        (UncertaintyFamiliarity, oracles.run_uncertainty_familiarity),
    ],
)
@given(trials=TRIALS)
def test_a_dense_table_follows_a_vocabulary_that_grows(strategy, oracle, trials):
    learner = strategy()
    for trial in trials:
        learner.observe(agentlex.Scene(*trial))
    assert_same_weights(learner, oracle(trials), 1e-7)
