from typing import Annotated

import typer

from agentlex.cli.options import Plugins
lazy from agentlex.cli.listing import print_catalogue
lazy from agentlex.cli.terminal import create_console, escape_control_characters
lazy from agentlex.registry.catalogue import catalogue
lazy from agentlex.registry.discovery import Registry


def command(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[KIND] [NAME]",
            help="KIND is strategies, environments, measures, phenomena or scenarios. NAME is "
            "one to show in full.",
        ),
    ] = None,
    plugins: Plugins = None,
) -> None:
    """List strategies, environments, measures, phenomena and scenarios."""

    registry = Registry(plugins or [])
    for problem in registry.problems:
        create_console(stderr=True).print(
            escape_control_characters(problem), style="yellow", soft_wrap=True
        )
    print_catalogue(catalogue(registry), names or [])
