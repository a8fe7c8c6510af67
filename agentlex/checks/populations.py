"""The checks of a population's environment and of its measures, whose agents count words."""

import time
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from agentlex.checks import common
from agentlex.checks.common import check_determinism, check_runs
from agentlex.checks.environments import EnvironmentSubject, check_default_measures
from agentlex.checks.findings import ContractViolation, define_check
from agentlex.checks.fixtures import Counting, ToyScenes
from agentlex.checks.measures import check_finite_values
from agentlex.checks.subjects import Snapshot, Subject, assert_same, iter_environments
from agentlex.core.measure import Measure
from agentlex.core.population import Group, Population, PopulationEnvironment, PopulationMeasure
from agentlex.environments.population import Game, IteratedLearning
from agentlex.errors import InputError
from agentlex.io.data_files import DataFiles
from agentlex.registry.discovery import Registry
from agentlex.scenario.dry_run import dry_run_cohort
from agentlex.scenario.resolved import Cohort, Scenario
from agentlex.simulation.model import WordLearningModel
from agentlex.simulation.records import build_learner_tables
from agentlex.simulation.replicates import ReplicateAgent

_MAX_CHECKPOINTS = 5
_SIZES = (9, 1, 2, 100)
_MEASURE_EVERY = 3


def _create_scenario(
    environment: PopulationEnvironment,
    groups: Sequence[Group],
    measures: list[Measure],
    measure_every: int | None = None,
) -> Scenario:
    cohort = Cohort("checked", Counting, {}, {}, 3, environment, measures, "", {}, groups=groups)
    return Scenario("check", Path.cwd(), 0, measure_every, [cohort], {})


def _find_groups(environment: PopulationEnvironment) -> list[Group]:
    """Return one group, of the first size that the environment accepts."""
    refusals = []
    for size in _SIZES:
        try:
            environment.validate(groups := [Group("checked", size, Counting)], range(3))
        except InputError as error:
            refusals.append(error)
        else:
            return groups
    raise InputError(f"It refuses populations of {_SIZES} agents. For the first: {refusals[0]}")


def _snapshot_population(population: Population) -> Snapshot:
    names, count = population.names, len(population.objects)
    return {
        f"at time {population.time} the inventory of agent {row // count} for "
        f"{population.objects[row % count]}": sorted(
            population.get_word(code) for code in names.row(row).tolist()
        )
        for row in range(names.size)
    }


@define_check(
    "populations are well formed",
    "Set size, objects, group_indices, word_count and time. Give `names` one row for each agent "
    "and object, with distinct codes below word_count.",
    check_runs,
)
def check_populations(subject: PopulationSubject) -> None:
    checkpoints = subject.environment.list_checkpoints(None)
    if any(a >= b for a, b in pairwise([0, *checkpoints])):
        raise ContractViolation("The checkpoints are not positive and increasing.")
    for target, population in subject.iter_states(0):
        names, size = population.names, subject.groups[0].size
        problems = {
            f"size is {population.size}, for {size} agents": population.size != size,
            "group_indices lacks an entry for each agent": len(population.group_indices) != size,
            f"time is {population.time}": not 0 < population.time <= target,
            f"names has {names.size} rows": names.size != size * len(population.objects),
            "a code in names is not below word_count": (
                names.values >= population.word_count
            ).any(),
            "a row of names repeats a code": len({*zip(names.owners, names.values, strict=True)})
            < len(names.values),
        }
        for problem in filter(problems.__getitem__, problems):
            raise ContractViolation(f"After advance({target}), {problem}.")


@define_check(
    "measure_every does not change the population",
    "In advance(), draw for one interaction at a time, and do nothing once for each call.",
    check_determinism,
)
def check_step_invariance(subject: PopulationSubject) -> None:
    *_, (target, stepped) = subject.iter_states(0)
    direct = subject.create_population(0)
    direct.advance(target)
    context = f"With one call of advance({target})"
    assert_same(_snapshot_population(stepped), _snapshot_population(direct), context)


