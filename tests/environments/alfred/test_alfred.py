import json
import os
import pickle
from unittest.mock import patch

import numpy as np
import pytest

import agentlex
from agentlex import DataFiles, InputError
from agentlex.environments.alfred import Alfred
from agentlex.environments.alfred import splits as splits_module
from agentlex.environments.alfred.labels import build_episode, label_utterance
from agentlex.environments.alfred.trials import parse_trial
from agentlex.episodes import Frame, Parser
from agentlex.io import disk_cache


def build_trial(object_name, location="Shelf", closing=True):
    """A file in ALFRED's form, written for these tests."""
    name, sink = object_name.lower(), "Sink|1|2|3|SinkBasin"
    held = {"objectId": f"{object_name}|0|0|0"}
    steps = [
        ("GotoLocation", [location.lower()], [{"action": "LookDown"}, {"action": "MoveAhead"}]),
        ("PickupObject", [name], [{"action": "PickupObject", **held}]),
        (
            "PutObject",
            [name, "sinkbasin"],
            [{"action": "PutObject", "receptacleObjectId": sink, **held}],
        ),
        *[("NoOp", [], [])] * closing,
    ]
    sentences = [f"Walk to the {location}.", f"Pick up the {name}", "Now drop it in the sink"]
    targets = {"object_target": object_name, "mrecep_target": "", "parent_target": "SinkBasin"}
    return {
        "task_type": "pick_and_place_simple",
        "pddl_params": targets | {"toggle_target": ""},
        "plan": {
            "high_pddl": [
                {"high_idx": index, "discrete_action": {"action": action, "args": args}}
                for index, (action, args, _) in enumerate(steps)
            ],
            "low_actions": [
                {"high_idx": index, "api_action": low}
                for index, (_, _, lows) in enumerate(steps)
                for low in lows
            ],
        },
        "turk_annotations": {
            "anns": [
                {"task_desc": f"Put a {name} away", "high_descs": descs, "assignment_id": "PERSON7"}
                for descs in (sentences, sentences[:2])
            ]
        },
    }


@pytest.fixture
def splits(tmp_path):
    objects_by_split = {"train": ["Mug", "Egg", "AlarmClock", "Pen"], "valid_seen": ["Vase"]}
    for split, names in objects_by_split.items():
        for index, name in enumerate(names):
            path = tmp_path / "json_2.1.0" / split / name / "trial" / "traj_data.json"
            path.parent.mkdir(parents=True)
            path.write_text(json.dumps(build_trial(name, closing=index % 2)))
    return tmp_path


def load_environment(directory, **keys):
    environment = Alfred(path=str(directory), **keys)
    environment.load(DataFiles(directory))
    return environment


def draw_course(environment, seed=0):
    return environment.course(0, np.random.default_rng(seed))


def test_a_trial_becomes_a_tree_with_aligned_and_labelled_sentences(splits):
    (episode,) = draw_course(load_environment(splits)).test
    assert list(map(str, episode.tree.path(3))) == [
        "pick_and_place_simple(vase, sinkbasin)",
        "PutObject(vase, sinkbasin)",
    ]
    assert [
        (utterance.at, utterance.frame.action, utterance.nouns, utterance.verbs)
        for utterance in episode.utterances
    ] == [
        (0, "pick_and_place_simple", ((2, "vase"),), ((0, "pick_and_place_simple"),)),
        (0, "Goto", ((3, "shelf"),), ((0, "Goto"),)),
        (2, "PickupObject", ((3, "vase"),), ((0, "PickupObject"),)),
        (3, "PutObject", ((5, "sinkbasin"),), ()),
    ]
    assert "Skipped 4 of 8 training annotations" in load_environment(splits).notes()[1]
    assert "Skipped 1 of 2 test annotations" in load_environment(splits).notes()[2]


