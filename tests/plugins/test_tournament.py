import pytest

import agentlex
from agentlex.cli import invoke
from agentlex.registry.discovery import Registry

SCENE_STRATEGIES = {
    name: strategy
    for name, strategy in Registry().get_all("strategy").items()
    if strategy.observes is agentlex.Scenes
}


def test_the_tournament_ranks_every_scene_strategy(tmp_path, capsys):
    overrides = ["--set", "cohort.learners=1", "--set", "environment.limit=100"]
    assert invoke(["run", "tournament", "--out", str(tmp_path), "--jobs", "1", *overrides]) == 0
    table, printed = agentlex.rank(tmp_path), capsys.readouterr().out
    assert set(table.index) == SCENE_STRATEGIES.keys()
    ranked = table.drop("intentional")
    assert ranked["mean"].is_monotonic_decreasing
    assert ranked["mean"].tolist() == pytest.approx(ranked.iloc[:, :9].mean(axis=1).tolist())
    assert (table.index[-1], table.iloc[-1, :10].notna().sum()) == ("intentional", 4)
    shown = [line.split()[0] for line in printed.split("\n") if line.strip()]
    assert [name for name in shown if name in table.index][: len(table)] == table.index.tolist()
    table = agentlex.rank(tmp_path, "average_precision")
    easiest, hardest = table["distractors=0, noise=0.0"], table["distractors=3, noise=0.4"]
    assert easiest["cross-situational"] > hardest["cross-situational"] + 0.2
    with pytest.raises(agentlex.InputError, match="Did you mean 'first_choice'"):
        agentlex.rank(tmp_path, "first-choice")


def test_rollins_has_every_strategy_that_needs_no_categories(real_data, tmp_path):
    overrides = {"cohort.learners": 3, "measure_every": 619}
    results = agentlex.run("rollins", tmp_path, overrides=overrides, jobs=1)
    untagged = {name for name, each in SCENE_STRATEGIES.items() if not each.needs_categories}
    assert results.cohorts.keys() == untagged | {"intentional-tuned"}
    assert set(results.learners["time"]) == {619}
    # The figures of docs/studies/tournament.md.
    best = agentlex.rank(results, "best_f_score")["mean"]
    assert best["bayesian-decay"] == pytest.approx(0.486, abs=1e-3)
    assert best["cross-situational"] == pytest.approx(0.252, abs=1e-3)
    chosen = agentlex.rank(results, "f_score")["mean"]
    assert chosen["pursuit"] == pytest.approx(0.36, abs=0.06)
    assert chosen["intentional"] == pytest.approx(0.475, abs=1e-3)
    assert chosen["intentional-tuned"] >= 0.55
