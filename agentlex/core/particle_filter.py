"""The probability of each of a person's responses, for a strategy with any Python methods."""

import random
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from agentlex.core.choice_kernels import PROPORTIONAL, convert_to_probabilities
from agentlex.core.disguise import DisguisedNames
from agentlex.core.particle_steps import (
    mix_probabilities,
    record_guess,
    resample_particles,
    reweight_particles,
)
from agentlex.core.responses import NO_RESPONSE, Questions, ResponseSession
from agentlex.core.rows import Floats, Ints, Rows
from agentlex.core.scenes import Scene, Scenes
from agentlex.core.shared_state import uses_global_randomness
from agentlex.core.strategy import Strategy, compute_evidence
from agentlex.core.vocabulary import Vocabulary
from agentlex.errors import NonFiniteError


class Prediction(NamedTuple):
    """The probability of every option, given the earlier responses. It is exact unless random."""

    probabilities: Floats
    is_random: bool


@dataclass(frozen=True, eq=False)
class SessionGroup:
    """Sessions that one filter serves. A compiled filter keeps what it prepares for them."""

    sessions: Sequence[ResponseSession]


class _Trials(NamedTuple):
    """A session with the names that a strategy sees. A fit reads it hundreds of times."""

    displays: Scenes
    decoded_displays: list[Scene]
    decoded_training: list[Scene]


_trials: WeakKeyDictionary[ResponseSession, dict[Vocabulary, _Trials]] = WeakKeyDictionary()


class ParticleFilter:
    """Each particle is a copy of the strategy. A deterministic one needs only one."""

    default_particle_count = 100

    def __init__(self, untrained: Strategy) -> None:
        adapter = untrained if isinstance(untrained, DisguisedNames) else None
        listener = adapter.listener if adapter else untrained
        self._is_by_name = all(
            getattr(type(listener), name) is getattr(Strategy, name)
            for name in ("option_weights", "meanings", "observe_block", "adjust_weights")
        )
        # By name, a session is disguised once, and the particles need no adapter.
        self._untrained = listener if self._is_by_name else untrained
        self._adapter = adapter if self._is_by_name else None

    def predict(self, session: ResponseSession, particle_count: int, seed: int) -> Prediction:
        predicted = np.zeros(session.questions.option_offsets[-1])
        is_random = self._run(session, session.questions, 1, seed, particle_count > 1, predicted)
        if is_random and particle_count > 1:
            self._run(session, session.questions, particle_count, seed, False, predicted)
        return Prediction(predicted, is_random)

    def compute_log_likelihoods(
        self, group: SessionGroup, particle_count: int, seeds: Ints
    ) -> Floats:
        """Return that of each session."""
        pairs = zip(group.sessions, seeds.tolist(), strict=True)
        return np.array(
            [
                each.compute_log_likelihood(self.predict(each, particle_count, seed).probabilities)
                for each, seed in pairs
            ]
        )

    def simulate(self, session: ResponseSession, seeds: Sequence[int]) -> Ints:
        """Return a row for each seed, with a simulated person's response to every question."""
        responses = np.empty((len(seeds), len(session.is_answered)), np.int64)
        for row, seed in zip(responses, seeds, strict=True):
            predicted = np.zeros(session.questions.option_offsets[-1])
            self._run(session, session.questions._replace(responses=row), 1, seed, False, predicted)
            self.validate_probabilities(predicted)
        return responses

    def validate_probabilities(self, probabilities: Floats) -> None:
        if np.isnan(probabilities).any():
            raise NonFiniteError(f"{self._untrained.name} has a weight that is not finite.")

    def _get_trials(self, session: ResponseSession) -> _Trials:
        cache, vocabulary = _trials.setdefault(session, {}), self._untrained.vocabulary
        if vocabulary not in cache:
            blocks = [session.displays, session.training]
            if self._adapter:
                blocks = list(map(self._adapter.disguise_block, blocks))
            cache[vocabulary] = _Trials(blocks[0], *map(list, blocks))
        return cache[vocabulary]

    def _run(
        self,
        session: ResponseSession,
        questions: Questions,
        count: int,
        seed: int,
        stops_if_random: bool,
        predicted: Floats,
    ) -> bool:
        """Fill in `predicted`. It draws the responses if `questions` are not the session's own."""
        rng, simulates = np.random.default_rng(seed), questions is not session.questions
        particles = [self._untrained.create_untrained(_draw_seed(rng)) for _ in range(count)]
        weights, (sources, targets) = np.full(count, 1 / count), np.empty((2, count), np.int64)
        listener = getattr(self._untrained, "listener", self._untrained)
        plugin: type = type(listener)
        displays, scenes, training = self._get_trials(session)
        is_random, is_by_name = uses_global_randomness(plugin), self._is_by_name
        guesses = np.full(len(displays.guesses), NO_RESPONSE, np.int32)
        starts, offsets = questions.offsets.tolist(), questions.option_offsets.tolist()
        first_tokens, learned = displays.words.offsets.tolist(), iter(training)
        prompts, asks_for_word = questions.prompts.tolist(), questions.asks_for_word.tolist()
        is_asked, is_training = (
            (session.is_answered | simulates).tolist(),
            questions.is_training.tolist(),
        )
        # If no later step needs a question's probabilities, one call converts all of them.
        defers_conversion = count == 1 and not simulates
        rules = np.full(count, PROPORTIONAL)
        settings = self._untrained.response_model.kernel_settings

        def get_display(trial: int) -> Scenes:
            own_guesses = guesses[first_tokens[trial] : first_tokens[trial + 1]].copy()
            return displays.between(trial, trial + 1).with_details(guesses=own_guesses)

        def update_prediction(question: int, probabilities: Floats) -> None:
            mixture = predicted[offsets[question] : offsets[question + 1]]
            rows = np.arange(0, len(probabilities) + 1, len(mixture))
            convert_to_probabilities(probabilities, rows, settings, rules)
            mix_probabilities(probabilities, weights, mixture)
            if simulates:
                drawn = mixture[:-1].cumsum().searchsorted(rng.random(), "right")
                questions.responses[question] = drawn
            if count > 1:
                response = questions.responses[question]
                reweight_particles(probabilities, len(mixture), response, weights)

        for trial, scene in enumerate(scenes):
            for question in range(starts[trial], starts[trial + 1]):
                if not is_asked[question]:
                    continue
                if is_by_name and not asks_for_word[question]:
                    evidence = _weigh_by_name(
                        particles, scene, prompts[question], settings.is_share_of_words
                    )
                else:
                    evidence = _weigh_by_code(
                        particles, get_display(trial), prompts[question], asks_for_word[question]
                    )
                if defers_conversion:
                    predicted[offsets[question] : offsets[question + 1]] = evidence
                else:
                    update_prediction(question, np.maximum(evidence, 0.0))
                if simulates or not is_by_name:
                    record_guess(questions, question, first_tokens[trial], guesses)
            if is_training[trial]:
                for copy in range(
                    count > 1 and resample_particles(weights, rng.random(), sources, targets)
                ):
                    particles[targets[copy]] = _copy_strategy(particles[sources[copy]], rng)
                if is_by_name and not simulates:
                    observed = next(learned)
                    for particle in particles:
                        particle.observe(observed)
                else:
                    block = get_display(trial)
                    for particle in particles:
                        particle.observe_block(block)
            is_random = is_random or particles[0].is_stochastic()
            if is_random and stops_if_random:
                break
        if defers_conversion:
            np.maximum(predicted, 0.0, out=predicted)
            rules = np.full(len(is_asked), PROPORTIONAL)
            convert_to_probabilities(predicted, questions.option_offsets, settings, rules)
        return is_random


