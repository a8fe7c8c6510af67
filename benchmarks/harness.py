"""Shared timers. A benchmark is a module of this package with `TITLE` and `measure_rows()`.

The module's docstring states its method, and goes into the performance page above its rows.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w
from numba.core import event

import agentlex

AGENTLEX = str(Path(sys.executable).with_name("agentlex"))
MANCHESTER = {
    "kind": "corpus",
    "path": "fazly/input_wn_fu_cs_scaled_categ.dev",
    "lexicon": "fazly/norm_prob_lexicon_cs.all",
}
MANCHESTER_GOLD = MANCHESTER | {"scenes": "gold", "distractors": 1}

# A child process's peak memory starts at its parent's, so a small process launches the command.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""


@dataclass(frozen=True)
class Row:
    """One comparison, measured side by side. Every field is printed verbatim."""

    job: str
    measurement: str
    baseline: str = ""
    ratio: str = ""


class ProcessUsage(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float


def get_reference_directory() -> Path:
    """Return the directory of other implementations' inputs and scripts."""
    return Path(os.environ["AGENTLEX_REFERENCE"])


def measure_cpu_time(function: Callable[[], object], repeats: int = 5) -> float:
    """Return the minimum CPU seconds of `repeats` calls. A call that compiles does not count."""
    times: list[float] = []
    for _ in range(repeats + 1):
        with event.install_recorder("numba:compile") as compilations:
            start = time.process_time()
            function()
            times.append(time.process_time() - start)
        if len(times) == repeats and not compilations.buffer:
            break
    return min(times)


def measure_process(*command: str | Path) -> ProcessUsage:
    launch = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
    process = subprocess.run(launch, capture_output=True, text=True)
    if process.returncode:
        raise RuntimeError(process.stderr)
    return ProcessUsage(*map(float, process.stdout.split()))


def measure_run(scenario: dict[str, Any], directory: Path, *options: str) -> ProcessUsage:
    """Measure `agentlex run`, which writes its results to `directory`/out."""
    scenario_path, output_directory = directory / "scenario.toml", directory / "out"
    shutil.rmtree(output_directory, ignore_errors=True)
    scenario_path.write_text(tomli_w.dumps(scenario))
    return measure_process(AGENTLEX, "run", scenario_path, "--out", output_directory, *options)


def run_model(scenario: agentlex.Scenario, learners: list[tuple[str, int]] | None = None) -> None:
    model = agentlex.WordLearningModel(scenario, learners)
    model.run_model()
    model.close()


@contextmanager
def create_scratch_directory() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as directory:
        yield Path(directory)
