import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tomli_w
from scipy import stats

import agentlex
from agentlex.fitting.means.folds import assign_folds, group_related_conditions
from agentlex.fitting.means.problem import MeansProblem
from agentlex.fitting.means.scores import HumanData
from agentlex.fitting.tables import estimate_total

NO_LAPSE = {"response": {"lapse": 0.0}}
CO_OCCURRENCE = {"strategy": "co-occurrence"} | NO_LAPSE


def get_fitted_values(results, fold=0):
    rows = results.table("parameters").query("fold == @fold")
    return dict(zip(rows["parameter"], rows["value"], strict=True))


@pytest.fixture
def noisy(simulate):
    return simulate("co-occurrence", {"decay": 0.85}, people=30)


@pytest.mark.parametrize("objective", ["sse", "likelihood"])
def test_known_parameters_are_recovered(simulate, study, objective):
    truth = {"attention": 0.3, "uncertainty_weight": 2.0, "decay": 0.93}
    conditions = simulate("uncertainty-familiarity", truth, response={"lapse": 0.2})
    scenario = study(conditions, {"strategy": "uncertainty-familiarity"})
    results = agentlex.fit(scenario, objective=objective, starts=1, jobs=1)
    assert get_fitted_values(results) == pytest.approx(truth | {"response.lapse": 0.2}, rel=0.01)


def test_a_stochastic_strategy_is_recovered_and_scored_on_fresh_learners(simulate, study):
    truth = {"recall": 0.35, "confirmed_recall": 0.8}
    # The two recalls trade off unless some words are heard twice and others very often.
    designs = [{"words": 24, "words_per_trial": size, "frequency": [2, 3, 16]} for size in (2, 4)]
    conditions = simulate("propose-but-verify", truth, learners=2000, designs=designs)
    results = agentlex.fit(
        study(conditions, {"strategy": "propose-but-verify"} | NO_LAPSE), starts=1, jobs=1
    )
    assert get_fitted_values(results) == pytest.approx(truth, abs=0.07)
    fit, items = results.table("fits").iloc[0], results.table("items")
    assert fit["learners"] == 500
    assert fit["sse"] == pytest.approx(((items["predicted"] - items["human"]) ** 2).sum())
    searched = json.loads((results.directory / ".fit" / "search-0-0-0.json").read_text())
    assert searched["loss"] != pytest.approx(fit["sse"], rel=1e-3)
    expected_noise = (items["human"] * (1 - items["human"])).sum() / 500
    assert fit["simulation_noise_sse"] == pytest.approx(expected_noise, rel=0.5)


@pytest.mark.parametrize(
    "cohort", [CO_OCCURRENCE, {"strategy": "guess-and-test", "learners": 10, "fit": ["storage"]}]
)
def test_no_held_out_condition_influences_its_fold(noisy, study, cohort):
    before = agentlex.fit(study(noisy, cohort), folds=3, starts=1, jobs=1)
    held_out = before.table("held_out")
    labels = set(held_out.query("fold == 2")["condition"])
    changed = [
        replace(
            each,
            trials=each.trials[::-1],
            items=tuple(item._replace(human=0.01, participants=999) for item in each.items),
        )
        if each.label in labels
        else each
        for each in noisy
    ]
    after = agentlex.fit(study(changed, cohort, directory="changed"), folds=3, starts=1, jobs=1)
    assert get_fitted_values(after, 2) == get_fitted_values(before, 2)
    assert all(
        get_fitted_values(after, fold) != get_fitted_values(before, fold) for fold in (0, 1, 3)
    )

    own = agentlex.predict(study(noisy, cohort), get_fitted_values(before, 2))
    expected = own[own["condition"].isin(labels)]["predicted"].tolist()
    assert held_out.query("fold == 2")["predicted"].tolist() == pytest.approx(expected)
    errors = (held_out["predicted"] - held_out["human"]) ** 2
    assert before.table("fits")["held_out_sse"].item() == pytest.approx(errors.sum())


