import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

import agentlex
from agentlex.environments.experiment import Condition, Design, Item, Trial, write_conditions
from tests.counting import Counting

TRIALS = (Trial(("a", "b"), ("X", "Y")), Trial(("a", "c"), ("X", "Z")))
ITEMS = (
    Item("a", "X", 1),
    Item("a", "X", 2),
    Item("a", "X", 2, ("X", "Y")),
    Item("b", "Y", 2),
    Item("c", "Z", 1),
    Item("novel", "Z", 2, ("Y", "Z")),
)


def write_scenario(conditions, cohort):
    write_conditions(conditions, "data")
    return {"environment": {"kind": "experiment", "path": "data"}, "cohort": [cohort]}


@pytest.mark.parametrize("strategy", ["co-occurrence", Counting])
@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        # Items in the order of testing: a and c after one trial, then the rest.
        ("proportional", [1 / 2, 1 / 3, 2 / 4, 2 / 3, 1 / 2, 1 / 2]),
        ("strongest", [1 / 2, 1 / 3, 1, 1, 1 / 2, 1 / 2]),
    ],
)
def test_each_condition_gets_a_fresh_learner_and_its_own_tests(strategy, choice, expected):
    conditions = [Condition(label, TRIALS, ITEMS) for label in ("first", "again")]
    scenario = write_scenario(conditions, {"strategy": strategy, "environment": {"choice": choice}})
    results = agentlex.run(scenario, jobs=1)
    for items in (results.table("items"), agentlex.predict(scenario)):
        assert items["predicted"].tolist() == pytest.approx(expected * 2)
        assert items["choices"].tolist() == [3, 3, 3, 2, 3, 2] * 2
    assert results.final_scores()["value"].item() == pytest.approx(np.mean(expected))
    assert "never shows: novel" in results.manifest["notes"][0]


@pytest.mark.parametrize("order", ["recorded", "shuffled"])
def test_predict_gives_the_items_of_a_run(order):
    drawn = {"decay": {"distribution": "uniform", "low": 0.5, "high": 1.0}}
    designs = [{"words": 8, "test_every": 5, "choices": 3}, {"words": 6, "words_per_trial": 2}]
    scenario = {
        "measure_every": 4,
        "environment": {"kind": "experiment", "designs": designs, "order": order},
        "cohort": [
            {"strategy": "propose-but-verify", "learners": 5},
            {"strategy": "co-occurrence", "learners": 3, "params": drawn},
            {"strategy": "disconfirmation", "learners": 2},
        ],
    }
    run = agentlex.run(scenario, jobs=1).table("items")
    pd.testing.assert_frame_equal(run, agentlex.predict(scenario), check_dtype=False, atol=1e-12)


def test_items_are_means_over_learners_from_every_part(cli):
    overrides = {"cohort": [{"strategy": "propose-but-verify", "learners": 2}]}
    agentlex.run("classic-designs", "out", overrides=overrides, jobs=1)
    overrides["cohort.learners"] = 5
    results = agentlex.run("classic-designs", "out", overrides=overrides, jobs=1)
    each = [results.table("items", learner=number)["predicted"] for number in range(5)]
    assert np.std(each, axis=0).any()
    np.testing.assert_allclose(results.table("items")["predicted"], np.mean(each, axis=0))
    assert len(results.table("items", word="w1")) == 6
    assert list(results.table("items", ["predicted"])) == ["cohort", "predicted"]
    assert cli("export", "out", "items")[1].startswith("cohort,condition,word,predicted,human,")


def test_shuffling_moves_no_trial_past_a_test():
    def predict_accuracy(order):
        designs = [{"test_every": 7, "choices": 4}]
        environment = {"kind": "experiment", "designs": designs, "order": order}
        scenario = {"environment": environment, "cohort": [{"strategy": "co-occurrence"}]}
        return [agentlex.predict(scenario, {"decay": decay})["predicted"] for decay in (1.0, 0.8)]

    (counted, decayed), (shuffled_counted, shuffled_decayed) = map(
        predict_accuracy, ["recorded", "shuffled"]
    )
    np.testing.assert_allclose(counted, shuffled_counted)
    assert not np.allclose(decayed, shuffled_decayed)


@given(st.integers(1, 3), st.integers(0, 2), st.integers(1, 2), st.integers(0, 1000))
def test_design_has_requested_frequencies_sizes_and_pools(word_count, extra, pools, seed):
    condition = Design(
        words=12,
        words_per_trial=word_count,
        objects_per_trial=word_count + extra,
        frequency=[3, 6],
        pools=pools,
        choices=4,
        seed=seed,
    ).generate()
    counts = Counter(word for trial in condition.trials for word in trial.words)
    assert counts == {f"w{number}": 3 if number <= 6 else 6 for number in range(1, 13)}
    for words, objects in condition.trials:
        assert (len(set(words)), len(set(objects))) == (word_count, word_count + extra)
        assert {f"o{word[1:]}" for word in words} <= set(objects)
        assert pools == 1 or len({int(name[1:]) <= 6 for name in objects}) == 1
    assert all(item.object in item.choices for item in condition.items)
    assert {len(set(item.choices)) for item in condition.items} == {4}


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({}, "either a path or designs"),
        ({"designs": [{"words": 5, "frequency": 3}]}, "designs.0.frequency.*whole trials"),
        ({"designs": [{}, {}]}, "designs.1.label"),
        ({"designs": [{"wrods": 6}]}, "Did you mean 'words'"),
        ({"designs": [{}], "conditions": ["4x5"]}, "Did you mean '4x4'"),
    ],
)
def test_invalid_options_are_refused(environment, message):
    cohorts = [{"strategy": "co-occurrence"}]
    with pytest.raises(agentlex.InputError, match=message):
        agentlex.predict({"environment": {"kind": "experiment", **environment}, "cohort": cohorts})


def test_weights_above_one_are_refused_as_probabilities():
    cohorts = [{"strategy": "co-occurrence", "environment": {"choice": "weight"}}]
    with pytest.raises(agentlex.InputError, match="takes weights for probabilities"):
        agentlex.predict("classic-designs", overrides={"cohort": cohorts})


def test_run_summary_reports_sse_against_human_accuracy(cli):
    items = (Item("a", "X", 2, (), 0.9), Item("b", "Y", 2, (), 0.2))
    scenario = write_scenario([Condition("only", TRIALS, items)], {"strategy": "co-occurrence"})
    Path("study.toml").write_text(tomli_w.dumps(scenario))
    assert re.search(r"co-occurrence +2 +0\.25", cli("run", "study.toml")[1])
