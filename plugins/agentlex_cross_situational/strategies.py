"""The three learners' parameters and starting state. `alignment.py` has their one kernel."""

from typing import Literal

import numpy as np

from agentlex import Meanings, ParameterError, Rows, Scenes, Vocabulary, parameter
from agentlex.kernels import Ints, KernelStrategy, Mask
from agentlex_cross_situational import alignment
from agentlex_cross_situational.categories import Categories, create_categories
from agentlex_cross_situational.forgetting import Memory, create_memory


class CrossSituational(KernelStrategy):
    """Shares each feature among the words heard with it, by how well each already predicts it.

    Fazly, Alishahi and Stevenson (2010), Cognitive Science 34(6).
    """

    name = "cross-situational"
    learn = alignment.learn
    changes_unheard_words = False
    any_order = True
    has_stateless_prepare = True

    smoothing: float = parameter(
        1e-5, "λ, the evidence that every feature has to begin with", low=1e-12, high=100, log=True
    )
    smoothing_schedule: Literal["fixed", "decaying"] = parameter(
        "fixed", '"decaying" replaces λ with 1/(1 + t) at pair t, as the authors\' code does'
    )
    feature_bound: float = parameter(
        8500.0, "β, the expected number of features", low=1, high=1e9, log=True
    )
    alpha: float = parameter(0.0, "α, the multiple of ε that no word gets", low=0, high=1e4)
    epsilon: float = parameter(0.0, "ε, the smoothing of alignments", low=0, high=1)
    dummy_word: bool = parameter(False, "Add a word to every utterance, to absorb stray features")

    def start(self) -> None:
        default_smoothing = CrossSituational.parameters["smoothing"].default
        if self.smoothing_schedule == "decaying" and self.smoothing != default_smoothing:
            raise ParameterError("smoothing", 'the "decaying" schedule sets λ itself. Remove one.')
        self.hidden_words = int(self.dummy_word)
        self.dimensions = self.feature_bound
        super().start()
        self.table.scale[:] = 0.0
        self.table.floor[:] = 1 / self.feature_bound

    def initial_state(self) -> alignment.State:
        total, time = np.zeros(len(self.table.starts)), np.zeros(1, np.int64)
        return alignment.State(total, time, self._create_categories(), self._create_memory())

    def _create_categories(self) -> Categories | None:
        return None

    def _create_memory(self) -> Memory | None:
        return None

    def prepare(self, scenes: Scenes) -> Scenes:
        if not self.dummy_word:
            return scenes
        offsets, words = scenes.words
        dummy, dummy_category = len(self.vocabulary.words), len(self.vocabulary.categories)
        extended = Rows(offsets + np.arange(len(offsets)), np.insert(words, offsets[1:], dummy))
        categories = np.insert(scenes.categories, offsets[1:], dummy_category)
        return scenes.with_words(extended, categories)


class CategoryAugmented(CrossSituational):
    """Cross-situational learning in which a rare word leans on the mean meaning of its category.

    Alishahi and Fazly (2010), Integrating syntactic knowledge into a model of cross-situational
    word learning, Proceedings of the Cognitive Science Society.
    """

    name = "category-augmented"
    needs_categories = True

    count_present: bool = parameter(
        True, "Count the present utterance in a word's frequency n, so that g starts at 1/2, not 0"
    )
    members: list[str] | Literal["all"] = parameter(
        [], 'Words in their category before they are heard, as in ["ball:N"], or "all"'
    )

    def extend_vocabulary(self, vocabulary: Vocabulary) -> None:
        if self.members == "all" and len(vocabulary.words) > len(self.vocabulary.words):
            raise ParameterError("members", '"all" needs a fixed vocabulary. List the members.')
        super().extend_vocabulary(vocabulary)

    def _create_categories(self) -> Categories:
        vocabulary, row_count = self.vocabulary, len(self.table.starts)
        codes = {tag: code for code, tag in enumerate(vocabulary.categories)}
        category_count = len(codes) + self.hidden_words
        categories = create_categories(category_count, row_count, len(vocabulary.features))
        for word in dict.fromkeys(vocabulary.words if self.members == "all" else self.members):
            code = codes.get(word.rpartition(":")[2]) if ":" in word else None
            if code is None:
                raise ParameterError(
                    "members",
                    f"{word!r} does not end in a category of this input. "
                    f"Write it as lemma:CATEGORY, with one of {', '.join(codes)}.",
                )
            categories.size[code] += 1
            if word in vocabulary.word_codes:
                categories.of_word[vocabulary.word_codes[word]] = code
        categories.floor_sum[:] = categories.size / self.feature_bound
        return categories


class ForgetfulCrossSituational(CrossSituational):
    """Cross-situational learning whose alignments decay, and are weaker for a word just heard.

    Nematzadeh, Fazly and Stevenson (2012), A computational model of memory, attention, and word
    learning, Proceedings of the 3rd Workshop on Cognitive Modeling and Computational Linguistics.
    """

    name = "forgetful-cross-situational"
    changes_unheard_words = True
    any_order = False

    decay: float = parameter(
        0.03, "d: an alignment of strength a decays as its age to the power −d/a", low=0, high=2
    )
    novelty_decay: float = parameter(
        0.25,
        "δ, how quickly a word that was heard becomes novel again",
        low=0.01,
        high=100,
        log=True,
    )
    capacity: int = parameter(
        512, "The traces that a word keeps before they are merged", low=16, high=100_000
    )

    def _create_memory(self) -> Memory:
        return create_memory(len(self.table.starts), len(self.vocabulary.features), self.capacity)

    def trace(self, block: Scenes, watched: Mask) -> tuple[Ints, Meanings]:
        if self.runs_compiled():
            self.state.memory.full_refresh_time[0] = self.state.time[0] + len(block)
        return super().trace(block, watched)
