"""The contract of a learning strategy."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from agentlex.core.growth import count_new_names, extend_arrays
from agentlex.core.meanings import TIE_RATIO, FeatureCodeCache, Meanings
from agentlex.core.overrides import is_more_derived, override_coded_method, pair_methods
from agentlex.core.parameters import Configurable
from agentlex.core.response_model import ResponseModel
from agentlex.core.rows import Floats, Ints, Mask, Rows
from agentlex.core.scenes import Block, Scene, Scenes, extend_for_scenes
from agentlex.core.vocabulary import Vocabulary
from agentlex.errors import AgentlexError, InputError
lazy from agentlex.core.choice_kernels import (
    PROPORTIONAL,
    convert_to_probabilities,
    get_option_weights,
)

_COMMITTED_SHARE_OF_BEST = 0.5
_LEARNING_METHODS = ("observe", "observe_block", "meaning", "meanings", "learn", "prepare")


type Referent = str | tuple[str, ...]


def _score_meaning(meaning: Mapping[str, float], referent: Referent) -> float:
    if isinstance(referent, str):
        return meaning.get(referent, 0.0)
    norm = math.hypot(*(weight for weight in meaning.values() if weight > 0))
    return sum(max(meaning.get(feature, 0.0), 0.0) for feature in referent) / (norm or 1)


class Strategy(Configurable):
    """A way of learning words. Give it a `name`, and define `start`, `observe` and `meaning`.

    Each learner has an instance of its own. Every other method has a default built on those three.
    """

    observes: ClassVar[type[Block]] = Scenes
    """The kind of block that `observe_block` takes."""

    needs_categories: ClassVar[bool] = False
    """Whether to refuse input that has no category tags."""

    uses_names: ClassVar[bool] = False
    """Set to True if spelling is part of the theory. `check` then lets names affect its score."""

    changes_unheard_words: ClassVar[bool] = True
    """Set to False if a meaning changes only when its word is heard, and scoring is faster.

    A subclass that overrides how it learns or what a word means does not inherit False.
    """

    partial_meanings: ClassVar[str] = ""
    """Why a meaning is not meant to rank all of a word's features: "keeps one guess for a word".

    Measures that declare `needs_full_meanings` are then marked as unsuited, with this reason.
    """

    learns_from_success: bool = True
    """Whether, in a game, a speaker that is understood observes its own word with the object."""

    vocabulary: Vocabulary

    response_model: ResponseModel = ResponseModel()
    """How its weights become choices. A cohort's `response` sets it."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "__init__" in vars(cls):
            raise TypeError(
                f"{cls.__name__} defines __init__. Set up the learner's memory in start(self), "
                "and declare parameters with agentlex.parameter."
            )
        if any(is_more_derived(cls, name, "changes_unheard_words") for name in _LEARNING_METHODS):
            cls.changes_unheard_words = True
        if is_more_derived(cls, "choose_referent", "option_weights"):
            override_coded_method(cls, "choose_referent", "option_weights", _derive_option_weights)

    def __init__(
        self, vocabulary: Vocabulary | None = None, seed: int = 0, /, **params: Any
    ) -> None:
        super().__init__(**params)
        self.vocabulary = vocabulary = vocabulary or Vocabulary()
        self._seed = seed
        if self.needs_categories and len(vocabulary.words) and not len(vocabulary.categories):
            raise InputError(f"{self.name} needs each word's category, and these words have none.")
        self._running_overrides: dict[str, bool] = {}
        self.__feature_codes: FeatureCodeCache = {}
        self.start()
        self._validate_overrides()

    def _validate_overrides(self) -> None:
        """A plain strategy's methods are looked up on the instance, so any override works."""

    @cached_property
    def seed(self) -> int:
        """The learner's own seed, for another library's random numbers."""
        return self._seed

    @cached_property
    def rng(self) -> np.random.Generator:
        """The learner's own random numbers."""
        return np.random.default_rng(self.seed)

    def _reseed(self, seed: int) -> None:
        """For a copy, whose later random numbers must differ from its original's."""
        self._seed = seed
        if "seed" in vars(self):
            vars(self)["seed"] = seed

    def is_stochastic(self) -> bool:
        """Whether another seed could have changed what the learner has done so far."""
        return "seed" in vars(self)

    def start(self) -> None:
        """Set up an empty memory. Raise `InputError` here to refuse a scenario before it runs."""

    def observe(self, scene: Scene) -> None:
        """Learn from one utterance and its scene."""
        raise NotImplementedError(f"{type(self).__name__} needs an observe(self, scene) method.")

    def meaning(self, word: str) -> Mapping[str, float]:
        """Return the weight of each feature that there is evidence for: `{}` if there is none."""
        raise NotImplementedError(f"{type(self).__name__} needs a meaning(self, word) method.")

    def choose_referent(self, word: str, options: Sequence[str]) -> str:
        """Return the option that `word` refers to: by default, drawn by the response model."""
        weights, offsets = weigh_options(self, word, options), np.array([0, len(options)])
        is_uniform, settings = not weights.any(), self.response_model.kernel_settings
        convert_to_probabilities(weights, offsets, settings, np.array([PROPORTIONAL]))
        return options[self.rng.choice(len(options), p=None if is_uniform else weights)]

    def choose_word(self, referent: Referent, words: Sequence[str]) -> str | None:
        """Return which of `words` to say for `referent`, or None if the learner knows no word.

        By default it is the word with the greatest weight on one feature, or the greatest cosine
        with several. Ties are broken at random.
        """
        scores = np.array([_score_meaning(self.meaning(word), referent) for word in words])
        if not (scores > 0).any():
            return None
        return words[int(self.rng.choice(np.flatnonzero(scores >= scores.max() * TIE_RATIO)))]

    def choose_focus(self, options: Sequence[str]) -> str:
        """Return the option to look at: by default, one at random."""
        return options[int(self.rng.integers(len(options)))]

    def observe_block(self, block: Any) -> None:
        """Learn from consecutive observations. How they are cut into blocks must not matter."""
        observe = self.observe
        for scene in block:
            observe(scene)

    def meanings(self, words: Ints) -> Meanings:
        """Return the meanings of the words with these codes."""
        return self._encode_meanings(self.meaning, words)

    def _encode_meanings(self, get_meaning: Callable[[str], Any], words: Ints) -> Meanings:
        mappings = [get_meaning(word) for word in self.vocabulary.words[words]]
        return Meanings.from_mappings(words, mappings, self.vocabulary, self.__feature_codes)

    def commitments(self, words: Ints) -> Meanings:
        """Return the features that the learner commits to: those with half the best weight."""
        return self.meanings(words).select_strongest(min_share=_COMMITTED_SHARE_OF_BEST * TIE_RATIO)

    def option_weights(self, words: Ints, options: Rows) -> Floats:
        """Return a weight for each of `options.values`, where row i is offered for `words[i]`.

        Tests and `choose_referent` choose by these. Override it for a choice rule of your own.
        """
        return get_option_weights(self.meanings(words), options, len(self.vocabulary.features))

    def adjust_weights(self, displays: Scenes, positions: Ints, weights: Floats) -> None:
        """Change `weights` in place, for a retrieval rule that depends on all that is shown.

        Each display asks about its word at `positions`, or about none at -1, and has a weight for
        each of its features. It is called before the temperature and the lapse are applied.
        """

    def weigh_referents(self, scene: Scenes) -> Floats:
        """Return a weight for each feature of one unobserved scene, as what is spoken about.

        By default each word has one vote, which it divides as its weights on these features are.
        """
        words, features = scene.words.values.astype(np.int64), scene.features
        repeats = np.zeros(len(words), np.int64)
        weights = compute_evidence(self, words, repeats > 0, features.take(repeats))
        if self.adjusts_weights():
            self.adjust_weights(scene.take(repeats), np.arange(len(words)), weights)
        votes = weights.reshape(len(words), len(features.values))
        totals = votes.sum(axis=1, keepdims=True)
        return np.asarray((votes / np.where(totals, totals, 1)).sum(axis=0))

    def adjusts_weights(self) -> bool:
        return type(self).adjust_weights is not Strategy.adjust_weights

    def set_parameters(self, values: Mapping[str, Any]) -> None:
        """Change parameters during a run, as a schedule or a phase does."""
        vars(self).update(values)

    def create_untrained(self, seed: int) -> Self:
        """Return a learner with this one's settings that has observed nothing."""
        untrained = type(self)(self.vocabulary, seed, **self.settings)
        untrained.response_model = self.response_model
        return untrained

    def extend_vocabulary(self, vocabulary: Vocabulary) -> None:
        """Adopt a vocabulary that has further words or features after the present ones.

        By default, each array attribute gains the entries that `start` would give the new names.
        """
        if any(isinstance(value, np.ndarray | tuple) for value in vars(self).values()):
            self._extend_attributes(type(self)(vocabulary, self._seed, **self.settings))
        self.vocabulary = vocabulary

    def _extend_attributes(self, untrained: Strategy) -> None:
        increments = count_new_names(untrained.vocabulary, self.vocabulary)
        for name, value in vars(self).items():
            vars(self)[name] = extend_arrays(value, vars(untrained).get(name), increments)

    def trace(self, block: Any, watched: Mask) -> tuple[Ints, Meanings]:
        """Observe `block`, and keep each watched word's meaning right after each hearing.

        Returns the index of the observation that each meaning follows, and the meanings.
        """
        heard = block.scenes().words
        hits = watched[heard.values]
        indices, words = (
            block.get_observation_indices()[heard.owners[hits]],
            heard.values[hits].astype(int),
        )
        stops, firsts = np.unique(indices, return_index=True)
        parts, start = [self.meanings(words[:0]).compact()], 0
        for stop, group in zip(stops.tolist(), np.split(words, firsts[1:]), strict=False):
            self.observe_block(block.between(start, stop + 1))
            parts.append(self.meanings(group).compact())
            start = stop + 1
        if start < len(block):
            self.observe_block(block.between(start, len(block)))
        return indices, Meanings.join(parts)


