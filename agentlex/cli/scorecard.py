"""Prints the scorecard: a grid of verdicts, or for a few cohorts every effect."""

import shlex

import pandas as pd
from rich import box
from rich.columns import Columns
from rich.table import Table
from rich.text import Text

from agentlex.cli.terminal import create_console, create_table, escape_control_characters
from agentlex.results.reading import Results
from agentlex.results.scorecard import RULE, SHOWS, SYMBOLS, VERDICTS, tabulate_verdicts

_MAX_DETAILED_COHORTS = 3
_STYLES = dict(zip(VERDICTS, ("bold green", "", "bold red", "yellow"), strict=True))


def print_scorecard(results: Results) -> None:
    screen, rows = create_console(), results.table("scorecard")
    is_detailed = rows["cohort"].nunique() <= _MAX_DETAILED_COHORTS
    if is_detailed:
        for cohort, own in rows.groupby("cohort", sort=False):
            screen.print(_build_effect_table(str(cohort), own))
    else:
        screen.print(_build_grid(rows))
        names = enumerate(map(escape_control_characters, rows["phenomenon"].unique()), 1)
        screen.print(Columns([f"{n:2} {name}" for n, name in names], padding=(0, 2)), width=80)
        screen.print(", ".join(f"{SYMBOLS[verdict]} {verdict}" for verdict in VERDICTS) + "\n")
    for (cohort, note), own in rows[rows["note"] != ""].groupby(["cohort", "note"], sort=False):
        phenomena = ", ".join(own["phenomenon"].unique())
        screen.print(escape_control_characters(f"{cohort}, on {phenomena}: {note}"))
    screen.print(RULE, style="dim")
    screen.print("For a design and its source: agentlex list phenomena NAME")
    if not is_detailed:
        directory = escape_control_characters(shlex.quote(results.directory.as_posix()))
        screen.print(f"For every effect: agentlex export {directory} scorecard", soft_wrap=True)


def _build_grid(rows: pd.DataFrame) -> Table:
    verdicts = tabulate_verdicts(rows)
    table = Table(title="Scorecard", title_justify="left", box=box.SIMPLE_HEAD, padding=0)
    table.add_column("cohort", overflow="fold")
    for heading in (*map(str, range(1, verdicts.shape[1] + 1)), SHOWS):
        table.add_column(heading, justify="right", min_width=max(2, len(heading)))
    for cohort, *own in verdicts.itertuples():
        cells = (Text(SYMBOLS[each], _STYLES[each]) if each else "" for each in own)
        table.add_row(escape_control_characters(cohort), *cells, str(own.count(SHOWS)))
    return table


def _build_effect_table(cohort: str, rows: pd.DataFrame) -> Table:
    verdicts = rows.groupby("phenomenon")["verdict"].first()
    title = f"{cohort} shows {(verdicts == SHOWS).sum()} of {len(verdicts)}"
    table = create_table(escape_control_characters(title), ["phenomenon and contrast"])
    for heading in ("people", "effect", "95% interval"):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("verdict", no_wrap=True)
    for name, own in rows.groupby("phenomenon", sort=False):
        verdict = own["verdict"].iloc[0]
        label = Text(escape_control_characters(str(name)), "bold")
        table.add_row(label, "", "", "", Text(verdict, _STYLES[verdict]))
        for row in own.itertuples():
            people = row.people_higher - row.people_lower
            cells = ["" if pd.isna(value) else f"{value:z.2f}" for value in (people, row.effect)]
            interval = "" if pd.isna(row.low) else f"{row.low:z.2f} to {row.high:z.2f}"
            table.add_row(escape_control_characters(f"  {row.contrast}"), *cells, interval)
    return table
