"""The whole `agentlex run` process on all cores, best of two: 2 cohorts × 100 learners × 5,000
Manchester pairs, random windows, one distractor, both scores every 100 pairs. `plain_numpy.py` does
the same learning and scoring on one core, timed on 4 of the 100 windows and multiplied by 25.
Memory is the process's peak, with `--jobs 1`."""

from collections.abc import Iterator, Sequence
from typing import Any

import agentlex
from benchmarks.harness import (
    MANCHESTER_GOLD,
    Row,
    create_scratch_directory,
    measure_cpu_time,
    measure_run,
)
from benchmarks.scene_learners import load_baseline

TITLE = "A whole run"
_STRATEGIES = ("cross-situational", "category-augmented")
_COHORT_SIZE = 100
_TIMED_WINDOW_COUNT = 4


def build_scenario(
    cohort_size: int, strategies: Sequence[str] = _STRATEGIES, **environment_keys: Any
) -> dict[str, Any]:
    return {
        "measure_every": 100,
        "measures": ["acquisition", "average_precision"],
        "environment": MANCHESTER_GOLD | environment_keys,
        "cohort": [{"strategy": name, "learners": cohort_size} for name in strategies],
    }


def measure_rows() -> Iterator[Row]:
    with create_scratch_directory() as directory:
        scenario = build_scenario(_COHORT_SIZE, limit=5000, order="window")
        seconds = min(measure_run(scenario, directory).wall_seconds for _ in range(2))
        starts = agentlex.Results(directory / "out").learners["window_start"].tolist()
        sample_seconds = _time_baseline(starts[:_TIMED_WINDOW_COUNT])
        baseline_seconds = sample_seconds * _COHORT_SIZE / _TIMED_WINDOW_COUNT
        ratio = f"{baseline_seconds / seconds:.0f}× as fast"
        yield Row("200 learners", f"{seconds:.1f} s", f"{baseline_seconds:.0f} s", ratio)

        for name in _STRATEGIES:
            small, large = (
                measure_run(
                    build_scenario(1, [name], distractors=0, **keys), directory, "--jobs=1"
                ).peak_megabytes
                for keys in ({"limit": 10}, {})
            )
            job = f"Memory of `{name}` on all 120,836 pairs"
            yield Row(job, f"{large:.0f} MB", f"{small:.0f} MB on 10", f"{large - small:+.0f} MB")


def _time_baseline(window_starts: list[int]) -> float:
    script, utterances, lexicon = load_baseline()

    def learn_and_score() -> None:
        for start in window_starts:
            pairs = script.gold_pairs(utterances[start:], lexicon, 5000, 1)
            for use_categories in False, True:
                learner = script.Learner(pairs, use_categories)
                for time, pair in enumerate(learner.encode(pairs), 1):
                    learner.observe(*pair)
                    if time % 100 == 0:
                        learner.mean_scores(lexicon)

    return measure_cpu_time(learn_and_score, 1)
