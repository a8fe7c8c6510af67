"""The checks that every kind of plugin gets."""

import pickle
import random
import re
from itertools import zip_longest

import numpy as np

from agentlex.checks.findings import ContractViolation, SkipCheck, define_check
from agentlex.checks.subjects import (
    Snapshot,
    Subject,
    assert_same,
    describe_difference,
    merge_snapshots,
)
from agentlex.core.shared_state import SharedStateGuard
from agentlex.errors import NonFiniteError

INPUT_FIX = "Cohorts share their input. Work on a copy, such as list(scene.words) or array.copy()."
_WRITE_REFUSED = re.compile(
    r"read-?only|can't set attribute|cannot assign to field|'tuple' object does(n't| not) support"
    r"|'tuple' object has no attribute '(append|extend|insert|remove|pop|sort|reverse|clear)'"
)


def is_refused_write(error: Exception) -> bool:
    """Whether an error is what writing to the input gives, which is made of constants."""
    # Numba's messages list their arguments' types, read-only arrays among them.
    compiling = type(error).__module__.startswith("numba")
    return bool(_WRITE_REFUSED.search(str(error))) and (not compiling or "setitem" in str(error))


@define_check("its name is free", "Give the class another name, or remove the other plugin.")
def check_name(subject: Subject) -> None:
    if subject.clash:
        raise ContractViolation(subject.clash.removesuffix(" Rename or remove one."))


@define_check("it runs", "Correct the error above. `agentlex new` writes a plugin that works.")
def check_runs(subject: Subject) -> None:
    subject.guard = SharedStateGuard([subject.plugin])
    try:
        subject.first_outcome  # noqa: B018
    except NonFiniteError:
        raise SkipCheck from None


def require_finite_outcome(subject: Subject) -> None:
    """Raise the `NonFiniteError` that `check_runs` passes over. Other errors are that check's."""
    try:
        subject.first_outcome  # noqa: B018
    except NonFiniteError:
        raise
    except Exception:
        raise SkipCheck from None


@define_check(
    "no global random state",
    "Draw from your own generator: self.rng in a strategy, or the rng that you are passed.",
    check_runs,
)
def check_global_random_state(subject: Subject) -> None:
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        # Moved on first, or a plugin that seeds them would leave them as its last run did.
        random.random(), np.random.random()  # noqa: NPY002
        before = _get_global_random_states()
        subject.compute_outcome()
        after = _get_global_random_states()
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002
    if used := [module for module in before if before[module] != after[module]]:
        raise ContractViolation(
            f"It seeds or draws from {' and '.join(used)}, which all learners share."
        )


def _get_global_random_states() -> dict[str, bytes]:
    states = {"random": random.getstate(), "np.random": np.random.get_state()}  # noqa: NPY002
    return {module: pickle.dumps(state) for module, state in states.items()}


@define_check(
    "no state shared between learners",
    "Keep what changes out of the class and the module. A strategy or a measure makes its memory "
    "in start(), and an environment in input().",
    check_runs,
)
def check_shared_state(subject: Subject) -> None:
    if describe_difference(subject.first_outcome, subject.compute_outcome()):
        assert subject.guard
        if labels := [slot[0] for slot, _ in subject.guard.find_changes()]:
            raise ContractViolation(
                f"All learners share {' and '.join(labels)}, and one changed it."
            )
        raise SkipCheck
    empty: Snapshot = {}
    steps = zip_longest(subject.iter_snapshots(0), subject.iter_snapshots(1), fillvalue=empty)
    interleaved = merge_snapshots(snapshot for snapshot, _ in steps)
    assert_same(subject.first_outcome, interleaved, "Taking turns with another learner")


@define_check(
    "same seed, same result",
    "Draw only from self.rng in a strategy, with uniform(rng) or choose(rng, n) in a kernel, and "
    "from rng in an environment. Use no clock, and no memory that outlives a learner.",
    check_runs,
)
def check_determinism(subject: Subject) -> None:
    assert_same(subject.first_outcome, subject.compute_outcome(), "The second time")


@define_check(
    "it can be sent to a worker",
    "Keep open files, locks and generators out of the class and the globals that it uses.",
    check_determinism,
)
def check_worker(subject: Subject) -> None:
    assert subject.run_in_worker
    if found := describe_difference(subject.first_outcome, subject.run_in_worker(subject)):
        raise ContractViolation(
            f"In another process, {found}",
            "The order of a set of strings, and hash(), differ between processes. "
            "Use sorted(...), a list or a dict.",
        )


COMMON_CHECKS = (
    check_name,
    check_runs,
    check_global_random_state,
    check_shared_state,
    check_determinism,
)
