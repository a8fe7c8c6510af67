"""Starts a cohort's first learner without running it, so that a mismatch is refused up front."""

from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from agentlex.core.environment import Lesson
from agentlex.core.measure import Checkpoint, Measure
from agentlex.core.parameters import ParameterError
from agentlex.core.population import PopulationEnvironment, PopulationMeasure
from agentlex.core.scenes import Scenes
from agentlex.errors import InputError, suggest_name, translate_exit
from agentlex.scenario.phases import PHASE_LABEL
from agentlex.scenario.resolved import Cohort, Scenario
from agentlex.scenario.schedules import validate_change
from agentlex.scenario.seeds import derive_input_seed
from agentlex.scenario.sweeps import list_swept_keys
lazy from agentlex.kernels.limits import check_input


def dry_run_cohort(
    scenario: Scenario, cohort: Cohort, drop_refusing_measures: bool, refuse_faults: bool = False
) -> list[Measure]:
    """Return the measures that suit the cohort, or raise `InputError` with the reason.

    With `refuse_faults`, an exception of a single learner's strategy is such a reason too.
    """
    if cohort.groups:
        subject = _start_population(scenario, cohort)
    else:
        subject = _start_learner(scenario, cohort, refuse_faults)
    if subject is None:
        # A plugin's own fault is no mistake in the scenario: the run reports its traceback.
        return cohort.measures
    suitable = []
    for measure in cohort.measures:
        try:
            if isinstance(measure, PopulationMeasure) != bool(cohort.groups):
                kind = "single learners" if cohort.groups else "populations"
                raise InputError(f"it is a measure of {kind}. Remove it from this cohort.")
            for method in measure.strategy_methods:
                if not hasattr(cohort.strategy, method):
                    raise InputError(f"it needs a strategy that has {method}().")
            started = deepcopy(measure)
            started.start(subject)
            if not cohort.groups and (reason := started.describe_mismatch(subject)):
                cohort.mismatches[measure.name] = reason
        except InputError as error:
            if drop_refusing_measures:
                continue
            raise ParameterError("measures", f"{measure.name} cannot be taken: {error}") from None
        except Exception, SystemExit:
            pass
        suitable.append(measure)
    return suitable


def _start_population(scenario: Scenario, cohort: Cohort) -> Any:
    environment = cohort.environment
    assert isinstance(environment, PopulationEnvironment)
    for strategy in (group.strategy for group in cohort.groups if group.strategy):
        if strategy.observes is not Scenes:
            problem = f"{strategy.name} does not learn from scenes. Choose a strategy that does."
            raise ParameterError("strategy", problem)
    environment.list_checkpoints(scenario.measure_every)
    environment.validate(
        cohort.groups, [derive_input_seed(scenario.seed, n) for n in range(cohort.learners)]
    )
    try:
        return scenario.create_population(cohort, 0)
    except InputError:
        raise
    except Exception, SystemExit:
        return None


def _start_learner(scenario: Scenario, cohort: Cohort, refuse_faults: bool) -> Checkpoint | None:
    try:
        with translate_exit():
            source = scenario.create_input(cohort, 0)
            lesson = next(iter(source.lessons), None)
    except ParameterError as error:
        prefix = "" if error.key == PHASE_LABEL else "environment."
        raise ParameterError(prefix + error.key, error.problem) from None
    if lesson is None:
        name = cohort.environment.name
        raise ParameterError("environment", f"{name} gives no input. Check its settings.")
    if problem := _find_mismatch(cohort, lesson):
        raise ParameterError("strategy", f"{cohort.strategy.name} {problem}")
    if not source.proxy:
        _validate_attention(cohort, lesson.block.vocabulary.cues)
    try:
        strategy = scenario.create_strategy(cohort, 0, lesson.block.vocabulary)
    except ParameterError as error:
        raise ParameterError(f"params.{error.key}", error.problem) from None
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        _handle_fault(error, refuse_faults)
        return None
    _validate_changes(scenario, cohort, lesson)
    if hasattr(cohort.strategy, "row_length"):
        source = scenario.create_input(cohort, 0)
        blocks = (each.block.scenes() for each in (() if source.proxy else source.lessons))
        check_input(getattr(strategy, "listener", strategy), lesson.block.vocabulary, blocks)
    if guard := cohort.create_guard():
        # A plugin may read its data on first use, which the loader must see to checksum the file.
        try:
            guard.run_isolated(lambda _: _observe_once(scenario, cohort, lesson), is_short=True)
        except (Exception, SystemExit) as error:
            _handle_fault(error, refuse_faults)
    frequency = np.zeros(len(strategy.vocabulary.words), np.int64)
    return Checkpoint(strategy, lesson.truth, 0, frequency, frequency > 0)


