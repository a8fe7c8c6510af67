"""Mean final scores along a swept or drawn key, and the levels of cohorts that do not vary it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from agentlex.analysis.cohorts import CohortSample
from agentlex.plotting import style
from agentlex.reporting.interval_plots import tabulate_means
from agentlex.reporting.slopes import is_geometric, is_numeric
from agentlex.reporting.study import Study

BASELINE_SUFFIX = " (baseline)"
_MIXED_COLOUR = "0.45"
_MIN_LEVEL_COUNT = 4


def tabulate_final_mean(cohort: CohortSample, scores: pd.Series, line: str) -> pd.DataFrame:
    return tabulate_means(cohort, scores.to_frame(line), "line")


def draw_mean_lines(study: Study, axes: Axes, rows: pd.DataFrame, key: str) -> None:
    """Draw each `line` of `rows` along the column `key`. A point has its cohort's colour."""
    has_numbers, choices = is_numeric(rows[key]), rows[key].map(str).unique().tolist()
    indices = rows["cohort"].map(study.get_series_index) % style.MAX_LINES
    lines = rows.assign(colour=indices).groupby("line", sort=False)
    # A line through cohorts of several colours is grey.
    has_one_colour = lines["colour"].nunique().to_numpy() == 1
    colour_indices = np.where(has_one_colour, lines["colour"].first(), np.arange(lines.ngroups))
    styles = style.distinguish_series(colour_indices.tolist())
    for index, (name, own) in enumerate(lines):
        if has_numbers:
            own = own.sort_values(key)
            x = own[key].to_numpy(float)
        else:
            x = own[key].map(str).map(choices.index).to_numpy(float)
            x = x + style.get_series_offset(index, lines.ngroups) / 2
        colours = list(map(style.get_colour, own["colour"]))
        series, is_mixed = styles[index], not has_one_colour[index]
        options = style.get_line_style(series) if has_numbers else {}
        options |= {"color": _MIXED_COLOUR, "linewidth": 1.2} if is_mixed else {}
        style.draw_points(axes, x, own["mean"], series, name, **options)
        axes.vlines(x, own["low"], own["high"], colours, linewidth=1.2)
        if is_mixed:
            axes.scatter(x, own["mean"], 32, colours, marker=style.get_marker(series), zorder=3)
        if "is_baseline" in own and not name.endswith(BASELINE_SUFFIX):
            _ring_baselines(axes, x[own["is_baseline"]], own["mean"][own["is_baseline"]])
    if has_numbers:
        format_key_axis(axes, rows[key].infer_objects())
    else:
        width = max(6, 40 // len(choices))
        axes.set_xticks(range(len(choices)), [style.fit_label(each, width, 3) for each in choices])
        axes.set_xlim(-0.5, len(choices) - 0.5)


def _ring_baselines(axes: Axes, x: np.ndarray, y: pd.Series) -> None:
    if len(x):
        label = "" if any(each.get_label() == "baseline" for each in axes.lines) else "baseline"
        ring = {"marker": "o", "markersize": 11, "mfc": "none", "color": style.INK}
        style.draw_points(axes, x, y, 0, label, **ring)


def format_key_axis(axes: Axes, values: pd.Series) -> None:
    axes.xaxis.set_major_locator(style.create_sparse_locator())
    if values.dtype.kind == "i":
        style.format_count_axis(axes.xaxis)
    if is_geometric(values):
        style.set_logarithmic_x_scale(axes)


def draw_levels(
    study: Study, axes: Axes, measure: str, cohorts: Sequence[CohortSample], line_count: int
) -> list[pd.DataFrame]:
    """Draw the means of `cohorts` as horizontal bands, baselines first, as far as there is room."""
    ordered = sorted(cohorts, key=lambda each: each not in study.baselines)
    frames = []
    for cohort in ordered[: max(_MIN_LEVEL_COUNT, style.MAX_LINES - line_count)]:
        label = cohort.name + BASELINE_SUFFIX * (cohort in study.baselines)
        frames.append(frame := tabulate_final_mean(cohort, cohort.curves[measure].final, label))
        mean, low, high = frame[["mean", "low", "high"]].iloc[0]
        options = style.get_line_style(study.get_series_index(cohort.name))
        axes.axhline(mean, label=label, linewidth=1.1, **options)
        if np.isfinite(low):
            axes.axhspan(low, high, color=options["color"], alpha=0.12, linewidth=0)
    return frames


def describe_levels(levels: Sequence[pd.DataFrame], key: str) -> str:
    note = f" A horizontal line is a cohort that does not vary {key}, with its 95% interval."
    return note * bool(levels)
