"""The `population` and `chain` environments, whose agents learn from one another."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from agentlex.core.environment import Environment
from agentlex.core.parameters import ParameterError, parameter
from agentlex.core.population import Group, Population, PopulationEnvironment
from agentlex.core.rows import Rows
from agentlex.core.scenes import Scenes
from agentlex.core.vocabulary import Vocabulary
from agentlex.errors import InputError, suggest_name
from agentlex.io.data_files import DataFiles
lazy from agentlex.populations.chain import Chain, read_source
lazy from agentlex.populations.game import GamePopulation, GameSettings
lazy from agentlex.populations.network_files import read_network
lazy from agentlex.populations.networks import count_components, generate_network, validate_network

MAX_AGENTS = 5_000_000
MAX_AGENT_OBJECTS = 50_000_000
_CHECKPOINTS_PER_DECADE = 12


class Game(PopulationEnvironment):
    """Agents on a network who play a naming or guessing game, and may come to agree on words."""

    name = "population"
    time_unit = "interactions"
    source_keys = ("network", "source")
    nested_environments = ("source",)

    game: Literal["naming", "guessing"] = parameter(
        "naming", 'The speaker points at the object, or in "guessing" the hearer picks it'
    )
    objects: int | list[str] = parameter(1, "How many objects there are, or their names", low=1)
    in_view: int | None = parameter(None, "Objects that a hearer picks from: by default 4", low=1)
    feedback: bool = parameter(True, "Whether both learn the outcome of a guess")
    network: str | dict[str, Any] = parameter(
        "complete", '"complete", a GraphML or edge-list file, or { generator = "…" } with arguments'
    )
    limit: int = parameter(1_000_000, "Interactions", low=1, high=10**13)
    until: Literal["consensus"] | None = parameter(None, "Stop before the limit, at consensus")
    turnover: float = parameter(
        0.0, "The chance, at each interaction, that a newborn replaces an agent", low=0, high=1
    )
    source: dict[str, Any] | None = parameter(
        None, "An environment that teaches each agent before the game"
    )
    ignore_weights: bool = parameter(False, "Accept a network file whose edges differ in weight")
    encoding: str | None = parameter(None, "The encoding of a network file that is not UTF-8")

    def load(self, files: DataFiles) -> None:
        count = self.objects if isinstance(self.objects, int) else len(set(self.objects))
        if not 0 < count <= 100_000 or (isinstance(self.objects, list) and self.objects[count:]):
            raise ParameterError("objects", "give from 1 to 100,000, with no name repeated.")
        if self.game == "naming" and (self.in_view or not self.feedback):
            key = "in_view" if self.in_view else "feedback"
            raise ParameterError(key, 'it applies to game = "guessing" alone. Remove it.')
        self._in_view = 1 if self.game == "naming" else self.in_view or min(4, count)
        if self._in_view > count or (self.game == "guessing" and count < 2):
            raise ParameterError(
                "objects", f"give at least {max(2, self._in_view)} to guess among."
            )
        self._neighbours = None
        if isinstance(self.network, str) and self.network != "complete":
            self._neighbours = files.read_once(
                read_network, files.find(self.network), self.encoding, self.ignore_weights
            )
        self._object_count = count
        self._vocabulary = self._build_vocabulary(self.nested.get("source"))

    def _build_vocabulary(self, source: Environment | None) -> Vocabulary:
        """The objects are the first features."""
        if source is None:
            numbered = [f"object{index}" for index in range(self._object_count)]
            return Vocabulary((), numbered if isinstance(self.objects, int) else self.objects)
        if source.hides_tags:
            raise ParameterError("source.tags", "a population cannot hide tags. Remove the key.")
        scenes, gold = read_source(source, 0, 0)
        self._source_vocabulary = vocabulary = scenes.vocabulary
        codes = vocabulary.feature_codes
        if isinstance(self.objects, int):
            frequency = np.bincount(scenes.features.values, minlength=len(codes))
            sharing = np.bincount(gold.features.values if gold else [], minlength=len(codes))[
                : len(codes)
            ]
            ranking = np.lexsort((-frequency, sharing, sharing == 0, frequency == 0))
            objects = vocabulary.features[ranking[: self.objects]].tolist()
            if len(objects) < self.objects:
                raise ParameterError(
                    "objects", f"the source has {len(objects):,} features. Give fewer."
                )
        elif unknown := [name for name in self.objects if name not in codes]:
            hint = suggest_name(unknown[0], codes)
            raise ParameterError("objects", f"the source has no feature {unknown[0]!r}. {hint}")
        else:
            objects = self.objects
        tags = vocabulary.tags if len(vocabulary.categories) else ()
        return Vocabulary(vocabulary.lemmas, list(dict.fromkeys([*objects, *codes])), tags)

    @property
    def duration(self) -> int:
        return self.limit

    def list_checkpoints(self, measure_every: int | None) -> list[int]:
        """By default they are spaced geometrically, since consensus may come at any scale."""
        if measure_every:
            return super().list_checkpoints(measure_every)
        exponents = np.arange(1, np.log10(self.limit), 1 / _CHECKPOINTS_PER_DECADE)
        return sorted(
            {*(min(int(float(f"{10**x:.2g}")), self.limit) for x in exponents), self.limit}
        )

    def notes(self) -> list[str]:
        count = count_components(self._neighbours) if self._neighbours else 1
        own = [f"{self.network} is disconnected, in {count:,} components."] if count > 1 else []
        return [*own, *super().notes()]

    def default_measures(self) -> list[str]:
        counts = ["total_words", "distinct_words", "synonymy", "homonymy"]
        return ["agreement", "success", *counts, "consensus", "time_to_consensus"]

    def validate(self, groups: Sequence[Group], input_seeds: Sequence[int]) -> None:
        size = sum(group.size for group in groups)
        if not 2 <= size <= MAX_AGENTS:
            raise InputError(f"learners is the population's size. Give from 2 to {MAX_AGENTS:,}.")
        if size * self._object_count > MAX_AGENT_OBJECTS:
            raise InputError(
                f"learners × objects is over the limit of {MAX_AGENT_OBJECTS:,}. Give fewer."
            )
        committed_words = {group.word for group in groups if group.committed}
        if self.until and len(committed_words) > 1:
            raise ParameterError(
                "environment.until", "groups are committed to different words. Remove it."
            )
        previous: Any = None
        for replicate, seed in enumerate(input_seeds):
            try:
                neighbours = self._get_neighbours(size, seed)
            except ParameterError as error:
                suffix = f" (This is the graph of replicate {replicate}.)" if replicate else ""
                raise ParameterError(f"environment.{error.key}", error.problem + suffix) from None
            if neighbours is None or np.array_equal(previous, neighbours.values):
                # The graph is not random.
                return
            previous = neighbours.values

    def create_population(
        self, groups: Sequence[Group], replicate: int, input_seed: int, seed: int
    ) -> Population:
        vocabulary, size = self._vocabulary, sum(group.size for group in groups)
        is_tagged = len(vocabulary.categories) or any(
            group.strategy and group.strategy.needs_categories for group in groups
        )
        if is_tagged and len(vocabulary.words) and not len(vocabulary.categories):
            raise InputError("a strategy needs each word's category, and the source has none.")
        settings = GameSettings(
            vocabulary,
            self._object_count,
            self._in_view,
            self.game == "guessing",
            self.feedback,
            self.until == "consensus",
            self.turnover,
            "N" if is_tagged else "",
        )
        neighbours = self._get_neighbours(size, input_seed)
        population = GamePopulation(groups, settings, neighbours, seed, replicate == 0)
        if source := self.nested.get("source"):
            codes = np.array(
                [vocabulary.feature_codes[f] for f in self._source_vocabulary.features]
            )
            for agent in range(size):
                scenes, _ = read_source(source, agent, input_seed)
                if scenes.vocabulary.checksum != self._source_vocabulary.checksum:
                    raise InputError(
                        f"the source {source.name} changes its vocabulary. Use another."
                    )
                features = Rows(scenes.features.offsets, codes[scenes.features.values])
                population.train(
                    agent, [Scenes(vocabulary, scenes.words, features, scenes.categories)]
                )
        population.introduce_words()
        return population

    def _get_neighbours(self, size: int, seed: int) -> Rows | None:
        neighbours = self._neighbours
        if isinstance(self.network, dict):
            neighbours = _generate_cached(json.dumps(self.network, default=str), size, seed)
        if neighbours:
            validate_network(neighbours, size, must_be_connected=self.until is not None)
        return neighbours


@lru_cache(maxsize=2)
def _generate_cached(table: str, size: int, seed: int) -> Rows:
    """Validation and the run need the same graph, and so do cohorts that share a network."""
    return generate_network(json.loads(table), size, seed)


class IteratedLearning(PopulationEnvironment):
    """Generations of one learner, each taught by a limited sample of the last one's speech."""

    name = "chain"
    time_unit = "generations"
    source_keys = ("source",)
    nested_environments = ("source",)

    source: dict[str, Any] = parameter(
        ..., "The environment that teaches the first generation, and gives later ones their scenes"
    )
    generations: int = parameter(10, "How many learners follow one another", low=1, high=10_000)
    limit: int = parameter(500, "Utterances that one generation passes on", low=1, high=10_000_000)
    production_noise: float = parameter(
        0.0, "The chance that a speaker says another word of the language", low=0, high=1
    )

    def load(self, files: DataFiles) -> None:
        vars(self)["simulated"] = self.nested["source"].simulated

    def get_nested_defaults(self) -> dict[str, Any]:
        return {"limit": self.limit}

    @property
    def duration(self) -> int:
        return self.generations

    def list_checkpoints(self, measure_every: int | None) -> list[int]:
        return super().list_checkpoints(measure_every or 1)

    def default_measures(self) -> list[str]:
        return ["survival", "fidelity", "distinct_words", "homonymy"]

    def validate(self, groups: Sequence[Group], input_seeds: Sequence[int]) -> None:
        if len(groups) > 1 or groups[0].size > 1 or groups[0].word:
            raise InputError(
                "a chain has one learner in each generation, so it takes no `learners` or groups. "
                "Set `replicates` for the number of chains."
            )

    def create_population(
        self, groups: Sequence[Group], replicate: int, input_seed: int, seed: int
    ) -> Population:
        source = self.nested["source"]
        return Chain(groups[0], source, self.limit, self.production_noise, input_seed, seed)
