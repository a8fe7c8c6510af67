"""`rescorla-wagner` against pyndl, from a file of named words and features to the final weights.

Both files hold the first 50,000 Manchester utterances with their gold scenes: CSV for agentlex, and
compressed events for pyndl. The time is CPU time with one job, best of three and of two, and
includes pyndl's worker processes. Every weight of the two must agree to 1e-12.
"""

import multiprocessing
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
lazy from pyndl import io, ndl

import agentlex
from agentlex_associative import RescorlaWagner
from benchmarks.harness import Row, create_scratch_directory
from benchmarks.scene_learners import load_baseline

TITLE = "Rescorla–Wagner from a file"
_PAIR_COUNT = 50_000
_RATE = 0.05


def measure_rows() -> Iterator[Row]:
    with create_scratch_directory() as directory:
        corpus_path, events_path = directory / "scenes.csv", directory / "events.tab.gz"
        _write_files(corpus_path, events_path)
        seconds, learner = _time_with_workers(partial(_train_agentlex, corpus_path), 3)
        # The workers of a fork server are not pyndl's children, so their time would be lost.
        with ProcessPoolExecutor(
            1, initializer=multiprocessing.set_start_method, initargs=("fork", True)
        ) as executor:
            train = partial(ndl.ndl, str(events_path), _RATE, (1.0, 1.0), n_jobs=1)
            pyndl_seconds, expected = executor.submit(_time_with_workers, train, 2).result()
    vocabulary, meanings = (
        learner.vocabulary,
        learner.meanings(np.arange(expected.shape[1])).compact(),
    )
    features = vocabulary.features[meanings.features[: expected.shape[0]]]
    expected = expected.loc[features.tolist(), vocabulary.words.tolist()].to_numpy().T
    np.testing.assert_allclose(meanings.evidence, expected.ravel(), rtol=0, atol=1e-12)
    yield Row(
        f"{_PAIR_COUNT:,} pairs, {len(vocabulary.words):,} words × {len(features):,} features",
        f"{seconds:.2f} s",
        f"pyndl: {pyndl_seconds:.1f} s",
        f"{pyndl_seconds / seconds:.1f}× as fast",
    )


def _write_files(corpus_path: Path, events_path: Path) -> None:
    script, utterances, lexicon = load_baseline()
    # Underscores separate names for pyndl, and spaces for agentlex, where a colon starts a tag.
    replacements = str.maketrans("_ :", "^+~")
    pairs = [
        [[name.translate(replacements) for name in names] for names in pair]
        for pair in script.gold_pairs(utterances, lexicon, _PAIR_COUNT, 0)
    ]
    rows = (f"{' '.join(words)},{' '.join(features)}\n" for words, features in pairs)
    corpus_path.write_text("utterance,scene\n" + "".join(rows))
    io.events_to_file(pairs, str(events_path))


def _train_agentlex(path: Path) -> RescorlaWagner:
    cohort = {"strategy": RescorlaWagner.name, "learners": 1, "params": {"rate": _RATE}}
    environment = {"kind": "corpus", "path": path, "limit": _PAIR_COUNT}
    keys = {"environment": environment, "measures": [], "measure_every": _PAIR_COUNT}
    model = agentlex.WordLearningModel(agentlex.load_scenario({**keys, "cohort": [cohort]}))
    model.run_model()
    (agent,) = model.learners
    model.close()
    assert isinstance(agent.strategy, RescorlaWagner)
    return agent.strategy


def _time_with_workers[T](function: Callable[[], T], repeats: int) -> tuple[float, T]:
    """Return the minimum CPU seconds of `repeats` calls, with child processes, and one result."""
    times = []
    for _ in range(repeats):
        start = time.process_time() + sum(os.times()[2:4])
        result = function()
        times.append(time.process_time() + sum(os.times()[2:4]) - start)
    return min(times), result
