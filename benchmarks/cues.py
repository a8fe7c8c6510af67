"""CPU time of learning alone, on one core, best of five. The input is 5,000 and 50,000 simulated
pairs with one distractor, in which each of three cues marks a fifth of the features at random.
Growth is the time on the larger input over that on the smaller."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import agentlex
from agentlex.kernels.attention import add_attention
from agentlex_cross_situational import CrossSituational
from agentlex_social import CueIntegration, CueVote
from benchmarks.harness import Row, measure_cpu_time
from benchmarks.scene_learners import create_scenes

TITLE = "Cues"
HEADER = ("Job", "5,000 pairs", "50,000 pairs", "Growth")
_CUES = ("gaze", "hands", "point")
_SIZES = (5000, 50_000)


def measure_rows() -> Iterator[Row]:
    flat, cued = _create_cued_scenes()
    attention = {"cue_attention": dict.fromkeys(_CUES, 0.5)}
    jobs: dict[str, tuple[Any, agentlex.Scenes, dict[str, Any]]] = {
        "`cross-situational`, no cues": (CrossSituational, flat, {}),
        "`cross-situational`, cues ignored": (CrossSituational, cued, {}),
        "`cross-situational`, attention 0.5": (add_attention(CrossSituational), cued, attention),
        "`cue-vote`": (CueVote, cued, {}),
        "`cue-integration`": (CueIntegration, cued, {}),
    }
    for job, (strategy, scenes, params) in jobs.items():
        usual, large = (
            measure_cpu_time(partial(_train_learner, strategy, scenes.between(0, size), params))
            for size in _SIZES
        )
        yield Row(job, f"{usual * 1e3:.1f} ms", f"{large * 1e3:.1f} ms", f"{large / usual:.1f}×")


def _create_cued_scenes() -> tuple[agentlex.Scenes, agentlex.Scenes]:
    flat = create_scenes({"kind": "speech", "distractors": 1}, _SIZES[-1])
    is_marked = np.random.default_rng(0).random((len(flat.features.values), len(_CUES))) < 0.2
    cued = agentlex.Scenes(flat.vocabulary.extend(cues=_CUES), flat.words, flat.features)
    return flat, cued.with_details(cues=is_marked @ 2 ** np.arange(len(_CUES)))


def _train_learner(strategy: Any, scenes: agentlex.Scenes, params: dict[str, Any]) -> None:
    strategy(scenes.vocabulary, **params).observe_block(scenes)
