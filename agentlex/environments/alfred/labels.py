"""Converts a trial to an episode, with a model-labelled verb and noun in each sentence.

A token's class depends on its sentence alone. The gold frame only decides the token's filler.
"""

import sys
import tomllib
from functools import cache
from importlib.resources import read_text

from agentlex.environments.alfred.trials import Trial
from agentlex.episodes import Episode, Frame, Token, Tree, Utterance, tokenize


@cache
def load_word_lists() -> tuple[frozenset[str], dict[str, list[str]]]:
    """Return the verbs, and the objects that each noun can name."""
    lists = tomllib.loads(read_text(__package__, "labels.toml"))
    nouns = {noun: names.split() for noun, names in lists["nouns"].items()}
    plurals = {f"{noun}s": names for noun, names in nouns.items()}
    return frozenset(lists["verbs"].split()), plurals | nouns


def build_episode(trial: Trial, scripts: tuple[tuple[str, ...], ...]) -> Episode:
    """Align each instruction with its step's first action, and the goal with the first of all."""
    frames, parents, starts = [trial.goal], [-1], [0]
    actions: list[Frame] = []
    for step in trial.steps:
        children = () if step.is_atomic else step.actions
        parents += [0] + [len(frames)] * len(children)
        frames += (step.frame, *children)
        starts.append(len(actions))
        actions += step.actions
    utterances = [
        label_utterance(tuple(map(sys.intern, words)), at, frame)
        for frame, at, *sentences in zip(trial.frames, starts, *scripts, strict=True)
        for words in map(tokenize, sentences)
        if words
    ]
    return Episode(tuple(actions), tuple(utterances), Tree(tuple(frames), tuple(parents)))


def label_utterance(words: tuple[str, ...], at: int, frame: Frame) -> Utterance:
    """Label the first word if it is a verb, and the first noun after that."""
    verbs, nouns = load_word_lists()
    verb_tokens = _intern_tokens(0, frame.action) if words[0] in verbs else ()
    noun_position = None
    for position in range(len(verb_tokens), len(words)):
        # The head of a compound is its last noun, as in "toilet paper holder".
        if words[position] in nouns:
            noun_position = position
        elif noun_position is not None:
            break
    if noun_position is None:
        return Utterance(words, at, frame, (), verb_tokens)
    filler = _select_filler(words[noun_position], frame.objects)
    return Utterance(words, at, frame, _intern_tokens(noun_position, filler), verb_tokens)


@cache
def _select_filler(noun: str, objects: tuple[str, ...]) -> str:
    names = load_word_lists()[1][noun]
    return next((name for name in names if name in objects), names[0])


@cache
def _intern_tokens(position: int, filler: str) -> tuple[Token]:
    return (Token(position, filler),)
