"""Statistics reads what plugins declare, and never their names."""

import ast
import importlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import agentlex
from agentlex import kernels
from agentlex.environments.speech import Speech
from agentlex.measures.accuracy import Accuracy
from agentlex.measures.milestones import FirstExposure, VocabularySize


class LabelledSpeech(Speech):
    """Labels its lessons, and declares no factor."""

    name = "labelled-speech"
    label: str = agentlex.parameter("condition", "The label's name")

    def input(self, learner, rng, measure_every):
        lessons = super().input(learner, rng, measure_every).lessons
        labelled = (replace(each, labels={self.label: i // 2}) for i, each in enumerate(lessons))
        return agentlex.Input(labelled, {"participant": f"p{learner % 4}"})


class BlockedSpeech(LabelledSpeech):
    """Declares a factor with a name of its own."""

    name = "blocked-speech"
    factors = ("block",)
    label = "block"


class UnitSpeech(LabelledSpeech):
    """Declares its unit of inference."""

    name = "unit-speech"
    declared_unit: str = agentlex.parameter("replicate", "The unit to declare")

    def describe(self):
        return super().describe() | {"unit": self.declared_unit}


class KnownWords(VocabularySize):
    """Has a time column with a name of its own."""

    name = "known_words"
    word_time_column = "known_at"

    def get_word_columns(self):
        return dict(zip([self.name, "known_at"], super().get_word_columns().values(), strict=True))


class FastMapping(FirstExposure):
    """Inherits the default breakdown."""

    name = "fast_mapping"


class HitRate(Accuracy):
    """Has an item table with names of its own."""

    name = "hit_rate"
    item_table, item_keys, item_column = "probes", ("block", "cue"), "hit"

    def build_tables(self, learner):
        items = super().build_tables(learner)["items"]
        return {
            "probes": {"block": items["condition"], "cue": items["word"], "hit": items["predicted"]}
        }


class MisdeclaredHitRate(HitRate):
    """Declares a column that its table lacks."""

    name = "misdeclared"
    item_column = "score"


PLUGINS = [
    *(LabelledSpeech, BlockedSpeech, UnitSpeech),
    *(KnownWords, FastMapping, HitRate, MisdeclaredHitRate),
]
SPEECH = {"kind": "speech", "words": 1000, "limit": 80}
EXPERIMENT = {"kind": "experiment", "designs": [{"words_per_trial": 3}, {"test_every": 9}]}


@pytest.fixture
def run_pair(tmp_path_factory):
    def run_pair(environment, measures=("acquisition",), learners=1):
        strategies = "co-occurrence", "cross-situational"
        scenario = {
            "measure_every": 20,
            "measures": list(measures),
            "environment": environment,
            "cohort": [{"strategy": name, "learners": learners} for name in strategies],
        }
        return agentlex.run(scenario, tmp_path_factory.mktemp("run"), plugins=PLUGINS, jobs=1)

    return run_pair


def test_a_label_called_condition_keeps_its_area_rows(run_pair):
    plain, labelled = (
        agentlex.compare(run_pair(SPEECH | {"kind": kind}, learners=3))
        for kind in ("speech", "labelled-speech")
    )
    assert "area" in set(labelled["statistic"])
    pd.testing.assert_frame_equal(plain, labelled)


def test_a_declared_factor_gives_the_mean_of_its_conditions_and_no_area(run_pair):
    results = run_pair(SPEECH | {"kind": "blocked-speech"}, learners=3)
    table = agentlex.compare(results)
    expected = results.curves.query("time in (40, 80)").groupby("cohort")["value"].mean()
    assert set(table["statistic"]) == {"final"}
    assert table["baseline_mean"][0] == pytest.approx(expected["co-occurrence"])


@pytest.mark.parametrize(
    ("environment", "learners", "names"),
    [
        (SPEECH, 1, {"vocabulary": "known_words", "first_exposure": "fast_mapping"}),
        (SPEECH, 3, {"vocabulary": "known_words", "first_exposure": "fast_mapping"}),
        (EXPERIMENT, 1, {"accuracy": "hit_rate"}),
    ],
)
def test_a_measure_with_the_same_declarations_gets_the_same_rows(
    run_pair, environment, learners, names
):
    built_in, plugin = (
        agentlex.compare(run_pair(environment, measures, learners))
        for measures in (names, names.values())
    )
    assert built_in["p"].notna().any()
    pd.testing.assert_frame_equal(built_in.assign(measure=built_in["measure"].map(names)), plugin)


def test_a_declared_column_that_is_absent_is_named(run_pair):
    with pytest.raises(agentlex.InputError, match="probes has no column 'score'"):
        agentlex.compare(run_pair(EXPERIMENT, ["misdeclared"]))


@pytest.mark.parametrize(("unit", "count"), [("replicate", 8), ("participant", 4)])
def test_a_declared_unit_is_the_unit_of_inference(run_pair, unit, count):
    results = run_pair(SPEECH | {"kind": "unit-speech", "declared_unit": unit}, learners=8)
    baseline, cohort = results.final_scores()["value"].to_numpy().reshape(2, -1, count).mean(axis=1)
    row = agentlex.compare(results).iloc[0]
    assert (row.unit, row.n) == (unit, count)
    assert row.p_uncorrected == pytest.approx(stats.ttest_rel(cohort, baseline).pvalue)


def test_words_are_never_the_unit_of_a_replicate(run_pair):
    table = agentlex.compare(run_pair(SPEECH | {"kind": "unit-speech"}))
    assert set(table["unit"]) == {"replicate"} and np.isnan(table["p"]).all()


@pytest.mark.parametrize(
    "name", ["best_threshold", "commitments", "cosine", "first_choice", "milestones", "ranking"]
)
def test_built_in_measures_import_only_public_names(name):
    public_names = {*agentlex.__all__, *kernels.__all__}
    type_aliases = {"Columns", "Floats", "Ids", "Ints", "Mask"}
    source = Path(importlib.import_module(f"agentlex.measures.{name}").__file__).read_text("utf-8")
    imported = {
        alias.name
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("agentlex")
        for alias in node.names
        if not node.module.startswith("agentlex.measures")
    }
    assert imported <= public_names | type_aliases
