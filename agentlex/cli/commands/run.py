import shlex
import sys
from typing import Annotated

import typer

from agentlex.cli.options import (
    Assignments,
    CohortNames,
    Jobs,
    Out,
    Plugins,
    ScenarioName,
    Scheduler,
)
from agentlex.errors import AgentlexError
lazy from agentlex.cli.summary import print_summary
lazy from agentlex.cli.terminal import escape_control_characters
lazy from agentlex.execution.run import run
lazy from agentlex.reporting import writing
lazy from agentlex.scenario.document import parse_overrides


def command(
    scenario: ScenarioName,
    out: Out = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    plugins: Plugins = None,
    assignments: Assignments = None,
    cohorts: CohortNames = None,
    report: Annotated[bool, typer.Option("--report", help="Then write the report.")] = False,
) -> None:
    """Run a scenario. The same command completes a run that was stopped."""
    try:
        results = run(
            scenario,
            out,
            overrides=parse_overrides(assignments or [], cohorts),
            plugins=plugins or [],
            jobs=jobs,
            scheduler=scheduler,
            progress=True,
        )
    except KeyboardInterrupt:
        raise AgentlexError("Stopped. What has finished is kept for the same command.") from None
    print_summary(results)
    if report:
        written = writing.report(results, plugins=plugins or [])
        for problem in written.problems:
            print(escape_control_characters(problem), file=sys.stderr)
        print(f"Results are in {results.directory}. The report is {written.path}")
    else:
        print(f"Results are in {results.directory}. For the report, run:")
        print(f"  agentlex report {shlex.quote(results.directory.as_posix())}")
