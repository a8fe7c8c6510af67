"""The checks of a measure, which is taken on a plain counting learner."""

from collections.abc import Iterator
from copy import deepcopy
from itertools import islice
from pathlib import Path

import numpy as np

from agentlex.checks import common
from agentlex.checks.common import INPUT_FIX, check_determinism, check_runs
from agentlex.checks.findings import ContractViolation, define_check
from agentlex.checks.fixtures import Counting, ToyScenes
from agentlex.checks.subjects import (
    TOLERANCE,
    Snapshot,
    Subject,
    assert_same,
    iter_environments,
    merge_snapshots,
    snapshot_lesson,
)
from agentlex.core.environment import Environment
from agentlex.errors import InputError
from agentlex.registry.discovery import Registry
from agentlex.scenario.dry_run import dry_run_cohort
from agentlex.scenario.resolved import Cohort, Scenario
from agentlex.simulation.agents import LearnerAgent
from agentlex.simulation.model import WordLearningModel
from agentlex.simulation.records import build_learner_tables

_MAX_LESSONS = 15
_LESSON_LENGTH = 4


@define_check(
    "values are finite",
    "Return None from value() where there is nothing to measure yet.",
)
def check_finite_values(subject: MeasureSubject) -> None:
    common.require_finite_outcome(subject)


@define_check(
    "empty meanings are handled",
    "A word that was heard may have no features listed. Score it 0, or return None.",
    check_finite_values,
)
def check_empty_meanings(subject: MeasureSubject) -> None:
    merge_snapshots(subject.iter_snapshots(0, forgets=True))


@define_check(
    "the learner is left as it was",
    "Only read from learner.strategy: teach it nothing, draw nothing from its rng, and copy a "
    "meaning before you change it.",
    check_runs,
)
def check_learner_unchanged(subject: MeasureSubject) -> None:
    states = []
    for measured in (False, True):
        *_, agent = subject.iter_steps(subject.create_scenario(measured=measured), 0)
        learner = agent.strategy
        states.append(
            {f"the meaning of {word}": learner.meaning(word) for word in learner.vocabulary.words}
            | {"its next random number": deepcopy(learner.rng).random()}
        )
    assert_same(states[0], states[1], "Once it is measured")


@define_check("the truth is not modified", INPUT_FIX, check_runs)
def check_truth_unchanged(subject: MeasureSubject) -> None:
    seen = []
    for measured in (False, True):
        *_, agent = subject.iter_steps(subject.create_scenario(measured=measured), 0)
        assert agent.channel.lesson
        seen.append(
            snapshot_lesson(agent.channel.lesson)
            | {"frequency": agent.checkpoint.frequency.tolist()}
        )
    assert_same(seen[0], seen[1], "After measuring")


@define_check(
    "the order of features does not matter",
    "Treat equal weights as a tie, and share the credit: argmax and max pick the first.",
    check_determinism,
)
def check_feature_order(subject: MeasureSubject) -> None:
    if isinstance(subject.environment, ToyScenes):
        backwards = merge_snapshots(
            subject.iter_snapshots(0, environment=ToyScenes(backwards=True))
        )
        assert_same(subject.first_outcome, backwards, "With features renumbered", TOLERANCE)


class MeasureSubject(Subject):
    checks = (
        *common.COMMON_CHECKS,
        check_finite_values,
        check_empty_meanings,
        check_learner_unchanged,
        check_truth_unchanged,
        check_feature_order,
        common.check_worker,
    )

    environment: Environment

    def prepare(self, registry: Registry) -> None:
        self._measure, refusals = self.plugin(**self.params), []
        for self.environment in iter_environments(registry):
            scenario = self.create_scenario()
            try:
                dry_run_cohort(scenario, scenario.cohorts[0], drop_refusing_measures=False)
            except InputError as error:
                refusals.append(error)
            else:
                return
        raise InputError(
            f"No environment suits it with its defaults. The first said: {refusals[0]}"
        )

    def create_scenario(
        self, environment: Environment | None = None, forgets: bool = False, measured: bool = True
    ) -> Scenario:
        cohort = Cohort(
            name="checked",
            strategy=Counting,
            params={"forgets": forgets},
            distributions={},
            learners=2,
            environment=environment or self.environment,
            measures=[self._measure] if measured else [],
            family="checked",
            sweep={},
        )
        return Scenario("check", Path.cwd(), 0, _LESSON_LENGTH, [cohort], {})

    def iter_steps(self, scenario: Scenario, learner: int) -> Iterator[LearnerAgent]:
        # Not learner 0, whose model would refuse shared state before a check can name it.
        model = WordLearningModel(scenario, [("checked", learner + 1)], collect=False)
        try:
            for _ in islice(iter(lambda: model.running, False), _MAX_LESSONS):
                model.step()
                yield next(iter(model.learners))
        finally:
            model.close()

    def iter_snapshots(
        self, learner: int, environment: Environment | None = None, forgets: bool = False
    ) -> Iterator[Snapshot]:
        scenario = self.create_scenario(environment, forgets)
        for agent in self.iter_steps(scenario, learner):
            yield {f"the value at time {agent.time}": value for value in agent.scores.values()}
        words = agent.strategy.vocabulary.words
        for name, column in agent.measures[0].get_word_columns().items():
            if len(column) != len(words):
                raise ContractViolation(
                    f"The column {name} has {len(column)} rows for {len(words)} words.",
                    "Give get_word_columns() a value for every word of learner.vocabulary.",
                )
            cells = zip(words, np.asarray(column).tolist(), strict=True)
            yield {f"the {name} of {word}": cell for word, cell in cells}
        build_learner_tables(agent, scenario)
