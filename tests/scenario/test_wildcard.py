"""A cohort whose strategy is "*" stands for one of every strategy that suits the input."""

import pytest

import agentlex
from agentlex.errors import InputWarning

PLUGINS = """
import agentlex

class Mine(agentlex.Strategy):
    name = "mine"
    def observe(self, scene): pass
    def meaning(self, word): return {}

class Crashing(Mine):
    name = "crashing"
    def observe(self, scene): 1 / 0

class Demanding(Mine):
    name = "demanding"
    size: int = agentlex.parameter(..., "A size")
"""
KEYS = {"environment": {"kind": "naming", "limit": 5}, "names": "disguised"}


def test_unsuitable_strategies_are_left_out_with_a_note(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGINS)
    (tmp_path / "broken.py").write_text(f"{PLUGINS}import nothing_of_that_name")
    cohorts = [{"strategy": "pursuit", "learners": 2}, {"strategy": "*", "learners": 3}]
    with pytest.warns(InputWarning):
        scenario = agentlex.load_scenario(KEYS | {"cohort": cohorts}, plugins=tmp_path)
    sizes = {cohort.name: cohort.learners for cohort in scenario.cohorts}
    assert sizes["pursuit"] == 2 and sizes["mine"] == sizes["co-occurrence"] == 3
    assert not sizes.keys() & {"crashing", "demanding", "category-augmented", "intention-lattice"}
    notes = "\n".join(scenario.notes)
    assert "crashing is left out: it raised ZeroDivisionError" in notes
    assert "demanding is left out: size: a value is required" in notes
    assert "category-augmented needs each word's category" in notes
    assert "broken.py failed to load" in notes


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"params": {"rate": 1}}, "cannot hold for every"),
        ({"measures": ["f"]}, "no measure called"),
    ],
)
def test_a_fault_of_the_scenario_is_still_refused(keys, message):
    with pytest.raises(agentlex.InputError, match=message):
        agentlex.load_scenario(KEYS | {"cohort": [{"strategy": "*", **keys}]})


def test_a_measure_that_suits_no_strategy_is_refused():
    with pytest.raises(agentlex.InputError, match="effects cannot be taken"):
        agentlex.load_scenario(KEYS | {"cohort": [{"strategy": "*", "measures": ["effects"]}]})


def list_cohort_names(plugins, *strategies, **keys):
    cohorts = [{"strategy": each} for each in strategies]
    scenario = agentlex.load_scenario(KEYS | {"cohort": cohorts} | keys, plugins=plugins)
    return [cohort.name for cohort in scenario.cohorts]


def test_the_user_wildcard_leaves_out_built_in_strategies(directory):
    (directory / "mine.py").write_text(PLUGINS.partition("class Crashing")[0])
    assert list_cohort_names(directory, "user:*", "co-occurrence") == ["mine", "co-occurrence"]
    with pytest.warns(InputWarning, match="No strategy of your own was found"):
        assert list_cohort_names([], "user:*", "co-occurrence") == ["co-occurrence"]
    with pytest.raises(agentlex.InputError, match=r"no cohort is left.*--plugins"):
        list_cohort_names([], "user:*")


def test_only_keeps_the_named_cohorts_and_refuses_unsuitable_ones(directory):
    (directory / "mine.py").write_text(PLUGINS)
    sweep = {"environment.noise": [0.0, 0.1]}
    names = list_cohort_names(directory, "*", "pursuit", only=["mine"], sweep=sweep)
    assert names == ["mine (noise=0.0)", "mine (noise=0.1)"]
    for only, message in (
        (["demanding"], "size: a value is required"),
        (["mine", "category-augmented"], "needs each word's category"),
        (["mien"], "Did you mean 'mine'"),
        ([], "only: it is empty"),
    ):
        with pytest.raises(agentlex.InputError, match=message):
            list_cohort_names(directory, "*", only=only)


def test_a_selected_cohort_has_the_scores_of_a_whole_run(scenario, tmp_path):
    whole = agentlex.run(scenario, tmp_path / "whole", jobs=1).final_scores()
    part = agentlex.run(scenario, tmp_path / "part", overrides={"only": ["categories"]}, jobs=1)
    expected = whole.query("cohort == 'categories'")["value"].tolist()
    assert part.final_scores()["value"].tolist() == expected
