"""Cues, parts, values, speakers, referents and feature tables in corpus files."""

import json

import numpy as np
import pytest

import agentlex
from agentlex import InputError, Scene
from agentlex.environments.experiment import write_conditions
from agentlex.environments.feature_tables import read_feature_table

pytestmark = pytest.mark.filterwarnings("ignore::agentlex.errors.InputWarning")

RECORDS = [
    {
        "words": ["a", "dog", "a"],
        "scene": ["pig", "dog"],
        "cues": {"child_gaze": ["dog", "mom"]},
        "parts": {"pig": ["pink", "fat"]},
        "values": {"dog": 0.5},
        "speaker": "mother",
        "referents": ["dog"],
    },
    {"words": ["oh"], "scene": ["pig"]},
    {"words": ["cow"], "scene": ["dog"], "cues": {"point": ["dog"]}, "referents": ["cow"]},
]
TABLE = """\
utterance,scene,cue.child_gaze,cue.point,parts,values,speaker,referents
a dog a,pig dog,dog mom,,pig=pink pig=fat,dog=0.5,mother,dog
oh,pig,,,,,,
cow,dog,,dog,,,,cow
"""
VECTORS = "concept,category,size,furry\ndog,pet,2,0.5\ncat,pet,1,0.5\npig,farm,3,0\n"


def load_scenario(path, **keys):
    environment = {"kind": "corpus", "path": path, **keys}
    return agentlex.load_scenario(
        {"environment": environment, "cohort": [{"strategy": "co-occurrence"}]}
    )


def read_lessons(path, **keys):
    scenario = load_scenario(path, **keys)
    return list(scenario.create_input(scenario.cohorts[0], 0).lessons)


def format_records(records):
    return "\n".join(map(json.dumps, records))


@pytest.mark.parametrize(
    ("text", "name"), [(format_records(RECORDS), "in.jsonl"), (TABLE, "in.csv")]
)
def test_learners_get_the_annotations_and_measures_the_referents(text, name, write_file):
    lessons = read_lessons(write_file(text, name), repeats=True)
    first, second, third = (scene for lesson in lessons for scene in lesson.block)
    assert sorted(first.features) == ["dog", "fat", "pig", "pink"]
    assert vars(first) == {
        "cues": {"child_gaze": ("dog",)},
        "parts": {"pig": ("pink", "fat")},
        "values": {"dog": 0.5},
        "speaker": "mother",
        "tokens": ("a", "dog", "a"),
    }
    assert (second, third) == (
        Scene(("oh",), ("pig",)),
        Scene(("cow",), ("dog",), cues={"point": ("dog",)}),
    )
    codes = lessons[0].block.vocabulary.feature_codes
    assert [lesson.truth.referents.to_lists() for lesson in lessons] == [
        [[codes["dog"]]],
        [[]],
        [[4]],
    ]


def test_referents_and_cues_follow_their_utterances_through_shuffling(write_file):
    records = [
        {"words": [name], "scene": [name], "cues": {"gaze": [name]}, "referents": [name]}
        for name in "abcdefghijkl"
    ]
    for lesson in read_lessons(
        write_file(format_records(records), "in.jsonl"), order="shuffled", distractors=1
    ):
        (scene,), names = lesson.block, lesson.block.vocabulary.features
        assert len(scene.features) == 2
        assert [scene.words] == [scene.cues["gaze"]] == lesson.truth.referents.named(names)


def test_names_outside_their_scene_are_counted(write_file):
    notes = " ".join(load_scenario(write_file(TABLE)).cohorts[0].environment.notes())
    assert "1 of 3 cued names are not in their scene" in notes and "1 of 2 gold referents" in notes


@pytest.mark.parametrize(
    "annotation",
    [
        {"cues": ["dog"]},
        {"cues": {"gaze": "dog"}},
        {"parts": {"dog": [1]}},
        {"values": {"dog": "big"}},
        {"values": {"dog": 10**400}},
        {"speaker": ["mother"]},
        {"referents": "dog"},
    ],
)
def test_a_malformed_annotation_is_refused_with_its_line(annotation, write_file):
    path = write_file(format_records([RECORDS[1], RECORDS[1] | annotation]), "in.jsonl")
    with pytest.raises(InputError, match=f'line 2: "{next(iter(annotation))}" is .* Write it as'):
        load_scenario(path)


