"""Makes any scene strategy attend by cues, with no change to its code."""

from functools import cache
from types import FunctionType
from typing import Any

import numpy as np
from numba.extending import is_jitted

from agentlex.core.attention import Attention
from agentlex.core.compilation import kernel
from agentlex.core.parameters import parameter
from agentlex.core.rows import Floats, Ints, Rows
from agentlex.core.scenes import Scene, Scenes
from agentlex.core.strategy import BlockStrategy, Strategy
from agentlex.core.vocabulary import MAX_CUES, Vocabulary
from agentlex.errors import InputError
from agentlex.kernels import attention_kernels
from agentlex.kernels.pairs import create_pairs
from agentlex.kernels.strategy import KernelStrategy


@cache
def add_attention(strategy: type[Strategy]) -> type[Strategy]:
    """Return a subclass with the parameter `cue_attention`: the chance of following each cue.

    A compiled strategy stays compiled, with the same table and state.
    """
    if strategy.observes is not Scenes:
        raise InputError(
            f"{strategy.name} does not learn from scenes, so it cannot attend by cues."
        )
    members: dict[str, Any] = {
        "__doc__": strategy.__doc__,
        "__annotations__": {"cue_attention": dict[str, float]},
        "cue_attention": parameter({}, "The chance of following each cue"),
        "changes_unheard_words": strategy.changes_unheard_words,
    }
    if issubclass(strategy, KernelStrategy) and _calls_kernels(strategy):
        members["seen_features_only"] = strategy.seen_features_only
        members |= _build_compiled_members(strategy)
    else:
        members |= _build_python_members(strategy)
    return type(strategy.__name__, (strategy,), members)


def _calls_kernels(strategy: type[KernelStrategy]) -> bool:
    """Whether its compiled kernels are all that sees a scene."""
    methods = "observe_block", "adjust_weights"
    return is_jitted(strategy.learn) and all(
        getattr(strategy, name) is getattr(KernelStrategy, name) for name in methods
    )


def _list_probabilities(learner: Any, vocabulary: Vocabulary) -> Floats:
    probabilities = np.zeros(MAX_CUES)
    probabilities[: len(vocabulary.cues)] = [
        learner.cue_attention.get(cue, 0) for cue in vocabulary.cues
    ]
    return probabilities


def _build_compiled_members(strategy: type[KernelStrategy]) -> dict[str, Any]:
    def start(self: Any) -> None:
        Attention.resolve(self.cue_attention)
        strategy.start(self)
        record = np.zeros(1, _extend_record_dtype(self.params.dtype))
        record[0] = *self.params.item(), _list_probabilities(self, self.vocabulary)
        self.params = record[0]

    def prepare(self: Any, scenes: Scenes) -> Scenes:
        prepared = strategy.prepare(self, scenes)
        if prepared.details or not scenes.details:
            return prepared
        # A `prepare` that was written for flat scenes drops the cues.
        restored = scenes.with_words(prepared.words, prepared.categories)
        return restored.with_features(prepared.features)

    weigh = strategy.weigh or attention_kernels.keep_weights
    members = {
        "start": start,
        "weigh_replaces_weights": strategy.weigh_replaces_weights,
        "learn": _bind_kernel(attention_kernels.learn, strategy.learn),
        "weigh": _bind_kernel(attention_kernels.weigh, weigh),
    }
    if strategy.prepare is not KernelStrategy.prepare:
        members |= {"prepare": prepare, "has_stateless_prepare": strategy.has_stateless_prepare}
    return members


@cache
def _extend_record_dtype(dtype: np.dtype[np.void]) -> np.dtype[np.void]:
    fields = [
        *((name, dtype[name]) for name in dtype.names or ()),
        ("cue_attention", float, MAX_CUES),
    ]
    return np.dtype((np.record, np.dtype(fields, align=True)))


@cache
def _bind_kernel(template: Any, wrapped: Any) -> Any:
    """Compile a copy of `template` that calls `wrapped`. Numba could not cache a closure."""
    names = template.__globals__ | {f"wrapped_{template.__name__}": wrapped}
    function = FunctionType(template.__code__, names)
    function.__qualname__ = f"{template.__name__}.{wrapped.__module__}.{wrapped.__name__}"
    return kernel(function)


def _build_python_members(strategy: type[Strategy]) -> dict[str, Any]:
    def start(self: Any) -> None:
        Attention.resolve(self.cue_attention)
        self._is_attending = False
        strategy.start(self)

    def observe_block(self: Any, block: Scenes) -> None:
        # The strategy's own `observe` and `observe_block` may call each other.
        was_attending, self._is_attending = self._is_attending, True
        try:
            strategy.observe_block(self, block if was_attending else _narrow_scenes(self, block))
        finally:
            self._is_attending = was_attending

    def observe(self: Any, scene: Scene) -> None:
        if not self._is_attending:
            (narrowed,) = _narrow_scenes(self, Scenes.encode([scene._replace(categories=())]))
            if narrowed.features != scene.features:
                scene = narrowed._replace(words=scene.words, categories=scene.categories)
        was_attending, self._is_attending = self._is_attending, True
        try:
            strategy.observe(self, scene)
        finally:
            self._is_attending = was_attending

    def adjust_weights(self: Any, displays: Scenes, positions: Ints, weights: Floats) -> None:
        strategy.adjust_weights(self, displays, positions, weights)
        pairs, probabilities = (
            create_pairs(displays),
            _list_probabilities(self, displays.vocabulary),
        )
        for pair in np.flatnonzero(positions >= 0):
            own = weights[pairs.feature_offsets[pair] : pairs.feature_offsets[pair + 1]]
            attention_kernels.mix_weights(pairs, pair, probabilities, own)

    members = {"start": start, "observe_block": observe_block, "adjust_weights": adjust_weights}
    # A block strategy's `observe` is derived from its `observe_block`.
    return members if issubclass(strategy, BlockStrategy) else members | {"observe": observe}


def _narrow_scenes(learner: Any, scenes: Scenes) -> Scenes:
    if not scenes.details or scenes.details.cues is None:
        return scenes
    probabilities, features = _list_probabilities(learner, scenes.vocabulary), scenes.features
    seeds = np.zeros(len(scenes), np.uint64)
    if (probabilities % 1).any():
        # A stream of its own, and a seed for each cued scene, so that blocks do not matter.
        if "_attention_rng" not in vars(learner):
            learner._attention_rng = np.random.default_rng([learner.seed, MAX_CUES])
        cued = np.unique(features.owners[scenes.details.cues > 0])
        seeds[cued] = learner._attention_rng.bit_generator.random_raw(len(cued))
    is_seen = attention_kernels.select_features(create_pairs(scenes), probabilities, seeds)
    lengths = np.bincount(features.owners[is_seen], minlength=len(scenes))
    return scenes.with_features(Rows.from_lengths(lengths, features.values[is_seen]))
