"""`referent_accuracy`, and the learners that follow cues."""

import json

import numpy as np
import pytest

import agentlex
from agentlex import Scene, Scenes
from agentlex_social import CueIntegration, CueVote
from tests.counting import Counting

pytestmark = pytest.mark.filterwarnings("ignore::agentlex.errors.InputWarning")


def score_picks(records, directory, **cohort):
    (directory / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    keys = {
        "environment": {"kind": "corpus", "path": "in.jsonl"},
        "measure_every": 4,
        "cohort": [cohort],
    }
    results = agentlex.run(keys, out=directory / "out", jobs=1)
    picks = results.table("referent_picks")
    assert results.curves["value"].iloc[-1] == pytest.approx(picks["value"].mean())
    return dict(zip(picks["time"], picks["value"], strict=True))


RECORDS = [
    {"words": ["dog"], "scene": ["D", "P"], "referents": ["D"], "cues": {"gaze": ["D"]}},
    {"words": ["dog"], "scene": ["D"], "referents": []},
    {"words": ["dog"], "scene": [], "referents": ["D"]},
    {"words": ["dog"], "scene": ["D", "P"], "referents": ["D"], "cues": {"hand": ["P"]}},
    {"words": ["new"], "scene": ["D", "P", "C"], "referents": ["D", "C"], "parts": {"C": ["red"]}},
    {"words": ["cow"], "scene": ["P"], "referents": ["W"]},
]


def test_a_pick_precedes_learning_and_ties_share_the_credit(directory):
    assert score_picks(RECORDS, directory, strategy=Counting) == {1: 0.5, 4: 1, 5: 2 / 3, 6: 0}


def test_attention_in_a_scenario_steers_the_pick(directory):
    scores = score_picks(RECORDS, directory, strategy=Counting, attention={"gaze": 1, "hand": 1})
    assert scores == {1: 1, 4: 0, 5: 2 / 3, 6: 0}


def test_attention_to_a_cue_that_the_input_lacks_is_refused(directory):
    with pytest.raises(agentlex.InputError, match=r"attention\.gase: .*'gaze'"):
        score_picks(RECORDS, directory, strategy=Counting, attention={"gase": 1})


def test_votes_come_from_cues_the_last_pick_and_words():
    cues = {"gaze": ("A", "B"), "hand": ("B",), "other": ("C",)}
    block = Scenes.encode([Scene(("b",), tuple("ABC"), cues=cues)])
    learner = CueVote(block.vocabulary, cues=["gaze", "hand"], topic=0.25, lexicon=3)
    assert learner.weigh_referents(block).tolist() == [1, 2, 0]
    learner.observe_block(block)
    assert learner.meaning("b") == {"B": 1}
    assert learner.weigh_referents(block).tolist() == [1, 2 + 0.25 + 3 / 2, 0]


def simulate_speech(count, reliability):
    """Half of the utterances name their referent. Each cue marks it at its own rate."""
    rng, scenes = np.random.default_rng(0), []
    for _ in range(count):
        objects = [f"object{number}" for number in rng.permutation(8)[:3]]
        cues = {
            cue: (objects[0 if rng.random() < p else rng.integers(1, 3)],)
            for cue, p in reliability.items()
        }
        words = (f"filler{rng.integers(5)}", objects[0].upper())[: rng.integers(1, 3)]
        scenes.append(Scene(words, tuple(rng.permutation(objects).tolist()), cues=cues))
    return Scenes.encode(scenes)


def test_trust_follows_reliability_with_no_gold():
    block = simulate_speech(3000, {"good": 0.9, "fair": 0.6, "random": 1 / 3})
    learner = CueIntegration(block.vocabulary)
    learner.observe_block(block)
    trust = learner.get_trust()
    good, fair, random = (
        trust[f"cue.{cue}"] + trust[f"onset.{cue}"] for cue in ("good", "fair", "random")
    )
    # Each began at 2. Against each of two others, the true log odds are ln 18, ln 3 and 0.
    assert (good, fair, random) == pytest.approx(np.log([18, 3, 1]), abs=0.6)
    for name in block.vocabulary.features:
        meaning = learner.meaning(name.upper())
        assert max(meaning, key=meaning.get) == name


def test_a_known_name_outweighs_a_cue_and_a_pick_changes_no_memory():
    block = simulate_speech(400, {"gaze": 0.9})
    learner = CueIntegration(block.vocabulary)
    learner.observe_block(block)
    before = [array.copy() for array in learner.state]
    for word, expected in [("OBJECT1", 0), ("filler1", 1)]:
        scene = Scene((word,), ("object1", "object2"), cues={"gaze": ("object2",)})
        assert (
            learner.weigh_referents(Scenes.encode([scene], block.vocabulary)).argmax() == expected
        )
    np.testing.assert_equal(list(learner.state), before)
