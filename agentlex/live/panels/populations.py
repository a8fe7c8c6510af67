"""Who says which word in one replicate, and the words of one of its agents."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import networkx as nx
import numpy as np
import pandas as pd

from agentlex.core.population import Population
from agentlex.core.rows import Floats, Ints
from agentlex.live.panels.panel import (
    MAX_ROW_COUNT,
    Panel,
    build_word_panel,
    encode_figure,
    format_meaning,
)
from agentlex.live.run import LiveRun
from agentlex.plotting import network_figure
from agentlex.scenario.resolved import Cohort
from agentlex.simulation.replicates import ReplicateAgent

MAX_DRAWN_AGENTS = 1000


@dataclass
class _Layout:
    """What stays the same from one step's figure to the next."""

    positions: Floats
    edges: Ints
    words: list[str] = field(default_factory=list)
    """The word that has each colour."""

    @classmethod
    def create(cls, population: Population) -> _Layout:
        size, edges = min(population.size, MAX_DRAWN_AGENTS), np.zeros((0, 2), np.int64)
        if size == population.size and nx.density(graph := population.graph) < 1:
            edges = np.array(graph.edges, np.int64).reshape(-1, 2)
        return cls(network_figure.compute_layout(size, edges), edges)

    def update_words(self, leaders: list[str]) -> None:
        """Give each of `leaders` a colour. A word keeps its own until another needs it."""
        for word in (word for word in leaders if word not in self.words):
            if len(self.words) < network_figure.MAX_WORD_COLOURS:
                self.words.append(word)
            else:
                self.words[[each in leaders for each in self.words].index(False)] = word


def build_network_panel(run: LiveRun, cohort: Cohort, agent: ReplicateAgent, target: int) -> Panel:
    """Draw each agent in the colour of its word for the object with the index `target`."""
    population = agent.population
    if (key := (cohort.name, agent.number)) not in run.view_cache:
        run.view_cache[key] = _Layout.create(population)
    layout: _Layout = run.view_cache[key]
    size = len(layout.positions)
    names = population.names.take(np.arange(size) * len(population.objects) + target)
    words = pd.Series([population.get_word(code) for code in names.values.tolist()], dtype=str)
    layout.update_words(words.value_counts().index[: network_figure.MAX_WORD_COLOURS].tolist())
    is_committed = np.array([group.committed for group in cohort.groups])[population.group_indices]
    rows = pd.DataFrame({"agent": names.owners, "word": words})
    figure = network_figure.plot_snapshot(
        layout.positions, layout.edges, rows, is_committed[:size], layout.words
    )
    caption = (
        f"Words for {population.objects[target]} after {population.time:,} "
        f"{cohort.environment.time_unit}. A dot is an agent with one word, a ring has several, "
        "and a pale dot has none."
    )
    if size < population.size:
        caption += f" These are the first {size:,} of {population.size:,} agents, without edges."
    elif not len(layout.edges):
        caption += " Every agent may speak to every other, so no edges are drawn."
    return Panel(caption, image=encode_figure(figure))


def build_member_panel(agent: ReplicateAgent, member: int, words: Sequence[str]) -> Panel:
    """Show the meanings of `words`, or by default of the words that this member may say."""
    caption = "Each word's strongest features, with their weights."

    def build_row(word: str) -> list[str]:
        return [word, format_meaning(agent.meaning(word, member))]

    if words:
        return build_word_panel(caption, ["Word", "Meaning"], words, build_row)
    population = agent.population
    first_row = member * len(population.objects)
    names = population.names.between(first_row, first_row + len(population.objects))
    if not (name_count := len(names.values)):
        return Panel("The agent has no word.")
    rows = []
    for target, code in zip(names.owners[:MAX_ROW_COUNT], names.values.tolist(), strict=False):
        rows.append([population.objects[target], *build_row(population.get_word(code))])
    if len(rows) < name_count:
        caption += f" These are the first {len(rows)} of the agent's {name_count:,} names."
    return Panel(caption, ["Object", "Word", "Meaning"], rows)
