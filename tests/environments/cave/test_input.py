"""The cave's input beside the paper's. `pytest -s` prints the figures of docs/reference/cave.md."""

from collections import Counter

import numpy as np
import pytest

from agentlex.environments.cave import Cave
from agentlex.environments.cave.courses import read_cave_grammar
from agentlex.episodes import Parser, recurrence


def generate_course(seed=0, **keys):
    return Cave(**keys).course(0, np.random.default_rng(seed))


def list_paths(games):
    return [game.tree.path(utterance.at) for game in games for utterance in game.utterances]


@pytest.fixture(scope="module")
def courses():
    return [generate_course(seed) for seed in range(100)]


@pytest.fixture(scope="module")
def games(courses):
    return [game for each in courses for game in each.training]


def list_tokens(games, kind):
    utterances = (utterance for game in games for utterance in game.utterances)
    return [
        (utterance.words[at], filler)
        for utterance in utterances
        for at, filler in getattr(utterance, kind)
    ]


def test_the_input_has_the_papers_statistics(courses, games):
    verbs, nouns = (
        Counter(word for word, _ in list_tokens(games, kind)) for kind in ("verbs", "nouns")
    )
    training = np.mean([len(list_paths(each.training)) for each in courses])
    test = np.mean([len(list_paths(each.test)) for each in courses])
    actions, objects = recurrence(list_paths(games))
    ratio = verbs.total() / nouns.total()
    print(f"\n{training=:.1f} {test=:.1f} {ratio=:.2f} {actions=:.2f} {objects=:.2f}")
    for counts in (verbs, nouns):
        top = Counter(dict(counts.most_common(10)))
        print(*(f"{word} {100 * count / top.total():.0f}%" for word, count in top.items()))
    assert training == pytest.approx(130, rel=0.03)
    assert test == pytest.approx(30, rel=0.12)
    assert ratio == pytest.approx(719 / 575, rel=0.03)
    assert actions == pytest.approx(1.05, abs=0.01)
    assert objects == pytest.approx(2.05, rel=0.05)
    assert [word for word, _ in nouns.most_common(2)] == ["door", "chest"]
    assert {word for word, _ in verbs.most_common(5)} == {"go", "get", "open", "take", "bash"}


def test_an_utterance_means_a_frame_on_its_path_and_its_words_that_frames_fillers(games):
    for game in games:
        assert [utterance.at for utterance in game.utterances] == sorted(
            utterance.at for utterance in game.utterances
        )
        for utterance in game.utterances:
            assert utterance.frame in game.tree.path(utterance.at)
            assert [filler for _, filler in utterance.verbs] == [utterance.frame.action]
            assert all(filler in utterance.frame.objects for _, filler in utterance.nouns)
            assert all(word.isalpha() for word in utterance.words)


def test_words_have_synonyms_and_senses(games):
    assert {("chest", "chest"), ("box", "chest")} <= set(list_tokens(games, "nouns"))
    assert {("go", "go"), ("go", "move"), ("walk", "move")} <= set(list_tokens(games, "verbs"))


def test_the_grammar_has_the_rules_that_novices_follow_and_no_others(games):
    used = read_cave_grammar().estimated_from([game.tree for game in games], smoothing=0)
    assert [(rule.head, rule.body) for rule in used.rules] == [
        (rule.head, rule.body) for rule in read_cave_grammar().rules
    ]


def test_more_games_leave_the_first_ones_unchanged():
    few, more = generate_course(games=2), generate_course(games=5, test_games=2)
    assert (few.training, few.test) == (more.training[:2], more.test[:1])
    assert len({game.actions for game in (*more.training, *more.test)}) == 7


def test_without_recurring_objects_only_the_objects_names_change():
    baseline, ablated = generate_course(), generate_course(recurring_objects=False)
    assert recurrence(list_paths(ablated.training)) == (
        recurrence(list_paths(baseline.training))[0],
        1,
    )
    for game, other in zip(
        baseline.training + baseline.test, ablated.training + ablated.test, strict=True
    ):
        assert game.tree.parents == other.tree.parents
        assert [utterance[:2] for utterance in game.utterances] == [
            utterance[:2] for utterance in other.utterances
        ]
        assert all(
            noun in utterance.frame.objects
            for utterance in other.utterances
            for _, noun in utterance.nouns
        )


def test_without_recurring_objects_a_game_is_exactly_as_probable():
    probabilities = []
    for each in (generate_course(), generate_course(recurring_objects=False)):
        parser = Parser(each.grammar)
        probabilities.append([*parser.read(each.test[0].actions), parser.log_probability()])
    assert np.isfinite(probabilities).all()
    assert probabilities[1] == pytest.approx(probabilities[0], rel=1e-9)


def test_unseen_games_parse_and_horizontal_ambiguity_is_real(courses):
    """At an utterance the goal is often ambiguous, and sometimes still is after the game."""
    ambiguous_goals, paths_missed = [], []
    for each in courses:
        (game,), parser = each.test, Parser(each.grammar)
        recognition = parser.recognize(game.actions)
        assert recognition.parsed
        for utterance in game.utterances:
            path = game.tree.path(utterance.at)
            live = parser.intentions(utterance.at).items()
            ambiguous_goals.append(
                sum(p for intention, p in live if intention.frame == path[1]) < 0.5
            )
            paths_missed.append(recognition.path(utterance.at) != path)
    print(
        f"\ngoal ambiguous {np.mean(ambiguous_goals):.0%}, path missed {np.mean(paths_missed):.0%}"
    )
    assert np.mean(ambiguous_goals) > 0.5
    assert 0.05 < np.mean(paths_missed) < 0.5
