"""A scenario once it is validated: everything that a run needs, ready to send to a worker."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from agentlex.core.bare_lemmas import create_strategy
from agentlex.core.disguise import DisguisedNames
from agentlex.core.environment import Environment, Input
from agentlex.core.measure import Measure
from agentlex.core.parameters import Parameter
from agentlex.core.population import Group, Population, PopulationEnvironment
from agentlex.core.response_model import ResponseModel
from agentlex.core.shared_state import SharedStateGuard, is_built_in
from agentlex.core.strategy import Strategy
from agentlex.core.vocabulary import Vocabulary
from agentlex.errors import InputError, suggest_name
from agentlex.scenario import sections, seeds
from agentlex.scenario.distributions import Distribution, describe_params
from agentlex.scenario.drawn_input import DrawnInput
from agentlex.scenario.groups import describe_group
from agentlex.scenario.phases import Phase, join_phases
from agentlex.scenario.schedules import Schedule
lazy from agentlex.kernels.attention import add_attention


@dataclass(frozen=True, eq=False)
class Cohort:
    """Learners with one strategy and one environment. A sweep makes a `family` of cohorts."""

    name: str
    strategy: type[Strategy]
    params: dict[str, Any]
    """The strategy's parameters, and those of other `sections` under keys like `response.lapse`."""
    distributions: dict[str, Distribution]
    learners: int
    """The number of units of work: for a population, its replicates."""
    environment: Environment
    measures: list[Measure]
    """Unused instances, of which each learner gets a copy."""
    family: str
    sweep: dict[str, Any]
    given: frozenset[str] = frozenset()
    """The parameters that the scenario sets."""
    fit: list[str] | dict[str, Any] | None = None
    """The parameters that `agentlex.fit` is to free, where the scenario names them."""
    groups: Sequence[Group] = ()
    """The members of each replicate, if the environment is a population."""
    mismatches: dict[str, str] = field(default_factory=dict)
    """For each measure that does not suit the strategy, the reason. The dry run fills it in."""
    disguises_names: bool = False
    shares_draws: bool = False
    """Whether learner n draws the same quantiles as in every other cohort that does."""
    schedules: Mapping[str, Schedule] = frozendict()
    """The parameters that change. `params` has their first values."""
    drawn_input: DrawnInput | None = None
    """If options of the environment are drawn, `environment` is one example."""
    phases: Sequence[Phase] = ()

    @property
    def changes_parameters(self) -> bool:
        return bool(self.schedules) or any(phase.keys.params for phase in self.phases)

    @cached_property
    def input_key(self) -> Hashable:
        """Equal for cohorts whose learners with one number get the same lessons."""
        phases = (
            (id(p.environment), p.name, p.keys.word_prefix, repr(p.keys.environment))
            for p in self.phases
        )
        return id(self.environment), repr(self._describe_environment()), *phases

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "input_key"}

    def _describe_environment(self) -> dict[str, Any]:
        drawn = self.drawn_input.distributions if self.drawn_input else {}
        return {"kind": self.environment.name, **describe_params(self.environment.settings, drawn)}

    @property
    def plugins(self) -> list[type]:
        phases = (phase.environment for phase in self.phases)
        environments = self.environment, *self.environment.nested.values(), *phases
        instances = [*environments, *self.environment.used_plugins, *self.measures]
        strategies = [self.strategy, *(group.strategy for group in self.groups if group.strategy)]
        return [*strategies, *map(type, instances)]

    def get_parameter(self, key: str) -> Parameter:
        """Return the declaration of a key of `params`, or raise `ParameterError`."""
        return sections.get_parameter(self.strategy, key)

    def create_guard(self) -> SharedStateGuard | None:
        plugins = [plugin for plugin in self.plugins if not is_built_in(plugin)]
        return SharedStateGuard(plugins, [self.environment]) if plugins else None

    def describe(self) -> dict[str, Any]:
        table: dict[str, Any] = {
            "name": self.name,
            "strategy": self.strategy.name,
            "learners": self.learners,
            **sections.nest_keys(describe_params(self.params, self.distributions)),
            "environment": self._describe_environment(),
            "measures": [{"name": measure.name, **measure.settings} for measure in self.measures],
        }
        for key, steps in self.schedules.items():
            table["params"][key] = {"schedule": list(map(list, steps))}
        if self.phases:
            table["phase"] = [phase.describe() for phase in self.phases]
        if self.shares_draws:
            table["share_draws"] = True
        if self.disguises_names:
            table["names"] = "disguised"
        if self.groups:
            size = sum(group.size for group in self.groups)
            table |= {"learners": size, "replicates": self.learners}
            if self.groups[1:] or self.groups[0].word:
                table["group"] = [describe_group(group, size) for group in self.groups]
        return table