def test_a_scenarios_own_values_do_not_reach_a_search(noisy, study):
    cohorts = [
        CO_OCCURRENCE | {"name": str(decay), "params": {"decay": decay}, "fit": ["decay"]}
        for decay in (0.2, 0.85)
    ]
    fitted = agentlex.fit(study(noisy, *cohorts), starts=1, jobs=1).table("parameters")
    assert fitted["value"].nunique() == 1


def test_conditions_with_one_training_order_share_a_fold(noisy):
    renamed = tuple(
        trial._replace(words=tuple(f"new-{word}" for word in trial.words[::-1]))
        for trial in noisy[0].trials
    )
    mistyped = replace(noisy[0], label="typo", trials=(renamed[0], *noisy[0].trials[1:]))
    conditions = [*noisy, replace(noisy[0], label="duplicate", trials=renamed), mistyped]
    for seed in range(10):
        (folds,) = assign_folds(group_related_conditions(conditions), 3, seed)
        assert folds[0] == folds[-1] == folds[-2]
        assert np.bincount(folds[:-2]).tolist() == [0, 2, 2, 2]
        assert (
            assign_folds(group_related_conditions(conditions[::-1]), 3, seed) == folds[::-1]
        ).all()


def test_scores_agree_with_scipy():
    rng = np.random.default_rng(0)
    predicted, baseline = rng.uniform(0.1, 0.9, (2, 24))
    counts = rng.integers(5, 40, 24)
    right = rng.binomial(counts, predicted)
    people = HumanData(right / counts, counts.astype(float))
    binomial = stats.binom.logpmf(right, counts, predicted).sum()
    assert people.compute_criteria(predicted, 2, "likelihood") == pytest.approx(
        {
            "log_likelihood": binomial,
            "aic": 4 - 2 * binomial,
            "bic": 2 * math.log(counts.sum()) - 2 * binomial,
        }
    )
    errors = people.accuracy - predicted
    normal = stats.norm.logpdf(errors, scale=np.sqrt(np.mean(errors**2))).sum()
    assert people.compute_criteria(predicted, 2, "sse")["aic"] == pytest.approx(6 - 2 * normal)
    assert people.compute_correlation(predicted) == pytest.approx(
        stats.pearsonr(predicted, people.accuracy)[0]
    )
    by_group = [
        ((each - people.accuracy) ** 2).reshape(6, 4).sum(1) for each in (predicted, baseline)
    ]
    interval = 6 * np.array(stats.ttest_rel(*by_group).confidence_interval())
    assert estimate_total(by_group[0] - by_group[1])[1:] == pytest.approx(interval)


def test_set_parameters_are_held_and_bounds_are_reported(noisy, study, cli):
    scenario = study(
        noisy,
        CO_OCCURRENCE | {"name": "held", "params": {"decay": 0.5}},
        CO_OCCURRENCE | {"name": "narrow", "fit": {"decay": [0.95, 1]}},
    )
    Path("study.toml").write_text(tomli_w.dumps(scenario))
    status, printed, _ = cli("fit", "study.toml", "--out", "out", "--folds", 2, "--jobs", 1)
    assert status == 0
    assert "decay = 0.95 (on a bound)" in printed
    fits = agentlex.Results("out").table("fits")
    assert fits["free_parameters"].tolist() == [0, 1]
    assert fits["on_bounds"].tolist() == ["", "decay"]
    assert fits["held_out_sse"][0] == fits["sse"][0]
    assert cli("export", "out", "fits")[1].startswith("cohort,sse,r,held_out_sse,")


def test_the_fitted_scenario_repeats_the_run_and_the_fit(noisy, study, monkeypatch):
    drawn = {"forgetting": {"distribution": "beta", "a": 1.0, "b": 9.0}}
    scenario = study(
        noisy,
        CO_OCCURRENCE | {"sweep": {"environment": {"choice": ["proportional", "strongest"]}}},
        {"strategy": "guess-and-test", "learners": 3, "params": drawn},
    )
    first = agentlex.fit(scenario, Path("deep/out").resolve(), starts=1, jobs=1)
    monkeypatch.chdir("deep")
    assert agentlex.run("out/fitted.toml", jobs=1).table("items").equals(first.table("items"))
    again = agentlex.fit("out/fitted.toml", starts=1, jobs=1)
    assert again.table("parameters").equals(first.table("parameters"))


