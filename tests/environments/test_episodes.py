import json
import re

import numpy as np
import pytest

import agentlex
from agentlex import DataFiles, InputError
from agentlex.environments.episodes import RecordedEpisodes
from tests.episodes.kitchen import kitchen_scenario  # noqa: F401


def load_environment(kitchen, **keys):
    environment = RecordedEpisodes(
        path="train.jsonl", grammar="kitchen.grammar", **{"test": "test.jsonl"} | keys
    )
    environment.load(DataFiles(kitchen.parent))
    return environment


def list_lessons(environment, every=None):
    return list(environment.input(0, np.random.default_rng(0), every).lessons)


@pytest.mark.parametrize(
    ("reveal", "tree", "frame"),
    [("nothing", False, False), ("trees", True, False), ("levels", True, True)],
)
def test_learners_see_only_what_is_revealed(kitchen, reveal, tree, frame):
    (lesson,) = list_lessons(load_environment(kitchen, reveal=reveal), 100)
    for episode in lesson.block:
        assert bool(episode.tree) == tree
        assert {(bool(u.frame), u.nouns, u.verbs) for u in episode.utterances} == {(frame, (), ())}
    for question, answer in zip(lesson.truth.questions, lesson.truth.answers, strict=True):
        assert len(question.actions) == answer.at
        assert all(
            utterance == (utterance.words, utterance.at, None, (), ())
            for utterance in question.earlier
        )


def test_jitter_moves_what_is_shown_within_its_bound_and_leaves_the_truth(kitchen):
    (plain,), (moved,) = (
        list_lessons(load_environment(kitchen, jitter=jitter), 100) for jitter in (0, 1)
    )
    assert moved.truth.training == plain.truth.training
    shifts = set()
    for before, after in zip(plain.block, moved.block, strict=True):
        times = {utterance.words: utterance.at for utterance in before.utterances}
        shifts |= {utterance.at - times[utterance.words] for utterance in after.utterances}
        assert all(0 <= utterance.at < len(after.actions) for utterance in after.utterances)
    assert shifts == {-1, 0, 1}
    one_by_one = list_lessons(load_environment(kitchen, jitter=1), 1)
    assert [episode for each in one_by_one for episode in each.block] == list(moved.block)


@pytest.mark.parametrize("weights", ["trees", "parses"])
def test_rule_weights_come_from_the_training_episodes(kitchen, weights):
    grammar = list_lessons(load_environment(kitchen, weights=weights))[0].block.grammar
    assert [rule.weight for rule in grammar.rules] == pytest.approx([4.1] * 4)


def test_episodes_that_do_not_parse_are_reported(kitchen):
    with (kitchen.parent / "train.jsonl").open("a") as file:
        file.write('{"actions": ["take(cup)", "Take(tea)"], "utterances": []}\n')
    (kitchen.parent / "cut.jsonl").write_text('{"actions": ["take(cup)"], "utterances": []}')
    note, test_note = load_environment(kitchen, test="cut.jsonl").notes()
    assert "1 of 1 episodes in cut.jsonl end before" in test_note
    assert "1 of 5 episodes" in note
    assert "1 of the file's 18 actions" in note
    assert "line 5, where nothing explains action 1, Take(tea)" in note
    results = agentlex.run(kitchen, kitchen.parent / "out", jobs=1)
    assert results.curves.query("measure == 'parse_rate'")["value"].iloc[-1] == 0.8
    with pytest.raises(InputError, match='line 5 has no "tree"'):
        load_environment(kitchen, reveal="trees")


@pytest.mark.parametrize(
    ("setting", "message"),
    [("test=train.jsonl", "what they trained on"), ("limit=9", "only 4 episodes")],
)
def test_bad_settings_exit_with_status_2(kitchen, cli, setting, message):
    out = kitchen.parent / "out"
    status, _, errors = cli("run", kitchen, "--out", out, "--set", f"environment.{setting}")
    assert status == 2
    assert message in " ".join(errors.split())


def test_a_legacy_encoding_must_be_named(kitchen):
    for name in ("train.jsonl", "test.jsonl", "kitchen.grammar"):
        path = kitchen.parent / name
        path.write_text(path.read_text().replace("tea", "thé"), encoding="cp1252")
    with pytest.raises(InputError, match=r"train.jsonl, line 1: .*`encoding`"):
        load_environment(kitchen)
    environment = load_environment(kitchen, encoding="cp1252")
    assert "thé" in list_lessons(environment)[0].block.vocabulary.words
    assert not environment.notes()


def test_an_episode_over_the_parsers_limit_is_refused_with_its_line(kitchen, cli):
    (kitchen.parent / "kitchen.grammar").write_text("s -> s s | a")
    (kitchen.parent / "train.jsonl").write_text(
        json.dumps({"actions": ["a"] * 10_000, "utterances": []})
    )
    status, _, errors = cli("run", kitchen, "--out", kitchen.parent / "out")
    assert status == 2
    assert re.search(r"train.jsonl, line 1: .* limit of [\d,]+ steps", " ".join(errors.split()))


def test_names_with_combining_marks_run(kitchen):
    (kitchen.parent / "kitchen.grammar").write_text("goal -> take('पानी') pour(पानी)", "utf-8")
    record = {
        "actions": ["take(पानी)", "pour(पानी)"],
        "utterances": [{"text": "पानी डालो", "at": 1}],
    }
    (kitchen.parent / "train.jsonl").write_text(json.dumps(record))
    results = agentlex.run(kitchen, kitchen.parent / "out", jobs=1)
    assert "पानी" in results.meaning("a", "पानी")


def test_revealed_truth_and_limit_do_not_change_the_source(kitchen):
    source = load_environment(kitchen).describe()["source"]
    assert (
        load_environment(kitchen, reveal="trees", jitter=1, limit=2).describe()["source"] == source
    )
    assert load_environment(kitchen, order="shuffled").describe()["source"] != source