def weigh_options(strategy: Strategy, word: str, options: Sequence[str]) -> Floats:
    """Return the strategy's `option_weights` by name, which need not be in its vocabulary."""
    word_codes, feature_codes = strategy.vocabulary.word_codes, strategy.vocabulary.feature_codes
    if word in word_codes and all(option in feature_codes for option in options):
        coded = Rows.from_lists([[feature_codes[option] for option in options]])
        words = np.array([word_codes[word]])
        weights = compute_evidence(strategy, words, np.zeros(1, bool), coded)
        if strategy.adjusts_weights():
            display = Scenes(strategy.vocabulary, Rows.from_lengths([1], words), coded)
            strategy.adjust_weights(display, np.zeros(1, np.int64), weights)
    else:
        meaning = strategy.meaning(word)
        weights = np.maximum([meaning.get(option, 0.0) for option in options], 0.0)
    if weights.shape != (len(options),) or not ((weights >= 0) & (weights < np.inf)).all():
        raise AgentlexError(
            f"the options of {word!r} have the weights {weights.tolist()}. "
            "Give each a finite weight of 0 or more."
        )
    return weights


def compute_evidence(
    strategy: Strategy, prompts: Ints, asks_for_word: Mask, options: Rows
) -> Floats:
    """Return the response model's v for each option: an object, or a word if it `asks_for_word`."""
    words = prompts
    if asks_for_word.any():
        owners, is_word = options.owners, asks_for_word[options.owners]
        words = np.where(is_word, options.values, prompts[owners])
        objects = np.where(is_word, prompts[owners], options.values)
        options = Rows.from_lengths(np.ones(len(objects)), objects)
    weights = _get_valid_weights(strategy, words, options)
    if strategy.response_model.kernel_settings.is_share_of_words:
        objects, columns = np.unique(options.values, return_inverse=True)
        count = len(strategy.vocabulary.words)
        table = Rows.from_lengths(np.full(count, len(objects)), np.tile(objects, count))
        totals = (
            _get_valid_weights(strategy, np.arange(count), table).reshape(count, -1).sum(axis=0)
        )
        with np.errstate(invalid="ignore"):
            weights /= np.where(totals, totals, np.inf)[columns]
    return weights


