"""Accuracy at an experiment's tests."""

from collections.abc import Mapping, Sequence

import numpy as np

from agentlex.core.choices import ChoiceTests
from agentlex.core.measure import Checkpoint, Columns, Measure
from agentlex.core.rows import Floats
from agentlex.errors import InputError


class Accuracy(Measure):
    """The chance of choosing the right object, averaged over every test item of the experiment."""

    name = "accuracy"
    value_range = (0, 1)
    strategy_methods = ("option_weights",)
    item_table = "items"
    item_keys = ("condition", "word")
    item_column = "predicted"

    # These outlast `start`, which is called again for each condition.
    answers: tuple[Floats, ...] = ()
    _tests: tuple[tuple[int, ChoiceTests], ...] = ()

    def start(self, learner: Checkpoint) -> None:
        if learner.truth.tests is None:
            raise InputError(
                "it needs test trials, which the experiment environment has. In your own, give "
                "the first lesson's truth `tests`, even if they have no trials."
            )
        self._start_time = learner.time

    def value(self, learner: Checkpoint) -> float | None:
        tests = learner.truth.tests
        if tests and tests.trials:
            self._tests += ((learner.time - self._start_time, tests),)
            self.answers += (tests.compute_accuracy(learner.strategy),)
            if not tests.condition:
                return float(self.answers[-1].mean())
        if learner.is_last and self._tests and self._tests[-1][1].condition:
            return float(np.concatenate(self.answers).mean())
        return None

    def build_tables(self, learner: Checkpoint) -> Mapping[str, Columns]:
        if not self.answers:
            return {}
        return {"items": build_item_columns(self._tests, np.concatenate(self.answers))}


def build_item_columns(tests: Sequence[tuple[int, ChoiceTests]], predicted: Floats) -> Columns:
    """`tests` has each test with the number of training trials before it."""
    trials = [trial for _, each in tests for trial in each.trials]
    _, _, _, human, participants, asks_for_word = zip(*trials, strict=True)
    factors = {
        name: [x for _, each in tests for x in each.factors.get(name, [None] * len(each.trials))]
        for name in dict.fromkeys(name for _, each in tests for name in each.factors)
    }
    return {
        "condition": [each.condition for _, each in tests for _ in each.trials],
        "word": [" ".join(trial.words) for trial in trials],
        "predicted": predicted,
        "human": np.array(human, float),
        "participants": np.array(participants, float),
        "object": [" ".join(trial.objects) for trial in trials],
        "choices": np.concatenate([each.options.lengths for _, each in tests]),
        "after": np.array([time for time, each in tests for _ in each.trials]),
        "item": np.arange(len(trials)),
        **factors,
    } | ({"ask": np.where(asks_for_word, "word", "object")} if any(asks_for_word) else {})
