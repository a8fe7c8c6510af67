"""The kernel against the equations, written out with dictionaries."""

import random
from collections import Counter, defaultdict
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentlex import InputError, Scene, Scenes
from agentlex_cross_situational import CategoryAugmented, CrossSituational

WORDS = ["ball:N", "cup:N", "cry:N", "cry:V", "go:V", "the:DET"]
FEATURES = list("abcdefghijkl")
scene_lists = st.lists(
    st.tuples(
        st.lists(st.sampled_from(WORDS), unique=True, max_size=4),
        st.lists(st.sampled_from(FEATURES), unique=True, max_size=6),
    ),
    max_size=25,
).map(lambda pairs: [(WORDS[:1], FEATURES[:1]), *pairs])
options = st.fixed_dictionaries(
    {
        "smoothing_schedule": st.sampled_from(["fixed", "decaying"]),
        "feature_bound": st.sampled_from([12.0, 8500.0]),
        "alpha": st.sampled_from([0.0, 20.0]),
        "epsilon": st.sampled_from([0.0, 0.01]),
        "dummy_word": st.booleans(),
    }
)


def compute_expected(pairs, params, categories):
    beta, alpha, epsilon = params["feature_bound"], params["alpha"], params["epsilon"]
    assoc, heard, last_smoothing = defaultdict(Counter), Counter(), {}

    def p(feature, word):
        if word not in last_smoothing:
            return 1 / beta
        smoothing = last_smoothing[word]
        return (assoc[word][feature] + smoothing) / (assoc[word].total() + beta * smoothing)

    def p_category(feature, word):
        known = {*heard, *params.get("members", [])}
        members = [each for each in known if each.split(":")[1] == word.split(":")[1]]
        return fmean(p(feature, each) for each in members) if members else 1 / beta

    def compute_share(meaning, feature, word, words):
        total = sum(meaning(feature, each) for each in words)
        return (meaning(feature, word) + epsilon) / (total + alpha * epsilon)

    for time, (words, features) in enumerate(pairs, 1):
        words = [*words, "dummy:DUMMY"] if params["dummy_word"] else words
        added = {}
        for word in words:
            n = heard[word] + params.get("count_present", True)
            g = n / (n + 1) if categories else 1
            added[word] = {
                f: g * compute_share(p, f, word, words)
                + (1 - g) * compute_share(p_category, f, word, words)
                for f in features
            }
        for word in words:
            assoc[word].update(added[word])
            heard[word] += 1
            decaying = params["smoothing_schedule"] == "decaying"
            last_smoothing[word] = 1 / (1 + time) if decaying else 1e-5
    return {word: {f: p(f, word) for f in assoc[word]} for word in WORDS}


def encode_pairs(pairs):
    full_scene = Scene(WORDS, FEATURES, [word.split(":")[1] for word in WORDS])
    vocabulary = Scenes.encode([full_scene]).vocabulary
    return Scenes.encode([Scene(*pair) for pair in pairs], vocabulary)


def learn_meanings(strategy, pairs, params, block_size=1000):
    scenes = encode_pairs(pairs)
    learner = strategy(scenes.vocabulary, **params)
    for start in range(0, len(scenes), block_size):
        learner.observe_block(scenes.between(start, start + block_size))
    return {word: learner.meaning(word) for word in WORDS}


def assert_close(actual, expected):
    for word in WORDS:
        assert actual[word] == pytest.approx(expected[word], rel=1e-9)


@given(scene_lists, options)
def test_the_base_model_follows_its_equations(pairs, params):
    assert_close(
        learn_meanings(CrossSituational, pairs, params), compute_expected(pairs, params, False)
    )


@given(scene_lists, options, st.booleans(), st.sets(st.sampled_from([*WORDS, "unheard:N"])))
def test_the_category_model_follows_its_equations(pairs, params, count_present, members):
    params = params | {"count_present": count_present, "members": sorted(members)}
    assert_close(
        learn_meanings(CategoryAugmented, pairs, params), compute_expected(pairs, params, True)
    )


@given(scene_lists, st.integers(1, 7), st.sampled_from([CrossSituational, CategoryAugmented]))
def test_block_size_changes_no_bit(pairs, block_size, strategy):
    assert learn_meanings(strategy, pairs, {}, block_size) == learn_meanings(strategy, pairs, {})


def test_categories_stay_exact_while_frequent_words_change_slots(monkeypatch):
    nouns, rng = [f"noun{n}:N" for n in range(14)], random.Random(0)
    monkeypatch.setitem(globals(), "WORDS", [*nouns, "the:DET"])
    pairs = [
        ([noun, "the:DET"][: rng.randint(1, 2)], rng.sample(FEATURES, 3))
        for index, noun in enumerate(nouns)
        for _ in range(8 + 3 * index)
    ]
    pairs += rng.sample(pairs, 40)
    params = {"feature_bound": 12, "alpha": 0, "epsilon": 0, "dummy_word": False}
    params["smoothing_schedule"] = "fixed"
    assert_close(
        learn_meanings(CategoryAugmented, pairs, params), compute_expected(pairs, params, True)
    )
    assert learn_meanings(CategoryAugmented, pairs, {}, 3) == learn_meanings(
        CategoryAugmented, pairs, {}
    )


def test_a_member_without_a_category_is_refused():
    with pytest.raises(InputError, match="lemma:CATEGORY"):
        learn_meanings(CategoryAugmented, [], {"members": ["ball"]})
