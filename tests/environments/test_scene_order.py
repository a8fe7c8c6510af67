"""The place of a feature in its scene must not tell a learner which word it belongs to."""

import json
from collections import Counter

import pytest
from scipy import stats

import agentlex


def scenes_of(environment, seed=1, learner=0, measure_every=100):
    keys = {"seed": seed, "measure_every": measure_every, "environment": environment}
    scenario = agentlex.load_scenario(keys | {"cohort": [{"strategy": "co-occurrence"}]})
    lessons = scenario.create_input(scenario.cohorts[0], learner).lessons
    return [scene.features for lesson in lessons for scene in lesson.block.scenes()]


@pytest.fixture(params=["corpus", "experiment"])
def aligned(request, tmp_path):
    """Input whose every scene lists A, B and C in the order of their words."""
    if request.param == "corpus":
        line = json.dumps({"words": list("abc"), "scene": list("ABC")})
        (tmp_path / "in.jsonl").write_text(f"{line}\n" * 1200)
        return {"kind": "corpus", "path": tmp_path / "in.jsonl"}
    (tmp_path / "trials.csv").write_text("words,objects\n" + "a b c,A B C\n" * 1200)
    (tmp_path / "tests.csv").write_text("word,object\na,A\n")
    return {"kind": "experiment", "path": tmp_path}


def test_every_order_is_as_likely(aligned):
    orders = Counter(scenes_of(aligned))
    assert len(orders) == 6
    assert stats.chisquare(list(orders.values())).pvalue > 0.01


def test_a_fixed_input_stays_fixed(aligned):
    assert scenes_of(aligned) == scenes_of(aligned, seed=2, learner=3, measure_every=7)
