"""Who says which word, over time, in each cohort's first replicate."""

from bisect import bisect_left
from collections.abc import Iterator

import numpy as np
import pandas as pd

from agentlex.analysis.cohorts import CohortSample
from agentlex.plotting.network_figure import plot_network
from agentlex.reporting.blocks import Block, Paragraph, Plot
from agentlex.reporting.study import Study

_MAX_COHORTS = 8
_SNAPSHOT_COUNT = 6


def build_blocks(study: Study) -> Iterator[Block]:
    results = study.results
    if not (results.has_table("agents", "agent", "group") and results.has_table("names", "word")):
        return
    recorded = set(results.table("agents", [], learner=0)["cohort"])
    cohorts = [each for each in study.cohorts if each.cohort in recorded]
    indices = _spread_indices(len(cohorts), _MAX_COHORTS)
    plots = [plot for index in indices for plot in _iter_plots(study, cohorts[index])]
    if plots:
        subset = f" These are {len(indices)} of {len(cohorts):,} cohorts."
        yield Paragraph(
            "Each figure is one replicate, and so an example, not an average. A dot is an agent "
            "with one word, a ring has several and shows the most widespread of them, and a faint "
            f"dot has none.{subset * (len(indices) < len(cohorts))}"
        )
        yield from plots


def _spread_indices(count: int, max_count: int) -> list[int]:
    """Return evenly spaced indices, with the first and the last."""
    return [round(index) for index in np.linspace(0, count - 1, min(count, max_count))]


def _iter_plots(study: Study, cohort: CohortSample) -> Iterator[Plot]:
    def read_table(name: str) -> pd.DataFrame:
        return study.results.table(name, cohort=cohort.cohort, learner=0)

    agents, names = read_table("agents").sort_values("agent"), read_table("names")
    if names.empty:
        return
    edges = np.zeros((0, 2), np.int64)
    if study.results.has_table("edges", "speaker", "hearer"):
        pairs = read_table("edges")[["speaker", "hearer"]].to_numpy(np.int64)
        edges = np.unique(np.sort(pairs), axis=0)
    committed = [group["name"] for group in cohort.groups if group.get("committed")]
    is_committed = agents["group"].isin(committed).to_numpy()
    snapshots = _select_snapshots(names, cohort.population_size or 0)
    caption = (
        f"Words for {names['object'].iloc[0]} in replicate 0 of “{cohort.name}”, after the "
        f"{cohort.time_unit} above each panel. "
    )
    if len(agents) != cohort.population_size:
        caption += (
            f"These are the first {len(agents):,} of {cohort.population_size:,} agents, without "
            "their edges, so positions mean nothing."
        )
    elif len(edges):
        caption += "Agents are near one another if few edges separate them."
    else:
        caption += "Every agent may speak to every other, so no edges are drawn."
    figure = plot_network(cohort.name, snapshots, edges, is_committed)
    rows = pd.concat(snapshots.values())[["time", "agent", "word"]]
    data = rows.merge(agents[["agent", "group"]], on="agent")
    yield Plot(f"network-{cohort.name}", figure, caption, data=data)


def _select_snapshots(names: pd.DataFrame, size: int) -> dict[int, pd.DataFrame]:
    """Span the checkpoints from about one interaction for each agent to the last change."""
    snapshots = {int(time): rows for time, rows in names.groupby("time")}
    times = list(snapshots)
    states = [{*zip(rows["agent"], rows["word"], strict=True)} for rows in snapshots.values()]
    while len(states) > 1 and states[-2] == states[-1]:
        del states[-1], times[-1]
    times = times[min(bisect_left(times, size), max(0, len(times) - _SNAPSHOT_COUNT)) :]
    return {times[i]: snapshots[times[i]] for i in _spread_indices(len(times), _SNAPSHOT_COUNT)}
