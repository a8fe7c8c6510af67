"""The page's numbers and settings, without a browser."""

import re
import sys
import tomllib
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import agentlex
from agentlex.core.parameters import Parameter
from agentlex.errors import InputError
from agentlex.live import settings
from agentlex.live.fields import build_field, format_value, parse_value
from agentlex.live.panels import learners, populations, scores
from agentlex.live.run import LiveRun
from agentlex.simulation.agents import LearnerAgent


@pytest.fixture(scope="module")
def load(study_directory):
    def load_scenario(name, overrides=None):
        path = study_directory / f"{name}.toml"
        return agentlex.load_scenario(path, overrides, [study_directory / "plugins"])

    yield load_scenario
    sys.modules.pop("live_plugin", None)


def list_settings(scenario, index=0):
    sections = settings.iter_sections(scenario, scenario.cohorts[index])
    found = (each for section in sections for each in section.settings)
    return {".".join(map(str, (*each.keys, each.parameter.name))): each for each in found}


def change(scenario, key, text, index=0):
    setting = list_settings(scenario, index)[key]
    value = parse_value(text, setting.parameter.type)
    return settings.apply_setting(scenario, scenario.cohorts[index], setting, value)


def build_meaning_panel(agent, words):
    if isinstance(agent, LearnerAgent):
        return learners.build_meaning_panel(agent, words)
    return populations.build_member_panel(agent, 0, words)


def build_agent_panels(agent):
    build_meaning_panel(agent, [])
    if not isinstance(agent, LearnerAgent):
        return
    learners.build_scene_panel(agent)
    if explanation := learners.explain_latest_episode(agent):
        explanation.build_lattice(0, 16)


def assert_same_curves(run, results):
    for cohort in run.cohorts:
        for number in range(cohort.learners):
            table = results.table("curves", cohort=cohort.name, learner=number)
            expected = sorted(zip(table["time"], table["measure"], table["value"], strict=True))
            curve = run.get_agent(cohort, number).curve
            assert expected
            assert sorted((row["time"], row["measure"], row["value"]) for row in curve) == expected


@pytest.mark.parametrize("name", ["plugin", "episodes", "experiment", "population", "chain"])
def test_viewed_and_replayed_learners_have_the_scores_of_run(load, name, tmp_path):
    scenario = load(name, {"measure_every": 20} if name == "episodes" else None)
    run = LiveRun(scenario, scenario.cohorts, 1)
    while run.running:
        for cohort in run.cohorts:
            for number in {0, cohort.learners - 1}:
                build_agent_panels(run.get_agent(cohort, number))
        run.step()
    assert not run.error
    assert_same_curves(run, agentlex.run(scenario, tmp_path, jobs=1))


def test_a_saved_scenario_repeats_the_page_and_replaces_no_file(load, study_directory, tmp_path):
    scenario = load("plugin", {"seed": 7, "sweep.environment.limit": [6, 9]})
    scenario = change(change(scenario, "params.rate", "0.01"), "learners", "2")
    (users_file := study_directory / "plugin-live-1.toml").write_text("mine")
    path = settings.save_scenario(scenario)
    assert (path.name, users_file.read_text()) == ("plugin-live-2.toml", "mine")
    saved = tomllib.loads(path.read_text("utf-8"))
    assert (saved["seed"], saved["sweep"]) == (7, {"environment": {"limit": [6, 9]}})
    assert saved["cohort"][0]["params"] == {"rate": 0.01}
    run = LiveRun(scenario, scenario.cohorts, 5)
    while run.running:
        run.step()
    assert_same_curves(run, agentlex.run(path, tmp_path, plugins=scenario.plugin_paths, jobs=1))


def test_an_experiment_is_scored_by_condition_as_in_the_results(load, tmp_path):
    scenario = load("experiment")
    run = LiveRun(scenario, scenario.cohorts, 2)
    while run.running:
        run.step()
    items = agentlex.run(scenario, tmp_path, jobs=1).table("items", learner=1)
    expected = items.groupby("condition", observed=True)["predicted"].mean().to_dict()
    shown = scores._read_scores(run.get_agent(scenario.cohorts[0], 1), "accuracy", ["condition"])
    assert len(shown) == 2 and shown == pytest.approx(expected)


def test_a_large_cohort_creates_only_the_learners_shown(load):
    scenario = load("plugin", {"cohort.learners": 1_000_000})
    run = LiveRun(scenario, scenario.cohorts, 3)
    run.step()
    assert scores.build_score_panel(run).rows[-1][1:] == ["3 of 1,000,000"] * 2
    assert run.get_agent(scenario.cohorts[0], 999_999).time == 3


