"""Prints the catalogue: an overview, or all that there is to say of one name."""

import json
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
from rich.text import Text

from agentlex.cli.terminal import create_console, escape_control_characters
from agentlex.errors import InputError, suggest_name

_HEADINGS = {
    "strategy": "strategies",
    "environment": "environments",
    "measure": "measures",
    "phenomenon": "phenomena",
    "scenario": "scenarios",
}
_MAX_WIDTH = 80
_MAX_LABEL_WIDTH = 22
_NAME, _PARAMETER = "bold cyan", "green"
_MARK_LEGENDS = {
    "strategy": "In brackets: the input that one needs. All others learn from any scenes.",
    "scenario": "In brackets: the data set that one needs (`agentlex fetch NAME` gets it, or says "
    "how to), and its time on two cores if that is over a minute.",
}
_USAGE = {
    "agentlex list KIND": "Descriptions and parameters, as in: agentlex list measures",
    "agentlex list NAME": "One in full. A scenario is printed as a file to edit",
}


def print_catalogue(rows: pd.DataFrame, names: Sequence[str]) -> None:
    """`names` is empty, or has a kind, a name, or a kind and then a name."""
    output = create_console()
    width = min(output.width, _MAX_WIDTH)
    has_kind = bool(names) and names[0] in _HEADINGS.values()
    if has_kind:
        rows, names = rows[rows["kind"].map(_HEADINGS) == names[0]], names[1:]
    if len(names) > 1:
        raise InputError("Give one name, one kind, or both, as in: agentlex list scenarios gaze")
    if not names:
        lines = _iter_overview(rows, width, is_detailed=has_kind)
    elif (rows["name"] == names[0]).any():
        lines = _iter_pages(rows[rows["name"] == names[0]], width)
    else:
        hint = suggest_name(names[0], [*(() if has_kind else _HEADINGS.values()), *rows["name"]])
        raise InputError(f"Nothing is called {names[0]!r}. {hint}")
    output.print(Text("\n").join(lines), soft_wrap=True)


def _iter_overview(rows: pd.DataFrame, width: int, is_detailed: bool) -> Iterator[Text]:
    for kind, of_kind in rows.groupby("kind", sort=False):
        yield Text(_HEADINGS[str(kind)].capitalize(), "bold underline")
        yield from _wrap_text(_MARK_LEGENDS.get(str(kind), ""), 0, width, "dim")
        groups = [own for _, own in of_kind.groupby(["is_user_plugin", "group"])]
        for own in sorted(groups, key=_get_group_order):
            is_user_plugin, heading = own[["is_user_plugin", "group"]].iloc[0]
            if len(groups) > 1:
                heading = heading or ("Your own" if is_user_plugin else "Others")
                yield from (Text(), *_wrap_text(heading, 0, width, "bold"))
            iter_lines = _iter_entries if is_detailed or is_user_plugin else _iter_names
            yield from iter_lines(own, width)
        yield Text()
    for command, purpose in _USAGE.items():
        yield from _format_entry(command, purpose, len(command) + 4, width)


def _get_group_order(rows: pd.DataFrame) -> tuple[bool, ...]:
    """Groups that need no data or special input come first, and the user's own last."""
    return rows["is_user_plugin"].any(), not rows["group"].any(), (rows["needs"] != "").all()


def _format_marks(row: Any) -> str:
    marks = [each for each in (row.needs, row.duration) if each not in ("", "seconds")]
    return f" [{', '.join(marks)}]" if marks else ""


def _iter_names(rows: pd.DataFrame, width: int) -> Iterator[Text]:
    """Fill lines with names, none of which is separated from its marks."""
    line, items = Text(" "), list(rows[rows["parameter"] == ""].itertuples())
    for row in items:
        name, marks = map(escape_control_characters, (str(row.name), _format_marks(row)))
        entry = Text.assemble(" ", (name, _NAME), (marks, "dim"), "," * (row is not items[-1]))
        if row is not items[0] and len(line) + len(entry) > width:
            yield line
            line = Text(" ")
        line += entry
    yield line


def _iter_entries(rows: pd.DataFrame, width: int) -> Iterator[Text]:
    column = min(int(rows["name"].str.len().max()), _MAX_LABEL_WIDTH) + 4
    for name, own in rows.groupby("name", sort=False):
        item, *parameters = own.itertuples()
        yield from _format_entry(str(name), item.description + _format_marks(item), column, width)
        settings = ", ".join(_format_setting(row, "=") for row in parameters)
        yield from _wrap_text(settings, column, width, _PARAMETER)


def _iter_pages(rows: pd.DataFrame, width: int) -> Iterator[Text]:
    scenarios = rows["kind"] == "scenario"
    if not scenarios.any():
        yield from _iter_plugin_pages(rows, width)
        return
    # The output can be saved, edited and run, so a plugin of the same name becomes a comment.
    if not scenarios.all():
        yield from (Text("# ") + line for line in _iter_plugin_pages(rows[~scenarios], width - 2))
        yield Text()
    scenario = rows[scenarios].iloc[0]
    for line in textwrap.wrap(escape_control_characters(scenario["description"]), width - 2):
        yield Text(f"# {line}", _NAME)
    yield Text(escape_control_characters(scenario["details"]))


def _iter_plugin_pages(rows: pd.DataFrame, width: int) -> Iterator[Text]:
    for number, (kind, own) in enumerate(rows.groupby("kind", sort=False)):
        item, *parameters = own.itertuples()
        if number:
            yield Text()
        yield Text.assemble(f"The {kind} ", (escape_control_characters(item.name), _NAME))
        for paragraph in filter(None, (item.description, *item.details.split("\n\n"))):
            yield Text()
            yield from _wrap_text(paragraph, 2, width)
        if parameters:
            yield Text()
            yield Text("Parameters", "bold")
        for row in parameters:
            yield Text(f"  {escape_control_characters(_format_setting(row, ' = '))}", _PARAMETER)
            yield from _wrap_text(row.description, 6, width)
            required = "Required: " if row.default is ... else "Takes "
            yield from _wrap_text(f"{required}{row.allowed}", 6, width, "dim")


def _format_setting(row: Any, equals: str) -> str:
    """A parameter with its default, as a scenario would have it."""
    if row.default is None or row.default is ...:
        return str(row.parameter)
    value = json.dumps(row.default, default=str, ensure_ascii=False)
    if isinstance(row.default, float):
        value = value.replace("e-0", "e-")
    return f"{row.parameter}{equals}{value}"


def _format_entry(name: str, text: str, column: int, width: int) -> list[Text]:
    label = Text.assemble("  ", (escape_control_characters(name), _NAME))
    lines = _wrap_text(text, column, width)
    if lines and len(label) + 2 <= column:
        return [Text.assemble(label, lines[0][len(label) :]), *lines[1:]]
    return [label, *lines]


def _wrap_text(text: str, indent: int, width: int, style: str = "") -> list[Text]:
    lines = textwrap.wrap(
        escape_control_characters(" ".join(text.split())),
        max(width - indent, 20),
        break_on_hyphens=False,
    )
    return [Text(" " * indent + line, style) for line in lines]
