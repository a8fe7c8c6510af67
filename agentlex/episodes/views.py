"""Trees and lattices prepared for display, in the terminal or in a figure."""

from typing import NamedTuple

lazy import networkx as nx

from agentlex.episodes.parsing.lattices import Intention


class OutlineRow(NamedTuple):
    """An intention, or a run of visible actions, with the actions that it covers."""

    depth: int
    text: str
    first: int
    last: int
    is_leaf: bool

    @property
    def span(self) -> str:
        return str(self.first) if self.first == self.last else f"{self.first}–{self.last}"


class LatticeView(NamedTuple):
    """The likeliest intentions of a lattice's `graph`, by level from the root down."""

    title: str
    levels: list[list[Intention]]
    graph: nx.DiGraph
