import pandas as pd
import pytest

import agentlex
from agentlex.analysis.wordbank import validate
from agentlex.transcripts.build import build_corpus


@pytest.fixture(scope="module")
def manchester(real_data, tmp_path_factory):
    return build_corpus(
        real_data / "childes/Manchester", tmp_path_factory.mktemp("data") / "manchester"
    )


def test_manchester_keeps_95_percent(manchester):
    assert (len(manchester.children), manchester.utterances) == (6, 188_230)
    assert manchester.kept_utterances >= 0.95 * manchester.utterances
    assert manchester.kept_tokens >= 0.95 * manchester.tokens
    assert not manchester.unknown_tags


def test_the_bundled_scenario_follows_each_childs_age(manchester, real_data, tmp_path, monkeypatch):
    monkeypatch.setenv("AGENTLEX_DATA", str(manchester.output_directory.parent))
    results = agentlex.run("children", out=tmp_path / "results", jobs=1)
    assert set(results.learners["child"]) == set(manchester.children["child"])
    assert results.curves.groupby(["cohort", "learner"])["age"].is_monotonic_increasing.all()
    rows = validate(results, real_data / "wordbank/english-age-of-acquisition.csv")
    assert (rows[rows["lexical_class"] == "all"]["words"] > 450).all()


def test_every_other_file_builds_or_is_named(real_data, tmp_path):
    sources = [real_data / "childes/ud", real_data / "childes/Aguirre"]
    files = [path for source in sources for path in source.rglob("*.cha")]
    summary = build_corpus(
        sources, tmp_path, speakers=["others", "CHI", "Target_Child"], words_only=True
    )
    assert summary.children["transcripts"].sum() == len(files)
    assert not summary.unknown_tags
    summary = build_corpus(sources, tmp_path)
    assert summary.children["transcripts"].sum() + len(summary.skipped_files) == len(files)


def test_spanish_builds_with_a_lexicon(real_data, tmp_path):
    source = real_data / "childes/Aguirre"
    words = build_corpus(source, tmp_path, words_only=True).words
    pd.DataFrame({"word": words["word"], "feature": words["word"].str.upper()}).to_csv(
        tmp_path / "spanish.csv"
    )
    summary = build_corpus(source, tmp_path, lexicon=tmp_path / "spanish.csv")
    assert summary.kept_tokens == summary.tokens > 3000
