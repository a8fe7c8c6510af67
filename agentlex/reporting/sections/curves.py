"""Each measure over time."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from agentlex.analysis.cohorts import CohortSample
from agentlex.analysis.curves import find_common_times
from agentlex.analysis.means import describe_units
from agentlex.analysis.measure_notes import format_measure_notes
from agentlex.plotting import style
from agentlex.reporting.blocks import Block, Paragraph, Plot
from agentlex.reporting.interval_plots import tabulate_means
from agentlex.reporting.phases import PhaseEnds, draw_phases, read_phase_ends
from agentlex.reporting.series import iter_panels
from agentlex.reporting.study import Study, format_label

_MAX_POINTS = 500


def build_blocks(study: Study) -> Iterator[Block]:
    cohorts = {
        name: select_with_curves(study.select_cohorts(name), name) for name in study.measures
    }
    measures = [name for name in cohorts if cohorts[name]]
    is_crowded, phases = len(study.plotted_cohorts) > style.MAX_LINES, read_phase_ends(study)
    for measure in measures[:1] if is_crowded else measures:
        panels = iter_panels(study.series, cohorts[measure])
        plots = [_plot_curves(study, measure, title, names, phases) for title, names in panels]
        style.share_limits([plot.figure for plot in plots], "y")
        yield from plots
    if is_crowded and measures[1:]:
        yield Paragraph("For another measure's curves, add --measure NAME.", small=True)


def select_with_curves(cohorts: Sequence[CohortSample], measure: str) -> list[CohortSample]:
    return [each for each in cohorts if len(find_common_times(each.curves[measure])) > 1]


def format_time_label(cohorts: Sequence[CohortSample]) -> str:
    units = dict.fromkeys(each.time_unit for each in cohorts)
    return format_label(" or ".join(units) + ("" if cohorts[0].population_size else " observed"))


def draw_curve(
    axes: Axes, cohort: CohortSample, measure: str, series: int, label: str, **options: Any
) -> pd.DataFrame:
    """Draw the cohort's mean and its band over the times that all its learners reached.

    Return the plotted numbers.
    """
    times = find_common_times(cohort.curves[measure])
    times = times[np.unique(np.linspace(0, len(times) - 1, _MAX_POINTS).round().astype(int))]
    rows = tabulate_means(cohort, cohort.curves[measure].at(times), "time")
    if rows["low"].notna().any():
        band = rows["low"], rows["high"]
        axes.fill_between(times, *band, color=style.get_colour(series), alpha=0.18, linewidth=0)
    if not cohort.population_size:
        style.format_count_axis(axes.xaxis)
    elif axes.get_xscale() != "log":
        style.format_time_axis(axes, times)
    style.draw_line(axes, times, rows["mean"], series, label, **options)
    rows.insert(1, "measure", measure)
    return rows


def describe_bands(cohorts: Sequence[CohortSample]) -> str:
    varying = [each for each in cohorts if each.varies]
    if not varying:
        unit = cohorts[0].declared_unit
        return f"There is no band, as each line is one {unit} or identical ones."
    return (
        f"Lines are means over {describe_units(*varying)}, and bands their pointwise 95% intervals."
    )


def _plot_curves(
    study: Study,
    measure: str,
    title: str,
    names: Mapping[CohortSample, str],
    phases: Mapping[CohortSample, PhaseEnds],
) -> Plot:
    cohorts, frames = list(names), []
    figure, axes = style.create_panel(format_time_label(cohorts), format_label(measure), title)
    for cohort, name in names.items():
        frames.append(
            rows := draw_curve(axes, cohort, measure, study.get_series_index(cohort.name), name)
        )
        if ends := phases.get(cohort):
            indices = np.searchsorted(list(ends.values())[:-1], rows["time"])
            rows["phase"] = np.array(list(ends))[indices]
    phase_note = draw_phases(
        study, axes, {each: phases[each] for each in cohorts if each in phases}
    )
    if phase_note and (others := [f"“{each.name}”" for each in cohorts if each not in phases]):
        phase_note += f" There are no phases in {' or '.join(others)}."
    style.add_legend(figure)
    about = study.results.manifest["measures"][measure]["about"].replace("`", "")
    about = re.split(r"(?<=\.) (?=[A-Z])", about)[0]
    subject = format_label(measure) + (f" for “{title}”" if title else "")
    caption = f"{subject}. {about} {describe_bands(cohorts)}{phase_note}"
    if any(len(find_common_times(each.curves[measure])) > _MAX_POINTS for each in cohorts):
        caption += f" A line has {_MAX_POINTS} of its checkpoints, evenly picked."
    if any(len({sheet.times[-1] for sheet in c.curves[measure].sheets}) > 1 for c in cohorts):
        caption += " A line stops where its cohort's shortest input does."
    if axes.get_xscale() == "log":
        caption += " Time is on a logarithmic axis."
    if any(c.population_size and c.learners["time"].min() < c.duration for c in cohorts):
        caption += " A replicate that has stopped keeps its last score."
    caption += format_measure_notes(cohorts, measure)
    return Plot(f"curves-{measure}", figure, caption, data=pd.concat(frames))
