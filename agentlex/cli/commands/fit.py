import shlex
from typing import Annotated

import typer

from agentlex.cli.options import (
    Assignments,
    By,
    CohortNames,
    Jobs,
    Out,
    Particles,
    Plugins,
    ScenarioName,
    Scheduler,
    Starts,
)
from agentlex.errors import AgentlexError
lazy from agentlex.cli.fit_summary import print_fits
lazy from agentlex.fitting.fit import fit
lazy from agentlex.fitting.output_directory import FITTED_SCENARIO_FILE
lazy from agentlex.scenario.document import parse_overrides


def command(
    scenario: ScenarioName,
    out: Out = None,
    by: By = "group",
    folds: Annotated[
        int | None,
        typer.Option(
            metavar="K",
            help="Cross-validate over K folds of conditions, of participants, or of stretches of "
            "a corpus. With responses it is 4 by default, and 0 turns it off.",
        ),
    ] = None,
    repeats: Annotated[
        int | None,
        typer.Option(metavar="N", help="Divisions of the conditions into folds. By default, 3."),
    ] = None,
    objective: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="For group means: sse, the default, or likelihood. On a corpus: a measure.",
        ),
    ] = None,
    starts: Starts = 2,
    particles: Particles = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    plugins: Plugins = None,
    assignments: Assignments = None,
    cohorts: CohortNames = None,
) -> None:
    """Fit strategies to people's data, or to a measure. The same command resumes a fit."""
    try:
        results = fit(
            scenario,
            out,
            by=by,
            folds=folds,
            repeats=repeats,
            particles=particles,
            objective=objective,
            starts=starts,
            overrides=parse_overrides(assignments or [], cohorts),
            plugins=plugins or [],
            jobs=jobs,
            scheduler=scheduler,
            progress=True,
        )
    except KeyboardInterrupt:
        raise AgentlexError("Stopped. Finished searches are kept for the same command.") from None
    print_fits(results)
    print(
        f"The fitted scenario is {results.directory / FITTED_SCENARIO_FILE}. For the report, run:"
    )
    print(f"  agentlex report {shlex.quote(results.directory.as_posix())}")