def test_a_stopped_fit_resumes_with_only_its_missing_searches(noisy, study, monkeypatch):
    scenario, done = study(noisy, CO_OCCURRENCE), []
    uninterrupted = agentlex.fit(scenario, "uninterrupted", folds=2, jobs=1)

    run_search = MeansProblem.run_search

    def interrupt_fourth_search(problem, task, earlier, tick):
        done.append(task)
        if len(done) == 4:
            raise KeyboardInterrupt
        return run_search(problem, task, earlier, tick)

    monkeypatch.setattr(MeansProblem, "run_search", interrupt_fourth_search)
    with pytest.raises(KeyboardInterrupt):
        agentlex.fit(scenario, folds=2, jobs=1)
    resumed = agentlex.fit(scenario, folds=2, jobs=1)
    assert (len(done), len(set(done))) == (15, 14)
    assert all(
        resumed.table(name).equals(uninterrupted.table(name)) for name in uninterrupted.tables
    )
    with pytest.raises(agentlex.InputError, match="it had other --folds"):
        agentlex.fit(scenario, "uninterrupted", folds=3)


def test_a_cluster_gives_the_same_fit(noisy, study, assert_same_tables):
    distributed = pytest.importorskip("distributed")
    scenario = study(noisy, CO_OCCURRENCE)
    local = agentlex.fit(scenario, "local", folds=2, jobs=1)
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        remote = agentlex.fit(scenario, "remote", folds=2, scheduler=cluster.scheduler_address)
    assert_same_tables(remote, local)


def test_a_plain_plugin_is_fitted_around_the_values_that_it_refuses(study, simulate):
    class Smoothed(agentlex.Strategy):
        name = "smoothed"
        prior: float = agentlex.parameter(0.1, "Added to each count", low=0, high=2)

        def start(self):
            if self.prior > 1:
                raise agentlex.InputError("too smooth")
            self.scenes = []

        def observe(self, scene):
            self.scenes.append(scene)

        def meaning(self, word):
            seen = [f for scene in self.scenes if word in scene.words for f in scene.features]
            return {f: self.prior + seen.count(f) for f in self.vocabulary.features}

    conditions = simulate(Smoothed, {"prior": 0.7}, designs=[{"words": 6, "words_per_trial": 2}])
    results = agentlex.fit(study(conditions, {"strategy": Smoothed} | NO_LAPSE), starts=1, jobs=1)
    assert get_fitted_values(results) == pytest.approx({"prior": 0.7}, abs=1e-3)


@pytest.mark.parametrize(
    ("cohort", "options", "message"),
    [
        ({}, {"folds": 7}, "Give from 2 to 6 folds"),
        ({}, {"folds": 1}, "Give from 2 to 6 folds"),
        ({}, {"objective": "likelyhood"}, "Did you mean 'likelihood'"),
        ({}, {"starts": 0}, "--starts 0"),
        ({}, {"out": "data"}, "not empty"),
        ({"fit": ["decoy"]}, {}, "fit.decoy: unknown key. Did you mean 'decay'"),
        ({"fit": {"decay": [0.9, 0.5]}}, {}, "lower bound first"),
        ({"fit": {"decay": [0.5, 2]}}, {}, "from 0.1 to 1"),
        ({"fit": {"decay": 0.5}}, {}, "give both bounds"),
        ({"strategy": "uncertainty-familiarity", "fit": ["samples"]}, {}, "only real numbers"),
        ({"environment": {"kind": "speech", "limit": 5}}, {}, "Name a measure"),
    ],
)
def test_a_bad_fit_is_refused_before_anything_is_written(noisy, study, cohort, options, message):
    with pytest.raises(agentlex.InputError, match=message):
        agentlex.fit(study(noisy, CO_OCCURRENCE | cohort), **options)
    assert not Path("results").exists()


