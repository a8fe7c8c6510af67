"""Hidden and wrong tags."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentlex import InputError, Scene, Scenes, Strategy, WordLearningModel, load_scenario
from agentlex.core.bare_lemmas import BareLemmas, strip_tags
from agentlex_cross_situational import CategoryAugmented, CrossSituational

CORPUS = [
    (["the", "cry"], ["DET", "N"], ["definite", "sound"]),
    (["cry"], ["V"], ["weep"]),
    (["cry", "the", "cry"], ["V", "DET", "N"], ["weep", "definite", "sound"]),
    (["cry"], ["V"], ["weep"]),
]


class Recorder(Strategy):
    name = "recorder"

    def start(self):
        self.scenes = []

    def observe(self, scene):
        self.scenes.append(scene)

    def meaning(self, word):
        return {"cry": {"weep": 2.0, "sound": 1.0}, "the": {"definite": 1.0}}[word]


@pytest.fixture
def scenario(tmp_path):
    records = (dict(zip(("words", "categories", "scene"), each, strict=True)) for each in CORPUS)
    (tmp_path / "scenes.jsonl").write_text("\n".join(map(json.dumps, records)))
    (tmp_path / "lexicon.csv").write_text(
        "word,category,feature\nthe,DET,definite\ncry,N,sound\ncry,V,weep\n"
    )

    def load(strategy, **keys):
        environment = {"kind": "corpus", "path": "scenes.jsonl", "lexicon": "lexicon.csv"} | keys
        document = {
            "measure_every": 1,
            "measures": ["average_precision"],
            "environment": environment,
            "cohort": [{"strategy": strategy}],
        }
        return load_scenario(document, directory=tmp_path)

    return load


def run_learner(scenario):
    model = WordLearningModel(scenario)
    model.run_model()
    return next(iter(model.learners))


def generate_blocks(measure_every=2000, **keys):
    environment = {"kind": "speech", "limit": 2000, "noise": 0.2} | keys
    scenario = load_scenario(
        {
            "measure_every": measure_every,
            "environment": environment,
            "cohort": [{"strategy": "cross-situational"}],
        }
    )
    return [lesson.block for lesson in scenario.create_input(scenario.cohorts[0], 0).lessons]


def test_hidden_tags_never_reach_the_learner(scenario):
    listener = run_learner(scenario(Recorder, tags="hidden")).strategy.listener
    heard = [("the", "cry"), ("cry",), ("cry", "the"), ("cry",)]
    assert [scene.words for scene in listener.scenes] == heard
    assert not any(scene.categories for scene in listener.scenes)
    assert listener.vocabulary.words.tolist() == ["the", "cry"]
    assert not any(listener.vocabulary.tags)


def test_each_sense_is_scored_on_its_lemmas_meaning(scenario):
    learner = run_learner(scenario(Recorder, tags="hidden"))
    scores = dict(zip(learner.strategy.vocabulary.words, learner.measures[0].scores, strict=True))
    assert scores == {"the:DET": 1.0, "cry:N": 0.5, "cry:V": 1.0}


def test_a_sense_is_scored_again_when_only_its_homograph_is_heard(scenario):
    learner = run_learner(scenario("cross-situational", tags="hidden", limit=2))
    noun = learner.strategy.vocabulary.word_codes["cry:N"]
    # "sound" is one of two tied features after the first pair, and then "weep" overtakes both.
    assert learner.curve[0]["value"] == 0.5
    assert learner.measures[0].scores[noun] == pytest.approx(1 / 3)


def test_hidden_tags_are_another_input(scenario):
    given_, hidden = (
        run_learner(scenario("cross-situational", tags=t)) for t in ("given", "hidden")
    )
    assert given_.channel.checksum != hidden.channel.checksum


WORDS = [f"{lemma}:{tag}" for lemma in "abc" for tag in "NV"]


@given(
    st.lists(
        st.tuples(st.lists(st.sampled_from(WORDS), unique=True), st.sets(st.sampled_from("wxyz"))),
        min_size=1,
        max_size=8,
    ),
    st.lists(st.booleans(), min_size=6, max_size=6),
)
def test_tracing_bare_lemmas_matches_stopping_after_each_pair(pairs, watched):
    full_scene = Scene(tuple(WORDS), tuple("wxyz"), tuple("NV" * 3))
    vocabulary = Scenes.encode([full_scene]).vocabulary
    block = Scenes.encode([Scene(tuple(u), tuple(sorted(s))) for u, s in pairs], vocabulary)
    traces = []
    for trace in (BareLemmas.trace, Strategy.trace):
        learner = BareLemmas.wrap(CrossSituational(strip_tags(vocabulary)), vocabulary)
        indices, meanings = trace(learner, block, np.array(watched))
        rows, features, weights = meanings.listed()
        cells = zip(indices[rows], meanings.words[rows], features, strict=True)
        traces.append(dict(zip(cells, weights, strict=True)))
    assert traces[0] == pytest.approx(traces[1])


@pytest.mark.parametrize("probability", [0.3, 1.0])
def test_wrong_tags_change_the_cue_and_nothing_else(probability):
    (clean,), (wrong,) = generate_blocks(), generate_blocks(wrong_tags=probability)
    for rows in ("words", "features"):
        for clean_array, wrong_array in zip(
            getattr(clean, rows), getattr(wrong, rows), strict=True
        ):
            assert np.array_equal(clean_array, wrong_array)
    shares = np.bincount(clean.vocabulary.word_categories) / len(clean.vocabulary.words)
    expected = probability * (1 - shares[clean.categories]).mean()
    assert (clean.categories != wrong.categories).mean() == pytest.approx(expected, abs=0.02)


def test_wrong_tags_do_not_depend_on_checkpoints():
    (whole,), parts = generate_blocks(wrong_tags=0.5), generate_blocks(37, wrong_tags=0.5)
    assert np.array_equal(whole.categories, np.concatenate([part.categories for part in parts]))


def test_a_scene_by_name_keeps_its_word_and_its_wrong_cue():
    (block,) = generate_blocks(wrong_tags=0.5)
    again = Scenes.encode(block, block.vocabulary)
    assert np.array_equal(again.words.values, block.words.values)
    assert np.array_equal(again.categories, block.categories)


@pytest.mark.parametrize(
    ("strategy", "keys", "message"),
    [
        ("category-augmented", {"tags": "hidden"}, "hides the tags"),
        ("cross-situational", {"tags": "hidden", "wrong_tags": 0.1}, "wrong_tags.*Remove one"),
        ("cross-situational", {"skip": 4}, "skip.*0 utterances after those skipped"),
    ],
)
def test_settings_that_cannot_work_are_refused(scenario, strategy, keys, message):
    with pytest.raises(InputError, match=message):
        scenario(strategy, **keys)


def test_a_strategy_made_by_hand_refuses_untagged_words():
    vocabulary = Scenes.encode([Scene(("ball",), ("toy",))]).vocabulary
    with pytest.raises(InputError, match="needs each word's category"):
        CategoryAugmented(vocabulary)
