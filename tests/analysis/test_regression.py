from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.sandwich_covariance import cov_cluster

import agentlex
from agentlex.analysis.formulas import parse_formula
from agentlex.analysis.learner_table import LearnerTable
from agentlex.analysis.regression import fit_regression
from agentlex.analysis.sensitivity import CONTROL

UNIFORM = {"distribution": "uniform", "low": 0.7, "high": 1.0}
LAPSE = {"distribution": "uniform", "low": 0.0, "high": 1.0}
SCORE = "average_precision"


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """The lapse affects no measure here, so its true effect is zero."""
    cohort = {"strategy": "co-occurrence", "learners": 100, "params": {"decay": UNIFORM}}
    scenario = {
        "measures": [SCORE],
        "measure_every": 10,
        "environment": {"kind": "speech", "words": 1000, "limit": 40},
        "sweep": {"environment.distractors": [0, 2]},
        "cohort": [cohort | {"response": {"lapse": LAPSE}}],
    }
    return agentlex.run(scenario, tmp_path_factory.mktemp("dose"), jobs=1)


@pytest.fixture(scope="module")
def rows(results):
    scores = results.final_scores().merge(results.learners, on=["cohort", "learner"])
    return scores.assign(distractors=scores["environment.distractors"])


def test_a_regression_agrees_with_a_jackknife_by_hand(results, rows):
    decay, distractors = rows["params.decay"], rows["distractors"]
    design, scores = np.c_[np.ones(200), decay, distractors, decay * distractors], rows["value"]
    estimates = np.linalg.lstsq(design, scores)[0]
    kept = (rows["learner"] != number for number in range(100))
    shifts = np.array([np.linalg.lstsq(design[own], scores[own])[0] - estimates for own in kept])
    margins = stats.t.ppf(0.975, 99) * np.sqrt(0.99 * np.square(shifts).sum(axis=0))
    found = agentlex.regress(results, f"{SCORE} ~ params.decay * environment.distractors")
    assert found["term"][3] == "params.decay:environment.distractors"
    assert found["estimate"].tolist() == pytest.approx(estimates)
    assert found["high"].tolist() == pytest.approx(estimates + margins)


def test_unequal_clusters_agree_with_the_jackknife_of_statsmodels(results):
    table = LearnerTable.read(results)
    clusters = np.random.default_rng(0).integers(40, size=200)
    vars(table)["clusters"] = pd.Series(clusters, table.settings.index)
    formula = parse_formula(f"{SCORE} ~ params.decay + environment.distractors")
    design = np.c_[np.ones(200), table.settings[["params.decay", "environment.distractors"]]]
    fitted = OLS(table.read_column(formula.outcome)[0].to_numpy(), design).fit()
    codes = np.unique(clusters, return_inverse=True)[1]
    errors = np.sqrt(cov_cluster(fitted, codes, crv_type="cluster-crv3").diagonal())
    expected = fitted.params + errors * stats.t.ppf(0.975, codes.max())
    assert fit_regression(table, formula)["high"].tolist() == pytest.approx(expected)


def test_a_swept_factor_gives_the_paired_t_test(results, rows):
    test = stats.ttest_rel(*(rows["value"][rows["distractors"] == n] for n in (2, 0)))
    found = agentlex.regress(results, f"{SCORE} ~ C(environment.distractors)").iloc[1]
    assert found["term"] == "environment.distractors[2]"
    assert (found["low"], found["high"]) == pytest.approx(tuple(test.confidence_interval()))
    assert found["p"] == pytest.approx(test.pvalue)


def test_the_lowest_number_is_a_factors_reference(results):
    table = LearnerTable.read(results)
    table.settings["dose"] = np.resize([1_000_002, 1_000_001], len(table.settings))
    terms = fit_regression(table, parse_formula(f"{SCORE} ~ C(dose)"))["term"]
    assert terms.tolist() == ["(intercept)", "dose[1000002]"]


def test_a_number_that_some_cohorts_schedule_is_a_factor_only_on_request(results):
    table = LearnerTable.read(results)
    table.settings["dose"] = np.resize(np.array([0.5, 0.9, "schedule"], object), 200)
    with pytest.raises(agentlex.InputError, match="a number for only some learners"):
        fit_regression(table, parse_formula(f"{SCORE} ~ dose"))
    assert len(fit_regression(table, parse_formula(f"{SCORE} ~ C(dose)"))) == 3


def test_censored_times_count_as_the_limit(results):
    curves = results.curves
    criterion = round(curves["value"].quantile(0.7), 3)
    keys = [curves["cohort"], curves["learner"]]
    times = curves["time"].where(curves["value"] >= criterion).groupby(keys).min()
    found = agentlex.regress(results, f"time_to({SCORE}, {criterion}) ~ 1").iloc[0]
    assert found["estimate"] == pytest.approx(times.fillna(40).mean())
    assert f"{times.isna().sum()} of 200 times are censored" in found["note"]


