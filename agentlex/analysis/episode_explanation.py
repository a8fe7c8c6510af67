"""A trained learner's analysis of one episode, in the form that terminal and figures share."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import networkx as nx
lazy from matplotlib.figure import Figure

from agentlex.core.strategy import Strategy
from agentlex.episodes import Episode, EpisodeStrategy, Intention, Interpretation, Parser
from agentlex.episodes.views import LatticeView, OutlineRow
from agentlex.errors import InputError
lazy from agentlex.plotting import episode_figures


def require_episode_strategy(strategy: Strategy) -> EpisodeStrategy:
    """Return `strategy`, or refuse it if it does not learn from episodes."""
    if not isinstance(strategy, EpisodeStrategy):
        raise InputError(
            f"The strategy {strategy.name!r} learns from scenes, and has no intentions to show. "
            "Choose a cohort whose strategy learns from episodes, such as intention-lattice."
        )
    return strategy


@dataclass(frozen=True)
class EpisodeExplanation:
    """An episode's tree, its utterances' weighted vertical paths, and its lattices."""

    strategy: EpisodeStrategy
    episode: Episode

    @classmethod
    def of(cls, strategy: Strategy, index: int = 0) -> EpisodeExplanation:
        """Explain the training episode with this index."""
        learner = require_episode_strategy(strategy)
        _check_index("episode", index, len(learner.episodes))
        return cls(learner, learner.episodes[index])

    @cached_property
    def paths(self) -> list[dict[Interpretation, float]]:
        """For each utterance, the weight of each interpretation."""
        return self.strategy.weigh_frames(self.episode)

    def build_outline(self) -> tuple[str, list[OutlineRow]]:
        """Return a title, and the tree in reading order with an action's repeats in one row."""
        tree, indices, is_parsed = self.strategy.recognize(self.episode)
        explained = [at for at, index in enumerate(indices) if index >= 0]
        title = "Tree, as revealed to the learner" if self.episode.tree else "Likeliest tree"
        if skipped := [str(at) for at, index in enumerate(indices) if index < 0]:
            listed = ", ".join(skipped[:10]) + (", …" if len(skipped) > 10 else "")
            title += f": the episode does not parse. Actions left out: {listed}"
        elif not is_parsed:
            title += " so far: the episode ends before its intentions do"
        graph, rows = tree.graph() if tree else nx.DiGraph(), []
        depths: dict[int, int] = {}
        for node in graph:
            depths[node] = next((depths[parent] + 1 for parent in graph.pred[node]), 0)
        for (frame, _, is_leaf), group in groupby(
            graph, lambda n: (graph.nodes[n]["frame"], list(graph.pred[n]), not graph.succ[n])
        ):
            run = list(group)
            start, stop = graph.nodes[run[0]]["start"], graph.nodes[run[-1]]["stop"]
            text = f"{frame} ×{len(run)}" if len(run) > 1 else str(frame)
            span = explained[start], explained[stop - 1]
            rows.append(OutlineRow(depths[run[0]], text, *span, is_leaf))
        return title, rows

    def build_lattice(self, action: int, max_nodes: int) -> LatticeView:
        """Return the intentions that are live after an action, before any later one is seen."""
        _check_index("action", action, len(self.episode.actions))
        title = f"Lattice after action {action}, {self.episode.actions[action]}"
        parser = Parser(self.strategy.grammar)
        indices = parser.follow(self.episode.actions[: action + 1])
        if indices[action] < 0:
            return LatticeView(f"{title}: no intention explains it", [], nx.DiGraph())
        explained = [at for at, index in enumerate(indices) if index >= 0]
        graph = nx.relabel_nodes(parser.lattice(), lambda n: Intention(n.frame, explained[n.start]))
        # Left recursion makes cycles, whose members share a level.
        components = nx.condensation(graph)
        levels = [
            sorted(
                (node for index in generation for node in components.nodes[index]["members"]),
                key=lambda node: (-round(graph.nodes[node]["probability"], 9), node),
            )
            for generation in nx.topological_generations(components.reverse())
        ][:max_nodes][::-1]
        # Every level shows its best before any shows its second best.
        ranked = sorted((r, d, n) for d, level in enumerate(levels) for r, n in enumerate(level))
        shown = {node for _, _, node in ranked[:max_nodes]}
        if len(shown) < len(graph):
            title += f": {len(shown)} of its {len(graph):,} nodes, the likeliest of each level"
        return LatticeView(title, [[n for n in level if n in shown] for level in levels], graph)

    def figure(
        self, action: int | None = None, *, tree: bool = True, paths: bool = True, most: int = 16
    ) -> Figure:
        """Draw the tree, the vertical paths, and the lattice after `action` if one is given."""
        panels = [episode_figures.lay_out_tree(*self.build_outline())] if tree else []
        if paths:
            panels.append(episode_figures.lay_out_paths(self.episode.utterances, self.paths))
        if action is not None:
            panels.append(episode_figures.lay_out_lattice(*self.build_lattice(action, most)))
        return episode_figures.draw_panels(panels)


def _check_index(name: str, index: int, count: int) -> None:
    if not 0 <= index < count:
        raise InputError(f"There is no {name} {index}. Give a number from 0 to {count - 1}.")
