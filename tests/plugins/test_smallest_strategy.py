"""The guide's first strategy gets all that the framework has, with no more code."""

import ast
import re
from pathlib import Path

import pytest

import agentlex

GUIDE = (Path(__file__).parents[2] / "docs" / "guides" / "plugins.md").read_text(encoding="utf-8")
(SOURCE,) = re.findall(r'```python title="counting.py"\n(.*?)```', GUIDE, re.DOTALL)
LEXICON_MEASURES = [
    *("acquisition", "average_precision", "cosine", "first_choice", "first_exposure"),
    *("vocabulary", "precision", "recall", "f_score", "best_f_score"),
]


@pytest.fixture
def run(directory):
    (directory / "counting.py").write_text(SOURCE, encoding="utf-8")

    def run(out, environment, measures, learners=2):
        cohorts = [{"strategy": s, "learners": learners} for s in ("counting", "co-occurrence")]
        scenario = {"environment": environment, "measures": measures, "cohort": cohorts}
        return agentlex.run(scenario | {"measure_every": 50}, out, plugins=directory, jobs=1)

    return run


def test_it_has_at_most_15_lines_of_code_and_imports_only_agentlex():
    assert len([line for line in SOURCE.split("\n") if line.strip()]) <= 15
    imports = [n for n in ast.walk(ast.parse(SOURCE)) if isinstance(n, ast.Import | ast.ImportFrom)]
    assert list(map(ast.unparse, imports)) == ["import agentlex"]


@pytest.mark.parametrize(
    ("environment", "measures"),
    [
        ({"kind": "speech", "limit": 100, "distractors": 1, "noise": 0.2}, LEXICON_MEASURES),
        ({"kind": "experiment", "designs": [{}]}, ["accuracy"]),
        ({"kind": "cave", "games": 1}, ["frame_accuracy", "noun_accuracy", "verb_accuracy"]),
    ],
)
def test_it_scores_as_the_compiled_built_in_does(run, environment, measures):
    curves = run("out", environment, measures).curves
    ours, built_in = (curves[curves["cohort"] == name] for name in ("counting", "co-occurrence"))
    assert set(ours["measure"]) == set(measures)
    assert ours["value"].tolist() == pytest.approx(built_in["value"].tolist())


def test_it_resumes_and_gets_a_report(run, directory, monkeypatch):
    speech = {"kind": "speech", "limit": 100}
    whole, step, steps = run("whole", speech, ["cosine"]), agentlex.WordLearningModel.step, []

    def interrupted(model):
        steps.append(model)
        if len(steps) == 5:
            raise KeyboardInterrupt
        step(model)

    monkeypatch.setattr(agentlex.WordLearningModel, "step", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run("stopped", speech, ["cosine"])
    assert run("stopped", speech, ["cosine"]).curves.equals(whole.curves)
    # Two learners of two steps were kept, and the other two were left to do.
    assert len(steps) == 5 + 4
    agentlex.report(directory / "stopped")
    assert "counting" in (directory / "stopped" / "report.html").read_text(encoding="utf-8")