def test_an_environment_key_is_changed_where_the_scenario_has_it(load):
    scenario = load("plugin", {"cohort.drawn.environment.limit": 6})
    for index, expected in enumerate([[9, 6], [12, 9]]):
        changed = change(scenario, "environment.limit", "9", index)
        assert [each.environment.limit for each in changed.cohorts] == expected
    assert change(scenario, "environment.limit", "", 1).cohorts[1].environment.limit == 12


def test_a_nested_environment_has_settings(load):
    changed = change(load("chain"), "environment.source.objects", "4")
    assert changed.cohorts[0].environment.nested["source"].objects == 4


@pytest.mark.parametrize("owner", ["phase", "cohort.0.phase"])
def test_a_key_that_a_phase_overrides_has_a_setting(load, owner):
    phases = [{}, {"environment": {"limit": 3}, "params": {"rate": 0.2}}]
    scenario = change(load("plugin", {owner: phases}), "phase.1.environment.limit", "6")
    scenario = change(scenario, "phase.1.params.rate", "0.3")
    for cohort in scenario.cohorts if owner == "phase" else scenario.cohorts[:1]:
        assert [phase.environment.limit for phase in cohort.phases] == [12, 6]
        assert cohort.phases[1].keys.params == {"rate": 0.3}


@pytest.mark.parametrize("name", ["plugin", "chain"])
def test_an_unknown_word_leaves_the_other_meanings(load, name):
    scenario = load(name)
    run = LiveRun(scenario, scenario.cohorts, 1)
    run.step()
    agent = run.get_agent(scenario.cohorts[0], 0)
    default = build_meaning_panel(agent, [])
    known = dict(zip(default.headings, default.rows[0], strict=True))
    panel = build_meaning_panel(agent, ["zebra", known["Word"]])
    unknown, meaning = (row[panel.headings.index("Meaning")] for row in panel.rows)
    assert "never heard 'zebra'" in unknown and meaning == known["Meaning"]


def test_other_groups_divide_the_remaining_share(load):
    changed = change(load("population"), "group.0.share", "0.5")
    assert [group.size for group in changed.cohorts[0].groups] == [6, 6]


def test_a_swept_key_shows_its_value_and_is_locked(load):
    found = list_settings(load("plugin", {"sweep.environment.limit": [6, 9]}), 1)
    assert {key: each.value for key, each in found.items() if each.is_swept} == {
        "environment.limit": 9
    }


def test_a_cohort_of_a_wildcard_gets_a_table_of_its_own(load):
    changed = change(load("plugin", {"cohort": [{"strategy": "user:*"}]}), "params.rate", "0.25")
    assert [(each.name, each.params["rate"]) for each in changed.cohorts] == [("tally", 0.25)]


@pytest.mark.parametrize("text", ["2", "fast", "nan", "0,5", "[1", "{ low = 1 }"])
def test_a_bad_value_gets_one_message_that_names_its_key(load, text):
    scenario = load("plugin", {"sweep.environment.limit": [6, 9]})
    with pytest.raises(InputError, match=r"\Acohort\.<u>.*\.params\.rate.*\Z"):
        change(scenario, "params.rate", text)


def test_a_plugins_exception_stops_the_run_with_its_location(load):
    scenario = load("plugin", {"cohort.drawn.params.fault": "raise"})
    run = LiveRun(scenario, scenario.cohorts, 2)
    run.step()
    expected = r"Learner 0 of drawn failed: ValueError: a <b>fault</b> \(live_plugin.py, line \d+\)"
    assert not run.running and re.fullmatch(expected, run.error)


def test_a_word_keeps_its_colour_while_it_leads():
    layout = populations._Layout(None, None)
    layout.update_words([*"abcdef"])
    layout.update_words([*"fgdcba"])
    assert layout.words == [*"abcdgf"]


SCALARS = st.booleans() | st.integers(-(10**9), 10**9) | st.floats(-1e9, 1e9)
TEXTS = st.sampled_from(["true", "1e3", "[1]"]) | st.text("a1 =#{\"'\\\n猫😀", max_size=5)


@given(SCALARS | TEXTS | st.dictionaries(TEXTS, st.lists(SCALARS | TEXTS, max_size=2), max_size=2))
def test_a_fields_text_is_read_back_as_its_value(value):
    assert parse_value(format_value(value)) == value


def test_a_parameters_type_chooses_its_widget():
    def build(kind, value, **bounds):
        return build_field(Parameter(value, "", type=kind, **bounds), value)

    assert build(bool, True).is_checkbox
    assert build(Literal["a", "b"] | None, None).options == ["a", "b", ""]
    assert build(int, 3, low=1, high=9).slider["step_count"] == 8
    assert build(float, 0.1, low=0.01, high=1, log=True).slider["is_log"]
    assert not build(float, 0.1, low=0).slider
    assert not build(float, {"distribution": "uniform"}, low=0, high=1).slider
    assert parse_value("2017", str | None) == "2017"
