"""One measure over time or by condition, and every measure's latest score."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from agentlex.analysis.curves import CurveMatrix, Curves, find_common_times
from agentlex.core.measure import Columns
from agentlex.live.panels.panel import Panel, encode_figure
from agentlex.live.run import Agent, LiveRun
from agentlex.plotting import style
from agentlex.scenario.resolved import Cohort
from agentlex.simulation.agents import LearnerAgent

_MAX_CONDITION_COUNT = 12

type _Series = dict[int, tuple[str, list[dict[Any, float]]]]
"""By the index of its colour, a cohort's name and each learner's scores."""


def build_score_panel(run: LiveRun) -> Panel:
    measures = list(dict.fromkeys(m.name for cohort in run.cohorts for m in cohort.measures))
    agents = [run.list_agents(cohort) for cohort in run.cohorts]
    rows = [[name, *(_format_mean_score(own, name) for own in agents)] for name in measures]
    counts = (f"{len(own)} of {c.learners:,}" for c, own in zip(run.cohorts, agents, strict=True))
    rows.append(["shown here", *counts])
    caption = "Means at the latest checkpoint, over the first few of each cohort."
    for cohort in run.cohorts:
        for name, reason in cohort.mismatches.items():
            caption += f" {name} does not suit {cohort.name}: {reason}."
    return Panel(caption, ["Measure", *(cohort.name for cohort in run.cohorts)], rows)


def _format_mean_score(agents: Sequence[Agent], measure: str) -> str:
    scores = [agent.scores[measure] for agent in agents if measure in agent.scores]
    if not scores:
        return "–"
    text = f"{mean:,.0f}" if abs(mean := fmean(scores)) >= 1000 else f"{mean:.4g}"
    return text if len(scores) == len(agents) else f"{text} ({len(scores)} scored)"


def build_curve_panel(run: LiveRun, selected: Cohort, measure: str) -> Panel:
    """Draw the cohorts whose times and conditions are comparable with those of `selected`."""
    environment = selected.environment
    factors = environment.factors
    series: _Series = {}
    for index, cohort in enumerate(run.cohorts):
        if (cohort.environment.time_unit, cohort.environment.factors) == (
            environment.time_unit,
            factors,
        ):
            scores = (_read_scores(agent, measure, factors) for agent in run.list_agents(cohort))
            if learners := [own for own in scores if own]:
                series[index] = cohort.name, learners
    if not series:
        advice = " yet." if run.running else ". Save the scenario, and run it for its tables."
        return Panel(f"There is no score of {measure}{advice}")
    if factors:
        figure = _plot_conditions(series, measure)
        caption = (
            f"Scores in the latest conditions, at most {_MAX_CONDITION_COUNT}. "
            "Large marks are means, and small ones are single learners."
        )
    else:
        figure = _plot_curves(series, measure, selected)
        unit = "replicates" if selected.groups else "learners"
        caption = f"Thick lines are means, and thin ones are single {unit}."
    caption += " The input is simulated." * environment.simulated
    return Panel(caption, image=encode_figure(figure))


def _read_scores(agent: Agent, name: str, factors: Sequence[str]) -> dict[Any, float]:
    """Return one learner's scores by condition, or by time if there are no `factors`."""
    rows = [row for row in agent.curve if row["measure"] == name]
    if not factors:
        return {row["time"]: row["value"] for row in rows}
    if isinstance(agent, LearnerAgent):
        measure = next((each for each in agent.measures if each.name == name), None)
        if measure and measure.item_table and {*factors} <= {*measure.item_keys} and agent.time:
            items = measure.build_tables(agent.checkpoint).get(measure.item_table)
            return _average_items(items, factors, measure.item_column) if items else {}
        # A score that pools all conditions has the labels of the last one.
        if agent.is_finished and agent.session_count > 1 and len(rows) == 1:
            return {"at the end": rows[0]["value"]}
    return {", ".join(str(row.get(factor)) for factor in factors): row["value"] for row in rows}


def _average_items(items: Columns, factors: Sequence[str], column: str) -> dict[str, float]:
    conditions = [
        ", ".join(map(str, levels)) for levels in zip(*(items[f] for f in factors), strict=True)
    ]
    return dict(
        pd.Series(np.asarray(items[column])).groupby(np.array(conditions), sort=False).mean()
    )


@style.use_figure_style()
def _plot_curves(series: _Series, measure: str, selected: Cohort) -> Figure:
    figure, axes = style.create_panel(selected.environment.time_unit.capitalize(), measure)
    for index, (name, learners) in series.items():
        matrices = []
        for number, scores in enumerate(learners):
            times, values = np.array([*scores]), np.array([*scores.values()])
            matrices.append(CurveMatrix(np.array([number]), times, values[None]))
            axes.plot(times, values, color=style.get_colour(index), linewidth=0.6, alpha=0.35)
        times = find_common_times(curves := Curves(matrices))
        style.draw_line(axes, times, curves.at(times).mean(), index, name)
    if selected.groups:
        style.format_time_axis(axes, times)
    else:
        style.format_count_axis(axes.xaxis)
        axes.set_xlim(left=0)
    style.add_legend(figure)
    return figure


@style.use_figure_style()
def _plot_conditions(series: _Series, measure: str) -> Figure:
    named = dict.fromkeys(key for _, learners in series.values() for own in learners for key in own)
    conditions = list(named)[-_MAX_CONDITION_COUNT:]
    figure, axes = style.create_row_panel(measure, conditions, len(series))
    style.shade_rows(axes)
    for position, (index, (name, learners)) in enumerate(series.items()):
        scores = pd.DataFrame(learners, columns=conditions, dtype=float)
        y = np.arange(len(conditions)) + style.get_series_offset(position, len(series))
        x = scores.to_numpy().ravel()
        style.draw_points(axes, x, np.tile(y, len(scores)), index, markersize=2, alpha=0.4)
        style.draw_points(axes, scores.mean(), y, index, name)
    style.add_legend(figure)
    return figure
