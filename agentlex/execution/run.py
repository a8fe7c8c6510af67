"""Runs a scenario into a results directory."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from agentlex.errors import AgentlexError, InputError
from agentlex.execution.batches import Batch, Outcome, iter_batches, run_batch
from agentlex.execution.progress import show_progress
from agentlex.execution.tasks import TaskRunner
from agentlex.registry.discovery import Plugin
from agentlex.results.manifest import describe_run, format_unit
from agentlex.results.reading import Results
from agentlex.results.writing import (
    ResultsWriter,
    get_default_output_directory,
    open_results_writer,
)
from agentlex.scenario.loading import Source, ensure_scenario
from agentlex.scenario.resolved import Scenario


def run(
    scenario: Source | Scenario,
    out: str | Path | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    plugins: Iterable[Plugin] | Plugin = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Results:
    """Run every learner that `out` does not hold yet, and return the results.

    `out` defaults to a directory under `results/`. `overrides` has dotted keys, as `--set` does.
    `jobs` defaults to all cores, and `scheduler` is the address of a Dask scheduler.
    """
    scenario = ensure_scenario(scenario, overrides, plugins)
    manifest = describe_run(scenario)
    directory = get_default_output_directory(manifest) if out is None else Path(out).expanduser()
    total = sum(cohort.learners for cohort in scenario.cohorts)
    units = f"{format_unit(manifest)}s"
    failures: dict[Outcome, list[str]] = {}
    with (
        open_results_writer(directory, manifest) as writer,
        show_progress(units.title(), total, len(writer.finished_learners), progress) as advance,
    ):

        def store(batch: Batch, outcomes: list[Outcome]) -> None:
            for outcome in outcomes:
                if outcome.tables is None:
                    unit = format_unit(manifest, outcome.cohort)
                    label = f"{unit} {outcome.learner} of {outcome.cohort}"
                    failures.setdefault(replace(outcome, cohort="", learner=0), []).append(label)
                else:
                    writer.add(outcome.tables)
            advance(len(outcomes))

        runner = TaskRunner(
            run_batch, scenario, store, jobs, scheduler, scenario.plugin_paths, writer.write_if_due
        )
        runner.run(iter_batches(scenario, writer.finished_learners))
        if failures:
            _raise_failures(failures, writer, f"{total} {units}")
    return Results(directory, plugins=scenario.list_plugins())


def _raise_failures(failures: dict[Outcome, list[str]], writer: ResultsWriter, total: str) -> None:
    """Write each cause with its learners to a file, and raise an error that shows the first."""
    causes = [f"Failed: {', '.join(labels)}\n{cause.failure}" for cause, labels in failures.items()]
    path = writer.write_failures("\n".join(causes))
    cause, labels = next(iter(failures.items()))
    error_type = InputError if all(each.refused for each in failures) else AgentlexError
    raise error_type(
        f"{sum(map(len, failures.values()))} of {total} failed, and the others "
        f"are kept. {path} has every cause. This is that of {labels[0]}:\n{cause.failure}"
    )
