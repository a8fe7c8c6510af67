import tracemalloc
from contextlib import contextmanager

import numpy as np
import pytest

from agentlex import InputError, Rows, Scenes, Vocabulary
from agentlex.kernels import KernelStrategy, limits
from agentlex.registry.discovery import Registry

STRATEGIES = {
    name: strategy
    for name, strategy in Registry().get_all("strategy").items()
    if issubclass(strategy, KernelStrategy) and strategy.observes is Scenes
}


def build_scenes(pair_count, word_count, feature_count):
    """Every pair has new words, and all the features."""
    words = [f"w{n}" for n in range(pair_count * word_count)]
    return Scenes(
        Vocabulary(words, [f"f{n}" for n in range(feature_count)], ["N"] * len(words)),
        Rows.from_lengths([word_count] * pair_count, np.arange(len(words))),
        Rows.from_lengths([feature_count] * pair_count, np.tile(range(feature_count), pair_count)),
    )


@contextmanager
def assert_allocates_under(byte_count):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < byte_count
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", STRATEGIES)
def test_a_pair_over_the_limit_is_refused_before_allocating(name):
    scenes = build_scenes(10, 1000, 20_000)
    message = "1,000 words × 20,000 features, which is over the limit of 10,000,000"
    learner = STRATEGIES[name](scenes.vocabulary)
    with assert_allocates_under(50e6), pytest.raises(InputError, match=message):
        learner.observe_block(scenes)


@pytest.mark.parametrize(
    ("name", "limit"), [("cross-situational", "100,000,000"), ("rescorla-wagner", "200,000,000")]
)
def test_a_table_over_the_limit_is_refused_before_allocating(name, limit):
    scenes = build_scenes(110, 100, 20_000)
    with assert_allocates_under(50e6), pytest.raises(InputError, match=f"the limit of {limit}"):
        STRATEGIES[name](scenes.vocabulary).observe_block(scenes)


@pytest.mark.parametrize(
    ("name", "pair_count", "message"),
    [("rescorla-wagner", 100, "10,100 words × 20,000 features"), ("pursuit", 50, "102,000,000")],
)
def test_the_whole_input_is_checked_in_advance(name, pair_count, message):
    scenes = build_scenes(110, 100, 20_000)
    blocks = [scenes.between(start, start + 1) for start in range(pair_count + 1)]
    strategy = STRATEGIES[name](scenes.vocabulary)
    limits.check_input(strategy, scenes.vocabulary, blocks[:-1])
    with pytest.raises(InputError, match=message):
        limits.check_input(strategy, scenes.vocabulary, blocks)


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("category-augmented", {}, "30,000 categories"),
        ("noisy-or", {}, "30,000 categories"),
        ("noisy-or", {"candidates": 10_000}, "120,000 words × 10,000 cells"),
        ("induced-categories", {"frequent": 1000}, "frequent"),
    ],
)
def test_a_strategys_own_arrays_are_limited(name, params, message):
    names = list(map(str, range(120_000)))
    vocabulary = Vocabulary(names, names[:20_000], names[:30_000] * 4)
    with pytest.raises(InputError, match=f"{message}.*over the limit of 200,000,000"):
        STRATEGIES[name](vocabulary, **params).meanings(np.arange(120_000))


def test_the_matrix_of_beliefs_is_limited_by_the_features_seen():
    scenes = build_scenes(1, 1, 20_000)
    vocabulary = scenes.vocabulary.extend(words=[f"{n}:N" for n in range(119_999)])
    learner = STRATEGIES["bayesian-decay"](vocabulary)
    assert not learner.meanings(np.arange(120_000)).lengths.any()
    learner.observe_block(Scenes(vocabulary, scenes.words, scenes.features))
    with pytest.raises(InputError, match="120,000 words × 20,000 features, which is over"):
        learner.meanings(np.arange(120_000))


@pytest.mark.parametrize(
    "name", ["rescorla-wagner", "uncertainty-familiarity", "bayesian-decay", "disconfirmation"]
)
def test_features_never_seen_take_no_cells(name):
    scenes = build_scenes(10, 10, 20)
    vocabulary = scenes.vocabulary.extend(features=list(map(str, range(5000))))
    learner = STRATEGIES[name](vocabulary)
    learner.observe_block(Scenes(vocabulary, scenes.words, scenes.features))
    assert learner.meanings(np.arange(100)).lengths.tolist() == [20] * 100


@pytest.mark.parametrize("size", [15_000, 10**8])
def test_any_initial_state_is_limited(size):
    with pytest.raises(InputError, match=r"initial_state\(\).*200,000,000"):
        limits.create_state(lambda: (None, (np.zeros((size, size), bool),)))


@pytest.mark.parametrize("name", STRATEGIES)
def test_memory_is_proportional_to_the_input(name):
    warm_up = build_scenes(1, 1, 1)
    STRATEGIES[name](warm_up.vocabulary).observe_block(warm_up)
    for pair_count in 20, 160:
        scenes = build_scenes(pair_count, 10, 200)
        with assert_allocates_under(100 * pair_count * 10 * 200):
            learner = STRATEGIES[name](scenes.vocabulary)
            for start in range(0, pair_count, 5):
                learner.observe_block(scenes.between(start, start + 5))


@pytest.mark.parametrize("state", [1.5, {}, [np.zeros(1)]])
def test_a_state_that_drivers_cannot_pass_on_is_refused(state):
    class BareState(STRATEGIES["co-occurrence"]):
        def initial_state(self):
            return state

    with pytest.raises(InputError, match=f"returned a {type(state).__name__}. Return a tuple"):
        BareState()
