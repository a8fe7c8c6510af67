"""CPU time of the `challenger` of `best-on-scenes` and of its baseline, on the same input.

A run is one learner through its whole scenario, checkpoints included, with the files already read.
"Learning alone" is one block of 5,000 pairs with no measures.
"""

from collections.abc import Callable, Iterator
from functools import partial

from agentlex import Scenario, load_scenario
from benchmarks.harness import Row, measure_cpu_time, run_model

TITLE = "The challenger on scenes"
_OVERRIDES = {
    "": {},
    " with two distractors and noise": {"environment.distractors": 2, "environment.noise": 0.2},
}


def measure_rows() -> Iterator[Row]:
    for label, overrides in _OVERRIDES.items():
        scenario = load_scenario("best-on-scenes", overrides)
        yield _compare_cohorts(f"`best-on-scenes`{label}, a run", scenario, _time_run)
        scenario = load_scenario("best-on-scenes", overrides | {"measure_every": 5000})
        yield _compare_cohorts(f"`best-on-scenes`{label}, learning alone", scenario, _time_learning)


def _compare_cohorts(job: str, scenario: Scenario, timer: Callable[[Scenario, str], float]) -> Row:
    baseline, challenger = scenario.cohorts[0], scenario.get_cohort("challenger")
    baseline_seconds, seconds = (timer(scenario, cohort.name) for cohort in (baseline, challenger))
    return Row(
        job,
        f"`{challenger.strategy.name}`: {seconds * 1000:,.0f} ms",
        f"`{baseline.strategy.name}`: {baseline_seconds * 1000:,.0f} ms",
        f"{seconds / baseline_seconds:.1f}× the time",
    )


def _time_run(scenario: Scenario, cohort_name: str) -> float:
    return measure_cpu_time(partial(run_model, scenario, [(cohort_name, 0)]), 4)


def _time_learning(scenario: Scenario, cohort_name: str) -> float:
    cohort = scenario.get_cohort(cohort_name)
    (lesson,) = scenario.create_input(cohort, 0).lessons
    create_strategy = partial(scenario.create_strategy, cohort, 0, lesson.block.vocabulary)
    return measure_cpu_time(lambda: create_strategy().observe_block(lesson.block), 15)
