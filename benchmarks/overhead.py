"""What the framework adds to the first strategy of the plugin guide, which is plain Python.

The bare loop calls the same class's `observe` on scenes that are already tuples of strings.
agentlex steps the Mesa model through 50 lessons, which includes generating or drawing the input,
except in the row where that is done beforehand for both. With a measure, the bare loop also asks
for each meaning and ranks it in plain Python at the same checkpoints; the last row compares
agentlex with a loop that scores nothing. The two sides alternate, and the ratio is the median over
the repeats of agentlex's CPU time over the bare loop's, so less is better.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import agentlex
from benchmarks.harness import MANCHESTER, Row, measure_cpu_time, run_model

TITLE = "Overhead on a plain Python strategy"
_GUIDE_PATH = Path(__file__).parents[1] / "docs" / "guides" / "plugins.md"
_SPEECH = {"kind": "speech", "limit": 5000}
_INPUTS = {
    "5,000 simulated pairs": _SPEECH,
    "5,000 simulated pairs, one distractor": _SPEECH | {"distractors": 1},
    "20,000 Manchester pairs, recorded scenes": MANCHESTER | {"limit": 20_000},
}


def measure_rows() -> Iterator[Row]:
    strategy = _load_guide_strategy()
    for label, environment in _INPUTS.items():
        yield _compare_loops(f"Learn from {label}", *_create_loops(strategy, environment, []))
    job = "Learn from 5,000 simulated pairs that are generated beforehand"
    yield _compare_loops(job, *_create_loops(strategy, _SPEECH, [], pregenerate=True))
    model, bare_loop = _create_loops(strategy, _SPEECH, ["average_precision"])
    job = "Learn from 5,000 simulated pairs, and score 50 checkpoints"
    yield _compare_loops(job, model, partial(bare_loop, score=True), "bare loop that scores", 3)
    yield _compare_loops(job, model, bare_loop, "bare loop that scores nothing", 5)


def _load_guide_strategy() -> Any:
    guide = _GUIDE_PATH.read_text(encoding="utf-8")
    (source,) = re.findall(r'```python title="counting.py"\n(.*?)```', guide, re.DOTALL)
    namespace: dict[str, Any] = {"__name__": __name__}
    exec(source, namespace)
    return namespace["Counting"]


def _create_loops(
    strategy: Any, environment: dict[str, Any], measures: list[str], pregenerate: bool = False
) -> tuple[Callable[[], None], Callable[..., None]]:
    """Return functions that run the model and the bare loop on the same input."""
    scenario = agentlex.load_scenario(
        {"environment": environment, "measures": measures, "cohort": [{"strategy": strategy}]}
    )
    lessons = list(scenario.create_input(scenario.cohorts[0], 0).lessons)
    if pregenerate:
        vars(scenario.cohorts[0].environment)["input"] = lambda *_: agentlex.Input(lessons)
    blocks = [list(lesson.block.scenes()) for lesson in lessons]
    vocabulary, lexicon = lessons[0].block.vocabulary, lessons[0].truth.lexicon
    assert lexicon
    gold = {
        word: set(vocabulary.features[lexicon.features.row(code)])
        for code, word in enumerate(vocabulary.words if measures else ())
    }

    def run_bare_loop(score: bool = False) -> None:
        learner = strategy()
        for block in blocks:
            for scene in block:
                learner.observe(scene)
            for word in learner.counts if score else ():
                _compute_average_precision(learner.meaning(word), gold[word])

    return partial(run_model, scenario), run_bare_loop


def _compute_average_precision(meaning: dict[str, float], gold: set[str]) -> float:
    hits = sorted((meaning[feature] for feature in gold if feature in meaning), reverse=True)
    retrieved = [weight for weight in meaning.values() if weight >= hits[-1]] if hits else []
    precisions = (sum(x >= w for x in hits) / sum(x >= w for x in retrieved) for w in hits)
    return sum(precisions) / len(gold)


def _compare_loops(
    job: str,
    model: Callable[[], None],
    baseline: Callable[[], None],
    baseline_name: str = "bare loop",
    repeats: int = 15,
) -> Row:
    model()
    times = [(measure_cpu_time(model, 1), measure_cpu_time(baseline, 1)) for _ in range(repeats)]
    model_ms, baseline_ms = (median(side) * 1e3 for side in zip(*times, strict=True))
    ratio = f"{median(seconds / baseline_seconds for seconds, baseline_seconds in times):.2f}×"
    return Row(job, f"{model_ms:,.0f} ms", f"{baseline_name}: {baseline_ms:,.0f} ms", ratio)
