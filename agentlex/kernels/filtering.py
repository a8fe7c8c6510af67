"""Prepares a compiled strategy and people's sessions for the compiled particle filter."""

import operator
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numba import typeof, types

from agentlex.core.disguise import remove_disguise
from agentlex.core.particle_filter import ParticleFilter, Prediction, SessionGroup
from agentlex.core.responses import NO_RESPONSE, Questions, ResponseSession
from agentlex.core.rows import Floats, Ints, compute_offsets
from agentlex.core.scenes import Scenes
from agentlex.core.strategy import Strategy
from agentlex.errors import InputError
from agentlex.kernels import particles
from agentlex.kernels.batch import iter_leaves, pack_arrays
from agentlex.kernels.drivers import get_type_key
from agentlex.kernels.inlining import register_kernel
from agentlex.kernels.limits import check_array_size
from agentlex.kernels.native import compile_to_address, describe_layout
from agentlex.kernels.pairs import Pairs, create_pairs
from agentlex.kernels.strategy import KernelStrategy, create_storage, get_layout_key
from agentlex.kernels.table import Table


class _Located:
    """A session's arrays, and their `layout`, through which compiled code finds them."""

    def __init__(
        self, training: Pairs, displays: Pairs, shared: Table, questions: Questions
    ) -> None:
        self.training, self.displays = training, displays
        self.shared, self.questions = shared, questions
        self.arrays = training[:-1], displays[:-1], shared, questions
        self.layout = np.array(list(describe_layout(self.arrays, 0)))


class _Batch(NamedTuple):
    located: Sequence[_Located]
    layouts: Ints
    option_offsets: Ints
    max_cell_count: int

    @classmethod
    def build(cls, located: Sequence[_Located]) -> _Batch:
        layouts = np.array([each.layout.ctypes.data for each in located])
        offsets = compute_offsets([each.questions.option_offsets[-1] for each in located])
        return cls(located, layouts, offsets, max(len(each.shared.evidence) for each in located))


# By session or group of sessions, and then by the kind of table.
_batches: WeakKeyDictionary[object, dict[Hashable, _Batch | None]] = WeakKeyDictionary()
_addresses: dict[Hashable, tuple[int, ...]] = {}
# New memory costs more in page faults than a short session does, so it is reused.
_buffers: list[Any] = []


def create_filter(strategy: Strategy) -> ParticleFilter:
    """Return the compiled filter if it would bypass nothing that the strategy overrides."""
    untrained = remove_disguise(strategy)
    if (
        isinstance(untrained, KernelStrategy)
        and untrained.answers_compiled(asks_for_words=False)
        and all(
            each is None or isinstance(each, np.ndarray) for each in iter_leaves(untrained.state)
        )
        and untrained.has_stateless_prepare
        and not untrained.is_stochastic()
        and not untrained.table.evidence.any()
    ):
        return CompiledFilter(untrained)
    return ParticleFilter(strategy)


