from pathlib import Path
from typing import Annotated

import typer

from agentlex.cli.options import (
    Assignments,
    By,
    CohortNames,
    Jobs,
    Particles,
    Plugins,
    ScenarioName,
    Scheduler,
    Starts,
)
lazy from agentlex.cli.recovery_summary import print_recovery
lazy from agentlex.cli.terminal import print_input_notes
lazy from agentlex.fitting.recovery import recover
lazy from agentlex.scenario.document import parse_overrides


def command(
    scenario: ScenarioName,
    participants: Annotated[
        list[int] | None,
        typer.Option(metavar="N", help="A sample size to try. Repeatable. By default, 40."),
    ] = None,
    repeats: Annotated[
        int, typer.Option(metavar="N", help="Simulated studies for each cohort and size.")
    ] = 10,
    by: By = "group",
    starts: Starts = 1,
    particles: Particles = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also save the tables here, as CSV.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    plugins: Plugins = None,
    assignments: Assignments = None,
    cohorts: CohortNames = None,
) -> None:
    """Show whether a design recovers each cohort's parameters, and tells the cohorts apart."""
    with print_input_notes():
        recovery = recover(
            scenario,
            out,
            participants=participants or 40,
            repeats=repeats,
            by=by,
            starts=starts,
            particles=particles,
            overrides=parse_overrides(assignments or [], cohorts),
            plugins=plugins or [],
            jobs=jobs,
            scheduler=scheduler,
            progress=True,
        )
    print_recovery(recovery)
    if out:
        print(f"The tables are in {out}.")