def test_missing_human_data_is_skipped_or_named(noisy, study):
    def blank_column(column, conditions):
        return [
            replace(each, items=tuple(i._replace(**{column: math.nan}) for i in each.items))
            for each in conditions
        ]

    partly = study([*blank_column("human", noisy[:2]), *noisy[2:]], CO_OCCURRENCE)
    results = agentlex.fit(partly, folds=4, starts=1, jobs=1)
    assert (len(results.table("items")), len(results.table("held_out"))) == (72, 48)
    with pytest.raises(agentlex.InputError, match="nothing to fit"):
        agentlex.fit(study(blank_column("human", noisy), CO_OCCURRENCE))
    with pytest.raises(agentlex.InputError, match="condition 'c0' lacks some"):
        agentlex.fit(
            study(blank_column("participants", noisy), CO_OCCURRENCE), objective="likelihood"
        )


def test_the_report_draws_held_out_predictions_and_both_lines(noisy, study):
    scenario = study(
        noisy, CO_OCCURRENCE, CO_OCCURRENCE | {"name": "<flat>", "params": {"decay": 0.2}}
    )
    results = agentlex.fit(scenario, folds=2, starts=1, jobs=1)
    report, fit = agentlex.report(results.directory), results.table("fits").iloc[0]
    assert f"held-out SSE of {fit['mean_held_out_sse']:.2f}" in report.finding
    cohorts = report.data["people-ranking"]["mean_held_out_sse"]
    lines = [each.get_xdata() for each in report.figures["people-ranking"].axes[0].lines]
    assert cohorts[0] == pytest.approx(fit["mean_held_out_sse"])
    assert [x[0] for x in lines] == pytest.approx(
        [*results.table("controls")["mean_held_out_sse"], fit["sampling_noise_sse"]]
    )
    items, conditions, *_ = report.figures["people-co-occurrence"].axes[0].lines
    held_out = results.table("held_out", cohort="co-occurrence")
    np.testing.assert_array_equal(items.get_xydata(), held_out[["predicted", "human"]])
    assert len(conditions.get_xdata()) == 6
    assert "<flat>" not in report.path.read_text(encoding="utf-8")


def test_a_parameter_that_the_data_do_not_determine_is_named(noisy, study):
    flat = [
        replace(each, items=tuple(i._replace(choices=()) for i in each.items)) for each in noisy
    ]
    for conditions, expected in ((noisy, ""), (flat, "decay")):
        results = agentlex.fit(study(conditions, CO_OCCURRENCE), starts=4, jobs=1)
        assert results.table("fits")["undetermined"].item() == expected


@pytest.mark.parametrize("name", ["fitted.toml", "fits.parquet", "held_out.parquet"])
def test_a_repeated_fit_never_replaces_an_edited_file(noisy, study, name):
    options = {"scenario": study(noisy, CO_OCCURRENCE), "folds": 2, "starts": 1, "jobs": 1}
    directory = agentlex.fit(**options).directory
    original = (directory / name).read_bytes()
    (directory / "notes.txt").write_text("mine")
    assert agentlex.fit(**options).directory == directory

    (directory / name).write_bytes(original + b"# my edit\n")
    with pytest.raises(agentlex.InputError, match=f"{name} was edited"):
        agentlex.fit(out=directory, **options)
    assert agentlex.fit(**options).directory != directory
    assert (directory / name).read_bytes() == original + b"# my edit\n"

    (directory / name).rename(directory / "moved")
    agentlex.fit(out=directory, **options)
    assert (directory / name).read_bytes() == original
    assert (directory / "notes.txt").read_text() == "mine"


def test_corrected_conditions_with_one_training_order_share_a_fold(real_data):
    conditions = agentlex.load_scenario("human-experiments").cohorts[0].environment.loaded
    labels = [condition.label for condition in conditions]
    orders = dict(zip(labels, group_related_conditions(conditions), strict=True))
    assert (len(orders), len(set(orders.values()))) == (42, 21)
    assert all(orders[str(label)] == orders[str(label + 4)] for label in range(211, 215))
    # Their participants are those of 224 and 223.
    assert not {"orig_3x3", "orig_4x4"} & set(labels)
