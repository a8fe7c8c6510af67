"""Every command on stored runs of games and chains."""

import re
import tomllib

import numpy as np
import pytest

import agentlex
from agentlex.reporting.scenario_text import format_scenario

GAME = {"strategy": "naming-game", "learners": 30, "replicates": 8}
GROUPS = [{"share": 0.8, "word": "B"}, {"share": 0.2, "word": "A", "committed": True}]
RING = {"network": {"generator": "cycle_graph"}, "limit": 1500}


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    cohorts = [
        GAME | {"name": "complete"},
        GAME | {"name": "ring", "environment": RING},
        GAME | {"name": "short", "replicates": 5, "environment": {"limit": 400}},
        GAME | {"name": "committed", "learners": 1100, "replicates": 3, "group": GROUPS},
    ]
    scenario = {
        "measures": ["agreement", "total_words", "time_to_consensus"],
        "environment": {"kind": "population", "limit": 100_000, "until": "consensus"},
        "cohort": cohorts,
    }
    return agentlex.run(scenario, tmp_path_factory.mktemp("games"), jobs=1)


@pytest.fixture(scope="module")
def chains(tmp_path_factory):
    source = {"kind": "speech", "words": 1000}
    scenario = {
        "measures": ["survival"],
        "environment": {"kind": "chain", "source": source, "generations": 3, "limit": 80},
        "cohort": [{"strategy": "cross-situational", "name": "only", "replicates": 3}],
    }
    return agentlex.run(scenario, tmp_path_factory.mktemp("chains"), jobs=1)


def get_row(results, cohort, measure, statistic="final", **options):
    table = agentlex.compare(results, measure=measure, **options)
    return table.set_index(["cohort", "statistic"]).loc[cohort, statistic]


def test_censored_times_are_kept_and_restricted_to_the_shorter_limit(games):
    row = get_row(games, "short", "time_to_consensus")
    times = games.table("replicates").set_index("cohort").consensus_time
    short, complete = times["short"], times["complete"]
    assert (row.unit, row.pairing, row.n, row.baseline_n) == ("replicate", "none", 5, 8)
    assert row.horizon == 400 and complete.max() > 400 and short.isna().any()
    assert row.cohort_mean == pytest.approx(short.fillna(400).mean())
    assert row.baseline_mean == pytest.approx(complete.clip(upper=400).mean())
    assert f"{short.isna().sum()} of 5 replicates of short" in row.note
    assert f"{(complete > 400).sum()} of 8 replicates of complete" in row.note
    ranking = agentlex.rank(games, "time_to_consensus")["mean"]
    assert ranking["complete"] == pytest.approx(row.baseline_mean)


def test_the_note_names_only_real_differences_of_size_and_limit(games):
    note = get_row(games, "committed", "time_to_consensus").note
    assert "1,100 and 30 agents" in note and "limits" not in note and "censored" not in note
    assert "different limits" in get_row(games, "ring", "agreement").note
    assert get_row(games, "ring", "agreement").pairing == "input"


def test_area_and_time_weigh_geometric_checkpoints_by_time(games):
    curves = games.curves.query("cohort == 'ring' and measure == 'agreement'")
    points = curves.pivot(index="learner", columns="time", values="value")
    heights = [np.interp(np.arange(10, 1500) + 0.5, points.columns, own) for own in points.values]
    area = get_row(games, "ring", "agreement", "area").cohort_mean
    assert area == pytest.approx(np.mean(heights))
    assert area > 1.3 * points.mean(axis=None), "an unweighted mean favours early checkpoints"
    times = curves.query("value >= 0.3").groupby("learner").time.min()
    row = get_row(games, "ring", "agreement", "time", criterion=0.3)
    assert row.cohort_mean == pytest.approx(times.reindex(range(8), fill_value=1500).mean())


def test_the_summary_counts_replicates_and_consensus(cli, directory):
    (directory / "game.toml").write_text(
        '[environment]\nkind = "population"\nlimit = 400\n'
        '[[cohort]]\nstrategy = "naming-game"\nlearners = 30\nreplicates = 6\n'
    )
    status, output, progress = cli("run", "game.toml", "--out", "out", "--jobs", 1)
    count = agentlex.Results("out").table("replicates").consensus_time.count()
    assert (status, "learner" in output, "Replicates" in progress) == (0, False, True)
    assert re.search(rf"reached consensus +{count} of 6", output)
    assert f"{6 - count} of 6 replicates are censored" in output


