"""Runs any strategy for one agent of a game, through the strategy's Python methods."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from agentlex.core.meanings import Meanings
from agentlex.core.rows import Ints
from agentlex.core.scenes import Scene, Scenes
from agentlex.core.strategy import Strategy, weigh_options
from agentlex.errors import AgentlexError


class PythonAgent:
    """A strategy whose vocabulary grows with the words that it hears.

    The vocabulary starts with a placeholder word for each category, which fixes their codes.
    """

    def __init__(self, strategy: Strategy, intern_word: Callable[[str], int]) -> None:
        self.strategy, self._intern_word = strategy, intern_word
        self.codes = np.zeros(0, np.int64)
        """The game's code for each word heard."""
        self._rows = np.zeros(0, np.int64)
        self._words: dict[str, None] = {}

    def observe(self, scenes: list[Scene]) -> Meanings:
        """Learn from `scenes`, and return the meanings of all words heard, in that order."""
        strategy = self.strategy
        heard = (word for scene in scenes for word in scene.words if word not in self._words)
        if new_words := list(dict.fromkeys(heard)):
            strategy.extend_vocabulary(strategy.vocabulary.extend(new_words))
            self._words |= dict.fromkeys(new_words)
            self.codes = np.append(self.codes, [*map(self._intern_word, new_words)])
            rows = [strategy.vocabulary.word_codes[word] for word in new_words]
            self._rows = np.append(self._rows, rows)
        if type(strategy).observe_block is Strategy.observe_block:
            # Coding one scene, only to decode it, would cost more than the learning.
            for scene in scenes:
                strategy.observe(scene)
        else:
            strategy.observe_block(Scenes.encode(scenes, strategy.vocabulary))
        return strategy.meanings(self._rows)

    def choose_word(self, topic: str) -> str | None:
        word = self.strategy.choose_word(topic, tuple(self._words))
        if not isinstance(word, str | None):
            raise AgentlexError(f"choose_word returned {word!r:.60}. Return a word or None.")
        return None if word is None or word.startswith("#") else word

    def predict_speech(self, objects: Sequence[str]) -> tuple[Meanings, Ints]:
        """Return what it would say for each object, as meanings of the words with these codes.

        Its random stream is restored, so that being measured changes no later draw.
        """
        stream = self.strategy.rng.bit_generator
        stream_state, answers = stream.state, [self.choose_word(name) for name in objects]
        stream.state = stream_state
        targets = np.array([index for index, word in enumerate(answers) if word], np.uint32)
        codes = np.array([self._intern_word(word) for word in answers if word], np.int64)
        ones = np.ones(len(codes))
        return Meanings.from_rows(codes, ones.astype(np.int64), targets, ones), codes

    def weigh_options(self, word: str, options: Sequence[str]) -> Any:
        """An overridden `choose_referent` puts all the weight on its choice."""
        strategy = self.strategy
        if type(strategy).choose_referent is Strategy.choose_referent:
            return weigh_options(strategy, word, options)
        if (choice := strategy.choose_referent(word, options)) not in options:
            raise AgentlexError(f"choose_referent returned {choice!r:.60}. Return an option.")
        return [option == choice for option in options]
