"""The training and test trials with their grammar, parsed once and then read from a cache."""

import hashlib
import inspect
import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct, msgpack

from agentlex.core.garbage_collection import disable_gc
from agentlex.core.parameters import ParameterError
from agentlex.environments.alfred.labels import build_episode
from agentlex.environments.alfred.plans import (
    RuleCounts,
    build_grammar,
    count_rules,
    select_complete_plans,
)
from agentlex.environments.alfred.trials import (
    FILE_NAME,
    MAX_TRIAL_BYTES,
    Trial,
    decode_trial,
    parse_trial,
)
from agentlex.episodes import Episode, Frame
from agentlex.errors import InputError
from agentlex.io.data_files import DataFiles, compute_file_checksum
from agentlex.io.disk_cache import compute_cached
from agentlex.io.text import decode_text, read_bytes

type Checksums = Mapping[str, str]
"""By the path of a file."""


class _Summary(Struct):
    """Trials are in MessagePack, since a learner samples few of them."""

    training: list[bytes]
    test: list[bytes]
    rule_counts: RuleCounts
    notes: list[str]


class Splits:
    """The `test` episodes, the `grammar` of all training plans, and the training episodes."""

    @disable_gc()
    def __init__(self, encoded_summary: bytes) -> None:
        summary = msgpack.decode(encoded_summary, type=_Summary)
        self._summary, self.notes = summary, summary.notes
        self.training_count = len(summary.training)
        self.grammar = build_grammar(summary.rule_counts)
        # One script an episode, or another writer's words for a step would precede the question.
        self.test = [
            build_episode(trial, (script,))
            for trial in map(decode_trial, summary.test)
            for script in trial.scripts
        ]
        self._episodes: dict[int, Episode] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (msgpack.encode(self._summary),)

    def get_trial(self, index: int) -> Trial:
        return decode_trial(self._summary.training[index])

    @disable_gc()
    def get_episodes(self, indices: Sequence[int]) -> list[Episode]:
        """Return these training episodes. Each is built when a learner first samples it."""
        for index in indices:
            if index not in self._episodes:
                trial = self.get_trial(index)
                self._episodes[index] = build_episode(trial, trial.scripts)
        return [self._episodes[index] for index in indices]


def load_splits(
    files: DataFiles, path: str, directory: Path, test: str, hold_out: int, encoding: str | None
) -> Splits:
    """Load the splits in `directory`, which is `path` or in it. `hold_out` replaces `test`."""
    checksums = files.find_all(path, FILE_NAME, MAX_TRIAL_BYTES)
    names = ["train"] if hold_out else ["train", test]
    splits = [_select_files(checksums, directory / name) for name in names]
    code = _summarize_splits, parse_trial, count_rules, decode_text, Frame
    key = (
        [list(split.values()) for split in splits],
        [compute_file_checksum(Path(inspect.getfile(each))) for each in code],
        (hold_out, encoding, np.__version__),
    )
    return Splits(
        compute_cached(msgpack.encode(key), lambda: _summarize_splits(splits, hold_out, encoding))
    )


def _select_files(checksums: Checksums, directory: Path) -> Checksums:
    """Return those under `directory`, in the order of their paths on any platform."""
    prefix = f"{directory}{os.sep}"
    paths = [path for path in checksums if path.startswith(prefix)]
    if not paths:
        raise InputError(f"{directory} has no {FILE_NAME}. Unpack ALFRED's files there.")
    paths.sort(key=lambda path: path.replace(os.sep, "/"))
    return {path: checksums[path] for path in paths}


@disable_gc()
def _summarize_splits(splits: Sequence[Checksums], hold_out: int, encoding: str | None) -> bytes:
    trials = [[_read_trial(*file, encoding) for file in split.items()] for split in splits]
    training, test = trials[0], trials[-1]
    if hold_out >= len(training):
        raise ParameterError("hold_out", f"there are only {len(training):,} episodes. Lower it.")
    if hold_out:
        # The same episodes whatever the scenario's seed, so that tuning never sees the others.
        order = np.random.default_rng(0).permutation(len(training))
        test = [training[i] for i in np.sort(order[:hold_out])]
        training = [training[i] for i in np.sort(order[hold_out:])]
    notes = [*_describe_skipped("training", training), *_describe_skipped("test", test)]
    complete = select_complete_plans(training)
    if incomplete_count := len(training) - len(complete):
        notes.append(
            f"{incomplete_count:,} of {len(training):,} training plans lack an argument, and add "
            "no rule to the grammar. Learners still observe them."
        )
    encoded = [*map(msgpack.encode, training)], [*map(msgpack.encode, test)]
    return msgpack.encode(_Summary(*encoded, count_rules(complete), notes))


def _read_trial(path: str, checksum: str, encoding: str | None) -> Trial:
    data = read_bytes(path, MAX_TRIAL_BYTES)
    if hashlib.sha256(data).hexdigest() != checksum:
        raise InputError(f"{path} changed while it was read. Run the command again.")
    return parse_trial(path, decode_text(path, data, encoding))


def _describe_skipped(split: str, trials: Sequence[Trial]) -> Iterator[str]:
    scripts = [script for trial in trials for script in trial.scripts]
    if count := sum(trial.skipped_script_count for trial in trials):
        yield (
            f"Skipped {count:,} of {count + len(scripts):,} {split} annotations, "
            "which do not have one instruction for each step."
        )
    sentences = list(chain.from_iterable(scripts))
    if count := sum(not any(map(str.isalnum, text)) for text in sentences):
        yield f"Skipped {count:,} of {len(sentences):,} {split} sentences, which have no word."
