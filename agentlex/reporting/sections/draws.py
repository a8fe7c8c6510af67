"""Final scores against the values that learners drew, with their slopes and the baseline."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from agentlex.analysis.censoring import describe_lower_bounds
from agentlex.analysis.cohorts import CohortSample
from agentlex.analysis.learner_table import LearnerTable
from agentlex.analysis.measure_notes import format_measure_notes
from agentlex.plotting import style
from agentlex.reporting import key_plots, slopes
from agentlex.reporting.blocks import Block, Paragraph, Plot
from agentlex.reporting.interval_plots import (
    describe_intervals,
    iter_interval_plots,
    tabulate_means,
)
from agentlex.reporting.series import iter_panels
from agentlex.reporting.study import Study, format_label, format_name

_MAX_DOTS, _MAX_PANELS = 200, 4


def build_blocks(study: Study) -> Iterator[Block]:
    for measure in study.measures[:1]:
        by_key: dict[str, list[CohortSample]] = {}
        for cohort in study.select_cohorts(measure):
            for key in LearnerTable(study.results, [cohort]).varied_keys:
                by_key.setdefault(key, []).append(cohort)
        for key, cohorts in by_key.items():
            panels = list(iter_panels(study.series, cohorts))
            has_numbers = all(slopes.is_numeric(each.learners[key]) for each in cohorts)
            iter_blocks = _iter_scatter_blocks if has_numbers else _iter_choice_plots
            for title, names in panels[:_MAX_PANELS]:
                yield from iter_blocks(study, measure, key, title, names)
            if panels[_MAX_PANELS:]:
                count = f"{_MAX_PANELS} of {len(panels)}"
                yield Paragraph(f"These are the first {count} figures of {key}.", small=True)


def _select_fixed_cohorts(
    study: Study, measure: str, key: str, shown: Mapping[CohortSample, str]
) -> list[CohortSample]:
    """Return the cohorts that do not draw `key`, and are unswept or the baseline of one shown."""
    baselines = {each.baseline for each in study.comparison.contrasts if each.cohort in shown}
    fixed = (each for each in study.select_cohorts(measure) if len(each.get_distinct(key)) < 2)
    return [each for each in fixed if each in baselines or not each.sweep]


def _iter_scatter_blocks(
    study: Study, measure: str, key: str, title: str, names: Mapping[CohortSample, str]
) -> Iterator[Block]:
    label = f"Final {format_name(measure)}"
    figure, axes = style.create_panel(slopes.format_key(key), label, title)
    values = pd.concat(each.learners[key] for each in names)
    is_logarithmic, fitted, frames = slopes.is_geometric(values), {}, []
    for cohort, name in names.items():
        name += key_plots.BASELINE_SUFFIX * (cohort in study.baselines)
        series = study.get_series_index(cohort.name)
        scores = cohort.curves[measure].final
        scores = scores.sample(min(len(scores), _MAX_DOTS), random_state=0).sort_index()
        drawn = cohort.learners[key].reindex(scores.index)
        style.draw_points(axes, drawn, scores, series, markersize=4, mew=0, alpha=0.55)
        dots = {"cohort": cohort.name, "learner": scores.index, key: drawn, measure: scores}
        if slope := slopes.fit_slope(study, [cohort], measure, key, is_logarithmic):
            fitted[name] = slope
            dots |= {"intercept": slope.intercept, **slope.get_columns()}
            ends = cohort.learners[key].agg(["min", "max"]).to_numpy()
            heights = slope.intercept + slope.estimate * (np.log(ends) if is_logarithmic else ends)
            style.draw_line(axes, ends, heights, series, name, markevery=[])
        frames.append(pd.DataFrame(dots))
    fixed = _select_fixed_cohorts(study, measure, key, names)
    levels = key_plots.draw_levels(study, axes, measure, fixed, len(names))
    key_plots.format_key_axis(axes, values)
    style.add_legend(figure)
    caption = f"{format_label(measure)} at the end, against the {key} that each learner drew."
    if any(len(each.learners) > _MAX_DOTS for each in names):
        caption += f" Dots are a random {_MAX_DOTS} learners of each cohort."
    caption += f" A line is fitted to all of a cohort.{key_plots.describe_levels(levels, key)}"
    caption += describe_lower_bounds(list(names), measure) + format_measure_notes(names, measure)
    data = pd.concat([*frames, *(each.drop(columns="line") for each in levels)])
    data = data.astype({name: "Int64" for name in ("learner", "n") if name in data})
    yield Plot(f"draws-{key.removeprefix('params.')}", figure, caption, data=data)
    if fitted:
        yield slopes.build_slope_table(measure, key, fitted)


def _iter_choice_plots(
    study: Study, measure: str, key: str, title: str, names: Mapping[CohortSample, str]
) -> Iterator[Block]:
    frames = []
    for cohort in names:
        drawn = cohort.learners[key].map(str)
        scores = pd.DataFrame({"score": cohort.curves[measure].final, key: drawn})
        frames.append(tabulate_means(cohort, scores.pivot(columns=key, values="score"), key))
    caption = f"{format_label(measure)} at the end, by the {key} that each learner drew."
    caption += describe_intervals(*names) + format_measure_notes(names, measure)
    name, label = f"draws-{key.removeprefix('params.')}", f"Final {format_name(measure)}"
    yield from iter_interval_plots(study, name, pd.concat(frames), key, label, caption, title=title)
