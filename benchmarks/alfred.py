"""One `intention-lattice` learner that parses ALFRED for itself: all episodes against a tenth.

"Parsing and learning" is the CPU time to observe the episodes and fit them, best of two, with the
files read and the grammar compiled. EM stops when its held-out likelihood stops rising, so the
number of iterations depends on the data. The whole command also starts up, reads all files and
takes the test.

Loading is the CPU time from the scenario to the last lesson of one learner's input, best of two.
Its baseline only reads and parses the same files with Python's `json`. A first load has an empty
cache. `explain` follows the commonest word, and is compared with the whole `run` of that learner.
"""

import json
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

import agentlex
from agentlex import DataFiles
from agentlex.environments.alfred import Alfred
from agentlex.episodes import Episodes
from agentlex.io.sources import get_source_directory
from agentlex_intention import IntentionLattice, em
from benchmarks.harness import (
    AGENTLEX,
    Row,
    create_scratch_directory,
    measure_cpu_time,
    measure_process,
    measure_run,
)

TITLE = "ALFRED at full size"
_MEASURE_EVERY = 10_000


def measure_rows() -> Iterator[Row]:
    yield from _measure_loading()
    yield _measure_explain()
    environment = Alfred()
    environment.load(DataFiles(Path.cwd()))
    (lesson,) = environment.input(0, np.random.default_rng(0), _MEASURE_EVERY).lessons
    episodes = lesson.block
    assert isinstance(episodes, Episodes)
    tenth = Episodes(episodes.episodes[: len(episodes) // 10], episodes.grammar)

    def build_row(job: str, tenth_seconds: float, seconds: float) -> Row:
        job, ratio = f"{job}, {len(episodes):,} episodes", f"{seconds / tenth_seconds:.1f}×"
        return Row(job, f"{seconds:.2f} s", f"a tenth: {tenth_seconds:.2f} s", f"{ratio} the time")

    times, iteration_counts = [], []
    for block in tenth, episodes:
        with patch.object(em, "fit", wraps=em.fit) as fit:
            times.append(measure_cpu_time(partial(_fit_learner, block), 2))
        iteration_counts.append(fit.call_args.args[3])
    yield build_row("Parsing and learning", *times)
    yield Row("Iterations of EM", str(iteration_counts[1]), f"a tenth: {iteration_counts[0]}")

    scenario = {"measure_every": _MEASURE_EVERY, "cohort": [{"strategy": "intention-lattice"}]}
    with create_scratch_directory() as directory:
        small, large = (
            measure_run(
                scenario | {"environment": {"kind": "alfred"} | keys}, directory, "--jobs=1"
            )
            for keys in ({"limit": len(tenth)}, {})
        )
    yield build_row("The whole command", small.wall_seconds, large.wall_seconds)
    yield Row("The whole command's peak memory", f"{large.peak_megabytes:,.0f} MB")


def _measure_loading() -> Iterator[Row]:
    baseline = measure_cpu_time(_parse_files, 2)
    jobs = {
        "A first load, 600 episodes": _load_without_cache,
        "A later load, 600 episodes": partial(_load_input, 600),
        "A later load, 6,000 episodes": partial(_load_input, 6000),
    }
    for job, load in jobs.items():
        seconds = measure_cpu_time(load, 2)
        ratio = f"{seconds / baseline:.2f}× the time"
        yield Row(job, f"{seconds:.2f} s", f"`json` alone: {baseline:.2f} s", ratio)


def _parse_files() -> None:
    for path in get_source_directory("alfred").glob("**/traj_data.json"):
        json.loads(path.read_bytes())


def _load_input(limit: int) -> None:
    keys = {"environment": {"kind": "alfred", "limit": limit}, "measures": []}
    scenario = agentlex.load_scenario(keys | {"cohort": [{"strategy": "intention-lattice"}]})
    for _ in scenario.create_input(scenario.cohorts[0], 0).lessons:
        pass


def _load_without_cache() -> None:
    with create_scratch_directory() as cache, patch.dict(os.environ, AGENTLEX_CACHE=str(cache)):
        _load_input(600)


def _measure_explain() -> Row:
    keys = {"measure_every": 100, "environment": {"kind": "alfred", "limit": 600}}
    scenario = keys | {"cohort": [{"strategy": "intention-lattice", "learners": 1}]}
    with create_scratch_directory() as directory:
        run = min(measure_run(scenario, directory, "--jobs=1").cpu_seconds for _ in range(2))
        seconds = measure_process(AGENTLEX, "explain", directory / "out", "--word=the").cpu_seconds
    job, ratio = "`explain --word the`, 600 episodes", f"{seconds / run:.2f}× the time"
    return Row(job, f"{seconds:.1f} s", f"`run`: {run:.1f} s", ratio)


def _fit_learner(block: Episodes) -> None:
    learner = IntentionLattice(block.vocabulary)
    learner.observe_block(block)
    learner.fit()
