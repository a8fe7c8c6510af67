"""A condition as a participant goes through it, in integer codes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby, pairwise, repeat
from operator import attrgetter

import numpy as np

from agentlex.core.choices import ChoiceRule, ChoiceTests, ChoiceTrial
from agentlex.core.codes import shuffle_names
from agentlex.core.environment import GoldLexicon, Lesson, Truth
from agentlex.core.scenes import Scene, Scenes
from agentlex.core.vocabulary import Vocabulary
from agentlex.environments.experiment.conditions import MAX_TEST_OPTIONS, Condition, Trial
from agentlex.environments.feature_tables import FeatureTable
from agentlex.errors import InputError
lazy from agentlex.environments.scene_pipeline import shuffle_features

Vocabularies = dict[tuple[tuple[str, ...], ...], Vocabulary]


@dataclass(frozen=True, eq=False)
class Session:
    """`truths` has the truth at each trial count that a test follows, and at 0 that with none."""

    label: str
    trials: Scenes
    truths: dict[int, Truth]
    _lessons: dict[int | None, list[Lesson]] = field(default_factory=dict, init=False)

    @classmethod
    def encode(
        cls,
        condition: Condition,
        rule: ChoiceRule,
        shared: Vocabularies,
        cues: Sequence[str] = (),
        table: FeatureTable | None = None,
    ) -> Session:
        """Conditions with the same names share a vocabulary, so that a fit can batch them."""
        items = sorted(condition.items, key=attrgetter("after"))
        objects = condition.objects | {
            name for item in items if not item.choices for name in item.trial.objects
        }
        if sum(len(item.choices or objects) for item in items) > MAX_TEST_OPTIONS:
            raise InputError(
                f"condition {condition.label!r} has over {MAX_TEST_OPTIONS:,} options in all its "
                "tests. List fewer choices, or test less often."
            )
        names = (
            tuple(sorted(condition.words.union(*(item.all_words for item in items)))),
            tuple(shuffle_names(sorted(objects.union(*(item.all_objects for item in items))))),
        )
        vectors = table and table.look_up(names[1])
        vocabulary = shared.setdefault(names, Vocabulary(*names, cues=cues, vectors=vectors))
        gold: dict[str, dict[str, float]] = {}
        for trial in (item.trial for item in items):
            for word in trial.words:
                gold.setdefault(word, {}).update(dict.fromkeys(trial.objects, 1.0))
        lexicon, truths = GoldLexicon.encode(gold, vocabulary), {}
        for time, due in [(0, ()), *((t, list(g)) for t, g in groupby(items, attrgetter("after")))]:
            trials = (item.trial for item in due)
            tests = ChoiceTests.encode(trials, vocabulary, rule, condition.label, objects)
            factors = _count_exposure(condition.trials[:time], tests.trials)
            truths[time] = Truth(lexicon, tests=replace(tests, factors=factors))
        cued = zip(condition.trials, chain(condition.cues, repeat(None)), strict=False)
        scenes = Scenes.encode((Scene(*trial, cues=cues) for trial, cues in cued), vocabulary)
        return cls(condition.label, shuffle_features(scenes), truths)

    def shuffle_trials(self, rng: np.random.Generator) -> Session:
        """Return the session with its trials in a random order. None moves past a test."""
        trials = self.trials
        stages = np.searchsorted(list(self.truths), np.arange(len(trials)), side="right")
        order = np.lexsort((rng.random(len(trials)), stages))
        return replace(self, trials=trials.take(order))

    def get_lessons(self, measure_every: int | None) -> list[Lesson]:
        """Cached, since `fit` batches the learners that are given the same lesson objects."""
        if measure_every not in self._lessons:
            length = len(self.trials)
            stops = sorted({*range(0, length, measure_every or length), *self.truths, length})
            self._lessons[measure_every] = [
                Lesson(
                    self.trials.between(start, stop),
                    self.truths.get(stop, self.truths[0]),
                    fresh=start == 0,
                    labels={"condition": self.label},
                )
                for start, stop in pairwise(stops)
            ]
        return self._lessons[measure_every]


def _count_exposure(trials: Sequence[Trial], tests: Sequence[ChoiceTrial]) -> dict[str, list[int]]:
    """For each test's first word, count the `trials` that have it, and the other words in them."""
    contexts: dict[str, list[tuple[str, ...]]] = defaultdict(list)
    for trial in trials:
        for word in set(trial.words):
            contexts[word].append(trial.words)
    words = [test.words[0] for test in tests]
    return {
        "frequency": [len(contexts[word]) for word in words],
        "diversity": [len({word}.union(*contexts[word])) - 1 for word in words],
    }