def test_null_effects_have_about_five_percent_false_positives(results):
    table, rng = LearnerTable.read(results), np.random.default_rng(0)
    formula = parse_formula(f"{SCORE} ~ response.lapse * center(environment.distractors)")
    scores, p_values = table.read_column(formula.outcome)[0], []
    for _ in range(1000):
        is_sampled = table.clusters.isin(rng.choice(100, 15, replace=False))
        sample = replace(table)
        # Fresh draws, as one pool's chance correlation would be shared by all its samples.
        settings = table.settings.assign(**{"response.lapse": rng.random(200)})
        vars(sample).update(settings=settings[is_sampled], clusters=table.clusters[is_sampled])
        vars(sample)["_read_scores"] = lambda *_, own=scores[is_sampled]: (own, "")
        p_values.append(fit_regression(sample, formula)["p"][[1, 3]])
    assert np.mean(np.array(p_values) < 0.05, axis=0) == pytest.approx([0.05, 0.05], abs=0.02)


def test_deterministic_cohorts_get_no_interval(tmp_path):
    scenario = {
        "environment": {"kind": "experiment", "designs": [{"words": 8, "choices": 3}]},
        "sweep": {"params.decay": [0.5, 0.7, 0.9]},
        "cohort": [{"strategy": "co-occurrence", "learners": 5}],
    }
    found = agentlex.regress(agentlex.run(scenario, tmp_path, jobs=1), "accuracy ~ params.decay")
    assert found["p"].isna().all()
    assert "every cohort is deterministic" in found["note"][0]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("~ __import__('os')", "at character 1: expected a name"),
        (f"{SCORE} ~ __import__(os)", "no function '__import__'"),
        (f"{SCORE} ~ decay", "no column 'decay'.*params.decay"),
        (f"{SCORE} ~ environment.limit", "is 40.0 for every learner"),
        (f"{SCORE} ~ params.decay + center(params.decay)", "cannot be estimated"),
        (f"{SCORE} ~ log(environment.distractors)", "as low as 0"),
        ("cohort ~ params.decay", "is not a number"),
        ("a ~ " + "*".join("bcdefghij"), "over 128 terms"),
        ("a ~ " + "(" * 400, "over 20 deep"),
    ],
)
def test_a_bad_formula_is_refused(results, formula, message):
    with pytest.raises(agentlex.InputError, match=message):
        agentlex.regress(results, formula)


@given(st.text("ab1 ~+*:(),`.-e'", max_size=14))
def test_any_text_is_parsed_or_refused(text):
    try:
        formula = parse_formula(f"y ~ {text}")
    except agentlex.InputError as error:
        assert "formula" in str(error)
    else:
        assert all(variable.name in text for term in formula.terms for variable in term)


def test_sensitivity_agrees_with_the_variance_between_levels(results, rows):
    shares = agentlex.analyze_sensitivity(results).set_index("key")["share"]
    between = rows.groupby("distractors")["value"].mean().var(ddof=0) / rows["value"].var(ddof=0)
    assert shares["environment.distractors"] == pytest.approx(between, abs=0.1)
    assert shares[["response.lapse", "(random control)"]].max() < 0.08


def test_a_draw_shared_across_a_sweep_is_not_credited_with_the_learners_noise(tmp_path):
    cohort = {"strategy": "co-occurrence", "learners": 100, "response": {"lapse": LAPSE}}
    scenario = {
        "measures": [SCORE],
        "measure_every": 5,
        "share_draws": True,
        "environment": {"kind": "speech", "words": 1000, "limit": 5},
        "sweep": {"params.decay": [0.98, 0.99, 1.0]},
        "cohort": [cohort],
    }
    found = agentlex.analyze_sensitivity(agentlex.run(scenario, tmp_path / "all", jobs=1))
    found = found.set_index("key")
    assert found["n"].to_dict() == {"response.lapse": 100, CONTROL: 100, "params.decay": 300}
    assert found["low"]["response.lapse"] == 0
    few = agentlex.run(scenario, tmp_path / "few", overrides={"cohort.learners": 34}, jobs=1)
    with pytest.raises(agentlex.InputError, match="has 34 learners, and this needs 100"):
        agentlex.analyze_sensitivity(few)


def test_the_required_size_has_the_power_in_simulation(results):
    (plan,) = agentlex.estimate_power(results, difference=0.02).itertuples()
    draws = np.random.default_rng(0).normal(0.02, plan.sd, (4000, plan.required))
    assert np.mean(stats.ttest_1samp(draws, 0, axis=1).pvalue < 0.05) == pytest.approx(
        0.8, abs=0.04
    )
    assert (plan.pairing, plan.cautious >= plan.required) == ("seed", True)


def test_the_command_writes_csv(results, cli, tmp_path):
    _, printed, _ = cli("regress", results.directory, f"{SCORE} ~ params.decay", "--format", "csv")
    (tmp_path / "terms.csv").write_text(printed)
    assert list(pd.read_csv(tmp_path / "terms.csv"))[:6] == [
        "term",
        "estimate",
        "low",
        "high",
        "p",
        "unit",
    ]
