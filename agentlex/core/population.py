"""The contract of an environment whose agents learn from one another, and of its measures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
lazy import networkx as nx

from agentlex.core.environment import Environment, checkpoints
from agentlex.core.measure import Columns, Measure
from agentlex.core.rows import Ints, Rows
from agentlex.core.strategy import Strategy
from agentlex.errors import InputError

MAX_CHECKPOINTS = 100_000


@dataclass(frozen=True, eq=False)
class Group:
    """The agents of a population that have one strategy. A committed group needs none."""

    name: str
    size: int
    strategy: type[Strategy] | None
    params: dict[str, Any] = field(default_factory=dict)
    distributions: dict[str, Any] = field(default_factory=dict)
    word: str | None = None
    """The word that its agents start with."""
    exposures: int = 1
    committed: bool = False

    def draw_params(self, rng: np.random.Generator) -> dict[str, Any]:
        """Return one agent's parameters."""
        return self.params | {key: each.draw(rng) for key, each in self.distributions.items()}


class Population:
    """One replicate, as measures see it. An agent's names are the words that it may say."""

    size: int
    objects: Sequence[str]
    time: int = 0
    word_count: int = 0
    """Word codes are below this."""
    is_last: bool = False
    """Whether this checkpoint is the last."""
    consensus_time: int | None = None
    group_indices: Ints
    """For each agent, the index of its group."""

    def advance(self, time: int) -> None:
        """Run up to `time`, unless the population stops before it."""
        raise NotImplementedError

    @property
    def names(self) -> Rows:
        """Row `agent * len(objects) + object` has the codes of that agent's names for it."""
        raise NotImplementedError

    @property
    def graph(self) -> nx.Graph:
        """Who may speak to whom. Node i is agent i."""
        return nx.complete_graph(self.size)

    def get_word(self, code: int) -> str:
        raise NotImplementedError

    def get_meaning(self, agent: int, word: str) -> dict[str, float]:
        """Return an agent's weight on each feature for `word`: `{}` if it has none."""
        raise NotImplementedError

    def summarize(self) -> dict[str, Any]:
        """Return this replicate's row of the `replicates` table."""
        return {}

    def build_tables(self) -> Mapping[str, Columns]:
        """Return this replicate's rows of further tables, by table name."""
        return {}


class PopulationEnvironment(Environment):
    """An environment whose unit of work and of inference is a whole population."""

    simulated = True
    inference_unit = "replicate"

    def validate(self, groups: Sequence[Group], input_seeds: Sequence[int]) -> None:
        """Raise `InputError` to refuse a cohort. `input_seeds` has one for each replicate."""

    def create_population(
        self, groups: Sequence[Group], replicate: int, input_seed: int, seed: int
    ) -> Population:
        """Return a population at time 0.

        `input_seed` is the same in every cohort, and is for what they share, such as a random
        network. `seed` is for all else.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a create_population method.")

    @property
    def duration(self) -> int:
        """The time of the last checkpoint."""
        raise NotImplementedError(f"{type(self).__name__} needs a duration property.")

    def list_checkpoints(self, measure_every: int | None) -> list[int]:
        if measure_every and self.duration > measure_every * MAX_CHECKPOINTS:
            raise InputError(f"measure_every gives over {MAX_CHECKPOINTS:,} checkpoints. Raise it.")
        return [stop for _, stop in checkpoints(self.duration, measure_every)]


class PopulationMeasure(Measure):
    """A number for a population at each checkpoint. Its methods get the `Population`."""

    def start(self, population: Any) -> None:
        """Set up, at time 0. Raise `InputError` to refuse the run."""

    def value(self, population: Any) -> float | None:
        raise NotImplementedError(f"{type(self).__name__} needs a value method.")
