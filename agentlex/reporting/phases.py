"""Marks a run's phases on its learning curves."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import pyarrow.compute as pc
from matplotlib.axes import Axes

from agentlex.analysis.cohorts import CohortSample
from agentlex.plotting import style
from agentlex.reporting.study import Study
from agentlex.scenario.phases import PHASE_LABEL

_TITLE_LENGTH, _MAX_LISTED_PHASES = 44, 8

type PhaseEnds = Mapping[str, int]
"""The time at which each phase ends, by name."""


def read_phase_ends(study: Study) -> dict[CohortSample, PhaseEnds]:
    """Return the phases of the first learner of each plotted cohort that has any."""
    settings = study.results.manifest["scenario"]["cohort"]
    names = {each["name"] for each in settings if each.get(PHASE_LABEL)}
    cohorts = [each for each in study.plotted_cohorts if each.cohort in names]
    if not cohorts or not study.results.has_table("curves", PHASE_LABEL):
        return {}
    is_first = pc.field("learner").isin([each.learners.index[0] for each in cohorts])
    rows = study.results.read_rows("curves", ["time", PHASE_LABEL], is_first).to_pandas()
    ends = rows.groupby(["cohort", PHASE_LABEL])["time"].max().sort_values()
    return {each: ends[each.cohort].to_dict() for each in cohorts if each.cohort in ends}


def draw_phases(study: Study, axes: Axes, phases: Mapping[CohortSample, PhaseEnds]) -> str:
    """Draw the phases, and return a caption's sentences, each after a space."""
    if not phases:
        return ""
    if len({tuple(each.values()) for each in phases.values()}) > 1:
        for cohort, own in phases.items():
            colour = style.get_colour(study.get_series_index(cohort.name))
            for end in list(own.values())[:-1]:
                axes.axvline(end, color=colour, linestyle=":", linewidth=1)
        return " A dotted vertical line ends a phase." + "".join(
            f" In “{cohort.name}”: {_list_phases(list(own), list(own.values()))}."
            for cohort, own in phases.items()
        )
    names = [" / ".join(dict.fromkeys(each)) for each in zip(*phases.values(), strict=True)]
    ends = list(next(iter(phases.values())).values())
    spans = list(pairwise([0, *ends]))
    for start, end in spans[1::2]:
        axes.axvspan(start, end, color="0.93", linewidth=0, zorder=0)
    axes.update_datalim([(0, 0)], updatey=False)
    # A phase that is too short for a label is named in the caption alone.
    widths = [_TITLE_LENGTH * (end - start) // ends[-1] for start, end in spans]
    labels = [style.fit_label(n, w) if w > 3 else "" for n, w in zip(names, widths, strict=True)]
    header = axes.secondary_xaxis("top")
    header.set_ticks([(start + end) / 2 for start, end in spans], labels)
    header.tick_params(length=0, labelsize=9)
    header.spines["top"].set_visible(False)
    return f" The phases are {_list_phases(names, ends)}."


def _list_phases(names: Sequence[str], ends: Sequence[int]) -> str:
    parts = [f"“{name}” up to {end:,}" for name, end in zip(names, ends, strict=True)]
    rest = f" and {len(parts) - _MAX_LISTED_PHASES} more" * (len(parts) > _MAX_LISTED_PHASES)
    return ", ".join(parts[:_MAX_LISTED_PHASES]) + rest
