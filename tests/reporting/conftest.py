import json
from unittest.mock import patch

import numpy as np
import pytest

import agentlex
from agentlex.plotting import style

SPECIAL_WORDS = ["<script>", "=1+1", "$x$", "[bold]", "NA", "</script><img/src=x>", "_猫", "שלום"]
DECAY = {"distribution": "uniform", "low": 0.8, "high": 1}


@pytest.fixture(scope="session")
def special_words():
    return SPECIAL_WORDS


@pytest.fixture(scope="session")
def run_cohorts(tmp_path_factory):
    """Run cohorts on a corpus whose words need escaping. Each word has three features."""
    directory, rng = tmp_path_factory.mktemp("corpus"), np.random.default_rng(0)
    words = [*SPECIAL_WORDS, *(f"w{number}" for number in range(90))]
    tags = {word: "NV"[index % 2] for index, word in enumerate(words)}
    weights = 1 / np.arange(1, len(words) + 1)
    utterances = (rng.choice(words, 3, False, weights / weights.sum()).tolist() for _ in range(900))
    records = ({"words": u, "categories": [tags[w] for w in u], "scene": u} for u in utterances)
    (directory / "scenes.jsonl").write_text("\n".join(map(json.dumps, records)))
    rows = [f"{w},{tag},{feature}" for w, tag in tags.items() for feature in (w, f"{w}!", tag)]
    (directory / "lexicon.csv").write_text("\n".join(["word,category,feature", *rows]), "utf-8")
    files = {"path": directory / "scenes.jsonl", "lexicon": directory / "lexicon.csv"}

    def run_cohorts(*cohorts, **keys):
        scenario = {
            "seed": 1,
            "measure_every": 20,
            "measures": ["acquisition"],
            "environment": {"kind": "corpus", "scenes": "gold", "order": "window", "limit": 60},
            "cohort": [{"strategy": "cross-situational", **each} for each in cohorts],
        }
        scenario["environment"] |= files
        return agentlex.run(scenario | keys, tmp_path_factory.mktemp("run"), jobs=1)

    return run_cohorts


@pytest.fixture(scope="session")
def write_report():
    """Write a report without PDF and PNG files, which take most of the time."""

    def write_report(*arguments, **options):
        with patch.object(style, "FORMATS", ("svg",)):
            return agentlex.report(*arguments, **options)

    return write_report


@pytest.fixture(scope="session")
def two_cohorts(run_cohorts):
    return run_cohorts(
        {"name": "<script>", "learners": 7},
        {"name": "=1+1", "learners": 7, "strategy": "category-augmented"},
        measures=["vocabulary", "acquisition"],
    )


@pytest.fixture(scope="session")
def small_report(two_cohorts, write_report):
    return write_report(two_cohorts)


@pytest.fixture(scope="session")
def large_report(run_cohorts, write_report):
    long_name = "NA, with a name that is longer than any label has room for " * 2 + "!"
    cohorts = [{"name": name, "learners": 2} for name in (*SPECIAL_WORDS[:4], long_name)]
    cohorts[1] |= {"strategy": "category-augmented"}
    return write_report(run_cohorts(*cohorts, sweep={"environment": {"noise": [0, 0.1, 0.2, 0.4]}}))


@pytest.fixture(scope="session")
def dose_results(run_cohorts):
    """A baseline, and a cohort with a swept key and a drawn one. Both have two phases."""
    shared = {"strategy": "co-occurrence", "learners": 9}
    swept = {"params": {"decay": DECAY}, "sweep": {"environment.distractors": [0, 1, 3]}}
    return run_cohorts(
        shared | {"name": "猫 dose"} | swept,
        shared | {"name": "ביקורת"},
        share_draws=True,
        phase=[{"name": "home"}, {"name": "clinic", "environment": {"limit": 40}}],
        measures=["acquisition", "average_precision"],
    )


@pytest.fixture(scope="session")
def dose_report(dose_results, write_report):
    return write_report(dose_results, measure="average_precision", baseline="ביקורת", criterion=0.4)


@pytest.fixture(scope="session")
def experiment(tmp_path_factory):
    designs = [{"words_per_trial": 2, "words": 4}, {"label": "f", "words": 8, "frequency": [3, 6]}]
    scenario = {
        "environment": {"kind": "experiment", "order": "shuffled", "designs": designs},
        "cohort": [{"strategy": "propose-but-verify", "learners": 5}],
    }
    return agentlex.run(scenario, tmp_path_factory.mktemp("experiment"), jobs=1)


@pytest.fixture(scope="session")
def experiment_report(experiment, write_report):
    return write_report(experiment)


@pytest.fixture(scope="session")
def cave(tmp_path_factory):
    scenario = {
        "measure_every": 1,
        "measures": ["noun_accuracy", "verb_accuracy"],
        "environment": {"kind": "cave", "games": 2},
        "cohort": [{"name": "lattice", "strategy": "intention-lattice", "learners": 3}],
    }
    return agentlex.run(scenario, tmp_path_factory.mktemp("cave"), jobs=1)


@pytest.fixture(scope="session")
def cave_report(cave, write_report):
    return write_report(cave)
