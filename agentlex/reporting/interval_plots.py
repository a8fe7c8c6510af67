"""Estimates and their intervals in labelled rows, over as many figures as they need."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from agentlex.analysis.cohorts import CohortSample
from agentlex.analysis.means import describe_units, estimate_cohort_mean
from agentlex.analysis.summary_text import SIGNIFICANCE_LEVEL, format_number
from agentlex.plotting import style
from agentlex.reporting.blocks import Plot, Table
from agentlex.reporting.study import Study

_MAX_TABLE_ROWS = 500

PEOPLE = "(people)"
"""In the column `cohort`, the rows of human data."""
PEOPLE_STYLE: dict[str, Any] = {"color": style.INK, "marker": "P", "markersize": 6}
MARKER_KEY = "Lines, if any, are 95% intervals. A filled mark has a corrected p below 0.05."


def tabulate_means(cohort: CohortSample, values: pd.DataFrame, key: str) -> pd.DataFrame:
    """Turn values by learner into a row for each column, which `key` names, with its interval."""
    mean, margin, count = estimate_cohort_mean(cohort, values)
    columns = {"mean": mean, "low": mean - margin, "high": mean + margin, "n": count}
    return pd.DataFrame(
        {"cohort": cohort.name, key: values.columns}
        | {name: column.to_numpy() for name, column in columns.items()}
        | {"unit": cohort.unit}
    )


def describe_intervals(*cohorts: CohortSample) -> str:
    """Return a caption's sentence, after a space."""
    if varying := [each for each in cohorts if each.varies]:
        note = f" Bars are 95% intervals over {describe_units(*varying)}."
        return note + " A cohort whose learners are identical has none." * (
            len(varying) < len(cohorts)
        )
    return " No cohort has an interval, as each is one learner or identical ones."


def build_interval_table(rows: pd.DataFrame, key: str, heading: str, caption: str) -> Table:
    """Return a row for each value in the column `key`, and a column for each `cohort`."""
    cells: dict[str, dict[str, str]] = {}
    for cohort, level, *values in rows[["cohort", key, "mean", "low", "high"]].to_numpy():
        mean, low, high = (format_number(each, values[0]) for each in values)
        cells.setdefault(level, {})[cohort] = mean + f" ({low} to {high})" * bool(low)
    cohorts = sorted(rows["cohort"].unique(), key=lambda name: name != PEOPLE)
    table = [[level, *(own.get(name, "") for name in cohorts)] for level, own in cells.items()]
    caption = caption.replace("Bars", "Brackets").replace("bars", "brackets")
    if table[_MAX_TABLE_ROWS:]:
        caption += f" These are the first {_MAX_TABLE_ROWS:,} of {len(table):,} rows."
    headings = [heading, *("people" if name == PEOPLE else name for name in cohorts)]
    return Table(headings, table[:_MAX_TABLE_ROWS], caption)


def iter_interval_plots(
    study: Study,
    name: str,
    rows: pd.DataFrame,
    key: str,
    axis_label: str,
    caption: str,
    *,
    title: str = "",
    is_share: bool = False,
    labels: Mapping[str, str] = frozendict(),
) -> Iterator[Plot]:
    """Draw a row for each value in the column `key`, with a mark for each `cohort`.

    `rows` has `mean` or `difference`, `low` and `high`, and may have `p`. `labels` renames cohorts.
    """
    if rows.empty:
        return
    is_by_cohort = key == "cohort"
    series_count = 1 if is_by_cohort else rows["cohort"].nunique()
    legend_height = 0 if is_by_cohort else 0.4 + 2 * style.LINE_HEIGHT * series_count
    cohorts, plots = rows["cohort"].unique().tolist(), []
    for names in style.split_rows(rows[key].unique().tolist(), series_count, legend_height):
        row_labels = [labels.get(each, each) for each in names] if is_by_cohort else names
        figure, axes = style.create_row_panel(axis_label, row_labels, series_count)
        axes.set_title(style.fit_label(title, 26))
        if series_count > 1:
            style.shade_rows(axes)
        if "difference" in rows:
            axes.axvline(0, color="0.4", linewidth=0.8)
        shown = rows[rows[key].isin(names)]
        for cohort, own in shown.groupby("cohort", sort=False):
            y = np.array([names.index(each) for each in own[key]], float)
            if not is_by_cohort:
                y += style.get_series_offset(cohorts.index(cohort), series_count)
            label = "" if is_by_cohort else labels.get(cohort, cohort)
            _draw_estimates(study, axes, own, y, label)
        if is_share:
            axes.set_xlim(style.SHARE_LIMITS)
        style.add_legend(figure)
        plots.append(Plot(name, figure, caption, data=shown))
    style.share_limits([plot.figure for plot in plots], "x")
    yield from plots


def _draw_estimates(study: Study, axes: Axes, rows: pd.DataFrame, y: Any, label: str) -> None:
    cohort, x = rows["cohort"].iloc[0], rows["difference" if "difference" in rows else "mean"]
    if cohort == PEOPLE:
        series, options, label = 0, PEOPLE_STYLE, "people"
    else:
        series = study.get_series_index(cohort)
        options = {"color": style.get_colour(series)}
    axes.hlines(y, rows["low"], rows["high"], color=options["color"], linewidth=1.3)
    if "p" in rows:
        is_filled = (rows["p"] < SIGNIFICANCE_LEVEL).to_numpy()
        style.draw_points(axes, x[~is_filled], y[~is_filled], series, mfc="white")
        x, y = x[is_filled], y[is_filled]
    style.draw_points(axes, x, y, series, label, **options)
