import json

import pytest

import agentlex


@pytest.fixture(scope="module")
def counted(run):
    return run({"name": "counts", "strategy": "jitter", "params": {"spread": 0.0}})


def test_each_exposure_has_the_counts_so_far(counted, corpus):
    lines = (corpus / "scenes.jsonl").read_text().splitlines()[:60]
    utterances = {time: json.loads(line)["words"] for time, line in enumerate(lines, 1)}
    utterances = {time: words for time, words in utterances.items() if "$x$" in words}
    history = agentlex.explain_word(counted, "$x$")
    assert history.exposures.time.tolist() == list(utterances)
    assert history.exposures.utterance.tolist() == [
        " ".join(words) for words in utterances.values()
    ]
    assert history.weights["$x$!"].tolist() == list(range(1, len(utterances) + 1))
    together = ["<script>" in words for words in utterances.values()]
    # That word's two features are tied, and the last rank shown may go to either.
    assert history.weights.filter(like="<script>").iloc[:, 0].tolist() == [
        sum(together[:n]) for n in history.weights.index
    ]
    assert sorted(history.gold) == ["$x$", "$x$!", "N"]


def test_the_history_agrees_with_the_stored_tables(two_cohorts):
    history = agentlex.explain_word(two_cohorts, "NA", cohort="=1+1", learner=3)
    stored = two_cohorts.table("words", cohort="=1+1", learner=3, word="NA").squeeze()
    scores = history.exposures.score
    assert (len(scores), history.exposures.time[1]) == (stored.frequency, stored.first_heard)
    assert scores.iloc[[0, -1]].tolist() == pytest.approx(
        [stored.first_exposure, stored.acquisition]
    )


@pytest.mark.parametrize(
    ("environment", "strategy", "word"),
    [
        ({"kind": "speech", "limit": 100}, "cross-situational", "you"),
        ({"kind": "cave", "games": 6}, "intention-lattice", "the"),
    ],
)
def test_a_sample_has_the_rows_of_the_whole_history(environment, strategy, word, tmp_path):
    document = {"environment": environment, "measures": [], "cohort": [{"strategy": strategy}]}
    results = agentlex.run(document, tmp_path / "out", jobs=1)
    whole, sample = (agentlex.explain_word(results, word, most=most) for most in (None, 4))
    numbers = sample.exposures.index
    assert sample.exposures.time.nunique() == 4 < whole.exposures.time.nunique()
    assert (numbers[0], numbers[-1], sample.exposure_count) == (1, *[len(whole.exposures)] * 2)
    assert sample.exposures.equals(whole.exposures.loc[numbers])
    assert sample.weights.equals(whole.weights.loc[numbers])


def test_the_command_shows_the_first_and_last_exposures(two_cohorts, command, tmp_path):
    figure = tmp_path / "word.svg"
    options = "--word", "[bold]", "--most", 3, "--figure", figure
    status, printed, _ = command("explain", two_cohorts.directory, *options)
    count = len(agentlex.explain_word(two_cohorts, "[bold]").exposures)
    numbers = [int(line.split()[0]) for line in printed.splitlines() if line[:4].strip().isdigit()]
    assert status == 0 and f"heard [bold]:V {count} times" in printed
    assert (len(numbers), numbers[0], numbers[-1]) == (3, 1, count)
    assert ">[bold]! (gold)<" in figure.read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--word", "zebra"], "never heard 'zebra'"),
        (["--word", "NA", "--learner", 6], "from 0 to 5"),
        (["--word", "NA", "--cohort", "nobody"], "no cohort 'nobody'"),
        (["--word", "NA", "--episode", 0], "on its own"),
        ([], "Say what to explain"),
    ],
)
def test_bad_requests_are_refused(two_cohorts, command, options, message):
    status, _, errors = command("explain", two_cohorts.directory, *options)
    assert status == 2 and message in errors
