"""The checks that a scene strategy needs to pass to speak, and to learn invented words.

They use the strategy's Python methods, so that `check` never waits for the game to compile.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from agentlex.checks.common import check_determinism
from agentlex.checks.findings import ContractViolation, SkipCheck, define_check
from agentlex.checks.subjects import (
    TOLERANCE,
    Snapshot,
    assert_same,
    describe_difference,
    snapshot_weights,
)
from agentlex.core.scenes import Scene, Scenes, extend_for_scenes
from agentlex.core.strategy import Strategy
from agentlex.core.vocabulary import Vocabulary
from agentlex.errors import InputError

_GROWTH_SCENE_COUNT = 25
_AGENT_COUNT, _INTERACTION_COUNT = 3, 30
_OBJECTS = ("object0", "object1", "object2")
_UPDATE_COUNT, _INVENTORY_WORD_COUNT, _PADDING = 300, 6, 64
_UNUSED = np.iinfo(np.uint32).max


@contextmanager
def _skip_without_growth(plugin: type[Strategy]) -> Iterator[None]:
    """A strategy may be for fixed vocabularies alone, unless it defines how its own grows."""
    try:
        yield
    except InputError as error:
        raise SkipCheck(f"It needs a fixed vocabulary: {error}") from None
    except Exception as error:
        if not plugin.extend_vocabulary.__module__.startswith("agentlex."):
            raise
        raise SkipCheck(
            f"It needs a fixed vocabulary ({type(error).__name__}: {error!s:.60}). "
            "To use it in a population, override extend_vocabulary."
        ) from None


def _observe_new_names(learner: Strategy, scene: Scene, vocabulary: Vocabulary) -> Vocabulary:
    """Show a scene as a run does, and return `vocabulary` with the scene's new names."""
    if (extended := extend_for_scenes(vocabulary, [scene])) is not vocabulary:
        learner.extend_vocabulary(extended)
    learner.observe_block(Scenes.encode([scene], extended))
    return extended


def _snapshot_vocabulary(learner: Strategy) -> Snapshot:
    vocabulary = learner.vocabulary
    return snapshot_weights(learner.meanings(np.arange(len(vocabulary.words))), vocabulary)


@define_check(
    "the vocabulary can grow",
    "Keep no value that is derived from len(vocabulary.words) or len(vocabulary.features): use "
    "-1, not a count, as the code for none. Or update such values in extend_vocabulary().",
    check_determinism,
)
def check_vocabulary_growth(subject: Any) -> None:
    block = subject.create_lesson().block
    scenes = list(block.between(0, min(len(block), _GROWTH_SCENE_COUNT)))
    tags = block.vocabulary.categories.tolist()
    vocabulary = extend_for_scenes(Vocabulary(["#"] * len(tags), (), tags), scenes[:1])
    with _skip_without_growth(subject.plugin):
        learner = subject.plugin(vocabulary, 0, **subject.params)
        for scene in scenes:
            vocabulary = _observe_new_names(learner, scene, vocabulary)
        grown = _snapshot_vocabulary(learner)

    def train(names: Vocabulary, observed: list[Scene]) -> Snapshot:
        learner = subject.plugin(names, 0, **subject.params)
        learner.observe_block(Scenes.encode(observed, names))
        return _snapshot_vocabulary(learner)

    complete = train(vocabulary, scenes)
    if not describe_difference(complete, grown, TOLERANCE):
        return
    unused = [f"unused{index}" for index in range(7)]
    larger = vocabulary.extend([f"{name}:{tags[0]}" for name in unused], unused[:5])
    initial = {label: x for label, x in train(larger, []).items() if "unused" in label}
    if describe_difference(complete | initial, train(larger, scenes), TOLERANCE):
        raise SkipCheck("Its weights depend on the names that are in the vocabulary but unheard.")
    assert_same(complete, grown, "With names added as they occur", TOLERANCE)


@define_check(
    "it can play in a population",
    "Return one of `words`, or None, from choose_word(), and one of `options` from "
    "choose_referent() and choose_focus(). `words` may be empty, and the word may be new.",
    check_determinism,
)
def check_population_play(subject: Any) -> None:
    rng, tags = np.random.default_rng(0), ("N",) * subject.plugin.needs_categories
    with _skip_without_growth(subject.plugin):
        vocabularies = [Vocabulary(["#"] * len(tags), _OBJECTS, tags)] * _AGENT_COUNT
        agents = [subject.plugin(v, seed, **subject.params) for seed, v in enumerate(vocabularies)]
    for time in range(_INTERACTION_COUNT):
        speaker, hearer = rng.permutation(_AGENT_COUNT)[:2]
        topic, known = (
            rng.choice(_OBJECTS).item(),
            vocabularies[speaker].words[len(tags) :].tolist(),
        )
        word = _ask(agents[speaker], "choose_word", [*known, None], topic, known)
        observers = [hearer] if word else [hearer, speaker]
        word = word or ":".join([f"w#{time}", *tags])
        _ask(agents[hearer], "choose_referent", _OBJECTS, word, _OBJECTS)
        _ask(agents[hearer], "choose_focus", _OBJECTS, _OBJECTS)
        with _skip_without_growth(subject.plugin):
            for index in observers:
                scene = Scene((word,), (topic,), tags)
                vocabularies[index] = _observe_new_names(agents[index], scene, vocabularies[index])
                _snapshot_vocabulary(agents[index])


def _ask(learner: Strategy, method: str, allowed: Any, *arguments: Any) -> Any:
    if getattr(type(learner), method) is getattr(Strategy, method):
        # The default fails only where meaning() does, on a word outside the vocabulary.
        with _skip_without_growth(type(learner)):
            return getattr(learner, method)(*arguments)
    answer = getattr(learner, method)(*arguments)
    if not isinstance(answer, str | None) or answer not in allowed:
        raise ContractViolation(f"{method}{arguments!r:.80} returned {answer!r:.60}.")
    return answer


@define_check(
    "update keeps a valid inventory",
    "Write only to words[:length + 1], add no word but `word`, and return the number of distinct "
    "words that are then at the start of `words`.",
)
def check_inventory_updates(subject: Any) -> None:
    try:
        learner = subject.plugin(Vocabulary(), 0, **subject.params)
        learner.get_update_address()
    except Exception:
        raise SkipCheck from None
    # Padded, so that a write out of bounds is found here and corrupts no memory.
    words, length = np.full(_PADDING, _UNUSED, np.uint32), 0
    rng = np.random.default_rng(0)
    for word in rng.integers(_INVENTORY_WORD_COUNT, size=_UPDATE_COUNT).tolist():
        before = words[:length].tolist()
        words[length:] = _UNUSED
        length = subject.plugin.update(words, length, word, learner.params, learner._random)
        call = f"Given the word {word} and the inventory {before}, update"
        if (words[len(before) + 1 :] != _UNUSED).any():
            raise ContractViolation(f"{call} wrote past words[{len(before)}].")
        if not 0 <= length <= len(before) + 1:
            raise ContractViolation(f"{call} returned the length {length}.")
        after = words[:length].tolist()
        if len(set(after)) < length or not set(after) <= {*before, word}:
            raise ContractViolation(f"{call} left {after}.")
