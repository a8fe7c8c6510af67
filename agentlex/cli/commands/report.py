import sys
from pathlib import Path
from typing import Annotated

import typer

from agentlex.cli.options import (
    Baseline,
    Criterion,
    MeasureName,
    Partial,
    Plugins,
    ResultsDirectory,
)
from agentlex.cli.standard_output import guard_standard_output
lazy from agentlex.cli.terminal import escape_control_characters
lazy from agentlex.reporting.writing import report


def command(
    directory: ResultsDirectory,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to write. By default, the results directory."),
    ] = None,
    measure: MeasureName = None,
    baseline: Baseline = None,
    criterion: Criterion = None,
    plugins: Plugins = None,
    partial: Partial = False,
) -> None:
    """Write report.html, and its figures as SVG, PDF and PNG."""
    written = report(
        directory,
        out,
        measure=measure,
        baseline=baseline,
        criterion=criterion,
        partial=partial,
        plugins=plugins or [],
    )
    for problem in written.problems:
        print(escape_control_characters(problem), file=sys.stderr)
    lines = [written.finding, f"The report is {written.path}"]
    if written.figures:
        lines.append(f"Its figures are in {written.path.with_name('figures')}")
    with guard_standard_output():
        print(escape_control_characters("\n".join(lines)))
