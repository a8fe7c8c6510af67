from pathlib import Path
from typing import Annotated, Any

import typer

lazy from agentlex.scaffold.writing import new


def command(
    name: Annotated[
        str, typer.Argument(help="The name that scenarios will use, as in my-learner.")
    ],
    kind: Annotated[
        str,
        typer.Option(
            "--kind",
            metavar="KIND",
            help="strategy, kernel (compiled strategy), episode-strategy, population (a strategy "
            "that speaks), environment, interactive-environment, measure, population-measure "
            "or phenomenon.",
        ),
    ] = "strategy",
    package: Annotated[
        bool,
        typer.Option(
            "--package", help="Write an installable project with tests, from NAME.py if it exists."
        ),
    ] = False,
) -> None:
    """Write a working plugin to edit, and a scenario that runs it, in this directory."""

    template: Any = kind
    written = new(name, template, package=package)
    print("Wrote", *(f"\n  {path.as_posix()}" for path in written), sep="")
    if not package:
        print(f"Edit {name}.py. To test it, and then to run it:")
        print(f"  agentlex check {name}.py\n  agentlex run {name}.toml --plugins .")
        if kind in ("strategy", "kernel"):
            print("For its scorecard, its fit to people, and a population of it:")
            print(f"  agentlex run phenomena --plugins . --cohort {name}")
            print(
                "  agentlex fit try-people --plugins .\n  agentlex run try-population --plugins ."
            )
        return
    if Path(f"{name}.py").is_file():
        print(f"The package has a copy of {name}.py. Delete that file, or the two will clash.")
    print("To install, test and run it:")
    print(f"  pip install -e ./{name}\n  pytest {name}\n  agentlex run {name}/{name}.toml")
