"""The closed loop: an environment whose next scene may depend on what the learner answered."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import islice

import numpy as np

from agentlex.core.environment import (
    Environment,
    GoldLexicon,
    Input,
    LearnerProxy,
    Lesson,
    Truth,
    checkpoints,
)
from agentlex.core.parameters import parameter
from agentlex.core.scenes import Scene, Scenes, extend_for_scenes
from agentlex.core.vocabulary import Vocabulary
from agentlex.errors import InputError


class InteractiveEnvironment(Environment):
    """An environment that questions its learner. Set `lexicon` in `load`, and define `interact`."""

    limit: int = parameter(500, "Scenes for each learner", low=1, high=10_000_000)

    lexicon: Mapping[str, Mapping[str, float]]
    """The gold meanings, as `{word: {feature: weight}}`. Scenes may have other names too."""

    def interact(self, learner: LearnerProxy, rng: np.random.Generator) -> Iterator[Scene]:
        """Yield scenes. The learner has learned from each one when the generator resumes."""
        raise NotImplementedError(f"{type(self).__name__} needs an interact method.")

    def input(self, learner: int, rng: np.random.Generator, measure_every: int | None) -> Input:
        proxy = LearnerProxy()
        scenes = islice(self.interact(proxy, rng), self.limit)
        return Input(self._iter_lessons(scenes, measure_every), proxy=proxy)

    @cached_property
    def _initial_vocabulary(self) -> Vocabulary:
        features = sorted({feature for meaning in self.lexicon.values() for feature in meaning})
        # Shuffled, so that word i does not mean feature i.
        np.random.default_rng(0).shuffle(features)
        return Vocabulary(sorted(self.lexicon), features)

    def _iter_lessons(self, scenes: Iterator[Scene], measure_every: int | None) -> Iterator[Lesson]:
        vocabulary = self._initial_vocabulary
        truth = Truth(GoldLexicon.encode(self.lexicon, vocabulary))
        # An empty lesson starts the learner, so that it can be questioned before its first scene.
        yield Lesson(Scenes.encode([], vocabulary), truth, is_checkpoint=False)
        stops = {stop for _, stop in checkpoints(self.limit, measure_every)}
        time = 0
        for time, scene in enumerate(scenes, 1):
            if (extended := extend_for_scenes(vocabulary, [scene])) is not vocabulary:
                vocabulary, truth = extended, Truth(GoldLexicon.encode(self.lexicon, extended))
            yield Lesson(Scenes.encode([scene], vocabulary), truth, is_checkpoint=time in stops)
        if not time:
            raise InputError(f"{self.name}: interact ended before its first scene. Yield one.")
