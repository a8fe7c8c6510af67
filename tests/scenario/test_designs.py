"""Shared draws, drawn input, schedules and phases, and a learner at a checkpoint."""

from itertools import combinations

import numpy as np
import pytest

import agentlex

SPEECH = {"kind": "speech", "words": 1000, "limit": 30}
UNIFORM = {"distribution": "uniform", "low": 0.5, "high": 1.0}
DECAYING = {"strategy": "co-occurrence"}


def build_scenario(*cohorts, **keys):
    scenario = {"measures": ["average_precision"], "measure_every": 10, "environment": SPEECH}
    return scenario | {"cohort": list(cohorts)} | keys


def list_scenes(scenario, learner=0):
    loaded = agentlex.load_scenario(scenario)
    lessons = loaded.create_input(loaded.cohorts[0], learner).lessons
    return [scene for lesson in lessons for scene in lesson.block]


def count_with_decay(scenes, decays, word):
    counts = {}
    for scene, decay in zip(scenes, decays, strict=True):
        counts = {feature: count * decay for feature, count in counts.items()}
        counts |= {f: counts.get(f, 0) + 1 for f in scene.features if word in scene.words}
    return counts


def test_shared_draws_put_one_child_in_every_condition(tmp_path):
    cohort = DECAYING | {"learners": 4, "params": {"decay": UNIFORM}}
    environment = {"kind": "experiment", "designs": [{"words": 8, "choices": 3}]}
    sweep = {"response.lapse": [0.0, 0.5]}
    scenario = {"environment": environment, "sweep": sweep, "share_draws": True, "cohort": [cohort]}
    results = agentlex.run(scenario, tmp_path, jobs=1)
    decays = results.learners.pivot(
        index="learner", columns="response.lapse", values="params.decay"
    )
    assert decays[0.0].equals(decays[0.5])
    assert decays[0.0].is_unique
    assert set(agentlex.compare(results)["pairing"]) == {"draws"}


def test_a_learner_gets_the_input_of_its_drawn_options(tmp_path):
    drawn = {
        "noise": UNIFORM | {"high": 0.9},
        "distractors": {"distribution": "choice", "values": [0, 2]},
    }
    scenario = build_scenario(DECAYING | {"learners": 6}, environment=SPEECH | drawn)
    results = agentlex.run(scenario, tmp_path, jobs=1)
    assert set(results.learners["environment.distractors"]) == {0, 2}
    for number, row in results.learners.iloc[[1, 4]].iterrows():
        options = {key: row[f"environment.{key}"] for key in drawn}
        fixed = build_scenario(DECAYING, environment=SPEECH | options)
        assert list_scenes(scenario, number) == list_scenes(fixed, number)
    assert results.replay("co-occurrence", 4).time == 30


@pytest.mark.parametrize("names", ["real", "disguised"])
def test_a_schedule_changes_a_parameter_between_checkpoints(tmp_path, names):
    cohort = DECAYING | {"params": {"decay": {"schedule": [[0, 0.5], [7, 1.0], [20, 0.9]]}}}
    scenario = build_scenario(cohort, names=names)
    results, scenes = agentlex.run(scenario, tmp_path, jobs=1), list_scenes(scenario)
    word, decays = scenes[0].words[0], [0.5] * 7 + [1.0] * 13 + [0.9] * 10
    assert results.meaning("co-occurrence", word) == pytest.approx(
        count_with_decay(scenes, decays, word)
    )
    expected = count_with_decay(scenes[:10], decays[:10], word)
    assert results.replay("co-occurrence", time=10).meaning(word) == pytest.approx(expected)
    with pytest.raises(agentlex.InputError, match="The nearest are 10 and 20"):
        results.replay("co-occurrence", time=12)


def test_phases_follow_one_another_with_their_own_input_and_values(tmp_path):
    second = {
        "name": "L2",
        "word_prefix": "x-",
        "environment": {"limit": 20},
        "params": {"decay": 0.5},
    }
    scenario = build_scenario(DECAYING, phase=[{}, second, {"environment": {"limit": 10}}])
    results, scenes = agentlex.run(scenario, tmp_path, jobs=1), list_scenes(scenario)
    assert results.curves["phase"].tolist() == ["1"] * 3 + ["L2"] * 2 + ["3"]
    assert scenes[:30] == list_scenes(build_scenario(DECAYING))
    assert all(word.startswith("x-") for scene in scenes[30:50] for word in scene.words)
    alone = agentlex.run(build_scenario(DECAYING), tmp_path / "alone", jobs=1)
    assert results.curves["value"][:3].tolist() == pytest.approx(alone.curves["value"].tolist())
    word, decays = scenes[0].words[0], [1.0] * 30 + [0.5] * 20 + [1.0] * 10
    assert results.replay("co-occurrence").meaning(word) == pytest.approx(
        count_with_decay(scenes, decays, word)
    )


def test_a_drawn_option_holds_in_each_phase_that_does_not_set_it(tmp_path):
    phases = [{}, {"environment": {"noise": 0.0}}, {"environment": {"distractors": 1}}]
    drawn = SPEECH | {"noise": UNIFORM | {"high": 0.9}}
    scenario = build_scenario(DECAYING | {"learners": 2}, environment=drawn, phase=phases)
    results = agentlex.run(scenario, tmp_path, jobs=1)
    fixed = SPEECH | {"noise": results.learners["environment.noise"][1]}
    expected = list_scenes(build_scenario(DECAYING, environment=fixed, phase=phases), 1)
    assert list_scenes(scenario, 1) == expected
    assert results.replay("co-occurrence", 1).time == 90


def test_the_semantic_network_joins_words_by_their_cosine(tmp_path):
    results = agentlex.run(build_scenario(DECAYING), tmp_path, jobs=1)
    lexicon = results.read_lexicon("co-occurrence", time=10)
    lexicon["name"] = lexicon["word"] + ":" + lexicon["category"]
    vectors = lexicon.pivot(index="name", columns="feature", values="weight").fillna(0)
    units = vectors.div(np.linalg.norm(vectors, axis=1), axis=0)
    expected = {
        frozenset(p)
        for p in combinations(units.index, 2)
        if units.loc[p[0]] @ units.loc[p[1]] >= 0.63
    }
    graph = results.build_network("co-occurrence", time=10, threshold=0.63)
    assert set(graph) == set(units.index)
    assert set(map(frozenset, graph.edges)) == expected != set()


class Preset(agentlex.Strategy):
    name = "preset"
    step: float = agentlex.parameter(1.0, "What a count adds")

    def start(self):
        self.increment = 2 * self.step


@pytest.mark.parametrize(
    ("cohort", "message"),
    [
        ({"params": {"decay": {"schedule": [[5, 0.5]]}}}, "params.decay: this is no schedule"),
        ({"params": {"decay": {"schedule": [[0, 0.5], [9, 7]]}}}, "7 is not allowed"),
        ({"strategy": Preset, "phase": [{}, {"params": {"step": 2.0}}]}, "cannot change later"),
        ({"phase": [{"params": {"decai": 1}}]}, "phase.1.params.decai: unknown key"),
        (
            {"environment": {"words": UNIFORM | {"low": 1000, "high": 1500}}},
            "shapes what is loaded",
        ),
        ({"phase": [{"environment": {"noise": UNIFORM}}]}, "a phase cannot draw it"),
    ],
)
def test_a_design_that_would_be_ignored_is_refused(cohort, message):
    with pytest.raises(agentlex.InputError, match=message):
        agentlex.load_scenario(build_scenario(DECAYING | cohort))
