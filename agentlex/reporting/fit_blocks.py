"""The blocks that the reports of all kinds of fit share."""

import math
from collections.abc import Iterator, Mapping

import pandas as pd

from agentlex.fitting import summary_text
from agentlex.fitting.problems import FULL_FIT
from agentlex.plotting import style
from agentlex.reporting.blocks import Plot, Table
from agentlex.reporting.study import MAX_PLOTTED_COHORTS, Study, format_label


def iter_fit_rankings(
    study: Study,
    name: str,
    fits: pd.DataFrame,
    controls: pd.DataFrame | None,
    floor: float = math.nan,
) -> Iterator[Plot]:
    column, label = summary_text.get_objective(fits)
    ranked = summary_text.rank_with_controls(fits, None)[:MAX_PLOTTED_COHORTS]
    rows = ranked[["cohort", column]].assign(low=math.nan, high=math.nan)
    caption = f"{'Higher' if 'log_likelihood' in column else 'Lower'} is closer to people."
    if "behind" in ranked and "log_likelihood" not in column and column != "bic" and len(rows) > 1:
        for end in ("low", "high"):
            rows[end] = ranked[column] - ranked["behind"] + ranked[f"behind_{end}"]
        caption += " A bar is the 95% interval of the gap to the best."
    references = {}
    if controls is not None and column in controls:
        references = dict(zip(controls["control"], controls[column], strict=True))
    if not math.isnan(floor):
        references["sampling noise"] = floor
        caption += " Sampling noise is the true accuracies' score, with so few people."
    yield from iter_rankings(study, name, rows, format_label(label), references, caption)


def iter_rankings(
    study: Study,
    name: str,
    rows: pd.DataFrame,
    axis_label: str,
    references: Mapping[str, float],
    caption: str,
) -> Iterator[Plot]:
    """`rows` has `cohort`, a score, `low` and `high`. `references` are vertical lines, by name."""
    column, plots = rows.columns[1], []
    controls = pd.DataFrame({"control": list(references), column: list(references.values())})
    for names in style.split_rows(rows["cohort"].tolist(), reserved=1):
        own, y = rows[rows["cohort"].isin(names)], range(len(names))
        colours = [style.get_colour(study.get_series_index(each)) for each in names]
        figure, axes = style.create_row_panel(axis_label, names)
        axes.hlines(y, own["low"], own["high"], colours, linewidth=1)
        axes.scatter(own[column], y, 25, colours, zorder=3)
        for index, (label, value) in enumerate(references.items()):
            axes.axvline(value, label=label, **style.get_reference_style(index))
        style.add_legend(figure)
        plots.append(Plot(name, figure, caption, data=pd.concat([own, controls])))
    style.share_limits([plot.figure for plot in plots], "x")
    yield from plots


def build_ranking_table(fits: pd.DataFrame, controls: pd.DataFrame | None, caption: str) -> Table:
    headings, rows = summary_text.format_ranking(fits, controls)
    ranked = summary_text.rank_with_controls(fits, controls)
    if "behind" in ranked and len(fits) > 1:
        headings.append("behind the best")
        digits = 3 if "log_loss" in fits else 1
        for cells, (_, row) in zip(rows, ranked.iterrows(), strict=True):
            gap, low, high = (f"{row[f'behind{end}']:.{digits}f}" for end in ("", "_low", "_high"))
            is_blank = row["best"] == row["cohort"] or pd.isna(row["behind"])
            interval = f" [{low}, {high}]" * bool(pd.notna(row["behind_low"]))
            cells.append("" if is_blank else gap + interval)
    minor = "AIC", "r", "held-out r", "free"
    return Table(headings, rows, f"Controls are in brackets. {caption}", minor=minor)


def build_parameter_table(parameters: pd.DataFrame) -> Table:
    rows = []
    for (cohort, name), fits in parameters.groupby(["cohort", "parameter"], sort=False):
        is_full = fits["fold"] == FULL_FIT
        folds = fits["value"][~is_full].dropna()
        spread = f"{folds.min():.4g} to {folds.max():.4g}" if len(folds) else ""
        rows.append([cohort, name, summary_text.format_estimate(fits[is_full]), spread])
    width = 3 + any(row[-1] for row in rows)
    headings = ["cohort", "parameter", "all the data", "over the folds"]
    has_intervals = "interval_low" in parameters and parameters["participant"].isna().all()
    caption = "Brackets have 95% intervals." if has_intervals else ""
    return Table(headings[:width], [row[:width] for row in rows], caption, text_columns=2)
