"""Random streams. Each depends on the seed, the learner's number and names alone, so workers,
order and further cohorts or learners never change a learner's results."""

import hashlib
import json


def _derive_seed(*key: int | str) -> int:
    # 63 bits fit every table's integer column.
    return int.from_bytes(hashlib.sha256(json.dumps(key).encode()).digest()[:8]) >> 1


def derive_input_seed(seed: int, learner: int) -> int:
    """The same in every cohort, which is what pairs their learners."""
    return _derive_seed("input", seed, learner)


def derive_strategy_seed(seed: int, cohort: str, learner: int, session: int = 0) -> int:
    return _derive_seed("strategy", seed, cohort, learner, session)


def derive_parameter_seed(seed: int, cohort: str, learner: int, parameter: str) -> int:
    return _derive_seed("parameter", seed, cohort, learner, parameter)
