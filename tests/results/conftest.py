import json
from pathlib import Path

import pytest
import tomli_w

AWKWARD_WORDS = ["<script>", "=1+1", "$x$", "[bold]", "NA", "007", "\x1b[31mred"]


@pytest.fixture
def awkward_words():
    return AWKWARD_WORDS


@pytest.fixture
def document(tmp_path, monkeypatch):
    """A scenario, also saved as study.toml beside its corpus, in the current directory."""
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    records = [{"words": [word], "scene": [word, "thing"]} for word in AWKWARD_WORDS]
    Path("corpus.jsonl").write_text("\n".join(map(json.dumps, records * 2)))
    Path("lexicon.csv").write_text("word,feature\n$x$,$x$\n007,007\n")
    files = {"path": "corpus.jsonl", "lexicon": "lexicon.csv"}
    document = {
        "seed": 3,
        "measure_every": 5,
        "measures": ["acquisition"],
        "environment": {"kind": "corpus", "order": "shuffled", **files},
        "cohort": [{"name": "[bold]=", "strategy": "cross-situational", "learners": 3}],
    }
    Path("study.toml").write_text(tomli_w.dumps(document))
    return document
