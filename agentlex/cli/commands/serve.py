from typing import Annotated

import typer

from agentlex.cli.options import Assignments, CohortNames, Plugins, ScenarioName
lazy from agentlex.live.server import serve
lazy from agentlex.scenario.document import parse_overrides


def command(
    scenario: ScenarioName,
    port: Annotated[
        int,
        typer.Option(min=0, max=65535, metavar="N", help="The port on 127.0.0.1, or 0 for any."),
    ] = 8765,
    plugins: Plugins = None,
    assignments: Assignments = None,
    cohorts: CohortNames = None,
) -> None:
    """Watch a scenario's learners in a browser, and change their parameters."""
    overrides = parse_overrides(assignments or [], cohorts)
    serve(scenario, overrides, plugins or [], port, _print_address)


def _print_address(address: str) -> None:
    print(f"The live page is at {address}\nPress Ctrl-C to stop it.", flush=True)
