"""Gives a strategy opaque names, while measures, results and environments keep the real ones."""

import hashlib
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from agentlex.core.meanings import Meanings
from agentlex.core.response_model import ResponseModel
from agentlex.core.rows import Floats, Ids, Ints, Mask, Rows
from agentlex.core.scenes import Scenes
from agentlex.core.shared_state import is_built_in
from agentlex.core.strategy import BlockStrategy, Referent, Strategy
from agentlex.core.vocabulary import Vocabulary, format_word


@lru_cache(1 << 16)
def _hash_name(prefix: str, name: str) -> str:
    """`prefix` is hashed too, so that a word and a feature with one spelling are unrelated."""
    data = f"{prefix} {name}".encode(errors="surrogatepass")
    return prefix + hashlib.blake2b(data, digest_size=8).hexdigest()


class Disguise(NamedTuple):
    """An opaque vocabulary. Its features have their real codes."""

    vocabulary: Vocabulary
    word_codes: Ints
    """For each real word code, the opaque one."""
    real_word_codes: Ints
    """The inverse of `word_codes`."""
    category_codes: Ids

    def __deepcopy__(self, memo: dict[int, Any]) -> Disguise:
        """The particles of a filter share it, and so do their listeners its vocabulary."""
        memo[id(self.vocabulary)] = self.vocabulary
        return self

    @classmethod
    def create(cls, real: Vocabulary, renumbers: bool, previous: Disguise | None) -> Disguise:
        """With `renumbers`, the words that `previous` lacks are coded in their hashes' order."""
        lemmas = np.array([_hash_name("w", lemma) for lemma in real.lemmas], object)
        order = np.arange(len(lemmas))
        if renumbers:
            kept = previous.real_word_codes if previous else order[:0]
            order = np.concatenate([kept, len(kept) + lemmas[len(kept) :].argsort(kind="stable")])
        opaque = Vocabulary(
            lemmas[order],
            [_hash_name("f", feature) for feature in real.features],
            real.tags[order] if len(real.categories) else (),
            cues=real.cues,
            speakers=real.speakers,
            vectors=real.vectors,
        )
        categories = list(map(opaque.categories.tolist().index, real.categories))
        return cls(opaque, order.argsort(), order, np.array(categories, np.uint32))


_DISGUISES: dict[bool, WeakKeyDictionary[Vocabulary, Disguise]] = {
    renumbers: WeakKeyDictionary() for renumbers in (False, True)
}


