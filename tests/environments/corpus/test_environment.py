import numpy as np
import pytest

from agentlex import DataFiles, InputError
from agentlex.environments.corpus import Corpus

SCENES = "utterance,scene,child,age\na,A,ada,20\nb,B,bo,21\nc,C,ada,22\nd,D,bo,23\ne,E,ada,24\n"


@pytest.fixture
def load(write_file):
    def load_scenes(entries=None, **keys):
        path = write_file(SCENES, "scenes.csv")
        if entries:
            keys["lexicon"] = write_file(f"word,feature\n{entries}", "lexicon.csv").name
        corpus = Corpus(path=path.name, **keys)
        corpus.load(DataFiles(path.parent))
        return corpus

    return load_scenes


def list_pairs(corpus, learner=0):
    """Return each pair as its words, its features and the child's age."""
    lessons = corpus.input(learner, np.random.default_rng(learner), 1).lessons
    return [
        ("".join(scene.words), "".join(scene.features), lesson.labels.get("age"))
        for lesson in lessons
        for scene in lesson.block
    ]


def test_learners_take_the_children_in_turn(load):
    corpus = load(by_child=True)
    assert (
        list_pairs(corpus, 0)
        == list_pairs(corpus, 2)
        == [("a", "A", 20), ("c", "C", 22), ("e", "E", 24)]
    )
    assert list_pairs(corpus, 1) == [("b", "B", 21), ("d", "D", 23)]


def test_distractors_come_from_the_same_child(load):
    assert list_pairs(load(by_child=True, distractors=1)) == [("a", "AC", 20)]


def test_gold_scenes_come_from_the_lexicon(load):
    assert list_pairs(load("a,X\na,Y\nb,Z", scenes="gold", limit=1)) == [("a", "XY", None)]


@pytest.mark.parametrize(
    ("entries", "message"),
    [("perro,A", r"corpus has 'a'.*lexicon has 'perro'"), ("a,X", r"Scenes have 'A'.*has 'X'")],
)
def test_files_that_hardly_overlap_are_refused_with_examples(load, entries, message):
    with pytest.raises(InputError, match=f"hardly overlap.*{message}"):
        load(entries)


def load_files(write_file, corpus, lexicon, name="scenes.csv", **options):
    environment = Corpus(path=name, lexicon=write_file(lexicon, "lexicon.csv").name, **options)
    environment.load(DataFiles(write_file(corpus, name).parent))
    return environment


def test_notes_count_missing_and_unmatched_input(write_file):
    scenes = '"utterance","scene","child","time"\n'
    scenes += '"the ball",NA,"A",1\n"ball. the","toy",NA,2\nNA,"toy","B",3\n'
    lexicon = "word,feature,source\nball,toy,x\nball,round,x\ndog,pet,x\n"
    assert load_files(write_file, scenes, lexicon).notes() == [
        "scenes.csv: columns not read: 'time'.",
        "lexicon.csv: columns not read: 'source'.",
        "2 of the corpus's 3 words have no gold meaning, and are not scored "
        "(3 of 4 tokens): 'the', 'ball.'.",
        "1 of the lexicon's 2 entries match no word of the corpus: 'dog'.",
        "1 of the words' 2 gold features occur in no scene.",
        "1 of 3 utterances have no words.",
        "1 of 3 utterances have no scene.",
        "1 of 3 utterances have no child.",
        "1 of 3 lemmas differ from another only by final punctuation, "
        "and are separate words: 'ball.'.",
        "Learners draw on the utterances of all 2 children as one corpus. "
        "by_child = true gives each learner one child's.",
    ]


def test_notes_name_spellings_that_differ_only_in_letter_case(write_file):
    scenes = "utterance,scene\nball,toy\nBall,toy\nball,Toy\n"
    notes = load_files(write_file, scenes, "word,feature\nball,toy\nBall,toy").notes()
    assert notes == [
        f"1 of 2 {kind} differ from another only in letter case, and are kept apart: {name!r}."
        for kind, name in (("lemmas", "Ball"), ("features", "Toy"))
    ]


def test_a_feature_table_has_the_encoding_of_the_other_files(write_file):
    table = write_file("feature,size\ncafé,2\n".encode("cp1252"), "norms.csv")
    files = (text.encode("cp1252") for text in ("utterance,scene\na,café", "word,feature\na,café"))
    assert load_files(write_file, *files, features=table.name, encoding="cp1252").notes() == []


def test_notes_name_unread_json_keys(write_file):
    scenes = '{"words": ["a"], "scene": ["x"]}\n{"words": ["a"], "scene": ["x"], "time": 1}'
    notes = load_files(write_file, scenes, "word,feature\na,x", "scenes.jsonl").notes()
    assert notes == ["scenes.jsonl: keys not read: 'time'."]


@pytest.mark.parametrize(
    ("encodings", "options", "message"),
    [
        (("cp1252", "cp1252"), {}, "scenes.csv, line 2: .*`encoding` key"),
        (("cp1252", "cp1252"), {"encoding": "cp1252"}, None),
        (("utf-8", "cp1252"), {"lexicon_encoding": "cp1252"}, None),
        (("cp1252", "utf-8"), {"encoding": "cp1252", "lexicon_encoding": "utf-8"}, None),
        (("utf-8", "cp1252"), {"encoding": "cp1252"}, "Rename the key encoding to lexicon_enc"),
        (("cp1252", "utf-8"), {"encoding": "cp1252"}, 'Set lexicon_encoding = "utf-8"'),
    ],
)
def test_each_file_has_its_own_encoding(write_file, encodings, options, message):
    texts = ["utterance,scene\nniño,x\nel,y", "word,feature\nniño,x\nel,y"]
    files = list(map(str.encode, texts, encodings, strict=True))
    if message:
        with pytest.raises(InputError, match=message):
            load_files(write_file, *files, **options)
    else:
        corpus = load_files(write_file, *files, **options)
        assert (list_pairs(corpus)[0], corpus.notes()) == (("niño", "x", None), [])


def test_different_corpora_have_different_sources():
    options = [
        {"path": "a"},
        {"path": "b"},
        {"path": "a", "child": "x"},
        {"path": "a", "noise": 0.1},
    ]
    first, other_file, one_child, noisy = (Corpus(**each).describe()["source"] for each in options)
    assert first == noisy
    assert first not in (other_file, one_child)
