"""Renders each plot into its files, and removes the files of an earlier report."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from itertools import count
from pathlib import Path

import pandas as pd
import pyarrow as pa

from agentlex.errors import InputError
from agentlex.io.generated_files import find_user_file
from agentlex.plotting import style
from agentlex.plotting.figure_data import extract_figure_data
from agentlex.plotting.fonts import add_fallback_fonts
from agentlex.reporting.blocks import Plot
from agentlex.results.export import write_csv

DIRECTORY_NAME = "figures"
MAX_EMBEDDED_ROWS = 50_000


@dataclass(frozen=True)
class RenderedPlot:
    """`files` are by suffix. `embedded_csv` has up to `MAX_EMBEDDED_ROWS` rows of `data`."""

    name: str
    number: int
    data: pd.DataFrame
    files: dict[str, bytes]
    embedded_csv: bytes


def render_plots(plots: Iterable[Plot]) -> dict[Plot, RenderedPlot]:
    """Give each plot a distinct, portable file name, and render it."""
    rendered: dict[Plot, RenderedPlot] = {}
    used_names: set[str] = set()
    for number, plot in enumerate(dict.fromkeys(plots), 1):
        stem = re.sub(r"[^a-z0-9_]+", "-", plot.name.lower())[:80].strip("-") or "figure"
        names = (stem if n == 1 else f"{stem}-{n}" for n in count(1))
        used_names.add(name := next(each for each in names if each not in used_names))
        data = _get_data(plot)
        add_fallback_fonts(plot.figure)
        files = style.render_figure(plot.figure) | {"csv": _format_csv(data)}
        is_long = len(data) > MAX_EMBEDDED_ROWS
        embedded = _format_csv(data[:MAX_EMBEDDED_ROWS]) if is_long else files["csv"]
        rendered[plot] = RenderedPlot(name, number, data, files, embedded)
    return rendered


def _get_data(plot: Plot) -> pd.DataFrame:
    if plot.data is None:
        return extract_figure_data(plot.figure)
    if not isinstance(plot.data, pd.DataFrame):
        raise InputError(
            f"The plot {plot.name!r} has data of type {type(plot.data).__name__}. Give a pandas "
            "data frame, or omit it."
        )
    # A named index, as from groupby, holds data.
    return plot.data.reset_index(drop=not any(plot.data.index.names), allow_duplicates=True)


def _format_csv(data: pd.DataFrame) -> bytes:
    columns = []
    for _, column in data.items():
        try:
            columns.append(pa.array(column, from_pandas=True))
        except pa.ArrowException:  # The column mixes types.
            columns.append(pa.array(column.map(str, na_action="ignore"), from_pandas=True))
    write_csv(pa.table(columns, names=list(map(str, data.columns))), file := BytesIO())
    return file.getvalue()


def remove_stale_figures(output_directory: Path, current_names: Collection[str]) -> None:
    """Delete the files that an earlier report wrote, unless the user has edited them."""
    for path in list((output_directory / DIRECTORY_NAME).glob("*")):
        name = f"{DIRECTORY_NAME}/{path.name}"
        is_stale = name not in current_names and path.is_file()
        if is_stale and not find_user_file(output_directory, [name]):
            with suppress(OSError):
                path.unlink()