@dataclass(frozen=True, eq=False)
class Scenario:
    """Made by `load_scenario`."""

    name: str
    directory: Path
    seed: int
    measure_every: int | None
    cohorts: list[Cohort]
    checksums: dict[str, str]
    plugin_paths: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What a user should know of the cohorts, such as strategies that "*" left out."""
    document: dict[str, Any] = field(default_factory=dict, repr=False)
    """The keys as they were written, with the overrides applied."""

    def get_cohort(self, name: str) -> Cohort:
        by_name = {cohort.name: cohort for cohort in self.cohorts}
        if name not in by_name:
            raise InputError(f"There is no cohort called {name!r}. {suggest_name(name, by_name)}")
        return by_name[name]

    def list_plugins(self) -> list[type]:
        """Return every plugin class that the scenario uses."""
        return list(dict.fromkeys(each for cohort in self.cohorts for each in cohort.plugins))

    def create_input(self, cohort: Cohort, learner: int) -> Input:
        """Return what this learner observes."""
        seed = seeds.derive_input_seed(self.seed, learner)
        drawn = cohort.drawn_input
        options = drawn.draw_options(self.seed, learner) if drawn else {}
        sources = []
        parts: Sequence[Phase | Cohort] = cohort.phases or [cohort]
        for index, part in enumerate(parts):
            own = (
                part.drawn_input.get_environment(options) if part.drawn_input else part.environment
            )
            # The first phase has the input that the learner would have had without phases.
            rng = np.random.default_rng([seed, index] if index else seed)
            sources.append(own.input(learner, rng, self.measure_every))
        source = join_phases(cohort.phases, sources) if cohort.phases else sources[0]
        if options:
            columns = sections.flatten_keys("environment", options)
            source = replace(source, metadata={**source.metadata, **columns})
        return source

    def create_population(self, cohort: Cohort, replicate: int) -> Population:
        assert isinstance(cohort.environment, PopulationEnvironment)
        input_seed = seeds.derive_input_seed(self.seed, replicate)
        seed = seeds.derive_strategy_seed(self.seed, cohort.name, replicate)
        return cohort.environment.create_population(cohort.groups, replicate, input_seed, seed)

    def draw_parameters(self, cohort: Cohort, learner: int) -> dict[str, Any]:
        """Return the parameters that this learner draws from its cohort's distributions."""
        owner = "" if cohort.shares_draws else cohort.name
        return {
            key: distribution.draw_for_learner(
                learner,
                np.random.default_rng(seeds.derive_parameter_seed(self.seed, owner, learner, key)),
            )
            for key, distribution in cohort.distributions.items()
        }

    def create_strategy(
        self,
        cohort: Cohort,
        learner: int,
        vocabulary: Vocabulary,
        session: int = 0,
        drawn_params: dict[str, Any] | None = None,
    ) -> Strategy:
        """Return this learner's strategy before it has observed anything."""
        seed = seeds.derive_strategy_seed(self.seed, cohort.name, learner, session)
        if drawn_params is None:
            drawn_params = self.draw_parameters(cohort, learner)
        tables = sections.nest_keys(cohort.params | drawn_params)
        hides_tags = cohort.environment.hides_tags
        factory: Any = cohort.strategy
        params = tables["params"]
        if "attention" in tables:
            factory = add_attention(factory)
            params = params | {"cue_attention": tables["attention"]}
        if cohort.disguises_names:
            # The tests of the built-in environments show that their codes give nothing away.
            renumbers_words = not is_built_in(type(cohort.environment))
            factory = partial(DisguisedNames.create, factory, renumbers_words)
        strategy = create_strategy(factory, vocabulary, seed, params, hides_tags)
        if "response" in tables:
            listener = getattr(strategy, "listener", strategy)
            strategy.response_model = listener.response_model = ResponseModel(**tables["response"])
        return strategy

    def describe(self) -> dict[str, Any]:
        """Return the scenario with every default filled in. `load_scenario` accepts it."""
        return {
            "seed": self.seed,
            "measure_every": self.measure_every,
            "cohort": [cohort.describe() for cohort in self.cohorts],
        }
