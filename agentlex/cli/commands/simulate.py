from pathlib import Path
from typing import Annotated

import typer

from agentlex.cli.options import Assignments, Plugins, ScenarioName
lazy from agentlex.cli.terminal import print_input_notes
lazy from agentlex.fitting.simulation import simulate
lazy from agentlex.scenario.document import parse_overrides


def command(
    scenario: ScenarioName,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The .csv file to write.")],
    participants: Annotated[
        int | None,
        typer.Option(metavar="N", help="People for each cohort. By default, its learners."),
    ] = None,
    cohort: Annotated[str | None, typer.Option(metavar="NAME", help="Only this cohort.")] = None,
    plugins: Plugins = None,
    assignments: Assignments = None,
) -> None:
    """Write the responses of simulated people, in the trials of an experiment."""
    with print_input_notes():
        path = simulate(
            scenario,
            out,
            participants=participants,
            cohort=cohort,
            overrides=parse_overrides(assignments or []),
            plugins=plugins or [],
        )
    print(f"Wrote simulated responses to {path}. To fit them, give it as environment.responses.")