class PopulationSubject(EnvironmentSubject):
    checks = (
        *common.COMMON_CHECKS,
        check_populations,
        check_step_invariance,
        check_default_measures,
        common.check_worker,
    )

    environment: PopulationEnvironment

    def prepare(self, registry: Registry) -> None:
        super().prepare(registry)
        measures = registry.get_all("measure")
        self.measures = [name for name in measures if issubclass(measures[name], PopulationMeasure)]
        try:
            self.groups = _find_groups(self.environment)
        except InputError:
            raise
        except Exception as error:
            self._failure = self._failure or error

    def create_population(self, replicate: int) -> Population:
        if self._failure:
            raise self._failure
        return self.environment.create_population(self.groups, replicate, replicate, replicate)

    def iter_states(self, replicate: int) -> Iterator[tuple[int, Population]]:
        """Yield the first checkpoints, each with the population that was advanced to it."""
        population = self.create_population(replicate)
        for target in self.environment.list_checkpoints(None)[:_MAX_CHECKPOINTS]:
            population.advance(target)
            yield target, population

    def iter_snapshots(self, learner: int, every: int | None = None) -> Iterator[Snapshot]:
        for _, population in self.iter_states(learner):
            yield _snapshot_population(population)
        yield {f"the summary's {key}": repr(x) for key, x in population.summarize().items()}
        population.build_tables()

    def compute_figures(self) -> dict[str, str]:
        start = time.perf_counter()
        *_, (_, population) = self.iter_states(0)
        seconds, unit = time.perf_counter() - start, self.environment.time_unit
        return {"Speed": f"{seconds:.2g} s for the first {population.time:,} {unit}"}


@define_check(
    "the population is left as it was",
    "Only read from the population: never call advance(), and copy an array before you change it.",
    check_runs,
)
def check_population_unchanged(subject: PopulationMeasureSubject) -> None:
    states: list[Snapshot] = [{}, {}]
    for state, measured in zip(states, (False, True), strict=True):
        for agent in subject.iter_steps(0, measured):
            state |= _snapshot_population(agent.population)
    assert_same(states[0], states[1], "Once it is measured")


@define_check(
    "its declarations are truthful",
    "Make value_range cover every value, and name a column of the population's summarize() in "
    "censoring_column.",
    check_runs,
)
def check_declarations(subject: PopulationMeasureSubject) -> None:
    *_, agent = subject.iter_steps(0)
    low, high = subject.plugin.value_range or (None, None)
    for value in (point["value"] for point in agent.curve):
        if (low is not None and value < low) or (high is not None and value > high):
            raise ContractViolation(f"The value {value:g} is outside value_range = {low, high}.")
    if (column := subject.plugin.censoring_column) not in (None, *agent.population.summarize()):
        raise ContractViolation(f"The table replicates has no column {column!r}.")


class PopulationMeasureSubject(Subject):
    checks = (
        *common.COMMON_CHECKS,
        check_finite_values,
        check_population_unchanged,
        check_declarations,
        common.check_worker,
    )

    def prepare(self, registry: Registry) -> None:
        self._measure, refusals = self.plugin(**self.params), []
        for self._environment, self._groups in _iter_populations(registry):
            scenario = self._create_scenario(measured=True)
            try:
                dry_run_cohort(scenario, scenario.cohorts[0], drop_refusing_measures=False)
            except InputError as error:
                refusals.append(error)
            else:
                return
        raise InputError(f"No population suits it with its defaults. The first said: {refusals[0]}")

    def _create_scenario(self, measured: bool) -> Scenario:
        measures = [self._measure] if measured else []
        is_toy = type(self._environment) in (Game, IteratedLearning)
        every = _MEASURE_EVERY if is_toy else None
        return _create_scenario(self._environment, self._groups, measures, every)

    def iter_steps(self, replicate: int, measured: bool = True) -> Iterator[ReplicateAgent]:
        # Not replicate 0, whose model would refuse shared state before a check can name it.
        scenario = self._create_scenario(measured)
        model = WordLearningModel(scenario, [("checked", replicate + 1)], collect=False)
        (agent,) = model.learners
        while model.running:
            model.step()
            yield agent
        build_learner_tables(agent, scenario)

    def iter_snapshots(self, learner: int) -> Iterator[Snapshot]:
        for agent in self.iter_steps(learner):
            yield {f"the value at time {agent.time}": value for value in agent.scores.values()}


def _iter_populations(registry: Registry) -> Iterator[tuple[Any, list[Group]]]:
    """Yield small games and a short chain, then each population that loads with its defaults."""
    groups = [Group("naive", 7, Counting), Group("initial", 1, Counting, word="A")]
    for game in (Game(limit=45), Game(limit=45, objects=3, game="guessing")):
        game.load(DataFiles(Path.cwd()))
        yield game, groups
    chain = IteratedLearning(source={"kind": ToyScenes.name}, generations=6, limit=40)
    chain.nested = {"source": ToyScenes()}
    yield chain, _find_groups(chain)
    for environment in iter_environments(registry, populations=True):
        yield environment, _find_groups(environment)  # type: ignore[arg-type]
