"""One `cross-situational` learner with each measure, against the same run with `acquisition`.

The input is simulated speech with one distractor, or 5,000 utterances ten times as long with their
gold scenes. A run has 50 checkpoints. Each cell is the ratio of the two runs' CPU times, and the
measure's own run in brackets. The runs alternate, and each time is the best of three.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import agentlex
from benchmarks.growth import write_long_utterances
from benchmarks.harness import create_scratch_directory, measure_cpu_time, run_model

TITLE = "Measures against `acquisition`"
HEADER = ("Measures", "5,000 pairs", "50,000 pairs", "Long utterances")
_LEXICON_MEASURES = ["f_score", "precision", "recall", "best_f_score"]
_JOBS = [
    ["acquisition"],
    *([name] for name in _LEXICON_MEASURES),
    _LEXICON_MEASURES,
    *([name] for name in ("comprehension", "vocabulary", "first_exposure")),
    [],
]
_REPEATS = 3


@dataclass(frozen=True)
class MeasureRow:
    job: str
    usual: str
    large: str
    long_utterances: str


def measure_rows() -> Iterator[MeasureRow]:
    with create_scratch_directory() as directory:
        speech = [{"kind": "speech", "distractors": 1, "limit": size} for size in (5000, 50_000)]
        columns = list(map(_time_jobs, [*speech, write_long_utterances(directory)]))
    for measures, *times in zip(_JOBS, *columns, strict=True):
        cells = (
            f"{seconds / column[0]:.1f}× ({seconds * 1000:,.0f} ms)"
            for seconds, column in zip(times, columns, strict=True)
        )
        yield MeasureRow(", ".join(f"`{name}`" for name in measures) or "None", *cells)


def _time_jobs(environment: dict[str, object]) -> list[float]:
    cohorts = [
        {"name": f"job-{index}", "strategy": "cross-situational", "measures": measures}
        for index, measures in enumerate(_JOBS)
    ]
    scenario = agentlex.load_scenario({"seed": 2718, "environment": environment, "cohort": cohorts})
    runs = [partial(run_model, scenario, [(cohort.name, 0)]) for cohort in scenario.cohorts]
    rounds = [[measure_cpu_time(run, 1) for run in runs] for _ in range(_REPEATS)]
    return list(map(min, zip(*rounds, strict=True)))
