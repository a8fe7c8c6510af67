"""A whole population as one unit of work, and its members as agents on Mesa's network."""

from collections import deque
from functools import cached_property

import mesa
from mesa.discrete_space import CellAgent, Network

from agentlex.core.population import Population, PopulationEnvironment
from agentlex.scenario.resolved import Cohort, Scenario
from agentlex.scenario.seeds import derive_input_seed
from agentlex.simulation.agents import GuardedAgent
from agentlex.simulation.engine import CurveRecorder, Scores


class ReplicateAgent(GuardedAgent, CurveRecorder):
    """One replicate. A step runs its `population` to the next checkpoint, where it is measured."""

    population: Population
    strategy = None

    def __init__(self, model: mesa.Model, scenario: Scenario, cohort: Cohort, number: int) -> None:
        super().__init__(model, scenario, cohort, number)  # type: ignore[arg-type, call-arg]
        assert isinstance(cohort.environment, PopulationEnvironment)
        self._checkpoints = deque(cohort.environment.list_checkpoints(scenario.measure_every))
        self._group_names = [group.name for group in cohort.groups]
        self.input_checksum = f"{derive_input_seed(scenario.seed, number):032x}"

        def start() -> None:
            self.population = scenario.create_population(cohort, number)
            for measure in self.measures:
                measure.start(self.population)  # type: ignore[arg-type]

        self.run_guarded(start)

    @property
    def is_finished(self) -> bool:
        return bool(self.error or not self._checkpoints)

    @cached_property
    def network(self) -> Network:
        """Mesa's network, with a `MemberAgent` on each node. It is built on first use."""
        network = Network(self.population.graph, random=self.random, layout=None)
        for cell in network.all_cells:
            group = self._group_names[self.population.group_indices[cell.coordinate]]
            MemberAgent(self.model, self, cell.coordinate, group).cell = cell
        return network

    def meaning(self, word: str, agent: int = 0) -> dict[str, float]:
        """Return one member's features and weights for the word, strongest first."""
        meaning = self.population.get_meaning(agent, word)
        return dict(sorted(meaning.items(), key=lambda item: -item[1]))

    def step(self) -> None:
        if not self.is_finished:
            self.run_guarded(self._advance)

    def _advance(self) -> None:
        """A population that has stopped keeps its scores at the remaining checkpoints."""
        while self._checkpoints:
            self.time = self._checkpoints.popleft()
            self.population.advance(self.time)
            self.population.is_last = not self._checkpoints
            self.record_scores({m.name: m.value(self.population) for m in self.measures}, {})  # type: ignore[arg-type]
            if self.population.time == self.time:
                return


class MemberAgent(CellAgent):
    """A view of one agent of a population, whose memory is in the population's arrays."""

    def __init__(
        self, model: mesa.Model, replicate: ReplicateAgent, index: int, group: str
    ) -> None:
        super().__init__(model)
        self.replicate, self.index, self.group = replicate, index, group
        # As on every agent of the model, so that `agent_reporters` can read it.
        self.cohort, self.number, self.time, self.scores = replicate.cohort, None, None, Scores()

    @property
    def names(self) -> dict[str, list[str]]:
        """For each object, the words that the agent may say."""
        population = self.replicate.population
        first_row = self.index * len(population.objects)
        return {
            name: [population.get_word(code) for code in population.names.row(row).tolist()]
            for row, name in enumerate(population.objects, first_row)
        }

    def meaning(self, word: str) -> dict[str, float]:
        return self.replicate.meaning(word, self.index)