def test_a_step_of_several_actions_keeps_its_level_and_is_scored_as_its_action(splits):
    for path in splits.glob("**/valid_seen/**/traj_data.json"):
        record = build_trial("Mug")
        opening = {"high_idx": 1, "api_action": {"action": "OpenObject", "objectId": "Safe|0"}}
        record["plan"]["low_actions"].insert(2, opening)
        path.write_text(json.dumps(record))
    (episode,) = draw_course(load_environment(splits)).test
    assert list(map(str, episode.tree.path(3)[1:])) == ["Pickup(mug)", "PickupObject(mug)"]
    scenario = {
        "environment": {"kind": "alfred", "path": str(splits), "reveal": "levels"},
        "cohort": [{"strategy": "intention-lattice", "params": {"held_out": 0}}],
    }
    verbs = agentlex.run(scenario, splits / "out", jobs=1).table("verbs").set_index("word")
    assert verbs.loc["pick", "accuracy"] == 1


@pytest.mark.parametrize(
    ("sentence", "noun", "fillers"),
    [
        ("walk to the couch by the desk", "couch", ["sofa", "sofa"]),
        ("microwave the mugs", "mugs", ["mug", "cup"]),
        ("turn to the small coffee table", "table", ["diningtable", "sidetable"]),
        ("face the toilet paper holder", "holder", ["toiletpaperhanger", "toiletpaperhanger"]),
    ],
)
def test_the_gold_frame_decides_a_nouns_filler_but_not_its_class(sentence, noun, fillers):
    words, frames = (
        tuple(sentence.split()),
        [Frame("Goto", ("desk",) if noun == "couch" else ()), Frame("Put", ("cup", "sidetable"))],
    )
    labels = [label_utterance(words, 0, frame).nouns for frame in frames]
    assert labels == [((words.index(noun), filler),) for filler in fillers]


def test_the_grammar_comes_from_training_plans_alone(splits):
    course = draw_course(load_environment(splits, limit=1))
    assert {"mug", "egg", "alarmclock", "pen"} < course.grammar.fillers
    assert "vase" not in course.grammar.fillers
    (episode,) = course.training
    recognition = Parser(course.grammar).recognize(episode.actions)
    assert [recognition.path(at) for at in range(4)] == [episode.tree.path(at) for at in range(4)]
    own = draw_course(load_environment(splits, limit=1, plans="own")).grammar
    assert own.fillers == {name for frame in episode.tree.frames for name in frame.fillers}


def test_held_out_episodes_reach_no_learner_and_no_grammar(splits):
    environment = load_environment(splits, hold_out=1)
    for seed in range(3):
        course = draw_course(environment, seed)
        (object_name,) = course.test[0].actions[2].objects
        assert len(course.training) == 3
        assert object_name not in course.grammar.fillers | {"vase"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"test": "valid_sen"}, "valid_seen"),
        ({"test": "train"}, "what they trained on"),
        ({"limit": 5}, "only 4 training episodes"),
        ({"hold_out": 4}, "only 4 episodes"),
    ],
)
def test_bad_keys(splits, keys, message):
    with pytest.raises(InputError, match=message):
        load_environment(splits, **keys)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not the JSON of a trial .Input data was truncated"),
        (
            json.dumps({k: v for k, v in build_trial("Mug").items() if k != "plan"}),
            "missing required field `plan`",
        ),
        (
            json.dumps(build_trial("Mug")).replace('"high_idx": 2, "api', '"high_idx": 7, "api'),
            "high_idx",
        ),
    ],
    ids=["cut", "test split", "mismatch"],
)
def test_a_bad_file_is_named(splits, text, message):
    (splits / "json_2.1.0/train/Mug/trial/traj_data.json").write_text(text)
    with pytest.raises(InputError, match=f"Mug.trial.traj_data.json: .*{message}"):
        load_environment(splits)


@pytest.fixture
def cache_directory(tmp_path_factory, monkeypatch):
    directory = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("AGENTLEX_CACHE", str(directory))
    monkeypatch.setattr(disk_cache, "MIN_ENTRY_BYTES", 0)
    return directory


def test_a_second_load_parses_no_file_and_gives_the_same_course(splits, cache_directory):
    first = load_environment(splits)
    with patch.object(splits_module, "_read_trial", side_effect=AssertionError):
        second = pickle.loads(pickle.dumps(load_environment(splits)))
    assert first.notes() == second.notes()
    for field in "training", "test", "grammar":
        assert str(getattr(draw_course(first), field)) == str(getattr(draw_course(second), field))