def test_a_words_spread_agrees_with_the_stored_names(games):
    word = games.table("replicates", cohort="complete", learner=0).final_word.item()
    history = agentlex.explain_word(games, word, agent=7).checkpoints
    names = games.table("names", cohort="complete", word=word)
    assert history.agents[history.agents > 0].to_dict() == names.groupby("time").size().to_dict()
    assert history.index[history.meaning.map(bool)].tolist() == [*names.time[names.agent == 7]]
    assert games.meaning("complete", word, agent=7) == {"object0": 1.0}
    assert games.replay("ring", 3).population.time == games.table("learners", cohort="ring").time[3]


def test_a_words_fate_agrees_with_the_stored_survival(chains, cli, tmp_path):
    survival = chains.table("survival", learner=1).sort_values(["generations", "frequency"])
    for row in survival.iloc[[0, -1]].itertuples():
        word = f"{row.word}:{row.category}"
        history = agentlex.explain_word(chains, word, learner=1).checkpoints
        assert history.names[1:].map([word].__eq__).cumprod().sum() == row.generations
    options = "--replicate", 1, "--figure", tmp_path / "word.svg"
    status, output, _ = cli("explain", chains.directory, "--word", word, *options)
    assert status == 0 and "is in use after 3 generations" in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("explain --word ball", "The commonest words at the end: w#"),
        ("explain --word A --agent 30", "no agent 30. Give a number from 0 to 29"),
        ("explain --word A --replicate 8", "there is no replicate 8"),
        ("explain --episode 0", "is a population, which has no episodes"),
        ("export meanings --learner 1", "a population stores no meanings"),
        ("validate", "has no ages of acquisition"),
    ],
)
def test_a_request_that_does_not_apply_is_refused(games, cli, arguments, message):
    name, *options = arguments.split()
    status, _, errors = cli(name, games.directory, *options)
    assert status == 2 and message in " ".join(errors.split())


def test_the_report_of_games_has_networks_and_logarithmic_time(games):
    report = agentlex.report(games)
    page = report.path.read_text(encoding="utf-8")
    assert "time_to_consensus" in report.finding and "censored" in report.finding
    assert report.figures["curves-agreement"].axes[0].get_xscale() == "log"
    assert "24 replicates" in page and "the first 1,000 of 1,100 agents" in page
    for cohort in ("complete", "committed"):
        others, committed = report.figures[f"network-{cohort}"].axes[-1].collections
        groups = games.table("agents", cohort=cohort).group
        assert len(committed.get_offsets()) == (groups == "committed").sum()
        assert len(np.unique(others.get_facecolors(), axis=0)) == 1, "all agree at the end"
    repeated = agentlex.load_scenario(tomllib.loads(format_scenario(games.manifest)))
    assert [len(cohort.groups) for cohort in repeated.cohorts] == [1, 1, 1, 2]


def test_the_report_of_chains_has_survival_by_category(chains):
    figures = agentlex.report(chains).figures
    assert "survival-by-frequency" in figures and not any("network" in name for name in figures)
    rows = chains.table("survival")
    expected = (rows.generations == 3).groupby([rows.category, rows.learner]).mean()
    (points,) = figures["survival-by-category"].axes[0].lines
    assert points.get_xdata() == pytest.approx(expected.groupby("category").mean().to_numpy())


class LateWord(agentlex.InteractiveEnvironment):
    """Its word `dog` is first heard at time 4, and `dax` is in no lexicon."""

    name = "late-word"

    def load(self, files):
        self.lexicon = {"ball": {"BALL": 1.0}, "dog": {"DOG": 1.0}}

    def interact(self, learner, rng):
        for time in range(1, 10):
            word = "ball" if time < 4 else ["dog", "dax"][time % 2]
            guess = learner.choose_referent(word, ["BALL", "DOG"])
            yield agentlex.Scene((word,), (word.upper(), f"AFTER-{guess}", f"TIME-{time}"))


def test_words_that_arrive_late_in_a_closed_loop_are_explained(tmp_path):
    scenario = {
        "environment": {"kind": LateWord, "limit": 9},
        "cohort": [{"strategy": "cross-situational", "learners": 2}],
    }
    results = agentlex.run(scenario, tmp_path, jobs=1)
    dog, dax = (agentlex.explain_word(results, word, learner=1) for word in ("dog", "dax"))
    assert (dog.exposures.time.tolist(), dax.exposures.time.tolist()) == ([4, 6, 8], [5, 7, 9])
    assert dax.exposures.utterance.tolist() == ["dax"] * 3
    assert (dog.gold, dax.gold, dax.measure) == (["DOG"], [], None)
    stored = results.table("words", learner=1, word="dog").acquisition.item()
    assert dog.exposures.score[3] == pytest.approx(stored, rel=1e-3)
    assert dax.weights["DAX"][3] == pytest.approx(dax.final["DAX"])
