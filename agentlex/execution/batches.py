"""Splits a scenario's learners into batches, and runs one batch as one Mesa model."""

import traceback
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from itertools import batched

import pyarrow as pa

from agentlex.core.shared_state import SharedStateError, is_built_in, uses_global_randomness
from agentlex.errors import AgentlexError, InputError, translate_exit
from agentlex.scenario.resolved import Scenario
from agentlex.simulation.agents import LearnerAgent
from agentlex.simulation.model import WordLearningModel
from agentlex.simulation.records import build_learner_tables

Batch = tuple[tuple[str, int], ...]
_MAX_BATCH_SIZE = 4
_MIN_LEARNERS_TO_BATCH = 64


@dataclass(frozen=True)
class Outcome:
    """A learner's rows, or else the message or traceback of its failure."""

    cohort: str
    learner: int
    tables: dict[str, pa.Table] | None = None
    failure: str = ""
    refused: bool = False
    """The failure is a message about input that the learner cannot take."""


def iter_batches(scenario: Scenario, finished: Container[tuple[str, int]]) -> Iterator[Batch]:
    """Learners that share an input go together, unless they are too few to fill the cores."""
    total = sum(cohort.learners for cohort in scenario.cohorts)
    size = 1 if total < _MIN_LEARNERS_TO_BATCH else _MAX_BATCH_SIZE
    # A population is large, and learners that draw from a global generator must not take turns.
    separate = {
        c
        for c in scenario.cohorts
        if c.groups
        or any(not is_built_in(each) and uses_global_randomness(each) for each in c.plugins)
    }
    for number in range(max(cohort.learners for cohort in scenario.cohorts)):
        by_input: dict[int, list[tuple[str, int]]] = {}
        for cohort in scenario.cohorts:
            if number < cohort.learners and (cohort.name, number) not in finished:
                key = id(cohort if cohort in separate else cohort.environment)
                by_input.setdefault(key, []).append((cohort.name, number))
        for learners in by_input.values():
            batches = batched(learners, size, strict=False)
            # In a first run, two processes then compile the cohorts' kernels from opposite ends.
            yield from (batch[::-1] if number % 2 else batch for batch in batches)


def run_batch(scenario: Scenario, batch: Batch, tick: Callable[[], None]) -> list[Outcome]:
    """A plugin's error fails its learners. An error from `tick`, or shared state, ends the run."""
    model, is_ticking = None, False
    try:
        model = WordLearningModel(scenario, batch, keep_going=True, collect=False)
        while model.running:
            model.step()
            is_ticking = True
            tick()
            is_ticking = False
        return [_build_outcome(scenario, agent) for agent in model.learners]
    except Exception as error:
        if is_ticking or isinstance(error, SharedStateError):
            raise
        return [_describe_failure(scenario, *learner, error) for learner in batch]
    finally:
        if model:
            model.close()


def _build_outcome(scenario: Scenario, agent: LearnerAgent) -> Outcome:
    try:
        if agent.error:
            raise agent.error
        with translate_exit():
            return Outcome(agent.cohort, agent.number, build_learner_tables(agent, scenario))
    except Exception as error:
        return _describe_failure(scenario, agent.cohort, agent.number, error)


def _describe_failure(scenario: Scenario, cohort: str, learner: int, error: Exception) -> Outcome:
    if isinstance(error, InputError):
        return Outcome(cohort, learner, failure=str(error), refused=True)
    if isinstance(error, AgentlexError):
        name = scenario.get_cohort(cohort).strategy.name
        return Outcome(cohort, learner, failure=f"In a run of the strategy {name}: {error}")
    return Outcome(cohort, learner, failure="".join(traceback.format_exception(error)))
