"""CPU time through the Python API on one core: best of three, or one run if it takes over 0.3 s.
Strategies and measures get 50, 5,000 and 50,000 simulated pairs with one distractor, from a seed
that nothing was tuned on. A strategy is timed without measures, but for one final estimate of a
batch learner, and a measure with a `cross-situational` learner and 50 checkpoints. Those for
episodes get games of `cave`, and the measures an `intention-lattice` learner. Measures that need
test trials or a population have no row. An environment is timed from loading to its last lesson.
The last two columns have 5,000 pairs: from a language of 50,000 words, and with utterances ten
times as long, which have 100 times the word–feature pairs. They are empty where the usual size
takes over a second. Growth is the time on the large input over that on the usual one."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

import agentlex
from agentlex.environments.speech.language import Language
from agentlex.registry.discovery import Registry
from benchmarks.harness import (
    MANCHESTER_GOLD,
    create_scratch_directory,
    measure_cpu_time,
)

type Keys = dict[str, Any]

TITLE = "Every strategy, measure and environment"
HEADER = ("Job", "Tiny", "Usual", "Ten times", "Growth", "50,000 words", "Long utterances")
_MAX_REPEATED_SECONDS = 0.3
_MAX_SECONDS_FOR_EXTREMES = 1.0
SPEECH = {"kind": "speech", "distractors": 1, "limit": 5000}
# An environment, the key that sets its size, and that key's three values.
_ENVIRONMENTS: dict[str, tuple[Keys, str, tuple[int, ...]]] = {
    "speech": (SPEECH, "limit", (50, 5000, 50_000)),
    "corpus": (MANCHESTER_GOLD, "limit", (50, 5000, 50_000)),
    "cave": ({"kind": "cave"}, "games", (1, 4, 40)),
    "alfred": ({"kind": "alfred"}, "limit", (6, 600, 6000)),
}


@dataclass(frozen=True)
class GrowthRow:
    job: str
    tiny: str
    usual: str
    large: str
    growth: str
    many_words: str = ""
    long_utterances: str = ""


def measure_rows() -> Iterator[GrowthRow]:
    registry = Registry()
    with create_scratch_directory() as directory:
        extremes = [SPEECH | {"words": 50_000}, write_long_utterances(directory)]
        inputs = {
            "": _list_sizes("speech") + extremes,
            ", 1, 4 and 40 games": _list_sizes("cave"),
        }
        for name in sorted(registry.get_all("strategy")):
            yield from _measure_plugin(f"strategy `{name}`", inputs, [name], [])
        for name in sorted(registry.get_all("measure")):
            strategies = ["cross-situational", "intention-lattice"]
            yield from _measure_plugin(f"measure `{name}`", inputs, strategies, [name])
    for name, (_, key, sizes) in _ENVIRONMENTS.items():
        times = [_time_call(partial(_generate_input, keys)) for keys in _list_sizes(name)]
        yield _build_row(f"environment `{name}`, `{key}` = {sizes[1]:,}", times)


def _measure_plugin(
    job: str, inputs: dict[str, list[Keys]], strategies: list[str], measures: list[str]
) -> Iterator[GrowthRow]:
    """Yield a row for the first input and strategy that the plugin accepts, if there is one."""
    for (label, environments), strategy in product(inputs.items(), strategies):
        # This first call also loads the kernels, so its time is discarded.
        if time_learning(environments[0], strategy, measures) is not None:
            times = [time_learning(keys, strategy, measures) for keys in environments[:3]]
            if (times[1] or 0) <= _MAX_SECONDS_FOR_EXTREMES:
                times += [time_learning(keys, strategy, measures) for keys in environments[3:]]
            yield _build_row(job + label, times)
            return


def _list_sizes(environment_name: str) -> list[Keys]:
    keys, size_key, sizes = _ENVIRONMENTS[environment_name]
    return [keys | {size_key: size} for size in sizes]


def write_long_utterances(directory: Path) -> Keys:
    language = Language(size=5000)
    vocabulary, gold = language.vocabulary, language.lexicon.features
    utterances = language.speak(50_000, np.random.default_rng(9))
    records = (
        {"words": vocabulary.lemmas[words].tolist(), "categories": vocabulary.tags[words].tolist()}
        for words in np.split(utterances.values, utterances.offsets[10:-1:10])
    )
    entries = (
        f"{vocabulary.lemmas[word]},{vocabulary.tags[word]},{feature}"
        for word, features in enumerate(gold.named(vocabulary.features))
        for feature in features
    )
    corpus_path, lexicon_path = directory / "long.jsonl", directory / "lexicon.csv"
    corpus_path.write_text("\n".join(map(json.dumps, records)))
    lexicon_path.write_text("\n".join(["word,category,feature", *entries]))
    return {"kind": "corpus", "path": corpus_path, "lexicon": lexicon_path, "scenes": "gold"}


def load_scenario(environment: Keys, strategy: str, measures: list[str]) -> agentlex.Scenario:
    keys = {"environment": environment, "measures": measures, "cohort": [{"strategy": strategy}]}
    return agentlex.load_scenario({"seed": 2718, **keys})


def _generate_input(environment: Keys) -> None:
    scenario = load_scenario(environment, "co-occurrence", [])
    for _ in scenario.create_input(scenario.cohorts[0], 0).lessons:
        pass


def time_learning(environment: Keys, strategy: str, measures: list[str]) -> float | None:
    """Return None if the strategy or a measure refuses this environment."""
    try:
        return _time_call(partial(train_learner, load_scenario(environment, strategy, measures)))
    except agentlex.InputError:
        return None


def train_learner(scenario: agentlex.Scenario) -> None:
    model = agentlex.WordLearningModel(scenario)
    model.run_model()
    for agent in model.learners:
        if isinstance(agent.strategy, agentlex.BatchStrategy):
            agent.strategy.get_estimate()
    model.close()


def _time_call(function: Callable[[], object]) -> float:
    seconds = measure_cpu_time(function, 1)
    is_slow = seconds > _MAX_REPEATED_SECONDS
    return seconds if is_slow else min(seconds, measure_cpu_time(function, 2))


def _build_row(job: str, times: Sequence[float | None]) -> GrowthRow:
    cells = ["refused" if seconds is None else f"{seconds * 1000:,.0f} ms" for seconds in times]
    growth = f"{times[2] / times[1]:.1f}×" if times[1] and times[2] else ""
    return GrowthRow(job, *cells[:3], growth, *cells[3:])
