"""The command line. Each module in `commands` is one command, with lazy imports."""

import gc
import importlib
import os
import pkgutil
import sys
import warnings
from typing import Annotated
lazy from importlib import metadata

import typer

from agentlex.cli import commands
from agentlex.cli.command_groups import GroupedCommands
from agentlex.cli.interrupts import repeat_ignored_interrupt
from agentlex.errors import AgentlexError, InputError, InputWarning


def _show_version(is_requested: bool) -> None:
    if is_requested:
        print(f"agentlex {metadata.version('agentlex')}")
        raise typer.Exit


def _handle_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Simulate how words are learned. To begin: agentlex run categories"""


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_handle_options,
        cls=GroupedCommands,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        app.command(found.name.replace("_", "-"))(module.command)
    return app


def invoke(arguments: list[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    try:
        # A command prints the notes on its input with its summary.
        with warnings.catch_warnings(action="ignore", category=InputWarning):
            build_app()(arguments, prog_name="agentlex")
    except AgentlexError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else 1
    return 0


def main() -> None:
    # Commands are single-threaded, and importing NumPy is quicker without a pool of BLAS threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage, and would set off full collections.
    gc.set_threshold(50_000)
    sys.unraisablehook = repeat_ignored_interrupt
    status = invoke()
    gc.freeze()
    sys.exit(status)
