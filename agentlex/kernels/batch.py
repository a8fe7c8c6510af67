"""Trains and tests many learners of one compiled strategy, with no Python call for each."""

import operator
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple, TypeIs

import numpy as np
from numpy.typing import NDArray

from agentlex.core.choice_kernels import apply_response_model, read_question, sum_object_weights
from agentlex.core.compilation import inlined, kernel
from agentlex.core.environment import Lesson
from agentlex.core.response_model import ResponseSettings
from agentlex.core.rows import Floats, Ids, Ints, Mask, Rows, compute_offsets, make_read_only
from agentlex.core.scenes import Scenes
from agentlex.core.strategy import Strategy
from agentlex.kernels.drivers import call_driver
from agentlex.kernels.intrinsics import span
from agentlex.kernels.native import call_kernel
from agentlex.kernels.pairs import Pairs, create_pairs, pairs_between
from agentlex.kernels.random import RandomState
from agentlex.kernels.strategy import KernelStrategy, compile_weigh, create_storage, get_layout_key
from agentlex.kernels.table import Table

Seeds = NDArray[np.uint64]


class _Schedule(NamedTuple):
    """A session's tests are `test_offsets[session]` onwards, and a test's trials likewise."""

    pair_offsets: Ints
    test_offsets: Ints
    test_times: Ints
    trial_offsets: Ints
    prompts: Ints
    asks_for_word: Mask
    rules: Ints
    is_correct: Mask
    option_offsets: Ints
    options: Ids
    displays: Pairs


class _Memory(NamedTuple):
    """One buffer holds all of a learner's arrays, so that one copy resets a state of any shape."""

    current: Seeds
    initial: Seeds


class _Responder(NamedTuple):
    """`weigh` is an address, or 0. `totals` is empty unless the response model needs it."""

    settings: ResponseSettings
    weigh: int
    word_count: int
    zeros: Floats
    totals: Floats


def can_run_in_batch(strategy: Strategy, asks_for_words: bool) -> TypeIs[KernelStrategy]:
    """Whether another learner is this unused one with another seed for its kernel's draws."""
    return (
        isinstance(strategy, KernelStrategy)
        and strategy.answers_compiled(asks_for_words)
        and strategy.has_stateless_prepare
        and not strategy.is_stochastic()
        and not strategy.row_length
        and not len(strategy.table.evidence)
        and all(isinstance(x, np.ndarray | int | float | None) for x in iter_leaves(strategy.state))
    )


class SessionBatch:
    """Sessions with one vocabulary, concatenated so that one compiled call runs them all."""

    def __init__(self, sessions: Sequence[Sequence[Lesson]]) -> None:
        lessons = [lesson for session in sessions for lesson in session]
        self._blocks = [lesson.block.scenes() for lesson in lessons]
        self._session_indices = np.arange(len(sessions)).repeat(list(map(len, sessions)))
        times = compute_offsets(list(map(len, self._blocks)))
        all_tests = (lesson.truth.tests for lesson in lessons)
        tests_by_lesson = {
            index: tests for index, tests in enumerate(all_tests) if tests and tests.trials
        }
        indices, tests = np.array(list(tests_by_lesson)), list(tests_by_lesson.values())
        options = Rows.concatenate([each.options for each in tests])
        self._schedule = _Schedule(
            times[compute_offsets(list(map(len, sessions)))],
            self._session_indices[indices].searchsorted(np.arange(len(sessions) + 1)),
            times[indices + 1],
            compute_offsets([len(each.prompts) for each in tests]),
            np.concatenate([each.prompts for each in tests]),
            np.concatenate([each.asks_for_word for each in tests]),
            np.concatenate([each.rules for each in tests]),
            np.concatenate([each.is_correct for each in tests]),
            *options,
            create_pairs(Scenes.concatenate([each.displays for each in tests])),
        )
        self.asks_for_words = bool(self._schedule.asks_for_word.any())
        self._bounds = self._schedule.trial_offsets[self._schedule.test_offsets].tolist()
        self._located: dict[tuple[int, ...], tuple[Pairs, Table] | None] = {}

    def compute_accuracy(
        self, untrained: KernelStrategy, sessions: list[int], seeds: Seeds
    ) -> list[Floats] | None:
        """Return each session's mean accuracy by trial, over a learner for each seed in its row.

        The result is None if the batch is too large, or if an accuracy is no probability.
        """
        located = self._locate(untrained)
        if located is None:
            return None
        (state, scale, floor), buffer = pack_arrays((untrained.state, *untrained.table[-2:]))
        pairs, table = located[0], located[1]._replace(scale=scale, floor=floor)
        memory, settings = _Memory(buffer, buffer.copy()), untrained.response_model.kernel_settings
        zeros = np.zeros(len(untrained.vocabulary.features))
        totals = zeros.copy() if settings.is_share_of_words else zeros[:0]
        weigh = compile_weigh(untrained, self._schedule.displays)
        responder = _Responder(settings, weigh, len(untrained.vocabulary.words), zeros, totals)
        arguments = pairs, table, state, untrained.params, np.zeros(1, np.uint64)
        accuracy = np.zeros(len(self._schedule.prompts))
        others = memory, responder, self._schedule, np.array(sessions), seeds, accuracy
        call_driver(_train_and_test, type(untrained).learn, arguments, *others)
        if not accuracy.max() <= 1 + 1e-9:
            return None
        return [accuracy[self._bounds[index] : self._bounds[index + 1]] for index in sessions]

    def _locate(self, untrained: KernelStrategy) -> tuple[Pairs, Table] | None:
        """Find every pair's cells in a table with rows for each session. None if too many."""
        prepared, key = list(map(untrained.prepare, self._blocks)), get_layout_key(untrained)
        is_reusable = all(map(operator.is_, prepared, self._blocks, strict=True))
        if is_reusable and key in self._located:
            return self._located[key]
        vocabulary, height = untrained.vocabulary, len(untrained.table.starts)
        joined = Scenes.concatenate(prepared)
        words, features, categories = joined.words, joined.features, joined.categories
        sessions = self._session_indices.repeat([len(each.words.values) for each in prepared])
        rows = Rows(words.offsets, (words.values + height * sessions).astype(np.uint32))
        tables = create_storage(untrained, len(self._bounds) - 1)
        pairs = next(
            tables.locate(Scenes(vocabulary, rows, features, categories, joined.details)), None
        )
        located = None
        if pairs and len(pairs.word_offsets) > words.size:
            located = pairs._replace(words=make_read_only(words.values, np.uint32)), tables.table
        if is_reusable:
            self._located[key] = located
        return located


