"""How one word spread or vanished in one replicate of a population."""

# A population's measure narrows its argument to the population, not to a checkpoint.
# mypy: disable-error-code=override

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from agentlex.core.population import Population, PopulationMeasure
from agentlex.core.vocabulary import find_word
from agentlex.errors import InputError
from agentlex.results.reading import Results
from agentlex.results.replay import replay_learner
lazy from agentlex.plotting.word_figure import plot_word_spread

_STRONGEST_COUNT = 5
_EXAMPLE_COUNT = 5


@dataclass(frozen=True, eq=False)
class PopulationWordHistory:
    """A word at each checkpoint of one replicate, from time 0 until the replicate stopped."""

    word: str
    cohort: str
    replicate: int
    agent: int
    size: int
    """The number of agents. It is 1 in a chain, whose agent is the latest generation."""
    time_unit: str
    checkpoints: pd.DataFrame = field(repr=False)
    """By time: the `agents` that may say the word and, for the one agent, the `objects` that it
    names so and its strongest `meaning`. Where an object is called after the word, as in a chain,
    `names` has that agent's words for the object."""

    def figure(self) -> Figure:
        """Draw the number of agents that may say the word."""
        title = f"{self.word}, in replicate {self.replicate} of {self.cohort}"
        return plot_word_spread(title, self.checkpoints["agents"], self.size, self.time_unit)


def explain_population_word(
    results: Results, word: str, cohort: str, replicate: int, agent: int
) -> PopulationWordHistory:
    results.validate_member(cohort, replicate, agent)
    recorder = _SpreadRecorder(word, agent)
    population = replay_learner(results, cohort, replicate, [recorder]).population
    if not recorder.rows:
        commonest = Counter(population.names.values.tolist()).most_common(_EXAMPLE_COUNT)
        examples = ", ".join(population.get_word(code) for code, _ in commonest) or "none"
        raise InputError(
            f"No agent of replicate {replicate} of {cohort!r} had the word {word!r} at a "
            f"checkpoint. The commonest words at the end: {examples}."
        )
    word = find_word(word, list(recorder.rows))
    absent = {"agents": 0, "objects": [], "meaning": {}}
    rows = [recorder.rows[word].get(time, absent) for time in recorder.times]
    table = pd.DataFrame(rows, pd.Index(recorder.times, name="time"))
    time_unit = results.manifest["cohorts"][cohort]["time_unit"]
    return PopulationWordHistory(word, cohort, replicate, agent, population.size, time_unit, table)


class _SpreadRecorder(PopulationMeasure):
    """Follows each word that is spelled as the given one, whatever its category."""

    name = "word_spread"

    def __init__(self, word: str, agent: int) -> None:
        super().__init__()
        self._word, self._agent = word, agent
        self._seen_codes = np.zeros(0, np.int64)
        self._codes: dict[str, int] = {}
        self.times: list[int] = []
        self.rows: dict[str, dict[int, dict[str, Any]]] = defaultdict(dict)

    def start(self, population: Population) -> None:
        self.value(population)

    def value(self, population: Population) -> None:
        if self.times[-1:] == [population.time]:
            return
        self.times.append(population.time)
        new_codes = np.setdiff1d(population.names.values, self._seen_codes)
        self._seen_codes = np.append(self._seen_codes, new_codes)
        for code in new_codes.tolist():
            if self._word in (word := population.get_word(code), word.rpartition(":")[0]):
                self._codes[word] = code
        for word, code in self._codes.items():
            self.rows[word][population.time] = self._build_row(population, word, code)

    def _build_row(self, population: Population, word: str, code: int) -> dict[str, Any]:
        names, objects = population.names, list(population.objects)
        agents, targets = np.divmod(names.owners[names.values == code], len(objects))
        meaning = sorted(population.get_meaning(self._agent, word).items(), key=lambda x: -x[1])
        row = {
            "agents": len(np.unique(agents)),
            "objects": [objects[target] for target in targets[agents == self._agent]],
            "meaning": dict(islice(meaning, _STRONGEST_COUNT)),
        }
        if word in objects:
            codes = names.row(self._agent * len(objects) + objects.index(word))
            row["names"] = [population.get_word(each) for each in codes.tolist()]
        return row