def _validate_changes(scenario: Scenario, cohort: Cohort, lesson: Lesson) -> None:
    drawn_inputs = [cohort.drawn_input, *(each.drawn_input for each in cohort.phases)]
    for drawn_input in filter(None, drawn_inputs):
        drawn_input.validate()
    if cohort.changes_parameters and cohort.environment.participant_count is not None:
        raise InputError("a likelihood needs fixed parameters. Remove the schedules and phases.")
    changes = [(key, steps[-1][1]) for key, steps in cohort.schedules.items()]
    changes += [(key, steps[1][1]) for key, steps in cohort.schedules.items() if steps[2:]]
    drawn = scenario.draw_parameters(cohort, 0)
    create = partial(scenario.create_strategy, cohort, 0, lesson.block.vocabulary, 0)
    for key, value in (*changes, *(x for each in cohort.phases for x in each.keys.params.items())):
        validate_change(create(drawn), create(drawn | {key: value}), key, value)


def _validate_attention(cohort: Cohort, cues: tuple[str, ...]) -> None:
    """A misspelled cue would never be followed. A closed loop may name its cues later."""
    fitted = list_swept_keys(cohort.fit) if isinstance(cohort.fit, dict) else cohort.fit or ()
    for key in (*cohort.params, *cohort.distributions, *fitted):
        section, _, cue = key.partition(".")
        if section == "attention" and cue and cue not in cues:
            hint = suggest_name(cue, cues) if cues else "It has no cues: remove the key."
            raise ParameterError(key, f"the input has no such cue. {hint}")


def _handle_fault(error: BaseException, refuse_faults: bool) -> None:
    if refuse_faults:
        fault = f"{type(error).__name__}: {error}".partition("\n")[0]
        raise InputError(f"it raised {fault:.200}. Test it with `agentlex check`.") from None


def _observe_once(scenario: Scenario, cohort: Cohort, lesson: Lesson) -> None:
    block = lesson.block.scenes() if cohort.strategy.observes is Scenes else lesson.block
    strategy = scenario.create_strategy(cohort, cohort.learners, block.vocabulary)
    strategy.observe_block(block := block.between(0, min(1, len(block))))
    strategy.meanings(np.unique(block.scenes().words.values).astype(np.int64))


def _find_mismatch(cohort: Cohort, lesson: Lesson) -> str | None:
    strategy, environment = cohort.strategy, cohort.environment
    if strategy.observes is not Scenes and not isinstance(lesson.block, strategy.observes):
        return (
            f"learns from {strategy.observes.__name__.lower()}, and the {environment.name} "
            "environment has none. Choose another strategy or environment."
        )
    if strategy.observes is not Scenes and cohort.disguises_names:
        return 'learns from more than scenes, so it needs real names. Give it names = "real".'
    if strategy.needs_categories and environment.hides_tags:
        return (
            "needs each word's category, and the environment hides the tags. "
            "Give the tags, or choose another strategy."
        )
    if strategy.needs_categories and not len(lesson.block.vocabulary.categories):
        return (
            "needs each word's category, and this input has none. "
            "Add categories to the input, or choose another strategy."
        )
    return None
