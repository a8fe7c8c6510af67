"""The simulated one-word environments."""

from collections import Counter
from itertools import islice

import numpy as np
import pytest

import agentlex
from agentlex.environments.naming import Caregiver, Naming, SelfDirected


def load_environment(cls, **keys):
    environment = cls(**keys)
    environment.load(None)
    return environment


def list_scenes(environment, ask=None, count=200):
    proxy = agentlex.LearnerProxy()
    proxy.connect(ask)
    return list(islice(environment.interact(proxy, np.random.default_rng(0)), count))


def get_named_object(environment, scene):
    (name,) = environment.lexicon[scene.words[0]]
    return name


@pytest.mark.parametrize(
    ("frequencies", "expected"), [("uniform", [1 / 3] * 3), ("zipf", [6 / 11, 3 / 11, 2 / 11])]
)
def test_naming_names_an_object_in_view_with_the_given_frequencies(frequencies, expected):
    environment = load_environment(
        Naming, objects=3, frequencies=frequencies, distractors=1, limit=5000
    )
    (lesson,) = environment.input(0, np.random.default_rng(0), 5000).lessons
    assert all(get_named_object(environment, each) in each.features for each in lesson.block)
    assert {len(scene.features) for scene in lesson.block} == {1, 2}
    counts = Counter(scene.words for scene in lesson.block).most_common()
    assert [count / 5000 for _, count in counts] == pytest.approx(expected, abs=0.025)


def test_each_object_has_its_own_word():
    lexicon = load_environment(Naming, objects=2000).lexicon
    assert len(lexicon) == len({name for meaning in lexicon.values() for name in meaning}) == 2000


def test_the_caregiver_names_the_object_that_the_learner_missed():
    environment = load_environment(Caregiver, objects=6)

    def ask(method, word, options):
        (name,) = environment.lexicon[word]
        return name if name != "object2" else next(each for each in options if each != name)

    scenes = list_scenes(environment, ask)
    named = [get_named_object(environment, each) for each in scenes if "object2" in each.features]
    assert set(named) == {"object2"}
    assert len({scene.words for scene in scenes}) == 6


def test_the_object_in_focus_is_named():
    environment = load_environment(SelfDirected)
    scenes = list_scenes(environment, lambda method, options: min(options))
    assert all(get_named_object(environment, each) == min(each.features) for each in scenes)


@pytest.mark.parametrize("cls", [Caregiver, SelfDirected])
def test_controls_ask_nothing_and_have_the_same_objects_in_view(cls):
    steered = list_scenes(load_environment(cls), lambda *arguments, options: options[0])
    spreads = []
    for topic in ("random", "least-named"):
        scenes = list_scenes(load_environment(cls, topic=topic))
        assert [each.features for each in scenes] == [each.features for each in steered]
        spreads.append(np.std([*Counter(each.words for each in scenes).values()]))
    assert spreads[1] < spreads[0] / 2


@pytest.mark.parametrize("kind", ["naming", "caregiver", "self-directed"])
def test_accuracy_counts_unheard_words_at_chance(kind):
    environment = {"kind": kind, "objects": 10, "limit": 1} | (
        {} if kind == "naming" else {"in_view": 1}
    )
    model = agentlex.WordLearningModel(
        {"environment": environment, "cohort": [{"strategy": "co-occurrence"}]}
    )
    model.run_model()
    (learner,) = model.learners
    assert learner.scores == {"accuracy": pytest.approx((1 + 9 / 10) / 10)}


def test_more_objects_in_view_than_exist_are_refused():
    with pytest.raises(agentlex.ParameterError, match="there are 3 objects"):
        load_environment(Caregiver, objects=3)
