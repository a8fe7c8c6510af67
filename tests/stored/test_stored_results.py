"""Results that a release stored must open whole. All their input, people included, is simulated.

Beside each directory is what that release read from it. Never rewrite either.
`python tests/stored/test_stored_results.py` stores each kind of run that the current format lacks.
"""

import hashlib
import json
import shutil
import tomllib
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import agentlex
from agentlex.plotting import style
from agentlex.reporting.scenario_text import format_scenario
from agentlex.results.manifest import FORMAT_VERSION

DIRECTORIES = sorted(path.parent for path in Path(__file__).parent.glob("format-*/*/manifest.json"))
TRIALS = "condition,words,objects\na,x y,X Y\na,x z,X Z\na,y z,Y Z\nb,x y z,X Y Z\nb,x y,X Y\n"
TESTS = """condition,word,object,human,participants
a,x,X,0.85,20
a,y,Y,0.7,20
a,z,Z,0.8,20
b,x,X,0.45,20
b,y,Y,0.5,20
b,z,Z,0.6,20
"""


@pytest.fixture(
    params=DIRECTORIES, ids=lambda directory: f"{directory.parent.name}-{directory.name}"
)
def directory(request):
    return request.param


def read_expected(directory):
    return json.loads(directory.with_suffix(".json").read_text())


def hash_column(column):
    values = [float(f"{x:.12g}") if isinstance(x, float) else x for x in column.to_pylist()]
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]


def read_differences(directory):
    if "scorecard" in (results := agentlex.Results(directory)).tables:
        return results.table("scorecard")["effect"].dropna().tolist()
    return (
        agentlex.compare(directory).query("statistic == 'final' and by == ''").difference.tolist()
    )


def summarise_replay(directory):
    weights = agentlex.Results(directory).table("meanings", learner=1)["weight"]
    return [len(weights), weights.sum()]


def test_every_format_has_a_directory():
    stored = {agentlex.Results(directory).manifest["format_version"] for directory in DIRECTORIES}
    assert stored == set(range(1, FORMAT_VERSION + 1))


def test_every_column_is_unchanged(directory):
    results = agentlex.Results(directory)
    for name, columns in read_expected(directory)["tables"].items():
        table = results.read_arrow(name)
        assert {column: hash_column(table[column]) for column in columns} == columns, name


def test_the_report_has_the_same_differences(directory, tmp_path, monkeypatch):
    if directory.parent.name != f"format-{FORMAT_VERSION}":
        # The current format repeats these runs, and saves the same figures as PDF and PNG too.
        monkeypatch.setattr(style, "FORMATS", ("svg",))
    assert read_differences(directory) == pytest.approx(read_expected(directory)["differences"])
    assert agentlex.report(directory, tmp_path).figures


@pytest.mark.parametrize(
    "directory", [each for each in DIRECTORIES if each.name in ("games", "scenes")], indirect=True
)
def test_meanings_that_were_not_stored_can_be_replayed(directory):
    assert summarise_replay(directory) == pytest.approx(read_expected(directory)["replayed"])


EXPERIMENT = {"kind": "experiment", "designs": [{"words": 4, "choices": 2, "test_every": 4}]}
LATER_SCENARIOS = {
    "designs": {
        "measures": ["vocabulary"],
        "measure_every": 5,
        "share_draws": True,
        "environment": {
            "kind": "speech",
            "words": 1000,
            "limit": 5,
            "noise": {"distribution": "uniform", "low": 0.0, "high": 0.3},
        },
        "sweep": {"params.decay": [0.5, 1.0]},
        "phase": [{"name": "before"}, {"name": "after", "environment": {"distractors": 1}}],
        "cohort": [{"strategy": "co-occurrence", "learners": 3}],
    },
    "responses": {
        "environment": {"kind": "experiment", "responses": "people.csv"},
        "measures": [{"name": "log_loss", "particles": 8, "filters": 2, "simulations": 1}],
        "cohort": [
            {"strategy": name, "fit": ["response.lapse"]} for name in ("co-occurrence", "pursuit")
        ],
    },
    "scorecard": {
        "environment": {"kind": "phenomena"},
        "cohort": [{"strategy": name, "learners": 3} for name in ("co-occurrence", "pursuit")],
    },
    "population": {
        "measure_every": 100,
        "environment": {
            "kind": "population",
            "limit": 300,
            "network": {"generator": "cycle_graph"},
        },
        "cohort": [
            {"strategy": name, "learners": 8, "replicates": 3}
            for name in ("naming-game", "pursuit")
        ],
    },
    "chain": {
        "environment": {
            "kind": "chain",
            "generations": 3,
            "limit": 20,
            "source": {"kind": "naming"},
        },
        "cohort": [{"strategy": name, "replicates": 3} for name in ("co-occurrence", "pursuit")],
    },
}


def store_current_format():
    """Repeat the runs of format 1, add later kinds, and record what this version reads."""
    root = Path(__file__).with_name(f"format-{FORMAT_VERSION}")
    root.mkdir(exist_ok=True)
    with TemporaryDirectory() as scratch, chdir(scratch):
        Path("trials.csv").write_text(TRIALS)
        Path("tests.csv").write_text(TESTS)
        people = {"environment": EXPERIMENT, "cohort": [{"strategy": "pursuit"}]}
        agentlex.simulate(people, participants=6, out="people.csv")
        for name in ("fit", "games", "scenes", *LATER_SCENARIOS):
            if (root / name).exists():
                continue
            if not (scenario := LATER_SCENARIOS.get(name)):
                manifest = agentlex.Results(root.with_name("format-1") / name).manifest
                scenario = tomllib.loads(format_scenario(manifest))
            if name == "fit":
                for cohort in scenario["cohort"]:
                    cohort |= {"params": {}, "environment": {"kind": "experiment", "path": "."}}
                results = agentlex.fit(scenario, name, folds=2, jobs=1)
            elif name == "responses":
                results = agentlex.fit(scenario, name, folds=2, starts=1, jobs=1)
            else:
                results = agentlex.run(scenario, name, jobs=1)
            tables = {each: results.read_arrow(each) for each in results.tables}
            expected = {
                "tables": {
                    each: {column: hash_column(table[column]) for column in table.column_names}
                    for each, table in tables.items()
                },
                "differences": read_differences(name),
            } | ({} if name in ("fit", *LATER_SCENARIOS) else {"replayed": summarise_replay(name)})
            (root / f"{name}.json").write_text(json.dumps(expected, indent=1) + "\n")
            shutil.copytree(name, root / name, ignore=shutil.ignore_patterns(".*"))


if __name__ == "__main__":
    store_current_format()
