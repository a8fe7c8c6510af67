"""Simulated one-word naming of objects: passive, or steered by the learner's answers or gaze."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Literal

import numpy as np

from agentlex.core.choices import ChoiceTests, ChoiceTrial
from agentlex.core.environment import (
    Environment,
    GoldLexicon,
    Input,
    LearnerProxy,
    add_tests,
)
from agentlex.core.interaction import InteractiveEnvironment
from agentlex.core.parameters import ParameterError, parameter
from agentlex.core.rows import Rows
from agentlex.core.scenes import Scene
from agentlex.core.vocabulary import Vocabulary
from agentlex.environments.scene_pipeline import SceneEnvironment, Utterances
from agentlex.io.data_files import DataFiles

_SYLLABLES = [consonant + vowel for vowel in "aeiou" for consonant in "bdfgklmnpstvz"]
# No syllable has an r, so all words are distinct.
_SUFFIXES = ("", "ra", "rino")
_MAX_UTTERANCES = 20_000_000


def _create_word(index: int) -> str:
    number, suffix = divmod(index, len(_SUFFIXES))
    word = _SUFFIXES[suffix]
    while number >= 0:
        word = _SYLLABLES[number % len(_SYLLABLES)] + word
        number = number // len(_SYLLABLES) - 1
    return word


class _NamedObjects(Environment):
    """Objects with one pseudo-word each. A word's length and code say nothing of its object."""

    simulated = True

    objects: int = parameter(30, "How many objects there are, each with one word", low=2, high=2000)
    frequencies: Literal["uniform", "zipf"] = parameter(
        "uniform", 'How often objects are in view: with "zipf", in proportion to 1/rank'
    )

    def load(self, files: DataFiles) -> None:
        rng = np.random.default_rng(0)
        self._words = [_create_word(index) for index in rng.permutation(self.objects).tolist()]
        self._objects = [f"object{index}" for index in rng.permutation(self.objects)]
        weights = np.arange(1.0, self.objects + 1) ** -(self.frequencies == "zipf")
        self._probabilities = weights / weights.sum()
        pairs = list(zip(self._words, self._objects, strict=True))
        self.lexicon = {word: {name: 1.0} for word, name in pairs}
        self._trials = [ChoiceTrial(*pair) for pair in pairs]

    def default_measures(self) -> list[str]:
        """`accuracy` tests every word, so that naming fewer of them cannot raise the score."""
        return ["accuracy"]


class Naming(_NamedObjects, SceneEnvironment):
    """Simulated one-word utterances, each of which names an object in view."""

    name = "naming"
    source_keys = ("objects", "frequencies")

    limit: int = parameter(500, "Pairs for each learner", low=1, high=10_000_000)

    def load(self, files: DataFiles) -> None:
        super().load(files)
        if self.limit * (self.distractors + 1) > _MAX_UTTERANCES:
            raise ParameterError(
                "limit", f"with distractors that is over {_MAX_UTTERANCES:,} utterances. Lower it."
            )
        self._vocabulary = Vocabulary(sorted(self._words), sorted(self._objects))
        self._word_codes = np.array([self._vocabulary.word_codes[word] for word in self._words])
        self._gold = GoldLexicon.encode(self.lexicon, self._vocabulary)
        self._tests = ChoiceTests.encode(self._trials, self._vocabulary)

    def input(self, learner: int, rng: np.random.Generator, measure_every: int | None) -> Input:
        count = self.limit * (self.distractors + 1)
        codes = rng.choice(self._word_codes, count, p=self._probabilities)
        words = Rows.from_lengths(np.ones(count), codes)
        source = Utterances.with_gold_scenes(self._vocabulary, words, self._gold)
        return Input(add_tests(self.build_lessons(source, rng, measure_every), self._tests))


class _InteractiveNaming(_NamedObjects, InteractiveEnvironment):  # type: ignore[misc]
    """Each scene has `in_view` objects, of which one is named."""

    source_keys = ("objects", "frequencies", "in_view")

    in_view: int = parameter(4, "Objects in each scene", low=1, high=100)
    topic: Literal["learner", "random", "least-named"] = parameter(
        "learner", "What selects the object to name. The other two are controls that ask nothing"
    )

    def load(self, files: DataFiles) -> None:
        if self.in_view > self.objects:
            raise ParameterError("in_view", f"there are {self.objects} objects. Give no more.")
        super().load(files)

    def input(self, learner: int, rng: np.random.Generator, measure_every: int | None) -> Input:
        source = super().input(learner, rng, measure_every)
        lessons = iter(source.lessons)
        first = next(lessons)
        tests = ChoiceTests.encode(self._trials, first.block.vocabulary)
        return replace(source, lessons=add_tests(chain([first], lessons), tests))

    def interact(self, learner: LearnerProxy, rng: np.random.Generator) -> Iterator[Scene]:
        # Separate streams, so that every value of `topic` has the same objects in view.
        view_rng, topic_rng = rng.spawn(2)
        naming_counts = np.zeros(self.objects, np.int64)
        while True:
            view = view_rng.choice(self.objects, self.in_view, replace=False, p=self._probabilities)
            options = tuple(self._objects[index] for index in view)
            candidates = view
            if self.topic == "learner":
                candidates = view[self._select_topics(learner, view.tolist(), options)]
            elif self.topic == "least-named":
                candidates = view[naming_counts[view] == naming_counts[view].min()]
            topic = candidates[topic_rng.integers(len(candidates))]
            naming_counts[topic] += 1
            yield Scene((self._words[topic],), options)

    def _select_topics(
        self, learner: LearnerProxy, view: Sequence[int], options: Sequence[str]
    ) -> list[bool]:
        """For each object in view, return whether it may be named. At least one may."""
        raise NotImplementedError


class Caregiver(_InteractiveNaming):
    """A simulated caregiver asks for each object in view, and names one that the learner missed."""

    name = "caregiver"

    def _select_topics(
        self, learner: LearnerProxy, view: Sequence[int], options: Sequence[str]
    ) -> list[bool]:
        is_missed = [
            learner.choose_referent(self._words[index], options) != self._objects[index]
            for index in view
        ]
        return is_missed if any(is_missed) else [True] * len(view)


class SelfDirected(_InteractiveNaming):
    """The learner looks at one of the simulated objects in view, and hears its word."""

    name = "self-directed"

    def _select_topics(
        self, learner: LearnerProxy, view: Sequence[int], options: Sequence[str]
    ) -> list[bool]:
        focus = learner.choose_focus(options)
        return [option == focus for option in options]