class DisguisedNames(BlockStrategy):
    """Adapts input to a `listener` strategy whose words and features have opaque names.

    Any attribute that it lacks is the listener's.
    """

    listener: Strategy
    _disguise: Disguise
    _renumbers_words: bool

    @classmethod
    def create(
        cls,
        strategy: type[Strategy],
        renumbers_words: bool,
        vocabulary: Vocabulary,
        seed: int,
        /,
        **params: Any,
    ) -> DisguisedNames:
        """`renumbers_words` is for a vocabulary in which word i may mean feature i."""
        self, cache = cls(vocabulary), _DISGUISES[renumbers_words]
        if vocabulary not in cache:
            cache[vocabulary] = Disguise.create(vocabulary, renumbers_words, None)
        self._disguise, self._renumbers_words = cache[vocabulary], renumbers_words
        self.listener = strategy(self._disguise.vocabulary, seed, **params)
        vars(self).update(
            name=strategy.name,
            changes_unheard_words=self.listener.changes_unheard_words,
            partial_meanings=self.listener.partial_meanings,
            learns_from_success=self.listener.learns_from_success,
        )
        return self

    def __getattr__(self, name: str) -> Any:
        if name == "listener" or name.startswith("_"):
            raise AttributeError(name)
        value = getattr(self.listener, name)
        # Optional methods, which this must have only if the listener does.
        if name == "meaning_in_context":
            return partial(self._query_named_context, value)
        if name == "meanings_in_context":
            return partial(self._query_coded_contexts, value)
        return value

    def _query_named_context(
        self, method: Any, words: Sequence[str], position: int
    ) -> dict[str, float]:
        meaning = method(tuple(map(self._disguise_word, words)), position)
        codes, names = self.listener.vocabulary.feature_codes, self.vocabulary.features
        return {names[codes[key]] if key in codes else key: meaning[key] for key in meaning}

    def _query_coded_contexts(self, method: Any, utterances: Rows, positions: Ints) -> Meanings:
        codes = self._disguise.word_codes[utterances.values]
        meanings: Meanings = method(Rows.from_lengths(utterances.lengths, codes), positions)
        words = utterances.values[utterances.offsets[:-1] + positions].astype(np.int64)
        return replace(meanings, words=words)

    @property
    def response_model(self) -> ResponseModel:
        return self.listener.response_model

    @response_model.setter
    def response_model(self, model: ResponseModel) -> None:
        self.listener.response_model = model

    def create_untrained(self, seed: int) -> DisguisedNames:
        untrained = copy(self)
        untrained.listener = self.listener.create_untrained(seed)
        return untrained

    def set_parameters(self, values: Mapping[str, Any]) -> None:
        self.listener.set_parameters(values)

    def is_stochastic(self) -> bool:
        return self.listener.is_stochastic()

    def extend_vocabulary(self, vocabulary: Vocabulary) -> None:
        self._disguise = Disguise.create(vocabulary, self._renumbers_words, self._disguise)
        self.listener.extend_vocabulary(self._disguise.vocabulary)
        self.vocabulary = vocabulary

    def observe_block(self, block: Scenes) -> None:
        self.listener.observe_block(self.disguise_block(block))
        self._adopt_invented_features()

    def trace(self, block: Scenes, watched: Mask) -> tuple[Ints, Meanings]:
        real_codes = self._disguise.real_word_codes
        indices, meanings = self.listener.trace(self.disguise_block(block), watched[real_codes])
        self._adopt_invented_features()
        return indices, replace(meanings, words=real_codes[meanings.words])

    def meanings(self, words: Ints) -> Meanings:
        return replace(self.listener.meanings(self._disguise.word_codes[words]), words=words)

    def commitments(self, words: Ints) -> Meanings:
        return replace(self.listener.commitments(self._disguise.word_codes[words]), words=words)

    def option_weights(self, words: Ints, options: Rows) -> Floats:
        return self.listener.option_weights(self._disguise.word_codes[words], options)

    def adjust_weights(self, displays: Scenes, positions: Ints, weights: Floats) -> None:
        self.listener.adjust_weights(self.disguise_block(displays), positions, weights)

    def weigh_referents(self, scene: Scenes) -> Floats:
        return self.listener.weigh_referents(self.disguise_block(scene))

    def adjusts_weights(self) -> bool:
        return self.listener.adjusts_weights()

    def choose_referent(self, word: str, options: Sequence[str]) -> str:
        opaque = _disguise_features(options)
        choice = self.listener.choose_referent(self._disguise_word(word), opaque)
        return _reveal_choice(choice, opaque, options)

    def choose_word(self, referent: Referent, words: Sequence[str]) -> str | None:
        opaque = tuple(map(self._disguise_word, words))
        referent = (
            _hash_name("f", referent) if isinstance(referent, str) else _disguise_features(referent)
        )
        choice = self.listener.choose_word(referent, opaque)
        return choice and _reveal_choice(choice, opaque, words)

    def choose_focus(self, options: Sequence[str]) -> str:
        opaque = _disguise_features(options)
        return _reveal_choice(self.listener.choose_focus(opaque), opaque, options)

    def _disguise_word(self, word: str) -> str:
        has_tag = len(self.vocabulary.categories) and ":" in word
        lemma, _, tag = word.rpartition(":") if has_tag else (word, "", "")
        return format_word(_hash_name("w", lemma), tag)

    def disguise_block(self, block: Scenes) -> Scenes:
        """No word or feature changes its position, so the details of a scene stay as they are."""
        disguised, disguise = copy(block), self._disguise
        disguised.vocabulary = disguise.vocabulary
        if not self._renumbers_words:
            return disguised
        words = Rows.from_lengths(block.words.lengths, disguise.word_codes[block.words.values])
        categories = block.categories
        if len(disguise.category_codes):
            categories = disguise.category_codes[categories]
        return Scenes(disguise.vocabulary, words, block.features, categories, block.details)

    def _adopt_invented_features(self) -> None:
        """So that the engine can refuse a meaning that lists a feature of the listener's own."""
        if len(invented := self.listener.vocabulary.features[len(self.vocabulary.features) :]):
            self.vocabulary = self.vocabulary.extend(features=invented)


def remove_disguise(strategy: Strategy) -> Strategy:
    """Return the strategy that compiled code may drive with real codes, and no name reaches."""
    if not isinstance(strategy, DisguisedNames) or strategy._renumbers_words:
        return strategy
    # Compiled drivers call one Python method with real scenes, which is `prepare`.
    owners = (cls for cls in type(strategy.listener).__mro__ if "prepare" in vars(cls))
    return strategy.listener if all(map(is_built_in, owners)) else strategy


def _disguise_features(features: Sequence[str]) -> tuple[str, ...]:
    return tuple(_hash_name("f", feature) for feature in features)


def _reveal_choice(choice: str, opaque: Sequence[str], real: Sequence[str]) -> str:
    """An answer that is no option is passed on, for the caller to refuse."""
    return real[opaque.index(choice)] if choice in opaque else choice
