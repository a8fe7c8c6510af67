"""Wall-clock time of whole processes, on all cores. `--help` and `list` are the best of five, and
the smallest run the best of three. A scenario is run from an empty cache, so that it compiles the
kernels that it needs, which happens once for each installation. It is then run again. There is one
bundled scenario for each kind of environment, but for ALFRED and the scorecard, whose runs take
a minute or more."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

from benchmarks.harness import AGENTLEX, Row, create_scratch_directory, measure_process

TITLE = "Start-up"
_SCENARIOS = (
    "categories",
    "classic-designs",
    "cave",
    "naming-game",
    "iterated-learning",
    "category-chains",
    "active-learning",
    "responsive-caregiver",
    "try-speech",
)
_SMALLEST_RUN = "categories", "--set", "cohort.learners=1", "--set", "environment.limit=100"


def measure_rows() -> Iterator[Row]:
    pandas_seconds = _time_command(sys.executable, "-c", "import pandas")
    for argument in "--help", "list":
        seconds = _time_command(AGENTLEX, argument)
        yield _compare_with_import(f"`agentlex {argument}`", seconds, pandas_seconds)
    seconds = min(_time_run(*_SMALLEST_RUN) for _ in range(3))
    yield _compare_with_import("`agentlex run`, two learners, 100 pairs", seconds, pandas_seconds)
    for name in _SCENARIOS:
        with (
            create_scratch_directory() as directory,
            patch.dict(os.environ, NUMBA_CACHE_DIR=str(directory)),
        ):
            cold, warm = _time_run(name), _time_run(name)
        job, ratio = f"First `agentlex run {name}`", f"{cold / warm:.2f}× the time"
        yield Row(job, f"{cold:.1f} s", f"{warm:.1f} s the next time", ratio)


def _compare_with_import(job: str, seconds: float, pandas_seconds: float) -> Row:
    baseline = f"{pandas_seconds:.2f} s to import pandas"
    return Row(job, f"{seconds:.2f} s", baseline, f"{seconds / pandas_seconds:.2f}× the time")


def _time_command(*command: str | Path) -> float:
    return min(measure_process(*command).wall_seconds for _ in range(5))


def _time_run(*arguments: str) -> float:
    with create_scratch_directory() as directory:
        return measure_process(AGENTLEX, "run", *arguments, "--out", directory).wall_seconds
