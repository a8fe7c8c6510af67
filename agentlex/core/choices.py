"""Forced-choice tests, which any environment can put in the truth of a lesson."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from agentlex.core.rows import Floats, Ints, Mask, Rows
from agentlex.core.scenes import Scenes
from agentlex.core.strategy import Strategy, compute_evidence
from agentlex.core.vocabulary import Vocabulary
from agentlex.errors import AgentlexError, InputError
lazy from agentlex.core.choice_kernels import convert_to_probabilities

ChoiceRule = Literal["proportional", "strongest", "weight"]


class ChoiceTrial(NamedTuple):
    """Hear `word`, and pick `object` from `choices`, or else from all objects.

    If it `asks_for_word`, see `object` and pick `word`. The one that is picked may be a tuple
    of right answers.
    """

    word: str | tuple[str, ...]
    object: str | tuple[str, ...]
    choices: tuple[str, ...] = ()
    human: float = math.nan
    participants: float = math.nan
    asks_for_word: bool = False

    @property
    def words(self) -> tuple[str, ...]:
        return (self.word,) if isinstance(self.word, str) else self.word

    @property
    def objects(self) -> tuple[str, ...]:
        return (self.object,) if isinstance(self.object, str) else self.object


@dataclass(frozen=True, eq=False)
class ChoiceTests:
    """The trials of one test, in integer codes. A learner answers them without learning."""

    trials: tuple[ChoiceTrial, ...]
    vocabulary: Vocabulary
    prompts: Ints
    """Each trial's word, whose `options` are objects, or the reverse where it `asks_for_word`."""
    asks_for_word: Mask
    options: Rows
    is_correct: Mask
    """For each of `options.values`."""
    rules: Ints
    condition: str
    factors: Mapping[str, Sequence[Any]] = field(default_factory=dict, kw_only=True)
    """More columns of `items`, each with a level for each trial. The report groups by them."""

    @classmethod
    def encode(
        cls,
        trials: Iterable[ChoiceTrial],
        vocabulary: Vocabulary,
        rule: ChoiceRule = "proportional",
        condition: str = "",
        objects: Iterable[str] | None = None,
    ) -> ChoiceTests:
        """Code `trials`. One with no `choices` offers `objects`: by default, every feature.

        `accuracy` pools the tests that have a `condition`, and gives others a point each.
        """
        trials, prompts, options, correct = tuple(trials), [], [], []
        codes = vocabulary.word_codes, vocabulary.feature_codes
        everything = (
            sorted(vocabulary.words),
            sorted(vocabulary.features if objects is None else objects),
        )
        for trial in trials:
            given, asked = (1, 0) if trial.asks_for_word else (0, 1)
            names = trial.words, trial.objects
            # People write the right answer first, so options go in the order of their names.
            offered = sorted(trial.choices) or everything[asked]
            if len(names[given]) != 1 or not names[asked]:
                raise InputError("a test trial needs one prompt, and at least one right answer.")
            try:
                prompts.append(codes[given][names[given][0]])
                options.append([codes[asked][name] for name in offered])
                correct.append([offered.index(name) for name in names[asked]])
            except KeyError as error:
                raise InputError(f"the test's {error} is not in the vocabulary. Add it.") from None
            except ValueError:
                kind = ("word", "object")[asked]
                raise InputError(
                    f"a test trial's {kind} is not among its choices. Add it."
                ) from None
        rows, indices = Rows.from_lists(options), Rows.from_lists(correct)
        is_correct = np.zeros(len(rows.values), bool)
        is_correct[rows.offsets[indices.owners] + indices.values] = True
        # A weight is a probability only among all objects.
        rules = [
            "proportional" if rule == "weight" and (each.choices or each.asks_for_word) else rule
            for each in trials
        ]
        return cls(
            trials,
            vocabulary,
            np.array(prompts, np.int64),
            np.array([trial.asks_for_word for trial in trials], bool),
            rows,
            is_correct,
            np.array(list(map(get_args(ChoiceRule).index, rules)), np.int64),
            condition,
        )

    def name_options(self) -> list[tuple[str, ...]]:
        names = self.vocabulary.features, self.vocabulary.words
        return [
            tuple(names[is_word][self.options.row(index)])
            for index, is_word in enumerate(self.asks_for_word.tolist())
        ]

    @cached_property
    def displays(self) -> Scenes:
        """Each trial's word with its options. One that asks for a word has neither."""
        is_shown, options = ~self.asks_for_word, self.options
        words = Rows.from_lengths(is_shown, self.prompts[is_shown])
        objects = options.values[is_shown[options.owners]]
        return Scenes(
            self.vocabulary, words, Rows.from_lengths(options.lengths * is_shown, objects)
        )

    def compute_chance(self) -> Floats:
        """Return the accuracy of a random choice in each trial."""
        return self._sum_correct(np.ones(len(self.is_correct))) / self.options.lengths

    def _sum_correct(self, probabilities: Floats) -> Floats:
        return np.add.reduceat(probabilities * self.is_correct, self.options.offsets[:-1])

    def compute_accuracy(self, strategy: Strategy) -> Floats:
        """Return the strategy's probability of a right answer in each trial."""
        weights = compute_evidence(strategy, self.prompts, self.asks_for_word, self.options)
        if strategy.adjusts_weights():
            is_shown = ~self.asks_for_word[self.options.owners]
            shown = weights[is_shown]
            strategy.adjust_weights(self.displays, -self.asks_for_word.astype(np.int64), shown)
            weights[is_shown] = shown
        offsets, probabilities = self.options.offsets, weights.copy()
        settings = strategy.response_model.kernel_settings
        convert_to_probabilities(probabilities, offsets, settings, self.rules)
        accuracy = self._sum_correct(probabilities)
        highest = accuracy[accuracy.argmax()]  # On short arrays, faster than max().
        if highest <= 1 + 1e-9:
            return accuracy
        if np.isfinite(highest):
            raise InputError(
                f'{strategy.name} has a weight of {highest:g}, and choice = "weight" takes weights '
                'for probabilities. Use choice = "proportional".'
            )
        trial = int(np.isnan(accuracy).argmax())
        raise AgentlexError(
            f"the weights of the word {self.trials[trial].word!r} add up to "
            f"{sum(weights[offsets[trial] : offsets[trial + 1]].tolist())}, which is not finite."
        )