def test_an_edit_that_keeps_size_and_time_misses_the_cache(splits, cache_directory):
    load_environment(splits)
    path = splits / "json_2.1.0/valid_seen/Vase/trial/traj_data.json"
    status = path.stat()
    path.write_text(path.read_text().replace("Walk", "Move"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert draw_course(load_environment(splits)).test[0].utterances[1].words[0] == "move"
    assert len(draw_course(load_environment(splits, hold_out=1)).training) == 3


def test_the_cache_is_bounded_and_survives_corrupt_or_unwritable_entries(cache_directory):
    (cache_directory / "notes.cached").write_text("a user's file")
    for key in range(disk_cache.MAX_ENTRIES + 3):
        disk_cache.compute_cached(bytes([key]), lambda: b"old")
    assert len(list(cache_directory.iterdir())) == disk_cache.MAX_ENTRIES + 1
    disk_cache.compute_cached(b"key", lambda: b"old")
    assert disk_cache.compute_cached(b"key", lambda: b"new") == b"old"
    for path in cache_directory.iterdir():
        path.write_bytes(path.read_bytes()[:-1])
    assert disk_cache.compute_cached(b"key", lambda: b"new") == b"new"
    with patch.dict(os.environ, AGENTLEX_CACHE=str(cache_directory / "notes.cached")):
        assert disk_cache.compute_cached(b"key", lambda: b"uncached") == b"uncached"


def test_the_checksum_is_that_of_the_directory(splits):
    files, expected = DataFiles(splits), DataFiles(splits)
    Alfred(path="json_2.1.0").load(files)
    expected.find("json_2.1.0", "**/traj_data.json")
    assert files.checksums == expected.checksums


def test_results_name_no_annotator(splits):
    overrides = {"environment.path": str(splits), "environment.limit": 3, "cohort.learners": 1}
    results = agentlex.run("alfred", splits / "out", overrides=overrides, jobs=1)
    assert not any("person7" in results.table(name).to_csv().lower() for name in results.tables)


def test_files_with_every_key_read_like_the_cut_down_ones(real_data):
    source = real_data / "alfred-full-files"
    paths = list(source.glob("**/traj_data.json"))
    whole, reduced = (
        [parse_trial("", (root / path.relative_to(source)).read_text()) for path in paths]
        for root in (source, real_data / "alfred")
    )
    assert len(whole) == 5
    assert whole == reduced
    assert all(build_episode(each, each.scripts).utterances for each in whole)


def test_the_findings_on_real_instructions(real_data, tmp_path):
    document = {
        "seed": 1,
        "measure_every": 600,
        "measures": ["frame_accuracy", "noun_accuracy", "verb_accuracy"],
        "environment": {"kind": "alfred", "limit": 600},
        "cohort": [
            {"name": name, "strategy": "intention-lattice", **keys}
            for name, keys in {
                "lattice": {},
                "given-trees": {"learners": 5, "environment": {"reveal": "trees"}},
                "given-level": {"environment": {"reveal": "levels"}},
                "no-intentions": {"params": {"intentions": False}},
                "challenger": {"strategy": "anticipating"},
            }.items()
        ],
    }
    curves = agentlex.run(document, tmp_path / "out", jobs=1).curves
    scores = curves.pivot(index=["cohort", "learner"], columns="measure", values="value")
    scores = scores[document["measures"]]
    assert (scores.loc["given-trees"].mean() >= [0.48, 0.68, 0.72]).all()
    lattice, trees, level, visible, challenger = (
        scores.loc[cohort["name"], 0].to_numpy() for cohort in document["cohort"]
    )
    assert trees[1] - trees[2] < 0.02
    assert level[2] > trees[2] + 0.05
    assert (lattice > trees - 0.05).all()
    assert (lattice > visible).all()
    assert 1 - challenger[0] <= 0.5 * (1 - trees[0])
