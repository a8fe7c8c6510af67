"""CPU time of learning alone, on one core, on the Manchester corpus with gold scenes and one
distractor. The baseline is `plain_numpy.py`, the same two models in NumPy. Both sides get
integer-coded pairs, and agentlex's time includes allocating its table. At 5,000 pairs each side
takes 12 disjoint windows of the corpus in turn, so that the processor's caches and branch predictor
cannot adapt to one. agentlex's time is the best of five passes; the baseline's is one pass.

A bound only finds the cells that the pairs touch, and adds 1 to each. That time is mostly spent
waiting for the cache, and no kernel over this table can take less."""

import os
import runpy
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import agentlex
from agentlex.kernels import Floats, Ids, kernel
from agentlex.kernels.strategy import create_storage
from agentlex_cross_situational import CategoryAugmented, CrossSituational
from benchmarks.harness import MANCHESTER_GOLD, Row, get_reference_directory, measure_cpu_time

TITLE = "Scene learners"
_PAIR_COUNT = 60_000


def load_baseline() -> tuple[Any, Any, Any]:
    """Return the NumPy script, and the utterances and lexicon as it reads them."""
    script = SimpleNamespace(**runpy.run_path(str(get_reference_directory() / "plain_numpy.py")))
    data_directory = Path(os.environ["AGENTLEX_DATA"])
    utterances = script.read_utterances(data_directory / str(MANCHESTER_GOLD["path"]))
    return script, utterances, script.read_lexicon(data_directory / str(MANCHESTER_GOLD["lexicon"]))


def measure_rows() -> Iterator[Row]:
    script, utterances, lexicon = load_baseline()
    pairs = script.gold_pairs(utterances, lexicon, _PAIR_COUNT, 1)
    scenes = create_scenes(MANCHESTER_GOLD, _PAIR_COUNT)
    for strategy in CrossSituational, CategoryAugmented:
        for size in 5000, _PAIR_COUNT:
            starts = range(0, _PAIR_COUNT, size)
            blocks = [scenes.between(start, start + size) for start in starts]
            seconds = measure_cpu_time(partial(train_learners, strategy, blocks))
            baseline_seconds = sum(
                _time_baseline(script, pairs[start : start + size], strategy.needs_categories)
                for start in starts
            )
            job = f"`{strategy.name}`, {size:,} pairs"
            yield _build_row(job, seconds, baseline_seconds)
            if strategy is CrossSituational:
                bound_seconds = measure_cpu_time(partial(_count_pairs, blocks))
                yield _build_row(f"Bound for {job}", bound_seconds, baseline_seconds)


def create_scenes(environment: dict[str, Any], pair_count: int) -> agentlex.Scenes:
    keys = {"environment": environment | {"limit": pair_count}, "measure_every": pair_count}
    scenario = agentlex.load_scenario({**keys, "cohort": [{"strategy": "co-occurrence"}]})
    return next(iter(scenario.create_input(scenario.cohorts[0], 0).lessons)).block.scenes()


def _build_row(job: str, seconds: float, baseline_seconds: float) -> Row:
    rates = (f"{_PAIR_COUNT / each:,.0f} pairs/s" for each in (seconds, baseline_seconds))
    return Row(job, *rates, f"{baseline_seconds / seconds:.1f}× as fast")


def _count_pairs(blocks: Sequence[agentlex.Scenes]) -> None:
    for block in blocks:
        storage = create_storage(CrossSituational(block.vocabulary))
        for pairs in storage.locate(block):
            _increment_cells(storage.table.evidence, pairs.cells)


@kernel
def _increment_cells(evidence: Floats, cells: Ids) -> None:
    for cell in cells:
        evidence[cell] += 1


def train_learners(strategy: type[agentlex.Strategy], blocks: Sequence[agentlex.Block]) -> None:
    for block in blocks:
        strategy(block.vocabulary).observe_block(block)


def _time_baseline(script: Any, pairs: list[Any], use_categories: bool) -> float:
    learner = script.Learner(pairs, use_categories)
    coded_pairs = learner.encode(pairs)
    return measure_cpu_time(lambda: [learner.observe(*pair) for pair in coded_pairs], 1)
