"""A run in phases, such as an intervention or a second language: one learner, several inputs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from agentlex.core.environment import Environment, GoldLexicon, Input, Lesson, Truth
from agentlex.core.parameters import Configurable, ParameterError, parameter
from agentlex.core.rows import Ids, Rows
from agentlex.core.scenes import Scenes
from agentlex.core.vocabulary import Vocabulary
from agentlex.scenario.drawn_input import DrawnInput

MAX_PHASES = 100
PHASE_LABEL = "phase"


class PhaseKeys(Configurable):
    environment: dict[str, Any] = parameter({}, "Keys of the cohort's environment to override")
    params: dict[str, Any] = parameter({}, "The strategy's parameters that change")
    word_prefix: str = parameter("", "Put before each word, to keep another language's apart")


# `name` is taken on every configurable class, so it cannot be declared like the others.
PhaseKeys.parameters["name"] = replace(parameter(None), name="name", type=str)


@dataclass(frozen=True)
class Phase:
    name: str
    keys: PhaseKeys
    environment: Environment
    drawn_input: DrawnInput | None
    """The cohort's drawn keys that this phase does not override."""

    def describe(self) -> dict[str, Any]:
        return self.keys.settings | {"name": self.name}


def join_phases(phases: Sequence[Phase], sources: Sequence[Input]) -> Input:
    """Return the phases' lessons in turn, in one vocabulary and with one gold lexicon."""
    if any(source.proxy for source in sources):
        raise ParameterError(PHASE_LABEL, "a closed loop cannot have phases. Remove them.")
    return Input(_iter_lessons(phases, sources), sources[0].metadata)


def _iter_lessons(phases: Sequence[Phase], sources: Sequence[Input]) -> Iterator[Lesson]:
    streams = [iter(source.lessons) for source in sources]
    firsts = [next(stream) for stream in streams]
    vocabularies = [lesson.block.vocabulary for lesson in firsts]
    prefixes = [phase.keys.word_prefix for phase in phases]
    is_one_language = len({each.checksum for each in vocabularies}) == 1 and not any(prefixes)
    merger = None if is_one_language else _Merger(firsts, prefixes)
    for index, (phase, first, stream) in enumerate(zip(phases, firsts, streams, strict=True)):
        for lesson in chain([first], stream):
            if lesson.fresh and lesson is not first:
                raise ParameterError(
                    PHASE_LABEL, f"{phase.name!r} has several conditions. Keep one."
                )
            lesson = replace(lesson, fresh=False, labels={**lesson.labels, PHASE_LABEL: phase.name})
            yield merger.convert_lesson(index, lesson) if merger else lesson


class _Merger:
    """Words and features are the same across phases where their names are."""

    def __init__(self, firsts: Sequence[Lesson], prefixes: Sequence[str]) -> None:
        self._own = [lesson.block.vocabulary for lesson in firsts]
        kinds = {(bool(len(each.categories)), each.cues, each.speakers) for each in self._own}
        is_plain = all(
            type(each.block) is Scenes
            and all(value is None for key, value in vars(each.truth).items() if key != "lexicon")
            and not each.block.vocabulary.vectors.shape[1]
            for each in firsts
        )
        if len(kinds) > 1 or not is_plain:
            raise ParameterError(
                PHASE_LABEL,
                "phases with different words need scenes with a lexicon alone as their truth, no "
                "feature table, and the same cues and speakers. All or none must have categories.",
            )
        words = [prefix + each.words for prefix, each in zip(prefixes, self._own, strict=True)]
        is_tagged, cues, speakers = kinds.pop()
        self.vocabulary = merged = Vocabulary(cues=cues, speakers=speakers).extend(
            chain(*words), chain(*(each.features for each in self._own)), is_tagged
        )
        category_codes = {tag: code for code, tag in enumerate(merged.categories)}
        self._codes = [
            (
                _look_up(names, merged.word_codes),
                _look_up(own.features, merged.feature_codes),
                _look_up(own.categories, category_codes) if is_tagged else np.zeros(1, np.uint32),
            )
            for names, own in zip(words, self._own, strict=True)
        ]
        self._truth = Truth(self._merge_lexicons(firsts))

    def _merge_lexicons(self, firsts: Sequence[Lesson]) -> GoldLexicon | None:
        """A word of several phases has all its gold features."""
        meanings: dict[str, dict[str, float]] = {}
        for index, (lesson, own) in enumerate(zip(firsts, self._own, strict=True)):
            if (gold := lesson.truth.lexicon) is None:
                continue
            # A gold feature that is in none of its phase's scenes has no name.
            unseen = (f"\0{index} {code}" for code in range(len(own.features), gold.feature_count))
            names, taken = [*own.features, *unseen], set(meanings)
            words = self.vocabulary.words[self._codes[index][0][gold.features.owners]]
            entries = zip(words, gold.features.values.tolist(), gold.weights.tolist(), strict=True)
            for word, code, weight in entries:
                if code < len(own.features) or word not in taken:
                    meanings.setdefault(word, {})[names[code]] = weight
        return GoldLexicon.encode(meanings, self.vocabulary) if meanings else None

    def convert_lesson(self, index: int, lesson: Lesson) -> Lesson:
        scenes, (words, features, categories) = lesson.block.scenes(), self._codes[index]
        if scenes.vocabulary is not self._own[index]:
            raise ParameterError(
                PHASE_LABEL, "a vocabulary that grows cannot be joined with another."
            )
        block = Scenes(
            self.vocabulary,
            Rows(scenes.words.offsets, words[scenes.words.values]),
            Rows(scenes.features.offsets, features[scenes.features.values]),
            categories[scenes.categories],
            scenes.details,
        )
        return replace(lesson, block=block, truth=self._truth)


def _look_up(names: Any, codes: Mapping[str, int]) -> Ids:
    return np.array([codes[name] for name in names], np.uint32)
