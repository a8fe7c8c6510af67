"""The few learners that one page steps, in the model that `agentlex run` uses."""

import os
import sysconfig
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from traceback import extract_tb
from typing import Any

from agentlex.core.shared_state import is_built_in, uses_global_randomness
from agentlex.errors import AgentlexError
from agentlex.scenario.resolved import Cohort, Scenario
from agentlex.simulation.agents import LearnerAgent
from agentlex.simulation.model import WordLearningModel
from agentlex.simulation.replicates import ReplicateAgent

type Agent = LearnerAgent | ReplicateAgent

_LIBRARY_DIRECTORIES = (
    f"{Path(__file__).parents[1]}{os.sep}",
    *map(sysconfig.get_path, ("stdlib", "purelib")),
)

ENGINE_LOCK = threading.RLock()
"""Held to load, step or read a learner. Play and each tab have threads of their own, and neither
plugins nor Matplotlib are thread-safe."""


class LiveRun:
    """The first `learner_count` learners of each of `cohorts`. It is stepped like a Mesa model.

    A plugin's exception stops it, and is described in `error`.
    """

    def __init__(self, scenario: Scenario, cohorts: Sequence[Cohort], learner_count: int) -> None:
        self.resolved_scenario, self.cohorts, self.learner_count = scenario, cohorts, learner_count
        self.running, self.error, self.steps = True, "", 0
        self.view_cache: dict[Any, Any] = {}
        self._other: WordLearningModel | None = None

    @cached_property
    def _model(self) -> WordLearningModel | None:
        learners = [
            (cohort.name, number)
            for cohort in self.cohorts
            for number in range(min(cohort.learners, self.learner_count))
        ]
        with self._stop_on_error():
            return self._create_model(learners)
        return None

    def _create_model(self, learners: list[tuple[str, int]]) -> WordLearningModel:
        model = WordLearningModel(self.resolved_scenario, learners, keep_going=True, collect=False)
        _raise_agent_error(model)
        return model

    @contextmanager
    def _stop_on_error(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.running, self.error = False, describe_error(error)

    def step(self) -> None:
        with ENGINE_LOCK, self._stop_on_error():
            if self.running and (model := self._model):
                model.step()
                self.steps += 1
                self.running &= model.running
                _raise_agent_error(model)

    def stop(self) -> None:
        """End the loop of Play, which outlives its page."""
        self.running = False

    def list_agents(self, cohort: Cohort) -> list[Agent]:
        agents = self._model.learners if self._model else ()
        return [agent for agent in agents if agent.cohort == cohort.name]

    def get_agent(self, cohort: Cohort, number: int) -> Agent:
        """Return any learner at the current step. One that is not being stepped is replayed."""
        if number < len(agents := self.list_agents(cohort)):
            return agents[number]
        model, learners = self._other, [(cohort.name, number)]
        if not model or [(each.cohort, each.number) for each in model.learners] != learners:
            model = self._other = self._create_model(learners)
        while model.running and (model.steps < self.steps or not (self.running or self.error)):
            model.step()
        _raise_agent_error(model)
        (agent,) = model.learners
        return agent

    def list_notes(self) -> list[str]:
        """Say how the page may differ from a run of the whole scenario."""
        notes, total = [], len(self.resolved_scenario.cohorts)
        if len(self.cohorts) < total:
            notes.append(
                f"{len(self.cohorts)} of {total:,} cohorts are running. Choose another cohort to "
                "start it with its neighbours."
            )
        plugins = dict.fromkeys(plugin for cohort in self.cohorts for plugin in cohort.plugins)
        return notes + [
            f"{plugin.__name__} uses a global random generator, so its numbers here may differ "
            "from those of agentlex run. Use the generator that agentlex gives it."
            for plugin in plugins
            if not is_built_in(plugin) and uses_global_randomness(plugin)
        ]


def _raise_agent_error(model: WordLearningModel) -> None:
    for agent in model.learners:
        if agent.error:
            unit = "Replicate" if isinstance(agent, ReplicateAgent) else "Learner"
            cause = describe_error(agent.error)
            raise AgentlexError(f"{unit} {agent.number} of {agent.cohort} failed: {cause}")


def describe_error(error: Exception) -> str:
    """Return one message. For an unexpected exception it says where that was raised."""
    if isinstance(error, AgentlexError):
        return str(error)
    frames = extract_tb(error.__traceback__)
    # A plugin's own line says more than the library function that it called.
    own = [frame for frame in frames if not frame.filename.startswith(_LIBRARY_DIRECTORIES)]
    frame = (own or frames)[-1]
    return f"{type(error).__name__}: {error} ({Path(frame.filename).name}, line {frame.lineno})"
