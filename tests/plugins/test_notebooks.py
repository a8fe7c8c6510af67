"""Code on standard input is what a notebook's is: part of `__main__`, and in no file."""

import json
import os
import subprocess
import sys
from pathlib import Path

NOTEBOOK = Path(__file__).parents[2] / "examples" / "stepping.ipynb"
SAME_SCORES = """
import numpy as np
assert curves.index.tolist() == list(range(50, 401, 50))
assert np.allclose(agentlex.rank(results)["mean"][curves.columns], curves.iloc[-1])
"""
ON_WORKERS = """
import os, time
from pathlib import Path
import agentlex
from agentlex import kernels

PARENT = os.getpid()

@kernels.kernel
def learn(pairs, table, state, params, rng):
    for pair in range(kernels.pair_count(pairs)):
        for cell in kernels.cells_of(pairs, pair, 0):
            table.evidence[cell] += kernels.uniform(rng)

class Compiled(kernels.KernelStrategy):
    name = "compiled"
    learn = learn

class Plain(agentlex.Strategy):
    name = "plain"
    def start(self):
        self.guesses = {}
    def observe(self, scene):
        for word in scene.words:
            self.guesses[word] = {scene.features[self.rng.integers(len(scene.features))]: 1.0}
    def meaning(self, word):
        return self.guesses.get(word, {})

class Process(agentlex.Measure):
    name = "process"
    def value(self, learner):
        # This process dawdles until the workers have joined in, however slow they are to start.
        Path(f"{type(learner.strategy).__name__}-{os.getpid()}").touch()
        helped = all(len(list(Path().glob(f"{kind}-*"))) > 1 for kind in ("Plain", "Compiled"))
        if os.getpid() == PARENT and not helped and Path("dawdle").exists():
            time.sleep(0.2)
        return os.getpid()

scenario = {
    "environment": {"kind": "speech", "limit": 20},
    "measure_every": 20,
    "measures": ["average_precision", Process],
    "cohort": [{"strategy": kind, "learners": 150} for kind in (Compiled, Plain)],
}
alone = agentlex.run(scenario, "alone", jobs=1).final_scores()
Path("dawdle").touch()
shared = agentlex.run(scenario, "shared", jobs=2).final_scores()
processes = shared["measure"] == "process"
assert (shared[processes].groupby("cohort")["value"].nunique() == 2).all()
assert shared[~processes].equals(alone[~processes])
"""


def run_cells(code, directory):
    done = subprocess.run(
        [sys.executable, "-"],
        input=code,
        cwd=directory,
        env=os.environ | {"MPLBACKEND": "Agg"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


def test_the_example_notebook_runs_and_stepping_equals_running(tmp_path):
    cells = json.loads(NOTEBOOK.read_text(encoding="utf-8"))["cells"]
    code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    run_cells("\n".join([*code, SAME_SCORES]), tmp_path)


def test_notebook_classes_give_the_same_results_on_several_workers(tmp_path):
    run_cells(ON_WORKERS, tmp_path)
