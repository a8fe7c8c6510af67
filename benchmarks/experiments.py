"""Laboratory experiments, against the R package XSLmodels 0.2.0.

An evaluation is `agentlex.predict` on a loaded scenario, as CPU time in a process that has
evaluated it before. It has the package's 53 conditions with `corrections = false`, which is R's
input. The fit is the whole `agentlex fit` process on the 42 conditions and 690 items of
`human-experiments`, on one core. R is not run here: its times were measured once, on one core of
the same kind of machine, so those ratios are approximate. The `challenger` of `best-on-people` and
its baseline are timed through `agentlex.predict` with each cohort's own size, and through a run of
20 learners each.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import agentlex
from benchmarks.harness import (
    AGENTLEX,
    Row,
    create_scratch_directory,
    measure_cpu_time,
    measure_process,
)

TITLE = "Experiments and fitting"

_ENVIRONMENT = {"kind": "experiment", "path": "xsl/xsl_datasets.rda", "corrections": False}
# The strategy, its learner count, and the seconds of one evaluation in R.
_EVALUATIONS = [
    ("uncertainty-familiarity", 1, 0.63),
    ("propose-but-verify", 500, 76.0),
    ("pursuit", 500, 143.0),
]


def measure_rows() -> Iterator[Row]:
    yield from (_measure_evaluation(*evaluation) for evaluation in _EVALUATIONS)
    yield _measure_fit()
    yield from _measure_challenger()


def _measure_evaluation(strategy: str, learner_count: int, r_seconds: float) -> Row:
    cohort = {"strategy": strategy, "learners": learner_count}
    scenario = agentlex.load_scenario({"environment": _ENVIRONMENT, "cohort": [cohort]})
    seconds = measure_cpu_time(partial(agentlex.predict, scenario))
    job = f"One evaluation of `{strategy}`" + f", {learner_count} learners" * (learner_count > 1)
    ratio = f"{r_seconds / seconds:,.0f}× as fast"
    return Row(job, f"{seconds * 1000:.1f} ms", f"R: {r_seconds:g} s", ratio)


def _measure_fit() -> Row:
    strategy, _, r_seconds = _EVALUATIONS[0]
    options = f'--set=cohort=[{{strategy="{strategy}"}}]', "--jobs=1"
    with create_scratch_directory() as directory:
        usage = measure_process(AGENTLEX, "fit", "human-experiments", *options, "--out", directory)
        sse = agentlex.Results(directory).table("fits")["sse"].item()
    return Row(
        f"Fitting `{strategy}`, to an SSE of {sse:.2f}",
        f"{usage.wall_seconds:.1f} s",
        f"R, one evaluation: {r_seconds:g} s",
        f"the time of {usage.wall_seconds / r_seconds:.0f} evaluations in R",
    )


def _measure_challenger() -> Iterator[Row]:
    scenario = agentlex.load_scenario("best-on-people")
    jobs = {"one evaluation": agentlex.predict, "a run of 20 learners": _run_20_learners}
    for job, function in jobs.items():
        baseline_seconds, seconds = (
            measure_cpu_time(partial(function, replace(scenario, cohorts=[cohort])), 3)
            for cohort in scenario.cohorts
        )
        yield Row(
            f"The challenger on people, {job}",
            f"{seconds * 1000:.0f} ms",
            f"{scenario.cohorts[0].name}: {baseline_seconds * 1000:.0f} ms",
            f"{seconds / baseline_seconds:.2f}× the time",
        )


def _run_20_learners(scenario: agentlex.Scenario) -> None:
    cohorts = [replace(cohort, learners=20) for cohort in scenario.cohorts]
    with create_scratch_directory() as directory:
        agentlex.run(replace(scenario, cohorts=cohorts), directory, jobs=1)