class CompiledFilter(ParticleFilter):
    """It also serves another vocabulary's sessions, if their filter has the same `fingerprint`."""

    default_particle_count = 1000

    _untrained: KernelStrategy

    def __init__(self, untrained: KernelStrategy) -> None:
        super().__init__(untrained)
        arrays = untrained.table.scale, untrained.table.floor, untrained.state
        (_, _, self._state), self._initial = pack_arrays(arrays)
        self._layout = np.array([*describe_layout(self._state, self._initial.ctypes.data), 0])
        self._params = np.array([untrained.params])
        self._learner: particles.Learner | None = None
        answers_with_words = untrained.answers_compiled(asks_for_words=True)
        self._kind = answers_with_words, *get_layout_key(untrained)
        self._prepares = type(untrained).prepare is not KernelStrategy.prepare

    @property
    def fingerprint(self) -> Hashable:
        vocabulary, buffers = self._untrained.vocabulary, (self._initial, self._layout)
        sizes = len(vocabulary.words), len(vocabulary.features), self._kind
        # Field by field, as the padding between them is not initialised.
        fields = (self._params[name] for name in self._params.dtype.names or ())
        return *sizes, *(each.tobytes() for each in (*fields, *buffers))

    def predict(self, session: ResponseSession, particle_count: int, seed: int) -> Prediction:
        if not (batch := self._get_batch(session, [session])):
            return super().predict(session, particle_count, seed)
        return Prediction(*self._run_batch(batch, particle_count, np.array([seed]))[:2])

    def compute_log_likelihoods(
        self, group: SessionGroup, particle_count: int, seeds: Ints
    ) -> Floats:
        if not (batch := self._get_batch(group, group.sessions)):
            return super().compute_log_likelihoods(group, particle_count, seeds)
        return self._run_batch(batch, particle_count, seeds)[2]

    def simulate(self, session: ResponseSession, seeds: Sequence[int]) -> Ints:
        batch = self._get_batch(session, [session])
        # The guesses of prepared scenes may not line up with the questions.
        if not batch or self._untrained.prepare(session.training) is not session.training:
            return super().simulate(session, seeds)
        (own,), responses = (
            batch.located,
            np.empty((len(seeds), len(session.is_answered)), np.int64),
        )
        training = own.training._replace(guesses=own.training.guesses.copy())
        questions = own.questions._replace(responses=own.questions.responses.copy())
        batch = _Batch.build([_Located(training, own.displays, own.shared, questions)])
        for row, seed in zip(responses, seeds, strict=True):
            training.guesses[:] = NO_RESPONSE
            self.validate_probabilities(self._run_batch(batch, 0, np.array([seed]))[0])
            row[:] = questions.responses
        return responses

    def _run_batch(self, batch: _Batch, count: int, seeds: Ints) -> tuple[Floats, bool, Floats]:
        """A `count` of 0 particles simulates one person."""
        learner = self._learner = self._learner or self._compile(batch.located[0])
        size = learner.initial_size + batch.max_cell_count
        size += (len(self._untrained.table.starts) + batch.max_cell_count) * learner.has_fixed_rows
        buffer = _buffers.pop() if _buffers else self._initial[:0]
        if len(buffer) < size * max(count, 1):
            check_array_size("the particle filter", particles=count, cells=size)
            buffer = np.empty(size * max(count, 1), np.uint64)
        predicted, totals = np.zeros(batch.option_offsets[-1]), np.zeros(len(seeds))
        settings = self._untrained.response_model.kernel_settings
        is_random = particles.filter_sessions(
            learner,
            buffer,
            count,
            settings,
            batch.layouts,
            seeds,
            batch.option_offsets,
            predicted,
            totals,
        )
        _buffers.append(buffer)
        return predicted, is_random, totals

    def _get_batch(self, owner: object, sessions: Sequence[ResponseSession]) -> _Batch | None:
        """Return None if compiled code cannot take all of these sessions."""
        by_kind = _batches.setdefault(owner, {})
        if self._prepares:
            scenes = [self._untrained.prepare(each.training) for each in sessions]
            if any(map(operator.is_not, scenes, (each.training for each in sessions), strict=True)):
                return _join(list(map(self._locate, sessions, scenes, strict=True)))
        if self._kind not in by_kind:
            if isinstance(owner, ResponseSession):
                by_kind[self._kind] = _join([self._locate(owner, owner.training)])
            else:
                parts = (self._get_batch(each, [each]) for each in sessions)
                by_kind[self._kind] = _join([each and each.located[0] for each in parts])
        return by_kind[self._kind]

    def _locate(self, session: ResponseSession, training: Scenes) -> _Located | None:
        """Find the table's cells for the session's training trials."""
        storage, questions = create_storage(self._untrained), session.questions
        pairs = next(storage.locate(training), None)
        is_answerable = self._kind[0] or not questions.asks_for_word.any()
        if not (pairs and len(pairs.word_offsets) > len(training) and is_answerable):
            return None
        table = storage.table
        cell_count = int((table.starts + table.lengths).max(initial=0))
        shared = table._replace(
            evidence=np.zeros(cell_count), features=table.features[:cell_count].copy()
        )
        return _Located(pairs, create_pairs(session.displays), shared, questions)

    def _compile(self, located: _Located) -> particles.Learner:
        untrained, cls = self._untrained, type(self._untrained)
        key = cls.learn, cls.weigh, get_type_key(self._state), untrained.params.dtype
        if key not in _addresses:
            _addresses[key] = _compile_kernels(untrained, located, self._state)
        vocabulary = untrained.vocabulary
        return particles.Learner._make(
            [
                *_addresses[key],
                *(each.ctypes.data for each in (self._params, self._layout, self._initial)),
                *map(len, (self._initial, vocabulary.words, vocabulary.features)),
                int(bool(untrained.row_length)),
            ]
        )


def _join(located: Sequence[Any]) -> _Batch | None:
    return _Batch.build(located) if all(located) else None


def _compile_kernels(untrained: KernelStrategy, located: _Located, state: Any) -> tuple[int, ...]:
    """Return the addresses with which a `Learner` starts."""
    pairs, table, state_type, params = map(
        typeof, (located.training, located.shared, state, untrained.params)
    )
    rng, floats, integer = typeof(np.zeros(1, np.uint64)), typeof(np.zeros(0)), types.int64
    learner, particle_set = (
        typeof(each._make([0] * len(each._fields)))
        for each in (particles.Learner, particles.Particles)
    )
    settings = typeof(untrained.response_model.kernel_settings)
    signature = types.CPointer(typeof(located.arrays)), learner, integer, integer, settings
    run_filter, _ = compile_to_address(
        particles.run_filter, (*signature, integer, integer, floats, floats)
    )
    cls, addresses = type(untrained), [run_filter]
    loops = (
        (
            cls.learn,
            (pairs, table, state_type, params, rng),
            particles.learn_all,
            (pairs, table, rng),
        ),
        (
            cls.weigh,
            (pairs, integer, table, state_type, params, floats),
            particles.weigh_all,
            (pairs, integer, table, floats),
        ),
    )
    for function, own_types, loop, loop_types in loops[: 1 + (cls.weigh is not None)]:
        key, return_type = register_kernel(function, own_types)
        if return_type != types.none:
            raise InputError(f"{untrained.name}'s {function.__name__} must return None.")
        loop_signature = types.CPointer(state_type), key, integer, particle_set, *loop_types
        addresses.append(compile_to_address(loop, loop_signature)[0])
    return (*addresses, 0)[:3]
