"""Fits every cohort of a scenario to people, into a results directory."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any, Literal

from agentlex.environments.scene_pipeline import SceneEnvironment
from agentlex.errors import InputError, suggest_name
from agentlex.execution.progress import show_progress
from agentlex.execution.run import run
from agentlex.execution.tasks import TaskRunner
from agentlex.fitting import output_directory
from agentlex.fitting.fitted_scenario import format_fitted_scenario
from agentlex.fitting.means.problem import MeansProblem
from agentlex.fitting.measure.problem import MeasureProblem
from agentlex.fitting.problems import FitOptions, Problem, Search, SearchResult, SearchResults
from agentlex.fitting.responses.problem import ResponsesProblem
from agentlex.registry.discovery import Plugin
from agentlex.results.manifest import describe_run
from agentlex.results.reading import Results
from agentlex.scenario.loading import Source, ensure_scenario
from agentlex.scenario.resolved import Scenario

MAX_STARTS = 1000

type _Task = tuple[int, Search]


def fit(
    scenario: Source | Scenario,
    out: str | Path | None = None,
    *,
    by: Literal["group", "participant"] = "group",
    folds: int | None = None,
    repeats: int | None = None,
    objective: str | None = None,
    starts: int = 2,
    particles: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    plugins: Iterable[Plugin] | Plugin = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Results:
    """Fit each cohort's free parameters to people's data, and run it with the fitted values.

    The results have the tables `fits` and `parameters`, and others that depend on the data.
    `starts` is the number of independent searches for each fit, of which the best is kept.
    The other arguments are those of `run`, and the same call completes a fit that was stopped.
    """
    validate_search_options(by, starts)
    options = FitOptions(objective, by, folds, repeats, starts, particles)
    scenario = ensure_scenario(scenario, overrides, plugins)
    kind = _select_problem_type(scenario, options)
    problems = []
    # Building a problem may compile its strategy, which takes minutes for many cohorts.
    with show_progress("Cohorts", len(scenario.cohorts), 0, progress) as advance:
        for cohort in scenario.cohorts:
            problems.append(kind.build(scenario, cohort, options))
            advance(1)
    plan = describe_run(replace(scenario, cohorts=[problem.cohort for problem in problems]))
    plan["fit"] = {f"--{key}": value for key, value in problems[0].options._asdict().items()}
    plan["fit"]["free parameters"] = [
        {axis.name: axis.describe_range() for axis in problem.axes} for problem in problems
    ]
    with output_directory.open_fit_directory(out, plan) as directory:
        results = _run_searches(problems, directory, jobs, scheduler, progress)
        solved = list(zip(problems, results, strict=True))
        cohorts = [problem.get_fitted_cohort(own) for problem, own in solved]
        fitted = replace(scenario, cohorts=cohorts)
        run_results = run(fitted, directory, jobs=jobs, scheduler=scheduler, progress=progress)
        scenario_text = format_fitted_scenario(fitted, problems, directory)
        tables = kind.build_tables(solved, run_results)
        output_directory.write_fit_outputs(directory, scenario_text, tables)
    return Results(directory, plugins=fitted.list_plugins())


def validate_search_options(by: str, starts: int) -> None:
    if by not in ("group", "participant"):
        raise InputError(f"--by {by}: {suggest_name(by, ['group', 'participant'])}")
    if not 1 <= starts <= MAX_STARTS:
        raise InputError(f"--starts {starts}: give from 1 to {MAX_STARTS}, or omit it.")


def _select_problem_type(scenario: Scenario, options: FitOptions) -> type[Problem]:
    has_responses = {each.environment.participant_count is not None for each in scenario.cohorts}
    if len(has_responses) > 1:
        raise InputError(
            "some cohorts have responses and others do not, so their fits would not compare. "
            "Fit each kind in a scenario of its own."
        )
    if has_responses.pop():
        return ResponsesProblem
    for option, is_given in (
        ("--by participant", options.by != "group"),
        ("--particles", options.particles is not None),
    ):
        if is_given:
            raise InputError(
                f"{option} needs each participant's choices. Give the experiment `responses`."
            )
    has_scenes = all(isinstance(each.environment, SceneEnvironment) for each in scenario.cohorts)
    return MeasureProblem if has_scenes else MeansProblem


def _run_search(
    shared: tuple[Sequence[Problem], Sequence[SearchResults]], task: _Task, tick: Callable[[], None]
) -> SearchResult:
    (problems, earlier), (index, search) = shared, task
    return problems[index].run_search(search, earlier[index], tick)


def _run_searches(
    problems: Sequence[Problem],
    directory: Path,
    jobs: int | None,
    scheduler: str | None,
    progress: bool,
) -> list[dict[Search, SearchResult]]:
    """Run the searches that `directory` lacks, and return all the results of each problem."""
    results: list[dict[Search, SearchResult]] = [{} for _ in problems]
    stages = []
    for stage in zip_longest(*(problem.list_stages() for problem in problems), fillvalue=()):
        missing = []
        for index, search in ((i, search) for i, own in enumerate(stage) for search in own):
            if result := output_directory.read_search_result(directory, index, search):
                results[index][search] = result
            else:
                missing.append((index, search))
        # The slow ones go first, so that no worker is left with one at the end.
        stages.append(sorted(missing, key=lambda task: not problems[task[0]].is_stochastic))
    completed = sum(map(len, results))
    total = completed + sum(map(len, stages))
    with show_progress("Searches", total, completed, progress) as advance:

        def store(task: _Task, result: SearchResult) -> None:
            output_directory.write_search_result(directory, *task, result)
            results[task[0]][task[1]] = result
            advance(1)

        plugin_paths = problems[0].scenario.plugin_paths
        for tasks in stages:
            shared = problems, list(map(dict, results))
            TaskRunner(_run_search, shared, store, jobs, scheduler, plugin_paths).run(tasks)
    return results