def _get_valid_weights(strategy: Strategy, words: Ints, options: Rows) -> Floats:
    weights = np.array(strategy.option_weights(words, options), np.float64)
    if weights.shape != options.values.shape or np.count_nonzero(weights < 0):
        raise AgentlexError("option_weights must return a weight of 0 or more for each option.")
    return weights


class BlockStrategy(Strategy):
    """A strategy that defines `observe_block` and `meanings`, and gets the by-name methods.

    A subclass may override either method of a pair, and the other is derived from it.
    """

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # Another kind of observation has its own `observe_block`, which calls `observe`.
        pairs = _METHOD_PAIRS if cls.observes is Scenes else _METHOD_PAIRS[1:]
        for named, coded, derive_named, derive_coded in pairs:
            is_extension = getattr(super(cls, cls), coded) is not getattr(BlockStrategy, coded)
            pair_methods(cls, named, coded, derive_named, derive_coded, is_extension)

    def _validate_overrides(self) -> None:
        for name, coded, *_ in _METHOD_PAIRS[self.observes is not Scenes :]:
            if name in vars(self) or is_more_derived(type(self), name, coded):
                raise InputError(
                    f"{type(self).__name__}.{name} was replaced after its class was defined, so "
                    "compiled code would bypass it. Override it in the body of a subclass."
                )

    def observe_block(self, block: Any) -> None:
        raise NotImplementedError(f"{type(self).__name__} needs an observe_block method.")

    def meanings(self, words: Ints) -> Meanings:
        raise NotImplementedError(f"{type(self).__name__} needs a meanings method.")

    # Defined beside their counterparts, so that neither counts as the more derived.
    observe = Strategy.observe
    meaning = Strategy.meaning


