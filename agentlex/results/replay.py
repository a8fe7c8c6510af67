"""Runs one stored learner again, and verifies it against the stored tables."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from agentlex.core.measure import Measure
from agentlex.core.population import PopulationMeasure
from agentlex.errors import InputError
from agentlex.results.manifest import find_changed_entry, format_unit
from agentlex.results.paths import locate_inputs
from agentlex.results.provenance import describe_plugins
from agentlex.results.schemas import get_stored_schema
from agentlex.results.stored import StoredResults
from agentlex.scenario.loading import READ_BY_PLUGIN, load_scenario
from agentlex.scenario.resolved import Scenario
from agentlex.simulation.agents import LearnerAgent
from agentlex.simulation.model import WordLearningModel
from agentlex.simulation.records import add_learner_columns, build_meanings_table


def load_stored_scenario(results: StoredResults, cohort: str) -> Scenario:
    """Load one cohort's scenario again. Plugins come from the caller, never from the results."""
    document, directory = locate_inputs(results.manifest, results.directory)
    document["cohort"] = [each for each in document["cohort"] if each["name"] == cohort]
    try:
        scenario = load_scenario(document, None, results.plugins, directory)
    except InputError as error:
        raise InputError(
            f"{results.directory}: replaying needs the run's input files, and its plugins (pass "
            f"--plugins). If the files have moved, run the command in their directory.\n{error}"
        ) from None
    for name, checksum in scenario.checksums.items():
        # Format 1 did not record the files that a plugin reads. Its scores are still checked.
        is_recorded = results.manifest["format_version"] > 1 or not name.endswith(READ_BY_PLUGIN)
        if is_recorded and checksum not in results.manifest["inputs"].values():
            raise InputError(
                f"{results.directory}: {name} has changed since the run. Restore it to replay."
            )
    return scenario


def replay_learner(
    results: StoredResults,
    cohort: str,
    learner: int,
    extra_measures: Iterable[Measure] = (),
    time: int | None = None,
    scenario: Scenario | None = None,
) -> Any:
    """Code may have been upgraded or edited since the run, as long as it gives what is stored.

    `scenario` is that of `load_stored_scenario`, if the caller has loaded it already.
    """
    scenario = scenario or load_stored_scenario(results, cohort)
    changed = find_changed_entry(results.manifest["plugins"], describe_plugins(scenario))
    agent = _run_learner(scenario, cohort, learner, extra_measures)
    # Other code may number the same input in another way, which changes its checksum.
    is_same = bool(changed) or _has_stored_input(results, agent)
    is_same = is_same and _has_stored_scores(results, agent)
    if is_same and changed and isinstance(agent, LearnerAgent) and "meanings" in results.tables:
        is_same = _has_stored_meanings(
            results, _run_learner(scenario, cohort) if learner else agent
        )
    if not is_same:
        versions = results.manifest["packages"]
        fix = (
            f"The code of the {changed} has changed. Restore it, or run the scenario again."
            if changed
            else "Test your own strategy with `agentlex check`."
        )
        unit = format_unit(results.manifest, cohort)
        raise InputError(
            f"{results.directory}: {unit} {learner} of {cohort!r} does not replay as it ran with "
            f"agentlex {versions['agentlex']} and NumPy {versions['numpy']}. {fix}"
        )
    if time is None:
        return agent
    times = list(dict.fromkeys(point["time"] for point in agent.curve))
    if time not in times:
        nearest = sorted(sorted(times, key=lambda each: abs(each - time))[:2])
        hint = (
            f"The nearest are {' and '.join(map(str, nearest))}."
            if times
            else "It has no measures."
        )
        raise InputError(
            f"{results.directory}: {cohort!r} has no checkpoint at time {time}. {hint}"
        )
    return _run_learner(scenario, cohort, learner, time=time)


def replay_meanings(
    results: StoredResults, cohort: str, learner: int, time: int | None = None
) -> pa.Table:
    """Return the rows that `meanings` would have for a learner whose weights are not stored."""
    return _build_meanings(replay_learner(results, cohort, learner, time=time))


def _run_learner(
    scenario: Scenario,
    cohort: str,
    learner: int = 0,
    extra_measures: Iterable[Measure] = (),
    time: float | None = None,
) -> Any:
    model = WordLearningModel(scenario, [(cohort, learner)])
    (agent,) = model.learners
    for measure in extra_measures:
        agent.measures.append(measure)
        if isinstance(measure, PopulationMeasure):
            measure.start(agent.population)
    while model.running and (time is None or agent.time < time):
        model.step()
    model.close()
    return agent


def _build_meanings(agent: LearnerAgent) -> pa.Table:
    table = add_learner_columns(build_meanings_table(agent), agent)
    return table.cast(get_stored_schema(table.schema))


def _read_own_rows(results: StoredResults, name: str, agent: LearnerAgent) -> pa.Table:
    is_own = (pc.field("cohort") == agent.cohort) & (pc.field("learner") == agent.number)
    return results.read_rows(name, where=is_own)


def _has_stored_input(results: StoredResults, agent: LearnerAgent) -> bool:
    inputs = _read_own_rows(results, "learners", agent)["input"].to_pylist()
    return all(each == agent.input_checksum for each in inputs)


def _has_stored_scores(results: StoredResults, agent: LearnerAgent) -> bool:
    replayed = {(point["time"], point["measure"]): point["value"] for point in agent.curve}
    return all(
        math.isclose(
            replayed.get((row["time"], row["measure"]), math.nan), row["value"], abs_tol=1e-9
        )
        for row in _read_own_rows(results, "curves", agent).to_pylist()
        if not results.manifest["measures"][row["measure"]].get("redefined")
    )


def _has_stored_meanings(results: StoredResults, agent: LearnerAgent) -> bool:
    keys = ["word", "category", "feature"]
    stored, replayed = (
        table.sort_by([(key, "ascending") for key in keys])
        for table in (_read_own_rows(results, "meanings", agent), _build_meanings(agent))
    )
    return not len(stored) or (
        stored.select(keys).equals(replayed.select(keys))
        and np.allclose(stored["weight"], replayed["weight"], rtol=1e-9, atol=0)
    )
