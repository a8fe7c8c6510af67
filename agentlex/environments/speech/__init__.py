"""The `speech` environment: simulated child-directed speech, which needs no download."""

import numpy as np

from agentlex.core.environment import Input
from agentlex.core.parameters import ParameterError, parameter
from agentlex.environments.scene_pipeline import SceneEnvironment, Utterances, deduplicate_rows
from agentlex.environments.speech.language import DEFAULT_SIZE, Language
from agentlex.io.data_files import DataFiles

_MAX_UTTERANCES = 20_000_000


class Speech(SceneEnvironment):
    """Simulated child-directed speech with gold scenes. Each learner hears speech of its own."""

    name = "speech"
    source_keys = ("words",)
    simulated = True

    limit: int = parameter(5000, "Pairs for each learner", low=1, high=10_000_000)
    words: int = parameter(DEFAULT_SIZE, "The size of the language", low=1000, high=500_000)

    def load(self, files: DataFiles) -> None:
        if self.limit * (self.distractors + 1) > _MAX_UTTERANCES:
            raise ParameterError(
                "limit",
                f"with distractors that is over {_MAX_UTTERANCES:,} utterances. Lower it.",
            )
        self._language = files.read_once(Language, self.words)

    def input(self, learner: int, rng: np.random.Generator, measure_every: int | None) -> Input:
        vocabulary, stride = self._language.vocabulary, self.distractors + 1
        speech_rng, noise_rng = rng.spawn(2)
        words = deduplicate_rows(
            self._language.speak(self.limit * stride, speech_rng), len(vocabulary.words)
        )
        source = Utterances.with_gold_scenes(vocabulary, words, self._language.lexicon)
        return Input(self.build_lessons(source, noise_rng, measure_every))