# A derived method calls its own class's counterpart, never `self`'s, so that `super()` calls
# pass through each override exactly once.
type _Method = Callable[[Any, Any], Any]


def _derive_observe(observe_block: _Method) -> _Method:
    def observe(self: Strategy, scene: Scene) -> None:
        vocabulary = extend_for_scenes(self.vocabulary, [scene])
        if vocabulary is not self.vocabulary:
            self.extend_vocabulary(vocabulary)
        observe_block(self, Scenes.encode([scene], vocabulary))

    return observe


def _derive_observe_block(observe: _Method) -> _Method:
    def observe_block(self: Strategy, block: Scenes) -> None:
        for scene in block:
            observe(self, scene)

    return observe_block


def _derive_meaning(meanings: _Method) -> _Method:
    def meaning(self: Strategy, word: str) -> dict[str, float]:
        code = self.vocabulary.word_codes.get(word)
        if code is None:
            return {}
        found: Meanings = meanings(self, np.array([code]))
        found.validate(self.vocabulary)
        _, features, weights = found.listed()
        return dict(zip(self.vocabulary.features[features], weights.tolist(), strict=True))

    return meaning


def _derive_option_weights(choose_referent: Any) -> Any:
    def option_weights(self: Strategy, words: Ints, options: Rows) -> Floats:
        trials = zip(
            self.vocabulary.words[words], options.named(self.vocabulary.features), strict=True
        )
        weights: list[bool] = []
        for word, offered in trials:
            if (choice := choose_referent(self, word, offered)) not in offered:
                raise AgentlexError(f"choose_referent returned {choice!r:.60}. Return an option.")
            weights += [option == choice for option in offered]
        return np.array(weights, float)

    return option_weights


def _derive_meanings(meaning: _Method) -> _Method:
    return lambda self, words: self._encode_meanings(meaning.__get__(self), words)


_METHOD_PAIRS = (
    ("observe", "observe_block", _derive_observe, _derive_observe_block),
    ("meaning", "meanings", _derive_meaning, _derive_meanings),
)
