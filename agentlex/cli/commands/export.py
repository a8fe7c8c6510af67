import sys
from pathlib import Path
from typing import Annotated

import typer

from agentlex.cli.options import Partial, Plugins, ResultsDirectory
from agentlex.cli.standard_output import guard_standard_output
lazy from agentlex.results.export import export_table, write_csv
lazy from agentlex.results.reading import Results


def command(
    directory: ResultsDirectory,
    table: Annotated[
        str, typer.Argument(metavar="TABLE", help="curves, words, learners, meanings, items, …")
    ],
    cohort: Annotated[str | None, typer.Option(metavar="NAME", help="Only this cohort.")] = None,
    learner: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Only this learner. For meanings, 0 by default."),
    ] = None,
    word: Annotated[str | None, typer.Option(help="Only this word, as ball or ball:N.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write a .csv file, or .parquet or .rds for exact types."
        ),
    ] = None,
    plugins: Plugins = None,
    partial: Partial = False,
) -> None:
    """Write a table as CSV on standard output, or to a file."""
    results = Results(directory, partial=partial, plugins=plugins or [])
    rows = results.read_arrow(table, cohort=cohort, learner=learner, word=word)
    if out:
        export_table(rows, out)
    else:
        with guard_standard_output():
            write_csv(rows, sys.stdout.buffer)
