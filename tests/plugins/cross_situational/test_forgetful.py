"""`forgetful-cross-situational` against its equations, and the spacing effect of its paper."""

import math
from collections import defaultdict

import numpy as np
import pytest

from agentlex import Scene, Scenes
from agentlex_cross_situational import CrossSituational, ForgetfulCrossSituational

from ..training import get_weights, train_learner


def compute_expected(trials, decay=0.03, novelty_decay=0.25, smoothing=1e-5, feature_bound=8500):
    """The rule of the authors' code, with every alignment kept."""
    history, last_heard = defaultdict(list), {}

    def compute_meaning(word, time):
        sums = defaultdict(float)
        for feature, then, a in history[word]:
            sums[feature] += a * (time - then + 1) ** (-decay / a)
        total = sum(map(math.log1p, sums.values())) + feature_bound * smoothing
        meaning = {f: (math.log1p(value) + smoothing) / total for f, value in sums.items()}
        return defaultdict(lambda: smoothing / total, meaning)

    for time, (words, features) in enumerate(trials, 1):
        meanings = {word: compute_meaning(word, time) for word in words}
        for word in words:
            novelty = 1 - (time - last_heard.get(word, -math.inf) + 1) ** -novelty_decay
            for f in features:
                share = meanings[word][f] / sum(meaning[f] for meaning in meanings.values())
                history[word].append((f, time, share * novelty))
            last_heard[word] = time
    return {(w, f): p for w in history for f, p in compute_meaning(w, len(trials)).items()}


def generate_trials(count, seed):
    rng = np.random.default_rng(seed)
    draws = (rng.permutation(10)[: rng.integers(1, 5)] for _ in range(count))
    return [(tuple(f"w{n}" for n in each[:3]), tuple(f"f{n}" for n in each)) for each in draws]


@pytest.mark.parametrize("params", [{}, {"decay": 0.5, "novelty_decay": 2.0}, {"decay": 0.0}])
def test_weights_follow_the_equations_while_no_trace_is_merged(params):
    trials = generate_trials(60, 0)
    learner = train_learner(ForgetfulCrossSituational, trials, **params)
    assert get_weights(learner) == pytest.approx(compute_expected(trials, **params), rel=1e-9)


def test_merged_traces_and_rounded_ages_stay_close_to_the_equations():
    trials = generate_trials(400, 1) + [((), ())] * 1000
    learner = train_learner(ForgetfulCrossSituational, trials, capacity=64)
    assert get_weights(learner) == pytest.approx(compute_expected(trials), abs=0.025)


def test_blocks_do_not_matter_when_traces_are_merged_and_dropped():
    block = Scenes.encode(Scene(*trial) for trial in generate_trials(150, 2) + [((), ())] * 99)
    stepped = ForgetfulCrossSituational(block.vocabulary, capacity=16)
    for index in range(len(block)):
        stepped.observe_block(block.between(index, index + 1))
    whole = train_learner(ForgetfulCrossSituational, block, capacity=16)
    assert get_weights(stepped) == get_weights(whole)


def compute_retention(strategy, gap, delay):
    """The weight of a word heard three times, `gap` other pairs apart and `delay` pairs ago."""
    named, other = [(("dax",), ("toy",))], [(("ball",), ("round",))]
    learner = train_learner(strategy, (named + other * gap) * 2 + named + other * delay)
    return learner.meaning("dax")["toy"]


def test_spaced_hearings_are_retained_better_than_massed_ones():
    massed, spaced = (compute_retention(ForgetfulCrossSituational, gap, 20) for gap in (0, 10))
    assert spaced > massed + 0.01
    assert compute_retention(ForgetfulCrossSituational, 0, 200) < massed
    assert compute_retention(CrossSituational, 10, 20) == compute_retention(CrossSituational, 0, 20)


def test_a_trace_has_the_meanings_after_each_pair_and_leaves_every_row_current():
    rng = np.random.default_rng(0)
    names = list("stuvwxyz"), list("ABCDEF")
    block = Scenes.encode(
        Scene(*(tuple(rng.choice(each, 2, False).tolist()) for each in names)) for _ in range(60)
    )
    traced, stepped = (ForgetfulCrossSituational(block.vocabulary) for _ in range(2))
    _, meanings = traced.trace(block, np.ones(8, bool))
    expected = []
    for pair in range(len(block)):
        stepped.observe_block(block.between(pair, pair + 1))
        expected += stepped.meanings(block.words.row(pair).astype(np.int64)).listed()[2].tolist()
    assert meanings.listed()[2].tolist() == expected
    assert get_weights(traced) == get_weights(stepped)