def _weigh_by_name(
    particles: Sequence[Strategy], scene: Scene, position: int, is_share_of_words: bool
) -> list[float] | Floats:
    """The default `compute_evidence`, without coding a whole meaning to read a few weights."""
    words: tuple[str, ...] = (scene.words[position],)
    if is_share_of_words:
        words += tuple(particles[0].vocabulary.words)
    weights = [
        meaning.get(name, 0.0)
        for particle in particles
        for meaning in map(particle.meaning, words)
        for name in scene.features
    ]
    if not is_share_of_words:
        return weights
    table = np.maximum(weights, 0.0).reshape(len(particles), len(words), -1)
    totals = table[:, 1:].sum(axis=1)
    with np.errstate(invalid="ignore"):
        return np.ravel(table[:, 0] / np.where(totals, totals, np.inf))


def _weigh_by_code(
    particles: Sequence[Strategy], display: Scenes, prompt: int, asks_for_word: bool
) -> Floats:
    rows: tuple[Rows, Rows] = display.words, display.features
    given, options = rows[::-1] if asks_for_word else rows
    question = np.array([given.values[prompt]], np.int64), np.array([asks_for_word]), options
    weights = [compute_evidence(particle, *question) for particle in particles]
    if not asks_for_word:
        for particle, own in zip(particles, weights, strict=True):
            particle.adjust_weights(display, np.array([prompt]), own)
    return np.concatenate(weights)


def _draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(1 << 63))


def _copy_strategy(strategy: Strategy, rng: np.random.Generator) -> Strategy:
    """Copy its memory, and give the copy random numbers of its own."""
    memo: dict[int, Any] = {
        id(each): each for each in (strategy.vocabulary, strategy.response_model)
    }
    copied = deepcopy(strategy, memo)
    for value in list(memo.values()):
        if isinstance(value, Strategy):
            value._reseed(_draw_seed(rng))
        elif isinstance(value, np.random.Generator):
            value.bit_generator.state = type(value.bit_generator)(_draw_seed(rng)).state
        elif isinstance(value, random.Random | np.random.RandomState):
            value.seed(_draw_seed(rng) >> 31)
    return copied
