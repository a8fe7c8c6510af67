"""How one learner's meaning for a word changed each time it heard the word."""

from collections import deque
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from agentlex.analysis.cohorts import ResultsSource, open_results
from agentlex.analysis.population_history import PopulationWordHistory, explain_population_word
from agentlex.core.environment import Environment, Lesson
from agentlex.core.meanings import Meanings
from agentlex.core.measure import Checkpoint, Measure, WordMeasure
from agentlex.core.rows import Floats, Ints, Mask
from agentlex.core.scenes import Block, Scene, Scenes
from agentlex.core.strategy import Strategy
from agentlex.core.vocabulary import find_word, format_word
from agentlex.errors import InputError
from agentlex.registry.discovery import Plugin, Registry
from agentlex.results.replay import load_stored_scenario, replay_learner
lazy from agentlex.plotting.word_figure import plot_word_weights

_STRONGEST_COUNT = 5


@dataclass(frozen=True, eq=False)
class WordHistory:
    """One learner's exposures to a word. Both frames are indexed by exposure, counting from 1."""

    word: str
    cohort: str
    learner: int
    exposure_count: int
    """The number of all exposures, of which the frames may have a sample."""
    gold: list[str]
    """The word's gold features, if it has any."""
    measure: str | None
    """The name of `exposures.score`."""
    exposures: pd.DataFrame = field(repr=False)
    """The `time`, the `utterance`, and right after it the `score` and the strongest `meaning`.

    `details` has the scene's speaker, cues, parts and values, if any of the scenes has them.
    """
    weights: pd.DataFrame = field(repr=False)
    """A column for each gold feature and each that is among the strongest at the end."""
    final: Mapping[str, float] = field(repr=False)
    """The strongest features at the end of the run, which may have changed since."""

    def figure(self) -> Figure:
        """Draw the weights of the features that end strongest."""
        title = f"{self.word}, for learner {self.learner} of {self.cohort}"
        return plot_word_weights(title, self.weights[list(self.final)], self.gold)


def explain_word(
    directory: ResultsSource,
    word: str,
    *,
    cohort: str | None = None,
    learner: int = 0,
    agent: int = 0,
    most: int | None = None,
    partial: bool = False,
    plugins: Iterable[Plugin] | Plugin = (),
) -> WordHistory | PopulationWordHistory:
    """Replay one learner, by default the first, and follow a word such as `ball` or `cry:V`.

    `most` limits the exposures that are examined, with the early ones kept most densely. A batch
    learner is fitted again for each.

    In a population, `learner` is the replicate, and `agent` the member whose meaning is followed.
    """
    results = open_results(directory, partial, plugins)
    cohort = cohort or next(iter(results.cohorts))
    if cohort in results.population_sizes:
        return explain_population_word(results, word, cohort, learner, agent)
    results.validate_member(cohort, learner, agent)
    if "words" not in results.tables:
        raise InputError(
            f"{results.directory}: its learners start anew in each condition, so a word has no one "
            "history. Run a single condition, and explain that."
        )
    columns = ["word", "category", "frequency"]
    heard = results.table("words", columns, cohort=cohort, learner=learner)
    names = list(map(format_word, heard["word"], heard["category"], strict=True))
    word = find_word(word, names)
    count = int(heard["frequency"].iloc[names.index(word)])
    final = dict(list(results.meaning(cohort, word, learner).items())[:_STRONGEST_COUNT])
    scenario = load_stored_scenario(results, cohort)
    scorer = copy(_select_scorer(scenario.cohorts[0].measures))
    sample = sample_exposures(count, most) if most and most < count else None
    recorder = _WordRecorder(word, list(final), scorer, sample)
    replay_learner(results, cohort, learner, [recorder], scenario=scenario)
    index = pd.Index(recorder.numbers, name="exposure")
    exposures = {
        "time": recorder.times,
        "utterance": recorder.utterances,
        "score": recorder.scores or np.nan,
        "meaning": recorder.strongest,
    }
    if any(recorder.details):
        exposures["details"] = recorder.details
    return WordHistory(
        word,
        cohort,
        learner,
        count,
        recorder.gold,
        recorder.scorer.name if recorder.scores else None,
        pd.DataFrame(exposures, index),
        pd.DataFrame(recorder.weights, index, recorder.features),
        final,
    )


def sample_exposures(count: int, max_count: int) -> list[int]:
    """Return indices that are dense at the start, where a meaning changes fastest."""
    if count <= max_count:
        return list(range(count))
    spaced = np.geomspace(1, count, max_count).round().astype(int) - 1
    steps = np.arange(max_count)
    return list((np.maximum.accumulate(spaced - steps) + steps).tolist())


def _select_scorer(measures: Iterable[Measure]) -> WordMeasure:
    """Return the first that scores a word, or else the first default measure that does."""
    defaults = (Registry().get("measure", name)() for name in Environment().default_measures())
    return next(each for each in chain(measures, defaults) if isinstance(each, WordMeasure))


