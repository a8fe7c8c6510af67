"""Learners that update or list a word's weight for every feature, against `cross-situational`.

A run is one learner through 50 lessons with one distractor, and includes generating them. It is
CPU time, as in the table of every strategy. "Scored" adds `acquisition` after each lesson. Memory
is the peak of a process that does the scored run. The simulated language has 50,000 words and
100,000 features. [The learners' page](learners.md#cost) says what each model has to compute.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.growth import SPEECH, Keys, time_learning
from benchmarks.harness import MANCHESTER_GOLD, measure_process

TITLE = "Large vocabularies"
HEADER = ("Job", "Run", "Scored", "Memory")
_STRATEGIES = (
    "cross-situational",
    "bayesian-decay",
    "uncertainty-familiarity",
    "disconfirmation",
    "rescorla-wagner",
)
_INPUTS = {
    "5,000 simulated pairs": SPEECH | {"words": 50_000},
    "5,000 Manchester pairs": MANCHESTER_GOLD | {"limit": 5000},
    "50,000 Manchester pairs": MANCHESTER_GOLD | {"limit": 50_000},
}
_SCORED_RUN = """
from benchmarks.growth import load_scenario, train_learner
train_learner(load_scenario({!r}, {!r}, ["acquisition"]))
"""


@dataclass(frozen=True)
class VocabularyRow:
    job: str
    run: str
    scored: str
    memory: str


def measure_rows() -> Iterator[VocabularyRow]:
    for label, environment in _INPUTS.items():
        times = {name: _time_runs(environment, name) for name in _STRATEGIES}
        for name, own_times in times.items():
            run, scored = (
                f"{seconds * 1e3:,.0f} ms, {seconds / baseline:.1f}×"
                for seconds, baseline in zip(own_times, times[_STRATEGIES[0]], strict=True)
            )
            usage = measure_process(sys.executable, "-c", _SCORED_RUN.format(environment, name))
            yield VocabularyRow(f"`{name}`, {label}", run, scored, f"{usage.peak_megabytes:.0f} MB")


def _time_runs(environment: Keys, strategy: str) -> list[float]:
    # This first call loads the kernels, so its time is discarded.
    time_learning(environment | {"limit": 50}, strategy, ["acquisition"])
    return [time_learning(environment, strategy, each) or 0.0 for each in ([], ["acquisition"])]
