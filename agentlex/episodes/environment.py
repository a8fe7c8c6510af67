"""The base of episode environments, which splits a course into lessons."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from agentlex.core.environment import Environment, GoldLexicon, Input, Lesson, Truth, checkpoints
from agentlex.core.garbage_collection import disable_gc
from agentlex.core.parameters import parameter
from agentlex.episodes.block import Episodes, build_vocabulary
from agentlex.episodes.grammar.grammar import Grammar
from agentlex.episodes.records import Episode, Question, Reveal, Utterance

_DEFAULT_CHECKPOINT_COUNT = 10
_MIN_GOLD_SHARE = 0.1


@dataclass(frozen=True)
class Course:
    """One learner's episodes, with all their truth, and the grammar that it is given, if any.

    `metadata` goes to the `learners` table. `synonyms` maps an action to
    another of the same meaning: measures accept either for the other, and learners never see it.
    """

    training: Sequence[Episode]
    test: Sequence[Episode]
    grammar: Grammar | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    synonyms: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class EpisodeTruth(Truth):
    """The `training` episodes so far with their truth, and each test utterance twice.

    `questions[i]` is what a learner may be shown of it, and `answers[i]` has its truth.
    `test` has the episodes that they come from.
    """

    training: Sequence[Episode] = ()
    questions: Sequence[Question] = ()
    answers: Sequence[Utterance] = ()
    synonyms: Mapping[str, str] = field(default_factory=dict)
    test: Sequence[Episode] = ()


class EpisodeEnvironment(Environment):
    """A source of episodes. Give it a `name`, and define `course`."""

    time_unit = "episodes"

    reveal: Reveal = parameter(
        "nothing",
        'Truth shown in training: "trees", or "levels" for trees and each utterance\'s frame',
    )
    jitter: int = parameter(
        0, "Move each training utterance at random, by up to this many actions", low=0, high=10**6
    )
    show_grammar: bool = parameter(
        True, "If false, learners get no grammar, and no intention's name in their vocabulary"
    )

    def course(self, learner: int, rng: np.random.Generator) -> Course:
        """Return the episodes of the learner with this number, drawing from `rng` alone."""
        raise NotImplementedError(f"{type(self).__name__} needs a course method.")

    def input(self, learner: int, rng: np.random.Generator, measure_every: int | None) -> Input:
        course = self.course(learner, rng)
        return Input(self._iter_lessons(course, measure_every, rng), course.metadata)

    def describe(self) -> dict[str, Any]:
        description = super().describe()
        for key in (
            "reveal",
            "jitter",
            "show_grammar",
            "grammar",
        ):  # They never select the episodes.
            description["source"].pop(key, None)
        return description

    def default_measures(self) -> list[str]:
        accuracies = ["frame_accuracy", "noun_accuracy", "verb_accuracy"]
        return [*accuracies, "parse_rate", "action_recurrence", "object_recurrence"]

    def _iter_lessons(
        self, course: Course, measure_every: int | None, rng: np.random.Generator
    ) -> Iterator[Lesson]:
        training, grammar = course.training, course.grammar if self.show_grammar else None
        # Without a grammar, the names in the gold trees would be the only trace of the intentions.
        named = training if grammar else [episode.hide_truth(self.reveal) for episode in training]
        vocabulary = build_vocabulary(named, grammar)
        meanings = _compute_gold_meanings(training)
        lexicon = GoldLexicon.encode(meanings, vocabulary) if meanings else None
        with disable_gc():
            questions = [q for episode in course.test for q in _iter_questions(episode)]
        answers = [utterance for episode in course.test for utterance in episode.utterances]
        for start, stop in checkpoints(len(training), measure_every, _DEFAULT_CHECKPOINT_COUNT):
            shown = (episode.hide_truth(self.reveal) for episode in training[start:stop])
            if self.jitter:
                shown = (_add_jitter(episode, self.jitter, rng) for episode in shown)
            truth = EpisodeTruth(
                lexicon, training[:stop], questions, answers, course.synonyms, course.test
            )
            yield Lesson(Episodes(shown, grammar, vocabulary), truth)


def _add_jitter(episode: Episode, max_shift: int, rng: np.random.Generator) -> Episode:
    """Move each utterance to a uniformly drawn action within `max_shift` of its own."""
    indices = np.array([utterance.at for utterance in episode.utterances], np.int64)
    stops = np.minimum(indices + max_shift + 1, len(episode.actions))
    shifted = rng.integers(np.maximum(indices - max_shift, 0), stops).tolist()
    moved = (u._replace(at=at) for u, at in zip(episode.utterances, shifted, strict=True))
    return episode._replace(utterances=tuple(sorted(moved, key=lambda utterance: utterance.at)))


def _iter_questions(episode: Episode) -> Iterator[Question]:
    utterances = episode.hide_truth().utterances
    for index, utterance in enumerate(utterances):
        yield Question(utterance.words, episode.actions[: utterance.at], utterances[:index])


def _compute_gold_meanings(episodes: Sequence[Episode]) -> dict[str, dict[str, float]]:
    """A noun or verb means each filler that at least a tenth of its labelled tokens have."""
    pairs = Counter(
        (words[position], filler)
        for episode in episodes
        for words, _, _, nouns, verbs in episode.utterances
        for position, filler in nouns + verbs
    )
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for (word, filler), count in pairs.items():
        counts[word][filler] = count
    return {
        word: {f: share for f, n in row.items() if (share := n / row.total()) >= _MIN_GOLD_SHARE}
        for word, row in counts.items()
    }
