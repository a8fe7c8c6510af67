"""Arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

from agentlex.errors import InputError
lazy from agentlex.io.generated_files import require_replaceable

_FIGURE_SUFFIXES = (".png", ".svg", ".pdf")


class Format(StrEnum):
    table = "table"
    csv = "csv"


OutputFormat = Annotated[Format, typer.Option("--format", help="csv has every column.")]
ScenarioName = Annotated[
    str, typer.Argument(metavar="SCENARIO", help="A scenario file, or a name from `agentlex list`.")
]
ResultsDirectory = Annotated[Path, typer.Argument(metavar="DIR", help="A results directory.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The results directory. By default, one under results/."),
]
Jobs = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Processes to use. By default, all cores.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask scheduler's cluster.")
]
Plugins = Annotated[
    list[Path] | None,
    typer.Option(metavar="DIR", help="Load the plugins in this directory or file. Repeatable."),
]
Assignments = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Override a key, as in environment.limit=500 or cohort.learners=50. Repeatable.",
    ),
]
CohortNames = Annotated[
    list[str] | None,
    typer.Option("--cohort", metavar="NAME", help="Only this cohort. Repeatable."),
]
Partial = Annotated[
    bool, typer.Option("--partial", help="Use the finished learners of an incomplete run.")
]
MeasureName = Annotated[
    str | None, typer.Option("--measure", metavar="NAME", help="Only this measure.")
]
Baseline = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="The cohort to compare with. By default, the first."),
]
Criterion = Annotated[
    float | None,
    typer.Option(metavar="SCORE", help="Take the time to reach this score. By default, 0.7."),
]
By = Annotated[
    Literal["group", "participant"],
    typer.Option(help="For responses: one set of values for all people, or one for each."),
]
Starts = Annotated[int, typer.Option(metavar="N", help="Searches for each fit.")]
Particles = Annotated[
    int | None,
    typer.Option(
        metavar="N",
        help="Particles for a stochastic strategy. By default 1,000, or 100 if it is not compiled.",
    ),
]


def validate_figure_path(path: Path) -> None:
    """Refuse a `--figure` that has an unknown suffix, or would replace a user's file."""
    if path.suffix.lower() not in _FIGURE_SUFFIXES:
        raise InputError(f"{path}: end the file name with {' or '.join(_FIGURE_SUFFIXES)}.")
    require_replaceable(path.parent, [path.name], "--figure")
