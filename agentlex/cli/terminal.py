"""Consoles on which users' text stays text."""

import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.table import Table

from agentlex.errors import InputWarning

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def create_console(stderr: bool = False) -> Console:
    """Return a console that reads no markup or emoji codes, and does not wrap piped output."""
    piped = not (sys.stderr if stderr else sys.stdout).isatty()
    return Console(
        stderr=stderr, markup=False, emoji=False, highlight=False, width=160 if piped else None
    )


def escape_control_characters(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return _CONTROL.sub(lambda found: repr(found.group())[1:-1], text)


@contextmanager
def print_input_notes() -> Iterator[None]:
    """Print the block's warnings once each, for a command that stores no notes in a manifest."""
    with warnings.catch_warnings(record=True, action="always", category=InputWarning) as caught:
        yield
    for note in dict.fromkeys(str(each.message) for each in caught):
        print(escape_control_characters(note), file=sys.stderr)


def create_table(
    title: str, text_headings: Sequence[str], number_headings: Sequence[str] = ()
) -> Table:
    table = Table(
        title=title,
        title_justify="left",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=True,
        min_width=len(title),
    )
    for heading in text_headings:
        table.add_column(escape_control_characters(heading), overflow="fold")
    for heading in number_headings:
        table.add_column(escape_control_characters(heading), justify="right", overflow="fold")
    return table
