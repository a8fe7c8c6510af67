"""The expert, who describes the novice's intentions."""

import tomllib
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from importlib.resources import files
from random import Random

from agentlex.episodes import Frame, Token, Tree, Utterance

_SYNONYM_FREQUENCY_RATIO = 0.15
"""How often a synonym is used, relative to the one before it, over all experts."""
_PHRASES = tomllib.loads(files(__package__).joinpath("phrases.toml").read_text("utf-8"))


class Expert:
    """A speaker, whose preferences among words and phrases are the same in every game."""

    def __init__(self, seed: int) -> None:
        self._seed, self._rng = seed, Random()
        self._preferences: dict[str, float] = {}

    def generate_utterances(self, tree: Tree, seed: int) -> tuple[Utterance, ...]:
        """Describe a random sample of the intentions, in the order of their actions."""
        self._rng.seed(seed)
        intentions = _PHRASES["intentions"]
        utterances = [
            self._generate_utterance(frame, _find_first_action(tree, node))
            for node, frame in enumerate(tree.frames)
            if not frame.is_helper and self._rng.random() < intentions[frame.action]["probability"]
        ]
        return tuple(sorted(utterances, key=lambda utterance: utterance.at))

    def _generate_utterance(self, frame: Frame, at: int) -> Utterance:
        phrase = self._draw_option(_PHRASES["intentions"][frame.action]["phrases"])
        words: list[str] = []
        nouns, verbs = [], []
        for item in (*self._draw_padding("before"), *phrase.split(), *self._draw_padding("after")):
            if item.startswith("*"):
                verbs.append(Token(len(words), frame.action))
            elif item.startswith("{"):
                item = item.format(*frame.objects)
                if item in _PHRASES["nouns"]:
                    nouns.append(Token(len(words), item))
                    item = _PHRASES["nouns"][item]
            words.append(self._draw_synonym(item.removeprefix("*")))
        return Utterance(tuple(words), at, frame, tuple(nouns), tuple(verbs))

    def _draw_padding(self, position: str) -> Iterator[str]:
        padding = _PHRASES["padding"][position]
        if self._rng.random() < padding["probability"]:
            yield from self._draw_option(padding["phrases"]).split()

    def _draw_synonym(self, synonyms: str) -> str:
        words = synonyms.split("/")
        return self._draw_option(
            {word: _SYNONYM_FREQUENCY_RATIO**rank for rank, word in enumerate(words)}
        )

    def _draw_option(self, frequencies: Mapping[str, float]) -> str:
        for option in frequencies:
            if option not in self._preferences:
                # Seeded by the option, so that a preference does not depend on earlier games.
                self._preferences[option] = Random(f"{self._seed} {option}").gammavariate(2, 1 / 2)
        weights = [
            frequency * self._preferences[option] for option, frequency in frequencies.items()
        ]
        return self._rng.choices(list(frequencies), weights)[0]


def _find_first_action(tree: Tree, node: int) -> int:
    """Return an intention's first action, not counting the turns towards it."""
    at = bisect_left(tree.leaves, node)
    while tree.frames[tree.leaves[at]].action == "turn" and tree.leaves[at] != node:
        at += 1
    return at
