"""How much learners differ within a cohort."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from agentlex.analysis.censoring import describe_lower_bounds
from agentlex.analysis.cohorts import CohortSample
from agentlex.analysis.means import average_by_unit, describe_units
from agentlex.analysis.measure_notes import format_measure_notes
from agentlex.analysis.summary_text import format_number
from agentlex.plotting import style
from agentlex.reporting.blocks import Block, Folded, Paragraph, Plot, Table
from agentlex.reporting.study import Study, format_label, format_name

type _Scores = Mapping[CohortSample, pd.Series]

_MAX_DOTS = 200
_QUANTILES = {
    "5th percentile": 0.05,
    "lower quartile": 0.25,
    "median": 0.5,
    "upper quartile": 0.75,
    "95th percentile": 0.95,
}
_BOX_KEY = "Boxes span the quartiles about the median, and whiskers the 5th to 95th percentile."


def build_blocks(study: Study) -> Iterator[Block]:
    for measure in study.measures[:1]:
        cohorts = study.select_cohorts(measure)
        if any(each.varies for each in cohorts):
            unit = describe_units(*cohorts)
            scores = {each: average_by_unit(each, each.curves[measure].final) for each in cohorts}
        else:
            unit = "words"
            scores = {
                each: each.words.by_word[measure]
                for each in cohorts
                if each.words and each.words.has(measure)
            }
            if scores:
                yield Paragraph("No cohort has learners that differ, so the spread is over words.")
        scores = {each: values.dropna() for each, values in scores.items() if values.count()}
        if scores:
            name = study.format_word_score(measure) if unit == "words" else format_name(measure)
            row_height = 5 if len(scores) <= style.MAX_LINES else 1
            plots = [
                _plot_boxes(study, measure, name, unit, row_height, _select_scores(scores, names))
                for names in style.split_rows([each.name for each in scores], row_height)
            ]
            style.share_limits([plot.figure for plot in plots], "x")
            yield from plots
            yield _build_table(measure, name, unit, scores)


def _select_scores(scores: _Scores, names: list[str]) -> _Scores:
    return {cohort: values for cohort, values in scores.items() if cohort.name in names}


def _plot_boxes(
    study: Study, measure: str, name: str, unit: str, row_height: int, scores: _Scores
) -> Plot:
    figure, axes = style.create_row_panel(f"Final {name}", [c.name for c in scores], row_height)
    jitter, frames = np.random.default_rng(0), []
    for row, (cohort, values) in enumerate(scores.items()):
        series = study.get_series_index(cohort.name)
        dots = values.sample(min(len(values), _MAX_DOTS), random_state=0)
        heights = row + jitter.uniform(-0.2, 0.2, len(dots))
        style.draw_points(axes, dots, heights, series, marker="o", markersize=3.5, mew=0, alpha=0.5)
        lowest, low, median, high, highest = quantiles = values.quantile(list(_QUANTILES.values()))
        box = row + 0.3 * np.array([-1, -1, 1, 1, -1])
        axes.plot([low, high, high, low, low], box, color="0.15", linewidth=0.8)
        axes.plot([lowest, low, np.nan, high, highest], [row] * 5, color="0.15", linewidth=0.8)
        axes.plot([median] * 2, box[1:3], color="0.15", solid_capstyle="butt")
        marks = [*_QUANTILES, *["dot"] * len(dots)]
        columns = {"cohort": cohort.name, "mark": marks, "value": [*quantiles, *dots]}
        frames.append(pd.DataFrame(columns))
    sampled = max(map(len, scores.values())) > _MAX_DOTS
    dot_description = f"a random {_MAX_DOTS} {unit} of each cohort" if sampled else unit
    caption = f"{format_label(name)} at the end. Dots are {dot_description}. {_BOX_KEY}"
    caption += describe_lower_bounds(list(scores), measure) + format_measure_notes(scores, measure)
    return Plot(f"spread-{measure}", figure, caption, data=pd.concat(frames))


def _build_table(measure: str, name: str, unit: str, scores: _Scores) -> Block:
    rows = []
    for cohort, values in scores.items():
        cells = (
            format_number(each, values.mean()) for each in values.agg(["mean", "std", "min", "max"])
        )
        rows.append([cohort.name, f"{len(values):,}", *cells])
    caption = f"{format_label(name)} at the end.{describe_lower_bounds(list(scores), measure)}"
    if unit == "learners" and any(len(v) < len(each.learners) for each, v in scores.items()):
        caption += " Learners that cannot differ count as one."
    caption += format_measure_notes(scores, measure)
    headings = ["cohort", unit, "mean", "SD", "min", "max"]
    is_small = len(rows) <= style.MAX_LINES
    table = Table(headings, rows, caption, half=is_small, minor=["min", "max"])
    return table if is_small else Folded("Each cohort's mean and standard deviation", [table])