def _rank_strongest(weights: Floats) -> Ints:
    """Return the indices of the greatest weights, from the greatest down, without sorting all."""
    count = min(_STRONGEST_COUNT, len(weights))
    candidates = np.flatnonzero(
        weights >= np.partition(weights, -count)[-count:].min(initial=np.inf)
    )
    return candidates[np.argsort(-weights[candidates], kind="stable")[:count]]


def _describe_details(scene: Scene) -> str:
    clauses = [
        *([f"speaker: {scene.speaker}"] if scene.speaker else []),
        *(f"{cue}: {', '.join(marked)}" for cue, marked in scene.cues.items()),
        *(f"{referent} has {', '.join(parts)}" for referent, parts in scene.parts.items()),
        *(f"{feature} = {value:.3g}" for feature, value in scene.values.items()),
        *(f"guess for {word}: {feature}" for word, feature in scene.guesses.items()),
    ]
    return "; ".join(clauses)


class _WordRecorder(Measure):
    """Keeps a few weights from each hearing, as whole meanings of a common word fill memory."""

    name = "word_history"

    def __init__(
        self, word: str, features: list[str], scorer: WordMeasure, sample: list[int] | None
    ) -> None:
        """`sample` has the indices of the exposures to examine, or is None for all."""
        super().__init__()
        self._pending, self._is_watching = deque(sample or ()), not sample
        self._is_sampling = bool(sample)
        self._exposure_count = 0
        self.numbers: list[int] = []
        self._word, self.features, self.scorer = word, features, scorer
        self.times: list[int] = []
        self.scores: list[float] = []
        self.strongest: list[dict[str, float]] = []
        self.weights: list[dict[str, float]] = []
        self.utterances: list[str] = []
        self.details: list[str] = []
        self.gold: list[str] = []

    def start(self, learner: Checkpoint) -> None:
        self._vocabulary, self._lexicon = learner.vocabulary, learner.truth.lexicon
        self._mask = learner.vocabulary.words == self._word
        if self._lexicon:
            self.scorer.start(learner)

    def get_watched_words(self) -> Mask | None:
        return self._mask if self._is_watching else None

    def select_previews(self, lesson: Lesson) -> Ints | None:
        """Split the lesson around the sampled observations, so that they alone are watched."""
        if not self._is_sampling:
            return None
        scenes, self._sampled = lesson.block.scenes(), set[int]()
        indices = lesson.block.get_observation_indices()[self._find_scenes(scenes)]
        for exposure, index in enumerate(indices.tolist(), self._exposure_count):
            # An episode may have several exposures. The later ones move on to the next episodes.
            if self._pending and self._pending[0] <= exposure and index not in self._sampled:
                self._sampled.add(index)
                self._pending.popleft()
        self._is_watching = False
        return np.array(sorted(self._sampled | {index + 1 for index in self._sampled}), np.int64)

    def preview(self, strategy: Strategy, lesson: Lesson, index: int, time: int) -> None:
        self._is_watching = index in self._sampled

    def record_block(self, block: Block) -> None:
        indices = self._find_scenes(block.scenes())
        if self._is_watching:
            self.numbers += range(self._exposure_count + 1, self._exposure_count + len(indices) + 1)
            for scene in block.scenes().take(indices):
                codes = [self._vocabulary.word_codes[word] for word in scene.tokens]
                self.utterances.append(" ".join(self._vocabulary.lemmas[codes]))
                self.details.append(_describe_details(scene))
        self._exposure_count += len(indices)

    def _find_scenes(self, scenes: Scenes) -> Ints:
        return scenes.words.owners[self._mask[scenes.words.values]]

    def record_hearings(self, times: Ints, meanings: Meanings) -> None:
        own, names = self._mask[meanings.words], self._vocabulary.features
        if not own.any():
            return
        meanings = meanings.select(own)
        self.times += times[own].tolist()
        if self._lexicon and len(gold := self._lexicon.features.row(meanings.words[0])):
            self.scores += np.asarray(self.scorer.score(meanings, self._lexicon)).tolist()
            # A gold feature that occurs in no scene has no name here.
            self.gold = names[gold[gold < len(names)]].tolist()
            self.features = list(dict.fromkeys([*self.features, *self.gold]))
        # The last entry of `dense` stands for a feature that the vocabulary gains later.
        codes = [self._vocabulary.feature_codes.get(name, -1) for name in self.features]
        for hearing in range(len(meanings.words)):
            _, features, weights = meanings.select(np.array([hearing])).listed()
            best = _rank_strongest(weights)
            self.strongest.append(
                dict(zip(names[features[best]], weights[best].tolist(), strict=True))
            )
            dense = np.full(len(names) + 1, meanings.floor[hearing])
            dense[features] = weights
            self.weights.append(dict(zip(self.features, dense[codes].tolist(), strict=True)))

    def value(self, learner: Checkpoint) -> None:
        return None
