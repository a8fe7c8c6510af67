"""Measures on a population's names: the words that each agent may say for each object."""

# A population's measure narrows its argument to the population, not to a checkpoint.
# mypy: disable-error-code=override

from typing import Any

import numpy as np

from agentlex.core.parameters import parameter
from agentlex.core.population import Population, PopulationMeasure
from agentlex.core.rows import Ids, Ints, Mask
from agentlex.errors import InputError
from agentlex.kernels import kernel


def _require(population: Population, attribute: str, environment: str) -> None:
    if not hasattr(population, attribute):
        raise InputError(f"it needs the {environment} environment.")


class Success(PopulationMeasure):
    """The share of successes in the latest interactions: as many as agents, and at least 100."""

    name = "success"
    value_range = (0, 1)

    def start(self, population: Population) -> None:
        _require(population, "success", "population")

    def value(self, population: Any) -> float:
        return float(population.success)


class Agreement(PopulationMeasure):
    """The chance that two different agents would say the same word for an object."""

    name = "agreement"
    value_range = (0, 1)

    def start(self, population: Population) -> None:
        if population.size < 2:
            raise InputError("it needs two agents or more.")

    def value(self, population: Population) -> float:
        size, object_count = population.size, len(population.objects)
        total = _sum_agreement(*population.names, object_count, population.word_count)
        return min(1.0, total / (size * (size - 1) * object_count))


@kernel
def _sum_agreement(offsets: Ints, words: Ids, object_count: int, word_count: int) -> float:
    """Sum p(word | agent) · p(word | other) over ordered pairs of agents, words and objects."""
    earlier, total = np.zeros(word_count), 0.0
    for target in range(object_count):
        for row in range(target, len(offsets) - 1, object_count):
            probability = 1 / (offsets[row + 1] - offsets[row])
            for index in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
                total += 2 * probability * earlier[words[index]]
                earlier[words[index]] += probability
        for row in range(
            target, len(offsets) - 1 if target + 1 < object_count else 0, object_count
        ):
            earlier[words[offsets[row] : offsets[row + 1]]] = 0.0
    return total


class TotalWords(PopulationMeasure):
    """The number of names, summed over agents and objects."""

    name = "total_words"
    higher_is_better = False
    value_range = (0, None)

    def value(self, population: Population) -> float:
        return len(population.names.values)


class DistinctWords(PopulationMeasure):
    """The number of different words that are some agent's name for some object."""

    name = "distinct_words"
    value_range = (0, None)

    def value(self, population: Population) -> float:
        names = population.names
        return int(_count_distinct(names.offsets[[0, -1]], names.values, population.word_count))


class Synonymy(PopulationMeasure):
    """The mean number of names that an agent has for an object, where it has any."""

    name = "synonymy"
    higher_is_better = False
    value_range = (1, None)

    def value(self, population: Population) -> float:
        return max(
            1, len(population.names.values) / (np.count_nonzero(population.names.lengths) or 1)
        )


class Homonymy(PopulationMeasure):
    """The mean number of objects that an agent names with one word."""

    name = "homonymy"
    higher_is_better = False
    value_range = (1, None)

    def value(self, population: Population) -> float:
        offsets, words = population.names
        if len(population.objects) == 1 or not len(words):
            return 1.0
        by_agent = offsets[:: len(population.objects)].copy()
        return len(words) / int(_count_distinct(by_agent, words, population.word_count))


@kernel
def _count_distinct(offsets: Ints, words: Ids, word_count: int) -> int:
    """Count each row's distinct words, and add them up."""
    last_rows, count = np.zeros(word_count, np.uint32), 0
    for row in range(1, len(offsets)):
        for index in range(np.uint64(offsets[row - 1]), np.uint64(offsets[row])):
            count += last_rows[words[index]] != row
            last_rows[words[index]] = row
    return count


class Consensus(Success):
    """1 once every agent has had the same, single name for each object, and 0 before."""

    name = "consensus"

    def value(self, population: Population) -> float:
        return population.consensus_time is not None


class TimeToConsensus(Success):
    """Interactions to consensus. A replicate that never reaches it is censored at the limit."""

    name = "time_to_consensus"
    higher_is_better = False
    value_range = (0, None)  # type: ignore[assignment]
    censoring_column = "consensus_time"

    def value(self, population: Population) -> float | None:
        if not population.is_last:
            return None
        return population.time if population.consensus_time is None else population.consensus_time


class WordShare(Success):
    """The chance that a random agent would say a given word for a random object."""

    name = "word_share"

    word: str = parameter("A", "The word, such as a group's initial one")

    def start(self, population: Any) -> None:
        super().start(population)
        if population.find_code(self.word) is None:
            raise InputError(
                f"no agent starts with the word {self.word!r}. "
                "Set the key `word`. With several objects, a group's word A is A0, A1 and so on."
            )

    def value(self, population: Any) -> float:
        names = population.names
        rows = names.owners[names.values == population.find_code(self.word)]
        return float((1 / names.lengths[rows]).sum() / names.size)


class Survival(PopulationMeasure):
    """The share of the first generation's concepts that are now named by their original word."""

    name = "survival"
    value_range = (0, 1)

    def start(self, population: Population) -> None:
        _require(population, "lexicons", "chain")

    def value(self, population: Any) -> float:
        return float(np.mean(population.lexicons[-1] == population.concepts))


class Fidelity(Survival):
    """The share of those concepts for which this generation says its teacher's word."""

    name = "fidelity"

    def value(self, population: Any) -> float:
        *_, teacher, learner = population.lexicons
        return (
            float(np.mean(learner[teacher >= 0] == teacher[teacher >= 0]))
            if teacher.max() >= 0
            else 0.0
        )


class NounVerbGap(Survival):
    """The survival of nouns minus that of verbs."""

    name = "noun_verb_gap"
    value_range = (-1, 1)

    def start(self, population: Any) -> None:
        super().start(population)
        tags = population.vocabulary.tags[population.concepts]
        self._nouns: Mask = tags == "N"
        self._verbs: Mask = tags == "V"
        if not (self._nouns.any() and self._verbs.any()):
            raise InputError("it needs a source whose words include the categories N and V.")

    def value(self, population: Any) -> float:
        is_original = population.lexicons[-1] == population.concepts
        return float(is_original[self._nouns].mean() - is_original[self._verbs].mean())
