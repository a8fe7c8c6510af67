import errno
import os
import tomllib
from pathlib import Path

import pytest

import agentlex
from agentlex.reporting.scenario_text import format_scenario
from agentlex.results.manifest import describe_run

SPEECH = {"measures": ["acquisition"], "environment": {"kind": "speech", "limit": 30}}
COUNTING = {"strategy": "co-occurrence"}
DECAY = {"distribution": "uniform", "low": 0.9, "high": 1.0}


@pytest.fixture
def results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (corpus := tmp_path / "corpus.csv").write_text("utterance,scene\nball,toy\nball,red\n")
    environment = {"kind": "corpus", "path": str(corpus), "order": "shuffled"}
    return agentlex.run({"environment": environment, "cohort": [COUNTING]}, "out", jobs=1)


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["report", "out"], "out/report.html"),
        (["report", "out", "--out", "paper"], "paper/report.html"),
        (["explain", "out", "--word", "ball", "--figure", "ball.svg"], "ball.svg"),
    ],
)
def test_output_is_regenerated_until_the_user_edits_it(results, cli, tmp_path, arguments, name):
    assert [cli(*arguments)[0] for _ in range(2)] == [0, 0]
    assert tmp_path.name not in Path(name).read_text("utf-8")
    Path(name).write_text("edited")
    status, _, message = cli(*arguments)
    assert (status, name in message, Path(name).read_text()) == (2, True, "edited")


def test_a_report_removes_the_figures_of_an_earlier_one(run_cohorts, cli):
    results = run_cohorts({"name": "a"}, measures=["precision", "recall"], measure_every=30)
    directory = agentlex.report(results, measure="recall").path.with_name("figures")
    starts = {"svg": b"<?xml", "pdf": b"%PDF", "png": b"\x89PNG", "csv": b"cohort,"}
    for suffix, start in starts.items():
        assert (directory / f"curves-recall.{suffix}").read_bytes().startswith(start)
    (directory / "curves-recall.svg").write_text("edited")
    (directory / "mine.png").write_text("mine")
    assert cli("explain", results.directory, "--word=NA", "--figure", directory / "na.svg")[0] == 0
    report = agentlex.report(results, measure="precision")
    current = {f"{name}.{suffix}" for name in report.figures for suffix in starts}
    others = {path.name for path in directory.glob("[!.]*")} - current
    assert others == {"curves-recall.svg", "mine.png", "na.svg"}


def test_a_run_without_measures_still_has_its_words(run_cohorts, cli, tmp_path):
    directory = run_cohorts({"name": "base"}, measures=[]).directory
    assert cli("report", directory, "--out", tmp_path)[0] == 0
    assert '"w3!"' in (tmp_path / "report.html").read_text("utf-8")
    status, _, errors = cli("report", directory, "--out", tmp_path / "report.html")
    assert status == 2 and "--out" in errors


def test_a_comparison_names_its_corpus_without_the_directory(tmp_path, write_report):
    (corpus := tmp_path / "corpus.csv").write_text("utterance,scene\n" + "a,A B\nb,B\nc,A C\n" * 3)
    (lexicon := tmp_path / "lexicon.csv").write_text("word,feature\na,A\nb,B\nc,C\n")
    scenario = {
        "measures": ["acquisition"],
        "environment": {"kind": "corpus", "path": corpus, "lexicon": lexicon, "order": "shuffled"},
        "cohort": [COUNTING | {"name": name, "learners": 4} for name in "ab"],
    }
    page = write_report(agentlex.run(scenario, tmp_path / "out", jobs=1)).path.read_text("utf-8")
    assert "one corpus, corpus.csv" in page and tmp_path.name not in page


def test_a_full_disk_leaves_no_partial_report(results, cli, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    status, _, message = cli("report", "out", "--out", "paper")
    assert (status, "No space left" in message, Path("paper").exists()) == (1, True, False)


@pytest.mark.parametrize(
    "sweeps",
    [
        [{"params.decay": [1, 0.5], "environment.noise": [0.2, 0.0]}, None],
        [{"params.decay": [DECAY, 0.5]}],
        [{"learners": [2, 3], "response.lapse": [0.0, 0.1]}],
        [{"params.decay": [d], "environment.limit": [n]} for d, n in [(1, 5), (0.5, 6)]],
    ],
)
def test_the_printed_scenario_has_the_same_cohorts(sweeps):
    scenario = SPEECH | {"cohort": [COUNTING | {"sweep": sweep} for sweep in sweeps]}
    first = describe_run(agentlex.load_scenario(scenario))
    second = describe_run(agentlex.load_scenario(tomllib.loads(format_scenario(first))))
    assert (second["scenario"], second["cohorts"]) == (first["scenario"], first["cohorts"])