def iter_leaves(state: Any) -> Iterator[Any]:
    if isinstance(state, tuple):
        for part in state:
            yield from iter_leaves(part)
    else:
        yield state


def pack_arrays(state: Any) -> tuple[Any, Seeds]:
    """Return a copy of `state` whose arrays are views of one buffer, and that buffer."""
    sizes = [-(-leaf.nbytes // 8) for leaf in iter_leaves(state) if isinstance(leaf, np.ndarray)]
    buffer, offsets = np.zeros(sum(sizes), np.uint64), accumulate(sizes, initial=0)

    def copy_part(part: Any) -> Any:
        if isinstance(part, tuple):
            return getattr(part, "_make", tuple)(map(copy_part, part))
        if not isinstance(part, np.ndarray):
            return part
        view: NDArray[Any] = np.ndarray(part.shape, part.dtype, buffer, 8 * next(offsets))
        view[...] = part
        return view

    return copy_part(state), buffer


@kernel
def _train_and_test(
    learn: int,
    pairs: Pairs,
    tables: Table,
    state: Any,
    params: Any,
    rng: RandomState,
    memory: _Memory,
    responder: _Responder,
    schedule: _Schedule,
    sessions: Ints,
    seeds: Seeds,
    accuracy: Floats,
) -> None:
    questions = schedule.prompts, schedule.asks_for_word, schedule.option_offsets, schedule.options
    answers = schedule.rules, schedule.option_offsets, schedule.is_correct
    weights, height = np.empty(len(schedule.options)), len(tables.scale)
    for session in sessions:
        first_row, stop_row = session * height, (session + 1) * height
        starts, lengths = tables.starts[first_row:stop_row], tables.lengths[first_row:stop_row]
        table = Table(tables.evidence, tables.features, starts, lengths, tables.scale, tables.floor)
        first_test, stop_test = schedule.test_offsets[session], schedule.test_offsets[session + 1]
        learner_count = 0
        for seed in seeds[session]:
            _reset_learner(table, memory)
            rng[0], time = seed, schedule.pair_offsets[session]
            for test in range(first_test, stop_test):
                block = pairs_between(pairs, time, schedule.test_times[test])
                call_kernel(learn, (block, table, state, params, rng))
                time = schedule.test_times[test]
                trials = schedule.trial_offsets[test], schedule.trial_offsets[test + 1]
                _read_weights(table, responder, questions, trials, weights)
                for trial in range(trials[0], trials[1] if responder.weigh else 0):
                    if not schedule.asks_for_word[trial]:
                        start, stop = (
                            schedule.option_offsets[trial],
                            schedule.option_offsets[trial + 1],
                        )
                        display = pairs_between(schedule.displays, trial, trial + 1)
                        own = span(weights, start, stop - start)
                        call_kernel(
                            responder.weigh, (display, np.int64(0), table, state, params, own)
                        )
                _add_accuracy(responder.settings, answers, trials, weights, accuracy)
            learner_count += 1
            if rng[0] == seed:
                # It drew no random number, so the other learners would all be the same.
                break
        for trial in range(schedule.trial_offsets[first_test], schedule.trial_offsets[stop_test]):
            accuracy[trial] /= learner_count


@kernel
def _read_weights(
    table: Table,
    responder: _Responder,
    questions: tuple[Ints, Mask, Ints, Ids],
    trials: tuple[int, int],
    weights: Floats,
) -> None:
    prompts, asks_for_word, offsets, options = questions
    zeros, totals = responder.zeros, responder.totals
    if len(totals):
        sum_object_weights(table, responder.word_count, totals)
    for trial in range(trials[0], trials[1]):
        start, count = offsets[trial], offsets[trial + 1] - offsets[trial]
        offered, own = span(options, start, count), span(weights, start, count)
        read_question(table, prompts[trial], asks_for_word[trial], offered, zeros, totals, own)


@kernel
def _add_accuracy(
    settings: ResponseSettings,
    answers: tuple[Ints, Ints, Mask],
    trials: tuple[int, int],
    weights: Floats,
    accuracy: Floats,
) -> None:
    rules, offsets, is_correct = answers
    for trial in range(trials[0], trials[1]):
        start, count = offsets[trial], offsets[trial + 1] - offsets[trial]
        own, is_target, total = span(weights, start, count), span(is_correct, start, count), 0.0
        apply_response_model(own, settings, rules[trial])
        for index in range(count):
            if is_target[index]:
                total += own[index]
        accuracy[trial] += total


@inlined
def _reset_learner(table: Table, memory: _Memory) -> None:
    for index in range(len(memory.current)):
        memory.current[index] = memory.initial[index]
    for word in range(len(table.starts)):
        start = np.uint64(table.starts[word])
        for cell in range(start, start + np.uint64(table.lengths[word])):
            table.evidence[cell] = 0.0
