"""Wall-clock time of whole processes, one run each after a warm-up run. The usual input is the
`categories` scenario: 2 × 20 learners with 5,000 simulated pairs. The tiny one has 2 × 2 learners
with 50 pairs, and the large one ten times the usual pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import AGENTLEX, create_scratch_directory, measure_process

TITLE = "Every command"
HEADER = ("Command", "Tiny", "Usual", "Ten times", "Growth")
_SIZES = (2, 50), (20, 5000), (20, 50_000)
_READ_COMMANDS = (
    "export DIR words",
    "export DIR meanings --learner 1",
    "compare DIR",
    "report DIR",
    "explain DIR --word you",
)


@dataclass(frozen=True)
class CommandRow:
    command: str
    tiny: str
    usual: str
    large: str
    growth: str


def measure_rows() -> Iterator[CommandRow]:
    with create_scratch_directory() as directory:
        _time_run(directory / "warm-up", *_SIZES[0])
        columns = []
        for learner_count, pair_count in _SIZES:
            output_directory = directory / str(pair_count)
            times = [_time_run(output_directory, learner_count, pair_count)]
            for name, _, *options in map(str.split, _READ_COMMANDS):
                usage = measure_process(AGENTLEX, name, output_directory, *options)
                times.append(usage.wall_seconds)
            columns.append(times)
    for command, *times in zip(("run", *_READ_COMMANDS), *columns, strict=True):
        cells = [f"{seconds:.1f} s" for seconds in times]
        yield CommandRow(f"`{command}`", *cells, f"{times[2] / times[1]:.1f}×")


def _time_run(output_directory: Path, learner_count: int, pair_count: int) -> float:
    overrides = "seed=2718", f"cohort.learners={learner_count}", f"environment.limit={pair_count}"
    options = [f"--set={override}" for override in overrides]
    usage = measure_process(AGENTLEX, "run", "categories", *options, "--out", output_directory)
    return usage.wall_seconds