@pytest.mark.parametrize(
    ("old", "new"), [("dog=0.5", "0.5x"), ("pig=fat", "fat"), ("dog mom", '"dog, mom"')]
)
def test_a_malformed_cell_is_refused_with_its_line(old, new, write_file):
    with pytest.raises(InputError, match="line 2"):
        load_scenario(write_file(TABLE.replace(old, new)))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (VECTORS, "norms.csv"),
        (VECTORS.replace(",", ";").replace(".", ","), "norms.csv"),
        ("dog 2 0.5\ncat 1 0.5\npig 3 0\n", "glove.txt"),
        ("3 2\ndog 2 0.5\ncat 1 0.5\npig 3 0\n", "word2vec.vec"),
        ("3 2\n, 1 1\ndog 2 0.5\npig 3 0\n", "fasttext.vec"),
        ("3 2\ndog 2 0.5 \n\xa0 1 1 \npig 3 0 \n", "fasttext.vec"),
        ("dog 2 5E-1\npig 3 0\n", "glove.txt"),
    ],
)
def test_a_feature_table_becomes_the_vocabularys_vectors(text, name, write_file):
    lessons = read_lessons(write_file(TABLE), features=write_file(text, name))
    vocabulary = lessons[0].block.vocabulary
    rows = vocabulary.vectors[[vocabulary.feature_codes[name] for name in ("dog", "pig", "pink")]]
    np.testing.assert_equal(rows, [[2, 0.5], [3, 0], [np.nan, np.nan]])


@pytest.mark.parametrize("column", ["ID", "concept_id", "index", "Unnamed: 0", "...1"])
def test_an_identifier_column_is_not_a_dimension(column, write_file):
    table = read_feature_table(write_file(f"{column},concept,solid\n1,dog,2\n2,pig,3\n", "a.csv"))
    assert table.values.tolist() == [[2], [3]]
    assert "columns not read" in table.notes[0]


def test_a_gold_referent_that_is_a_part_is_noted(write_file):
    path = write_file(format_records([RECORDS[0] | {"referents": ["pink", "dog"]}]), "in.jsonl")
    notes = load_scenario(path).cohorts[0].environment.notes()
    assert any("1 of 2 gold referents are parts" in note and "'pink'" in note for note in notes)


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (VECTORS.replace("cat,pet,1", "dog,pet,1"), "a.csv", "line 3: 'dog' has a row already"),
        (VECTORS.replace("pet,1", "pet,"), "a.csv", "line 3: size is empty"),
        (VECTORS.replace("pet,1", "pet,small"), "a.csv", "line 3: size is 'small'"),
        (VECTORS.replace("concept", "id"), "a.csv", "no column has the features' names"),
        ("feature,size\ndog,1\n,2\n", "a.csv", "line 3: feature is empty"),
        ("feature,kind\ndog,pet\n", "a.csv", "no numbers"),
        ("dog 1 2\npig 1\n", "a.txt", "line 2: 1 values"),
        (VECTORS, "a.csv", "a row for no feature"),
    ],
)
def test_a_bad_feature_table_is_refused(text, name, message, write_file):
    with pytest.raises(InputError, match=message):
        read_feature_table(write_file(text, name)).check_coverage(["cow"])


def test_an_experiments_trials_take_cues_and_a_feature_table(directory):
    trials = "trial,words,objects,cue.child_gaze\n2,wug,dog pig,\n1,dax,dog pig,pig\n"
    (directory / "trials.csv").write_text(trials)
    (directory / "tests.csv").write_text("word,object\ndax,pig\n")
    (directory / "norms.csv").write_text(VECTORS)
    scenario = load_scenario(".", kind="experiment", features="norms.csv")
    write_conditions(scenario.cohorts[0].environment.loaded, "copy")
    for path in (".", "copy"):
        (lesson,) = read_lessons(path, kind="experiment", features="norms.csv")
        assert [scene.cues for scene in lesson.block] == [{"child_gaze": ("pig",)}, {}]
        vocabulary = lesson.block.vocabulary
        assert vocabulary.vectors[vocabulary.feature_codes["pig"]].tolist() == [3, 0]
    (directory / "trials.csv").write_text(trials.replace("pig,pig", "pig,cow"))
    with pytest.raises(InputError, match=r"line 3: cue\.child_gaze has 'cow'"):
        load_scenario(".", kind="experiment")
