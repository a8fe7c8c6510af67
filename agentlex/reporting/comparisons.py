"""Rows of a comparison, as a table of the page or as a figure's data."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import pandas as pd

from agentlex.analysis import summary_text
from agentlex.reporting.blocks import Table
from agentlex.reporting.study import Study, format_name


def build_table(
    rows: pd.DataFrame,
    format_heading: Callable[[Any], str] = summary_text.format_heading,
    format_name: Callable[[Any], str] = summary_text.format_statistic,
    caption: str = "",
    minor: Sequence[str] = (),
) -> Table:
    """Consecutive rows with one heading are grouped. Significant p-values are bold."""
    cells: list[Sequence[str] | str] = []
    strong = set()
    for heading, members in groupby(rows.itertuples(), format_heading):
        cells += [heading] if heading else []
        for row in members:
            if row.p < summary_text.SIGNIFICANCE_LEVEL:
                strong.add(len(cells))
            mark = summary_text.format_mark(row)
            name = format_name(row) + mark * (not heading.endswith(mark))
            cells.append([name, *summary_text.format_cells(row)])
    headings = ["", "baseline", "cohort", *summary_text.NUMBER_HEADINGS]
    return Table(headings, cells, caption, strong=strong, minor=minor)


def format_axis_label(study: Study, rows: pd.DataFrame) -> str:
    measure = rows["measure"].iloc[0]
    is_over_words = ((rows["by"] != "") | (rows["unit"] == "word")).all()
    name = study.format_word_score(measure) if is_over_words else format_name(measure)
    return f"Difference in {name}"


def select_columns(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the columns that a figure's CSV file has."""
    columns = "measure cohort baseline group cohort_mean baseline_mean difference low high p unit n"
    return rows[columns.split()]
