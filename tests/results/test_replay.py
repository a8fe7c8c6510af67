import json
import shutil
from pathlib import Path

import pytest

import agentlex
from agentlex import InputError, Results
from agentlex.results.manifest import describe_run
from agentlex.results.paths import redact_paths
from agentlex.results.writing import open_results_writer

pytestmark = pytest.mark.usefixtures("document")

PLUGIN = """
from collections import Counter, defaultdict

import agentlex


class Counting(agentlex.Strategy):
    name = "counting"

    def start(self):
        self.counts = defaultdict(Counter)

    def observe(self, scene):
        for word in scene.words:
            for feature in scene.features:
                self.counts[word][feature] += 1 * self.rng.random()

    def meaning(self, word):
        return self.counts.get(word, {})
"""


def replay_meaning(directory):
    return Results(directory).meaning("[bold]=", "NA", learner=2)


def test_any_learners_meaning_is_replayed_as_it_ran():
    results = agentlex.run("study.toml", jobs=1)
    model = agentlex.WordLearningModel("study.toml")
    model.run_model()
    for learner in model.learners:
        assert results.meaning(learner.cohort, "NA", learner.number) == learner.meaning("NA")


def test_replay_refuses_input_that_has_changed():
    results = agentlex.run("study.toml", "out", jobs=1)
    Path("corpus.jsonl").write_text(Path("corpus.jsonl").read_text().replace("thing", "toy"))
    assert results.meaning("[bold]=", "NA", learner=0)
    with pytest.raises(InputError, match=r"corpus\.jsonl has changed"):
        replay_meaning("out")


@pytest.mark.parametrize("measures", [[], ["average_precision"]])
def test_edited_code_replays_only_if_it_gives_what_is_stored(measures):
    plugin = Path("counting.py")
    plugin.write_text(PLUGIN)
    overrides = {"measures": measures, "cohort.strategy": "counting"}
    results = agentlex.run("study.toml", "out", overrides=overrides, plugins=plugin, jobs=1)
    expected = results.replay("[bold]=", 2).strategy.counts
    plugin.write_text(f"{PLUGIN}# A comment.\n")
    assert Results("out", plugins=plugin).replay("[bold]=", 2).strategy.counts == expected
    plugin.write_text(PLUGIN.replace("1 *", "2.0 *"))
    with pytest.raises(InputError, match="code of the strategy counting has changed"):
        Results("out", plugins=plugin).replay("[bold]=", 2)


@pytest.mark.parametrize("lexicon_is_absolute", [False, True])
@pytest.mark.parametrize("corpus_directory", [None, "project", "project/inputs", "other", "data"])
def test_results_have_no_absolute_path_and_replay_after_a_move(
    tmp_path, monkeypatch, corpus_directory, lexicon_is_absolute
):
    monkeypatch.setenv("AGENTLEX_DATA", str(tmp_path / "data"))
    overrides = {}
    for key, name in [("path", "corpus.jsonl"), ("lexicon", "lexicon.csv")]:
        if corpus_directory if key == "path" else lexicon_is_absolute:
            directory = tmp_path / (corpus_directory or "project")
            directory.mkdir(exist_ok=True)
            overrides[f"environment.{key}"] = str(Path(name).rename(directory / name))
    agentlex.run("study.toml", "results/out", overrides=overrides, jobs=1)
    expected = replay_meaning("results/out")
    assert tmp_path.name not in Path("results/out/manifest.json").read_text()
    (tmp_path / "archive").mkdir()
    monkeypatch.chdir(tmp_path / "archive")
    shutil.move(tmp_path / "project", "renamed")
    assert replay_meaning("renamed/results/out") == expected


def test_results_that_moved_alone_replay_from_the_inputs_directory(tmp_path, monkeypatch):
    agentlex.run("study.toml", "out", jobs=1)
    expected = replay_meaning("out")
    moved = shutil.move("out", tmp_path / "moved")
    assert replay_meaning(moved) == expected
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="run the command in their directory"):
        replay_meaning(moved)


def test_a_format_1_manifest_with_absolute_paths_replays_after_a_move(tmp_path, monkeypatch):
    agentlex.run("study.toml", "out", jobs=1)
    expected, path = replay_meaning("out"), Path("out/manifest.json")
    absolute = json.dumps(str(Path("corpus.jsonl").resolve()))
    manifest = json.loads(path.read_text().replace('"corpus.jsonl"', absolute))
    del manifest["input_directory"]
    path.write_text(
        json.dumps(manifest | {"format_version": 1, "scenario_folder": str(Path.cwd())})
    )
    monkeypatch.chdir(tmp_path)
    assert replay_meaning("project/out") == expected
    assert tmp_path.name not in json.dumps(Results("project/out").manifest)
    Path("project").rename("renamed")
    assert replay_meaning("renamed/out") == expected


def test_failures_have_no_absolute_path_and_keep_a_users_edits():
    manifest = describe_run(agentlex.load_scenario("study.toml"))
    with open_results_writer(Path("out"), manifest) as writer:
        first = writer.write_failures('File "/home/ann/plugins/mine.py", line 3')
        assert first.read_text() == 'File "mine.py", line 3'
        first.write_text("my notes")
        assert writer.write_failures("again") != first
    agentlex.run("study.toml", "out", jobs=1)
    assert [path.read_text() for path in Path("out").glob("failures*")] == ["my notes"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/home/ann/My Study/a.csv: 2 rows of /data/b.csv", "a.csv: 2 rows of b.csv"),
        (r"Looked for C:\Users\ann\a.csv and /srv/a.csv.", "Looked for a.csv and a.csv."),
        ("/ba/ and/or 1/2 at https://example.org/a/b, in data/a/b.csv", None),
    ],
)
def test_only_absolute_paths_are_redacted(text, expected):
    assert redact_paths(text) == (expected or text)
