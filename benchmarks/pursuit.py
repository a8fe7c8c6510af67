"""CPU time of learning alone, in one block, with one distractor. The sizes alternate, and each time
is the best of nine. Growth is against the first 5,000 pairs, whose repeats find the processor's
caches warm, and against the mean of all ten windows of 5,000. `co-occurrence` is the control: it
does little but find the same cells of the table."""

from collections.abc import Iterator
from functools import partial

from agentlex_associative import CoOccurrence
from agentlex_hypothesis_testing import MemoryBoundPursuit, Pursuit
from benchmarks.harness import MANCHESTER_GOLD, Row, measure_cpu_time
from benchmarks.scene_learners import create_scenes, train_learners

TITLE = "Growth of Pursuit"
HEADER = ("Job", "5,000 pairs: first; mean", "50,000 pairs", "Growth: first; mean")
_USUAL, _LARGE = 5000, 50_000
_INPUTS = {"Manchester": MANCHESTER_GOLD, "simulated": {"kind": "speech", "distractors": 1}}


def measure_rows() -> Iterator[Row]:
    for label, environment in _INPUTS.items():
        scenes = create_scenes(environment, _LARGE)
        windows = [scenes.between(start, start + _USUAL) for start in range(0, _LARGE, _USUAL)]
        for strategy in Pursuit, MemoryBoundPursuit, CoOccurrence:
            jobs = [
                partial(train_learners, strategy, each) for each in (windows[:1], windows, [scenes])
            ]
            rounds = [[measure_cpu_time(job, 1) for job in jobs] for _ in range(9)]
            first, total, large = map(min, zip(*rounds, strict=True))
            mean = total / len(windows)
            yield Row(
                f"`{strategy.name}`, {label} speech",
                f"{first * 1e3:.1f} ms; {mean * 1e3:.1f} ms",
                f"{large * 1e3:.1f} ms",
                f"{large / first:.1f}×; {large / mean:.1f}×",
            )
