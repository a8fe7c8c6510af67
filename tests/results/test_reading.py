from pathlib import Path

import pytest

import agentlex
from agentlex import InputError, Results
from agentlex.results.manifest import FORMAT_VERSION

pytestmark = pytest.mark.usefixtures("document")


def read_files(directory):
    return {path: path.read_bytes() for path in Path(directory).rglob("*") if path.is_file()}


def test_the_manifest_records_what_the_numbers_depend_on():
    manifest = agentlex.run("study.toml", "out", jobs=1).manifest
    assert manifest["format_version"] == FORMAT_VERSION
    assert manifest["scenario"]["cohort"][0]["params"]["smoothing"] == 1e-5
    assert set(manifest["inputs"]) == {"corpus.jsonl", "lexicon.csv"}
    assert manifest["plugins"]["strategy cross-situational"]["version"]
    assert {"agentlex", "numpy", "python"} <= set(manifest["packages"])


def test_a_corpus_without_a_lexicon_yields_meanings(document):
    del document["environment"]["lexicon"], document["measures"]
    assert agentlex.run(document, "out", jobs=1).meaning("[bold]=", "NA").keys() == {"NA", "thing"}


def test_a_run_never_overwrites_other_results(cli):
    before = read_files(agentlex.run("study.toml", jobs=1).directory)
    assert agentlex.run("study.toml", overrides={"seed": 4}, jobs=1).directory == Path(
        "results/study-2"
    )
    status, _, message = cli("run", "study.toml", "--out", "results/study", "--set", "seed=4")
    assert (status, "seed was 3, and is 4" in message) == (2, True)
    assert cli("run", "study.toml", "--out", ".")[0] == 2
    assert read_files("results/study") == before


def test_a_users_parquet_files_are_neither_deleted_nor_read_as_parts():
    curves = agentlex.run("study.toml", "out", jobs=1).curves
    Path("out/mine").mkdir()
    paths = [Path("out", name) for name in ("mine/part-0.parquet", "curves.parquet")]
    for path in paths:
        curves[:1].to_parquet(path)
    assert agentlex.run("study.toml", "out", jobs=1).curves.equals(curves)
    assert all(path.exists() for path in paths)


def test_users_text_stays_text(cli, awkward_words):
    status, summary, _ = cli("run", "study.toml", "--out", "out", "--jobs", 1)
    assert (status, "[bold]=" in summary, "\x1b" in summary) == (0, True, False)
    assert set(Results("out").words["word"]) == set(awkward_words)


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"PAR1")])
def test_a_lost_or_damaged_file_is_named(cli, damage):
    agentlex.run("study.toml", "out", jobs=1)
    part = next(Path("out").glob("curves/*"))
    damage(part)
    status, output, message = cli("export", "out", "curves")
    assert (status, output, str(part) in message) == (2, "", True)


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="newer agentlex"):
        Results(tmp_path)
