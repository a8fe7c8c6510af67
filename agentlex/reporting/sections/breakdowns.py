"""Scores and differences by a word's category, frequency and first context."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from agentlex.analysis import summary_text
from agentlex.analysis.cohorts import CohortSample
from agentlex.analysis.measure_notes import format_measure_notes
from agentlex.analysis.words import BREAKDOWNS, get_group_order
from agentlex.plotting import style
from agentlex.reporting.blocks import Block, Plot
from agentlex.reporting.comparisons import format_axis_label, select_columns
from agentlex.reporting.interval_plots import (
    MARKER_KEY,
    describe_intervals,
    iter_interval_plots,
    tabulate_means,
)
from agentlex.reporting.study import Study, format_label

_MAX_GROUPS = 60
_MAX_GRID_COLUMNS, _GRID_MARGIN = 15, 1.4
_GRID_KEY = "A dot marks a corrected p below 0.05. A grey cell, if any, has no words."
_NOTES = {
    "familiarity": " A first context's familiarity is the mean level of its other words, from 0 "
    "for never heard to 5 for 30 times or more. The last group overlaps the other two."
}


def build_blocks(study: Study) -> Iterator[Block]:
    table, names = study.comparison.table, [each.name for each in study.plotted_cohorts]
    is_crowded = len(names) > style.MAX_LINES
    for by, measure in study.comparison.breakdowns.items():
        means = {each: _get_group_means(each, measure, by) for each in study.plotted_cohorts}
        means = {each: frame for each, frame in means.items() if not frame.empty}
        all_groups = {group for frame in means.values() for group in frame}
        groups = sorted(all_groups, key=lambda group: get_group_order(by, group))[:_MAX_GROUPS]
        rows = table[
            (table["by"] == by) & table["group"].isin(groups) & table["cohort"].isin(names)
        ]
        label = format_label(study.format_word_score(measure))
        description = f"{label} by {BREAKDOWNS[by]}"
        if len(all_groups) > len(groups):
            description += f" (the first {len(groups)} of {len(all_groups):,})"
        notes = _NOTES.get(by, "") + format_measure_notes(means, measure)
        if groups and not is_crowded:
            caption = f"{description}.{describe_intervals(*means)}{notes}"
            scores = tabulate_group_scores(groups, means)
            yield from iter_interval_plots(study, f"by-{by}", scores, "group", label, caption)
        if not len(rows):
            continue
        name, label = f"by-{by}-differences", format_axis_label(study, rows)
        rows = select_columns(rows).iloc[np.argsort(rows["group"].map(groups.index), kind="stable")]
        if is_crowded:
            caption = f"{description}, less each cohort's baseline's. {_GRID_KEY}{notes}"
            yield from _iter_grids(
                name, [n for n in names if n in rows["cohort"].array], rows, label, caption
            )
        else:
            caption = f"{description}, less the baseline's. {MARKER_KEY}{notes}"
            pairs = {row.cohort: f"{row.cohort} − {row.baseline}" for row in rows.itertuples()}
            yield from iter_interval_plots(study, name, rows, "group", label, caption, labels=pairs)


def _get_group_means(cohort: CohortSample, measure: str, by: str) -> pd.DataFrame:
    means = cohort.words.by_group if cohort.words else {}
    return pd.DataFrame({key[2]: means[key] for key in means if key[:2] == (measure, by)})


def tabulate_group_scores(
    groups: Sequence[str], means: Mapping[CohortSample, pd.DataFrame]
) -> pd.DataFrame:
    """`means` has a row for each learner, and a column for each group."""
    return pd.concat(
        tabulate_means(cohort, frame.reindex(columns=groups), "group")
        for cohort, frame in means.items()
    )


def _iter_grids(
    name: str, cohorts: Sequence[str], rows: pd.DataFrame, label: str, caption: str
) -> Iterator[Plot]:
    limit = rows["difference"].abs().max() or 1
    for groups in style.split_into_panels(rows["group"].unique().tolist(), _MAX_GRID_COLUMNS):
        for names in style.split_rows(cohorts, reserved=_GRID_MARGIN):
            own = rows[rows["cohort"].isin(names) & rows["group"].isin(groups)]
            if len(own):
                yield Plot(name, _plot_grid(names, groups, own, label, limit), caption, data=own)


def _plot_grid(
    cohorts: list[str], groups: list[str], rows: pd.DataFrame, label: str, limit: float
) -> Figure:
    cells = rows.pivot(index="cohort", columns="group", values=["difference", "p"])
    values, p = (cells[name].reindex(index=cohorts, columns=groups) for name in ("difference", "p"))
    figure, axes = style.create_row_panel("", cohorts)
    figure.set_figheight(figure.get_figheight() + _GRID_MARGIN)
    x, y = np.arange(len(groups)), np.arange(len(cohorts))
    axes.grid(visible=False)
    axes.set_facecolor("0.6")
    edges = (np.arange(len(each) + 1) - 0.5 for each in (x, y))
    mesh = axes.pcolormesh(*edges, values, cmap="PuOr", vmin=-limit, vmax=limit)
    significant_cells = np.nonzero(p.to_numpy().T < summary_text.SIGNIFICANCE_LEVEL)
    axes.plot(*significant_cells, "wo", ms=3.5, mec="0.1", mew=0.6)
    axes.set_xticks(x, [style.fit_label(group, 20, 1) for group in groups], rotation=90)
    axes.xaxis.tick_top()
    label, ticks = style.fit_label(label, 26), style.create_sparse_locator()
    figure.colorbar(mesh, location="bottom", label=label, pad=0.01, aspect=25, ticks=ticks)
    return figure
