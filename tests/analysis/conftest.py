"""Small runs on a corpus whose words and features are awkward text."""

import json

import numpy as np
import pytest

import agentlex
from agentlex.cli import invoke
from tests.counting import Counting

AWKWARD = ["<script>", "=1+1", "$x$", "[bold]", "NA", "</script><img/src=x>", "_猫"]
WORDS = [*AWKWARD, *(f"w{number}" for number in range(40))]


class Jitter(Counting):
    """Counts co-occurrences, each with a random weight."""

    name = "jitter"

    spread: float = agentlex.parameter(1.0, "How much weights vary")

    def observe(self, scene):
        for word in scene.words:
            row = self.counts.setdefault(word, {})
            for feature in scene.features:
                row[feature] = row.get(feature, 0) + 1 + self.spread * self.rng.random()


@pytest.fixture(scope="session")
def awkward():
    return AWKWARD


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """A word has two features named after it, and its category's. Three children hear them."""
    directory, rng = tmp_path_factory.mktemp("corpus"), np.random.default_rng(0)
    weights = 1 / np.arange(1, len(WORDS) + 1)
    tags = {word: "NV"[index % 2] for index, word in enumerate(WORDS)}
    with (directory / "scenes.jsonl").open("w", encoding="utf-8") as file:
        for line in range(900):
            words = rng.choice(WORDS, 3, replace=False, p=weights / weights.sum()).tolist()
            record = {"words": words, "categories": [tags[word] for word in words], "scene": words}
            print(json.dumps(record | {"child": f"child{line // 300}"}), file=file)
    rows = [f"{w},{tag},{feature}" for w, tag in tags.items() for feature in (w, f"{w}!", tag)]
    (directory / "lexicon.csv").write_text("\n".join(["word,category,feature", *rows]), "utf-8")
    return directory


@pytest.fixture(scope="session")
def run(corpus, tmp_path_factory):
    """Run cohorts given as dicts, by default of the base model. Other keys set the environment."""

    def run(*cohorts, seed=1, sweep=None, measures=("acquisition", "first_exposure"), **settings):
        files = {"path": str(corpus / "scenes.jsonl"), "lexicon": str(corpus / "lexicon.csv")}
        scenario = {
            "seed": seed,
            "measure_every": 20,
            "measures": list(measures),
            "environment": {"kind": "corpus", "scenes": "gold", "limit": 60, **files, **settings},
            "cohort": [{"strategy": "cross-situational", **each} for each in cohorts],
        } | ({"sweep": sweep} if sweep else {})
        return agentlex.run(scenario, tmp_path_factory.mktemp("run"), plugins=[Jitter], jobs=1)

    return run


@pytest.fixture(scope="session")
def two_cohorts(run):
    return run(
        {"name": "<script>", "learners": 6},
        {"name": "=1+1", "learners": 6, "strategy": "category-augmented"},
        order="window",
    )


@pytest.fixture
def command(capsys):
    """Run a command, and return its status, output and errors."""

    def command(*arguments):
        capsys.readouterr()
        return invoke(list(map(str, arguments))), *capsys.readouterr()

    return command
