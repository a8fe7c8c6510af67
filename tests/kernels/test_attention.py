"""Attention by cues, against scenes that are narrowed by hand."""

import numpy as np
import pytest

from agentlex import Scene, Scenes, kernels
from agentlex.kernels import attention_kernels
from agentlex.kernels.attention import add_attention
from agentlex.kernels.pairs import create_pairs
from agentlex_cross_situational import CrossSituational
from tests.counting import Counting


def draw_scenes(count=60):
    rng = np.random.default_rng(0)

    def draw_names(names, size):
        return tuple(map(str, rng.choice(names, size, replace=False)))

    scenes = []
    for _ in range(count):
        objects = draw_names(list("ABCDEF"), 4)
        cues = {cue: draw_names(objects, rng.integers(3)) for cue in ("gaze", "hand", "other")}
        scenes.append(Scene(draw_names(list("abcde"), 2), objects, cues=cues))
    return scenes


def train_learner(cls, block, size=60, seed=0, **params):
    learner = cls(block.vocabulary, seed, **params)
    for start in range(0, len(block), size):
        learner.observe_block(block.between(start, start + size))
    return learner


def read_meanings(learner):
    return {(w, f): weight for w in "abcde" for f, weight in learner.meaning(w).items()}


STRATEGIES = [(Counting, {}), (CrossSituational, {}), (CrossSituational, {"dummy_word": True})]


@pytest.mark.parametrize(("cls", "params"), STRATEGIES)
def test_full_attention_is_learning_from_what_the_cues_mark(cls, params):
    scenes = draw_scenes()
    block = Scenes.encode(scenes)
    narrowed = [
        Scene(scene.words, (*scene.cues["gaze"], *scene.cues["hand"]) or scene.features)
        for scene in scenes
    ]
    expected = train_learner(cls, Scenes.encode(narrowed, block.vocabulary), **params)
    params = params | {"cue_attention": {"gaze": 1, "hand": 1}}
    learner = train_learner(add_attention(cls), block, **params)
    assert read_meanings(learner) == pytest.approx(read_meanings(expected))
    assert not learner.is_stochastic()
    by_name = add_attention(cls)(**params)
    for scene in scenes:
        by_name.observe(scene)
    assert read_meanings(by_name) == pytest.approx(read_meanings(expected))


@pytest.mark.parametrize("cls", [Counting, CrossSituational])
def test_partial_attention_is_random_and_does_not_depend_on_blocks(cls):
    block, attentive = Scenes.encode(draw_scenes()), add_attention(cls)
    whole, cut, other = (
        train_learner(attentive, block, size, seed, cue_attention={"gaze": 0.5, "hand": 0.2})
        for size, seed in [(60, 1), (7, 1), (60, 2)]
    )
    assert whole.is_stochastic() and read_meanings(whole) == read_meanings(cut) != read_meanings(
        other
    )
    ignoring = train_learner(attentive, block, cue_attention={"gaze": 0})
    assert read_meanings(ignoring) == read_meanings(train_learner(cls, block))


def test_a_compiled_strategy_stays_compiled():
    assert add_attention(CrossSituational).runs_compiled("option_weights")


def test_a_cue_is_followed_at_its_rate_unless_it_hides_the_guess():
    scene = Scene(("a", "b"), ("A", "B"), cues={"gaze": ("A",)})
    block = Scenes.encode(
        [scene] * 2000 + [Scene(("c",), ("A", "B"), cues=scene.cues, guesses={"c": "B"})] * 9
    )
    learner = train_learner(add_attention(Counting), block, 500, cue_attention={"gaze": 0.8})
    assert learner.meaning("a") == {"A": 2000, "B": pytest.approx(400, abs=55)}
    assert learner.meaning("c") == {"A": 9, "B": 9}


def test_choices_are_a_mixture_over_the_cues_followed():
    block = Scenes.encode([Scene(("a",), tuple("ABC"), cues={"gaze": ("A",), "hand": ("A", "B")})])
    weights = np.array([1.0, 3, 4])
    attention_kernels.mix_weights(create_pairs(block), 0, np.array([0.5, 0.2]), weights)
    expected = (
        0.4 * np.array([1, 0, 0]) + 0.2 * np.array([1, 3, 0]) / 4 + 0.4 * np.array([1, 3, 4]) / 8
    )
    assert weights == pytest.approx(expected)


def test_a_narrowed_pair_has_the_details_of_a_narrowed_scene():
    details = {
        "cues": {"gaze": ("B",)},
        "values": {"B": 2},
        "speaker": "mother",
        "tokens": tuple("aba"),
        "guesses": {"b": "B"},
    }
    first = Scene(("b",), ("C",), parts={"C": ("red",)})
    scene = Scene(("a", "b"), ("A", "B"), parts={"A": ("big",), "B": ("red",)}, **details)
    block = Scenes.encode([first, scene])
    narrowed = Scene(("a", "b"), ("B",), parts={"B": ("red",)}, **details)
    expected = create_pairs(Scenes.encode([narrowed], block.vocabulary))
    pairs = attention_kernels._attend_from(
        create_pairs(block), 1, np.ones(32), np.zeros(1, np.uint64)
    )
    np.testing.assert_equal(pairs[:-2], expected[:-2])
    assert pairs.details.values.tolist() == [2, 1] and pairs.details.cues.tolist() == [1, 1]
    assert [kernels.parts_of(pairs, 0, index).tolist() for index in (0, 1)] == [[1], []]
    assert [kernels.is_referent(pairs, 0, index) for index in (0, 1)] == [True, False]
    tokens = [kernels.token_of(pairs, 0, token) for token in range(kernels.token_count(pairs, 0))]
    assert (tokens, kernels.speaker_of(pairs, 0)) == ([0, 1, 0], 0)
