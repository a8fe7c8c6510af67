import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentlex import InputError
from agentlex.episodes import Frame, Token, Utterance, tokenize
from agentlex.episodes.episode_file import read_episode_file

UTTERANCE = {"text": "Ouvre la fenêtre!", "at": 1, "frame": "open(window)"}
UTTERANCE |= {"nouns": {"fenêtre": "window"}, "verbs": {"Ouvre": "open"}}
RECORD = {"actions": ["go", "open(window)"], "utterances": [UTTERANCE]}
RECORD |= {"tree": ["air", "go", "open(window)"]}
TEXT = json.dumps(RECORD, ensure_ascii=False)


def read_content(tmp_path, content):
    path = tmp_path / "e.jsonl"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_episode_file(path)


@pytest.mark.parametrize(
    "saved",
    [
        TEXT,
        json.dumps(RECORD),
        f"\r\n{TEXT}\r\n\r\n".encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace('"actions"', '"Actions"').replace('"frame"', '"Frame "'),
        TEXT.replace('"at": 1', '"at": "1"').replace('"window"', '" window "'),
        TEXT.replace("ê", "e\u0302").replace("(window)", "( window )"),
    ],
    ids=range(7),
)
def test_a_file_as_people_save_it(tmp_path, saved):
    episode_file = read_content(tmp_path, saved)
    (episode,) = episode_file.episodes
    frame, words = Frame("open", ("window",)), ("ouvre", "la", "fenêtre")
    assert episode.utterances == (
        Utterance(words, 1, frame, (Token(2, "window"),), (Token(0, "open"),)),
    )
    assert episode.tree.path(1) == (Frame("air"), frame)
    assert not episode_file.notes


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"actions": []}, "actions: List should have at least 1"),
        ({"actions": ["go", "open(window"]}, "is not a frame"),
        ({"actions": ["go", "open(?x)"]}, "has a variable"),
        ({"actions": ["go", "_open"]}, "marks a grammar's helpers"),
        ({"tree": ["air", "go"]}, "leaves differ from the actions at action 1"),
        ({"tree": ["air", ["go"], 3]}, "neither an action nor a list"),
        ({"utterances": [UTTERANCE | {"at": 2}]}, '"at" is 2. Actions count from 0 to 1'),
        ({"utterances": [UTTERANCE | {"at": 0}]}, "not on the tree's path to action 0"),
        ({"utterances": [UTTERANCE | {"text": "?"}]}, "words are missing"),
        ({"utterances": [UTTERANCE | {"At": 0}]}, "two keys differ only in case"),
        ({"utterances": [UTTERANCE | {"nouns": {"porte": "window"}}]}, "'porte' is not one of its"),
        ({"utterances": [UTTERANCE | {"nouns": {"la": "door"}}]}, "'door' is not in its frame"),
        ({"utterances": [{"text": "Go", "at": 0, "fram": "go"}]}, r"\[0\]: 'fram'.*mean 'frame'"),
        ({"utterances": [{"text": "Go", "at": 0, "Noun": {}}]}, "Did you mean 'nouns'"),
        ({"utterances": ["Ouvre"]}, r"utterances\[0\]"),
    ],
)
def test_a_bad_episode_is_refused_with_its_line(tmp_path, change, message):
    with pytest.raises(InputError, match=f"e.jsonl, line 3: .*{message}"):
        read_content(tmp_path, f"{TEXT}\n\n{json.dumps(RECORD | change)}")


def test_a_tree_nested_without_end_is_refused(tmp_path):
    tree = '["air", ' * 5000 + '"go"' + "]" * 5000
    with pytest.raises(InputError, match=r"line 1: .*recursion limit"):
        read_content(tmp_path, f'{{"actions": ["go"], "utterances": [], "tree": {tree}}}')


def test_a_near_miss_of_an_episodes_key_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"line 1: .*'trees'.*Did you mean 'tree'"):
        read_content(tmp_path, TEXT.replace('"tree"', '"trees"'))


def test_unread_keys_are_named(tmp_path):
    record = RECORD | {"id": 1, "utterances": [UTTERANCE | {"speaker": "mother"}]}
    assert read_content(tmp_path, json.dumps(record)).notes == (
        "e.jsonl: keys not read: 'id', 'speaker'.",
    )


@pytest.mark.parametrize(
    "word", ["दरवाज़ा", "น้ำแข็ง", "தண்ணீர்", "שָׁלוֹם", "ג'ִירָפָה", "می\u200cروم", "ꦲꦏ꧀ꦱꦫ"]
)
def test_words_keep_their_marks_and_apostrophes(word):
    expected = ("don't", unicodedata.normalize("NFC", word), "ok")
    assert tokenize(f"Don’t {word}, OK? ❤️") == expected


@given(st.text("aZ9_' -.\n") | st.text(st.characters(max_codepoint=127)))
def test_ascii_text_is_tokenized_like_any_other(text):
    assert (*tokenize(text), "é") == tokenize(f"{text} é")
