"""Populations, against a naming game written as a plain Mesa model.

Rates are interactions per CPU second of a whole replicate, set-up and default measures included.
The naming game has one object and a complete graph, and runs to consensus. Memory is the peak of a
whole `agentlex run`. The last row's baseline is what a dense table of agents × words × objects
would take.
"""

import runpy
import time
from collections.abc import Iterator
from typing import Any

import agentlex
from benchmarks.harness import Row, create_scratch_directory, get_reference_directory, measure_run

TITLE = "Populations"

_AGENT_COUNT = 10_000
_SPARSE_NETWORK = {"generator": "watts_strogatz_graph", "k": 4, "p": 0.1}


def measure_rows() -> Iterator[Row]:
    baseline = _measure_baseline_rate()
    rate = _measure_rate("naming-game", _AGENT_COUNT, limit=10**7, until="consensus")
    yield Row(
        f"`naming-game`, {_AGENT_COUNT:,} agents",
        f"{rate:,.0f} a second",
        f"Mesa: {baseline:,.0f} a second",
        f"{rate / baseline:.0f}× as fast",
    )
    for strategy in ("majority-memory", "cross-situational", "pursuit"):
        rate = _measure_rate(strategy, 100, limit=200_000, objects=10, game="guessing")
        yield Row(f"`{strategy}`, 100 agents guessing among 10 objects", f"{rate:,.0f} a second")
    with create_scratch_directory() as directory:
        scenario = _build_scenario("naming-game", 10**6, limit=2 * 10**7, network=_SPARSE_NETWORK)
        usage = measure_run(scenario, directory, "--jobs", "1")
        yield Row(
            "`naming-game`, a million agents on a small-world graph, 20 million interactions",
            f"{usage.peak_megabytes:,.0f} MB, {usage.cpu_seconds:.0f} s",
        )
        size, object_count = 2000, 100
        scenario = _build_scenario("cross-situational", size, limit=200_000, objects=object_count)
        usage = measure_run(scenario, directory, "--jobs", "1")
        curves = agentlex.Results(directory / "out").table("curves")
        word_count = curves.query("measure == 'distinct_words'")["value"].max()
        yield Row(
            f"`cross-situational`, {size:,} agents, {object_count} objects, "
            f"{word_count:,.0f} words",
            f"{usage.peak_megabytes:,.0f} MB",
            f"Dense: {size * word_count * object_count * 8 / 2**20:,.0f} MB",
        )


def _build_scenario(strategy: str, size: int, **keys: Any) -> dict[str, Any]:
    cohort = {"strategy": strategy, "learners": size}
    return {"environment": {"kind": "population", **keys}, "cohort": [cohort]}


def _measure_rate(strategy: str, size: int, **keys: Any) -> float:
    """Return the best rate of three replicates, since the first may compile."""
    scenario, rates = agentlex.load_scenario(_build_scenario(strategy, size, **keys)), []
    for replicate in range(1, 4):
        start = time.process_time()
        model = agentlex.WordLearningModel(scenario, [(strategy, replicate)], collect=False)
        model.run_model()
        rates += [each.population.time / (time.process_time() - start) for each in model.learners]
    return max(rates)


def _measure_baseline_rate() -> float:
    run_game = runpy.run_path(str(get_reference_directory() / "naming_game.py"))["run_game"]
    start = time.process_time()
    return float(run_game(_AGENT_COUNT, 1).interaction_count / (time.process_time() - start))
