import shlex

import numpy as np
import pytest
from scipy import stats

import agentlex
from agentlex import InputError, load_scenario
from agentlex.scenario.document import apply_override, parse_overrides


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("seed", "sead", ["sead", "seed"]),
        ("seed = 3", 'seed = "three"', ["seed", "whole number"]),
        ("distractors", "distracters", ["environment.distracters", "distractors"]),
        ("noise = 0.1", "noise = 10", ["environment.noise", "from 0 to 1"]),
        ("noise = 0.1", "noise = nan", ["environment.noise"]),
        ("noise = 0.1", "noise = 0,1", ["line 10", "point"]),
        ('"speech"', '"speach"', ["environment.kind", "speech"]),
        ('"cosine"', '"cosin"', ["measures", "cosine"]),
        ('"cosine"', '"acquisition"', ["measures", "twice"]),
        ('"cross-situational"', '"cross_situational"', ["base.strategy", "cross-situational"]),
        ('"cross-situational"', '"intention-lattice"', ["base.strategy", "episodes"]),
        ('name = "categories"', 'name = "base"', ["cohort.base.name", "its own"]),
        ("learners = 3", "learners = 0", ["cohort.base.learners"]),
        ("learners = 3", "learners = true", ["cohort.base.learners"]),
        ("learners = 3", "params = { smothing = 1 }", ["base.params.smothing", "smoothing"]),
        ("learners = 3", "sweep = {}", ["base.sweep", "empty"]),
        ("learners = 3", "sweep.params.alpha = []", ["sweep.params.alpha", "list of values"]),
        ("learners = 3", "sweep.params.alpha = [1, -1]", ["params.alpha"]),
        ("learners = 3", "sweep.alpha = [1]", ["sweep.alpha", "params."]),
        ("learners = 3", 'params.alpha = { distribution = "norml" }', ["distribution", "normal"]),
        (
            "learners = 3",
            'params.alpha = { distribution = "uniform", low = -1, high = 1 }',
            ["params.alpha.low"],
        ),
        ("seed = 3", "seed = " + "[" * 5000, ["TOML"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_error_names_the_file_the_key_and_a_fix(scenario, cli, old, new, expected):
    scenario.write_text(scenario.read_text().replace(old, new, 1))
    status, _, message = cli("run", scenario)
    assert status == 2
    assert all(part in message for part in [scenario.name, *expected]), message
    assert not (scenario.parent / "results").exists()


def test_several_errors_are_reported_together(scenario):
    overrides = {"cohort.base.strategy": "nothing", "cohort.categories.params.alpha": -1}
    with pytest.raises(InputError, match=r"(?s)base\.strategy.*categories\.params\.alpha"):
        load_scenario(scenario, overrides)


def test_an_error_in_the_shared_environment_is_reported_once(scenario):
    overrides = {"environment.nois": 1, "cohort.base.environment.limit": 5}
    with pytest.raises(InputError) as raised:
        load_scenario(scenario, overrides)
    assert str(raised.value).count("\n") == 0
    assert f"{scenario}: environment.nois" in str(raised.value)


def test_an_unknown_scenario_gets_a_suggestion(cli):
    status, _, message = cli("run", "categorys")
    assert (status, "categories" in message) == (2, True)


def test_set_applies_to_one_cohort_or_all(scenario, cli):
    settings = ["cohort.learners=1", "cohort.base.params.alpha=2", "environment.limit=10"]
    assert cli("run", scenario, *(f"--set={setting}" for setting in settings))[0] == 0
    cohorts = agentlex.Results("results/study").manifest["scenario"]["cohort"]
    assert [(c["learners"], c["params"]["alpha"], c["environment"]["limit"]) for c in cohorts] == [
        (1, 2, 10),
        (1, 0, 10),
    ]


@pytest.mark.parametrize(
    ("sweep", "key"),
    [
        ("sweep.environment.noise", "environment.noise"),
        ("sweep.environment.noise", "cohort.base.environment.noise"),
        ("cohort.base.sweep.params.alpha", "cohort.base.params.alpha"),
    ],
)
def test_set_refuses_a_key_that_a_sweep_would_replace(scenario, sweep, key):
    with pytest.raises(agentlex.InputError) as raised:
        load_scenario(scenario, {sweep: [0, 0.5], key: 0.3})
    assert f"--set '{sweep}=[0.3]'" in str(raised.value)


def test_the_resolved_scenario_loads_as_itself(scenario):
    drawn = {"distribution": "beta", "a": 2, "b": 3}
    overrides = {"sweep.environment.noise": [0, 0.5], "cohort.base.params.epsilon": drawn}
    described = load_scenario(scenario, overrides).describe()
    assert load_scenario(described).describe() == described


def test_sweeps_expand_into_every_combination(scenario):
    overrides = {"sweep.environment.noise": [0, 0.5], "cohort.base.sweep.params.alpha": [1, 2]}
    cohorts = load_scenario(scenario, overrides).cohorts
    assert [(c.family, c.environment.noise, c.params["alpha"]) for c in cohorts] == [
        ("base", 0, 1),
        ("base", 0, 2),
        ("base", 0.5, 1),
        ("base", 0.5, 2),
        ("categories", 0, 0),
        ("categories", 0.5, 0),
    ]
    assert cohorts[1].name == "base (noise=0, alpha=2)"


def test_a_cohort_can_have_less_input(scenario):
    results = agentlex.run(scenario, overrides={"cohort.base.environment.limit": 50}, jobs=1)
    assert results.learners["time"].tolist() == [50] * 3 + [120] * 3


@pytest.mark.parametrize(
    ("drawn", "expected"),
    [
        ({"distribution": "uniform", "low": 0.2, "high": 0.6}, stats.uniform(0.2, 0.4)),
        ({"distribution": "log-uniform", "low": 0.001, "high": 1}, stats.loguniform(0.001, 1)),
        ({"distribution": "beta", "a": 2, "b": 5}, stats.beta(2, 5)),
        ({"distribution": "normal", "mean": 0.1, "sd": 0.3}, stats.truncnorm(-1 / 3, 3, 0.1, 0.3)),
    ],
)
def test_draws_follow_their_distribution(scenario, drawn, expected):
    loaded = load_scenario(scenario, {"cohort.base.params.epsilon": drawn})
    draws = [
        loaded.draw_parameters(loaded.cohorts[0], learner)["epsilon"] for learner in range(1000)
    ]
    assert stats.kstest(draws, expected.cdf).pvalue > 0.001


def test_draws_are_stored_and_are_what_the_learner_used(scenario):
    drawn = {"distribution": "choice", "values": [0.01, 0.1, 0.5, 1]}
    results = agentlex.run(scenario, overrides={"cohort.base.params.epsilon": drawn}, jobs=1)
    stored = results.learners["params.epsilon"]
    assert stored[:3].tolist() == [results.replay("base", n).strategy.epsilon for n in range(3)]
    assert np.isnan(stored[3:]).all()


@pytest.mark.parametrize("value", ["hidden", "it's", True, 0.5, {"distribution": "uniform"}])
def test_the_suggested_override_for_a_swept_key_parses(value):
    document = {"sweep": {"params.x": [1, 2]}}
    with pytest.raises(InputError) as raised:
        apply_override(document, "params.x", value, [])
    suggestion = shlex.split(str(raised.value).partition("Use --set ")[2].removesuffix("."))
    assert parse_overrides(suggestion) == {"sweep.params.x": [value]}
